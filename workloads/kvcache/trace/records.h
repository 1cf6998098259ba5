#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "engine/base/json.h"

struct archive;

namespace stoker::kvcache::trace {

/// The JSON objects of a file, an archive or a folder, one at a time. A file holds one on each line, or is
/// one document. It may be compressed.
class Records {
 public:
  explicit Records(const std::string& path);

  /// Nothing after the last.
  std::optional<Json> next();
  /// Of the newest: "chat.jsonl:12".
  std::string place() const;

 private:
  bool open_next_file();
  bool open_next_entry();
  bool read_more();
  std::optional<std::string_view> next_line();
  void read_as_document();
  Json parse_line(std::string_view line) const;
  [[noreturn]] void refuse_archive() const;

  std::vector<std::string> files_;  ///< those still to come, the next last
  std::string file_;
  std::unique_ptr<archive, int (*)(archive*)> archive_;
  std::string entry_;  ///< the file, or a member of it
  bool entry_ended_ = true;
  std::string text_;
  size_t read_up_to_ = 0;
  uint64_t line_ = 0;
  bool has_records_ = false;  ///< whether this entry is known to have one on each line
  Json document_;             ///< a list of records
  size_t item_ = 0;
};

}  // namespace stoker::kvcache::trace
