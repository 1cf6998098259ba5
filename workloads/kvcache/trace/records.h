#pragma once

#include "engine/base/json.h"
#include "workloads/common/archive_lines.h"

namespace stoker::kvcache::trace {

/// The JSON objects of a file, an archive or a folder, one at a time. A file holds one on each line, or is
/// one document.
class Records {
 public:
  explicit Records(const std::string& path);

  /// Nothing after the last.
  std::optional<Json> next();
  /// Of the newest: "chat.jsonl:12".
  std::string place() const;

 private:
  void read_as_document();
  Json parse_line(std::string_view line) const;

  ArchiveLines lines_;
  bool has_records_ = false;  ///< whether this entry is known to have one on each line
  Json document_;             ///< a list of records
  size_t item_ = 0;
};

}  // namespace stoker::kvcache::trace
