#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

struct archive;

namespace stoker {

/// Streams the lines of files that may be compressed, or be tar or zip archives. Errors are Refusals.
class ArchiveLines {
 public:
  /// `wanted` chooses among an archive's members by name. Each path must be a regular file.
  explicit ArchiveLines(std::vector<std::string> paths, bool (*wanted)(const std::string& name) = nullptr);

  /// Lets damage end a file where it begins, in place of a Refusal.
  void allow_cut() { allows_cut_ = true; }
  bool was_cut() const { return was_cut_; }

  /// Goes on to the next file or member. Returns whether there is one.
  bool next_entry();
  /// Trimmed, and valid until the next call. Nothing at the entry's end.
  std::optional<std::string_view> next_line();
  /// Whether the newest line had no end.
  bool is_unterminated() const { return is_unterminated_; }
  /// The newest line and all after it, as UTF-8 whatever the entry's encoding. next_line() then starts there
  /// again.
  std::string_view reread_as_text();

  const std::string& entry() const { return entry_; }
  uint64_t line_number() const { return line_; }
  /// "chat.jsonl:12"
  std::string place() const;

 private:
  bool open_next_file();
  bool read_more();
  [[noreturn]] void refuse_archive() const;

  std::vector<std::string> files_;  ///< those still to come, the next last
  bool (*wanted_)(const std::string& name);
  bool allows_cut_ = false;
  bool was_cut_ = false;
  std::string file_;
  std::unique_ptr<archive, int (*)(archive*)> archive_;

  std::string entry_;
  bool entry_ended_ = true;
  std::string text_;
  size_t line_start_ = 0;
  size_t read_up_to_ = 0;
  uint64_t line_ = 0;
  bool is_unterminated_ = false;
};

}  // namespace stoker
