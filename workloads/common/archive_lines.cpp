#include "workloads/common/archive_lines.h"

#include <archive.h>
#include <archive_entry.h>
#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "engine/base/error.h"
#include "engine/base/files.h"
#include "engine/base/text.h"
#include "engine/base/units.h"

namespace stoker {

ArchiveLines::ArchiveLines(std::vector<std::string> paths, bool (*wanted)(const std::string& name))
    : files_(std::move(paths)), wanted_(wanted), archive_(nullptr, archive_read_free) {
  for (const std::string& path : files_) {
    if (!path_exists(path))
      throw Refusal(fmt::format("{} does not exist.", printable(path)), "Check the path.");
    if (std::error_code ignored; !std::filesystem::is_regular_file(path, ignored))
      throw Refusal(fmt::format("{} is not a regular file, and it is read more than once.", printable(path)),
                    "Save it to a file. It may stay compressed.");
  }
  std::ranges::reverse(files_);
}

std::string ArchiveLines::place() const {
  return fmt::format("{}:{}", printable(entry_), std::max<uint64_t>(1, line_));
}

void ArchiveLines::refuse_archive() const {
  const char* reason = archive_error_string(archive_.get());
  throw Refusal(fmt::format("cannot read {}: {}.", printable(file_),
                            reason != nullptr ? printable(reason) : "it is damaged"),
                "Check that it is readable and whole.");
}

bool ArchiveLines::open_next_file() {
  if (files_.empty()) return false;
  file_ = std::move(files_.back());
  files_.pop_back();
  archive_.reset(archive_read_new());
  for (const auto support :
       {archive_read_support_filter_gzip, archive_read_support_filter_xz, archive_read_support_filter_zstd,
        archive_read_support_filter_bzip2, archive_read_support_filter_lz4, archive_read_support_format_tar,
        archive_read_support_format_zip, archive_read_support_format_raw, archive_read_support_format_empty})
    support(archive_.get());
  if (archive_read_open_filename(archive_.get(), file_.c_str(), 64 * kKiB) != ARCHIVE_OK) refuse_archive();
  return true;
}

bool ArchiveLines::next_entry() {
  while (archive_ || open_next_file()) {
    archive_entry* entry = nullptr;
    const int status = archive_read_next_header(archive_.get(), &entry);
    if (status == ARCHIVE_EOF) {
      archive_.reset();
      continue;
    }
    if (status < ARCHIVE_WARN) refuse_archive();
    const char* name = archive_entry_pathname(entry);
    const bool is_member = archive_format(archive_.get()) != ARCHIVE_FORMAT_RAW;
    if (is_member && (name == nullptr || archive_entry_filetype(entry) != AE_IFREG ||
                      (wanted_ != nullptr && !wanted_(name))))
      continue;
    entry_ = is_member ? fmt::format("{} in {}", name, file_) : file_;
    entry_ended_ = false;
    text_.clear();
    read_up_to_ = line_ = 0;
    return true;
  }
  return false;
}

bool ArchiveLines::read_more() {
  constexpr size_t kPiece = 64 * kKiB;
  if (entry_ended_) return false;
  const size_t had = text_.size();
  if (had > 256 * kMiB)
    throw Refusal(fmt::format("{}: a record is longer than the limit of 256 MiB.", place()),
                  "Write one on each line, as UTF-8.");
  text_.resize(had + kPiece);
  const la_ssize_t got = archive_read_data(archive_.get(), &text_[had], kPiece);
  if (got < 0 && !allows_cut_) refuse_archive();
  if (got < 0) {
    was_cut_ = true;
    archive_.reset();
  }
  text_.resize(had + std::max<la_ssize_t>(0, got));
  entry_ended_ = got <= 0;
  return got > 0;
}

std::optional<std::string_view> ArchiveLines::next_line() {
  size_t end = text_.find('\n', read_up_to_);
  while (end == std::string::npos) {
    text_.erase(0, std::exchange(read_up_to_, 0));
    const size_t searched = text_.size();
    if (!read_more()) break;
    end = text_.find('\n', searched);
  }
  if (read_up_to_ >= text_.size()) return std::nullopt;
  is_unterminated_ = end == std::string::npos;
  const std::string_view line = std::string_view(text_).substr(read_up_to_, end - read_up_to_);
  line_start_ = std::exchange(read_up_to_, read_up_to_ + line.size() + 1);
  ++line_;
  return trim(line);
}

std::string_view ArchiveLines::reread_as_text() {
  while (read_more()) {
  }
  text_ = normalize_text(std::string_view(text_).substr(line_start_));
  read_up_to_ = 0;
  --line_;
  return text_;
}

}  // namespace stoker
