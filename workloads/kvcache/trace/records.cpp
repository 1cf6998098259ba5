#include "workloads/kvcache/trace/records.h"

#include <fmt/core.h>

#include "engine/base/error.h"
#include "engine/base/files.h"
#include "engine/base/text.h"

namespace stoker::kvcache::trace {
namespace {

/// Archives and folders also hold licences and the like.
bool is_named_json(const std::string& path) {
  const std::string name = lower(file_name(path));
  return !name.starts_with('.') &&
         (name.find(".json") != std::string::npos || name.find(".ndjson") != std::string::npos);
}

std::vector<std::string> files_of(const std::string& path) {
  if (!path_exists(path))
    throw Refusal(fmt::format("the trace {} does not exist.", printable(path)),
                  "Check the path, or try the built-in chat or agent.");
  if (!is_folder(path)) return {path};
  std::vector<std::string> files;
  for (const std::string& name : list_folder(path)) {
    if (is_named_json(name)) files.push_back(join_path(path, name));
  }
  return files;
}

}  // namespace

Records::Records(const std::string& path) : lines_(files_of(path), is_named_json) {}

std::string Records::place() const {
  return document_.empty() ? lines_.place() : fmt::format("{}, record {}", printable(lines_.entry()), item_);
}

/// The first line is not a whole object, so the entry is indented, a list, in another encoding, or broken.
void Records::read_as_document() {
  const std::string_view text = lines_.reread_as_text();
  has_records_ = true;
  const bool is_indented = trim(text.substr(0, text.find('\n'))) == "{";
  if (!is_indented && !trim(text).starts_with('[')) return;
  Json whole = parse_json(text, lines_.entry());
  if (whole.is_array()) {
    document_ = std::move(whole);
  } else {
    document_.push_back(std::move(whole));
  }
  while (lines_.next_line()) {
  }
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
                      printable(lines_.entry())),
          "Use a trace with hash_ids, or describe your traffic's personas in a YAML file.");
    throw Refusal(broken.what(), "Mend or remove that line.");
  }
}

std::optional<Json> Records::next() {
  while (item_ >= document_.size()) {
    document_ = {};
    item_ = 0;
    std::optional<std::string_view> line = lines_.next_line();
    if (!line) {
      if (!lines_.next_entry()) return std::nullopt;
      has_records_ = false;
      continue;
    }
    if (line->starts_with("\xef\xbb\xbf")) line->remove_prefix(3);
    const bool is_title = lines_.line_number() == 1 &&
                          line->find_first_of(std::string_view("{[,;\t\0\xff", 7)) == std::string::npos;
    if (is_title || line->empty() || line->starts_with('#') || line->starts_with("//")) continue;
    has_records_ = has_records_ || (line->starts_with('{') && line->ends_with('}'));
    if (has_records_) return parse_line(*line);
    read_as_document();
  }
  return std::move(document_[item_++]);
}

}  // namespace stoker::kvcache::trace
