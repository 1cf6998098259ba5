#include "workloads/kvcache/trace/records.h"

#include <archive.h>
#include <archive_entry.h>
#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "engine/base/error.h"
#include "engine/base/files.h"
#include "engine/base/text.h"
#include "engine/base/units.h"

namespace stoker::kvcache::trace {
namespace {

constexpr uint64_t kLongestRecord = 256 * kMiB;

/// Archives and folders also hold licences and the like.
bool is_named_json(const std::string& path) {
  const std::string name = lower(file_name(path));
  return !name.starts_with('.') &&
         (name.find(".json") != std::string::npos || name.find(".ndjson") != std::string::npos);
}

}  // namespace

Records::Records(const std::string& path) : archive_(nullptr, archive_read_free) {
  std::error_code ignored;
  if (is_folder(path)) {
    for (const std::string& name : list_folder(path)) {
      if (is_named_json(name)) files_.push_back(join_path(path, name));
    }
    std::ranges::reverse(files_);
  } else if (std::filesystem::is_regular_file(path, ignored)) {
    files_ = {path};
  } else if (path_exists(path)) {
    throw Refusal(
        fmt::format("{} is not a regular file, and a trace is read more than once.", printable(path)),
        "Save it to a file. It may stay compressed.");
  } else {
    throw Refusal(fmt::format("the trace {} does not exist.", printable(path)),
                  "Check the path, or try the built-in chat or agent.");
  }
}

std::string Records::place() const {
  return document_.empty() ? fmt::format("{}:{}", printable(entry_), line_)
                           : fmt::format("{}, record {}", printable(entry_), item_);
}

void Records::refuse_archive() const {
  const char* reason = archive_error_string(archive_.get());
  throw Refusal(fmt::format("cannot read {}: {}.", printable(file_),
                            reason != nullptr ? printable(reason) : "it is damaged"),
                "Check that it is readable and whole.");
}

bool Records::open_next_file() {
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

bool Records::open_next_entry() {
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
    if (is_member && (name == nullptr || archive_entry_filetype(entry) != AE_IFREG || !is_named_json(name)))
      continue;
    entry_ = is_member ? fmt::format("{} in {}", name, file_) : file_;
    entry_ended_ = has_records_ = false;
    text_.clear();
    read_up_to_ = line_ = 0;
    return true;
  }
  return false;
}

bool Records::read_more() {
  constexpr size_t kPiece = 256 * kKiB;
  if (entry_ended_) return false;
  const size_t had = text_.size();
  if (had > kLongestRecord)
    throw Refusal(fmt::format("{}:{}: a record is longer than the limit of 256 MiB.", printable(entry_),
                              std::max<uint64_t>(1, line_)),
                  "Write one JSON object on each line, as UTF-8.");
  text_.resize(had + kPiece);
  const la_ssize_t got = archive_read_data(archive_.get(), &text_[had], kPiece);
  if (got < 0) refuse_archive();
  text_.resize(had + got);
  entry_ended_ = got == 0;
  return got > 0;
}

std::optional<std::string_view> Records::next_line() {
  size_t end = text_.find('\n', read_up_to_);
  while (end == std::string::npos) {
    if (has_records_) text_.erase(0, std::exchange(read_up_to_, 0));
    const size_t searched = text_.size();
    if (!read_more()) break;
    end = text_.find('\n', searched);
  }
  if (read_up_to_ >= text_.size()) return std::nullopt;
  const std::string_view line = std::string_view(text_).substr(read_up_to_, end - read_up_to_);
  read_up_to_ += line.size() + 1;
  ++line_;
  return trim(line);
}

/// The first line is not a whole object, so the entry is indented, a list, in another encoding, or broken.
void Records::read_as_document() {
  while (read_more()) {
  }
  text_ = normalize_text(text_);
  has_records_ = true;
  read_up_to_ = line_ = 0;
  const bool is_indented = trim(std::string_view(text_).substr(0, text_.find('\n'))) == "{";
  if (!is_indented && !trim(text_).starts_with('[') && !Json::accept(text_)) return;
  Json whole = parse_json(text_, entry_);
  if (whole.is_array()) {
    document_ = std::move(whole);
  } else {
    document_.push_back(std::move(whole));
  }
  text_.clear();
}

Json Records::parse_line(std::string_view line) const {
  try {
    return parse_json(line, place());
  } catch (const Refusal& broken) {
    if (!line.starts_with('{') && line.find_first_of(",;\t") != std::string::npos &&
        lower(line).find("token") != std::string::npos)
      throw Refusal(
          fmt::format("{} is a table of lengths without prefixes, as Azure's and BurstGPT's traces are. "
                      "It does not say which requests share a context, so it cannot drive a cache.",
                      printable(entry_)),
          "Use a trace with hash_ids, or describe your traffic's personas in a YAML file.");
    throw Refusal(broken.what(), "Mend or remove that line.");
  }
}

std::optional<Json> Records::next() {
  while (item_ >= document_.size()) {
    document_ = {};
    item_ = 0;
    const std::optional<std::string_view> line = next_line();
    if (!line && !open_next_entry()) return std::nullopt;
    if (!line || line->empty() || line->starts_with('#') || line->starts_with("//")) continue;
    if (has_records_) return parse_line(*line);
    if (line->starts_with('{') && line->ends_with('}')) {
      has_records_ = true;
      return parse_line(*line);
    }
    // A title may stand above the first record.
    if (line_ == 1 && line->find_first_of(std::string_view("{[,;\t\0", 6)) == std::string::npos) {
      text_.replace(0, std::min(read_up_to_ - 1, text_.size()), read_up_to_ - 1, ' ');
      continue;
    }
    read_as_document();
  }
  return std::move(document_[item_++]);
}

}  // namespace stoker::kvcache::trace
