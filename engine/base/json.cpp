#include "engine/base/json.h"

#include <fmt/core.h>
#include <sys/stat.h>

#include <vector>

#include "engine/base/error.h"
#include "engine/base/files.h"
#include "engine/base/text.h"

namespace stoker {
namespace {

constexpr const char* kJsonFix = "Restore the file from a copy, or move it away.";

/// Copying or printing a value recurses, and each key is compared with those before it, so both are
/// bounded before anything is built.
void check_json_shape(std::string_view text, std::string_view source) {
  constexpr size_t kDeepest = 64;
  constexpr int kMostKeys = 20'000;
  std::vector<int> keys;  // of each open object or array
  bool in_string = false;
  for (size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    if (c == '\\') ++at;
    if (c == '"') in_string = !in_string;
    if (in_string) continue;
    if (c == '[' || c == '{') keys.push_back(0);
    if (keys.empty()) continue;
    if (keys.size() > kDeepest)
      throw Refusal(fmt::format("{} nests deeper than 64 levels.", source), kJsonFix);
    if (c == ':' && ++keys.back() > kMostKeys)
      throw Refusal(fmt::format("{} has more than the limit of 20,000 keys in an object.", source), kJsonFix);
    if (c == ']' || c == '}') keys.pop_back();
  }
}

}  // namespace

Json parse_json(std::string_view text, std::string_view source) {
  check_json_shape(text, source);
  try {
    return Json::parse(text);
  } catch (const Json::exception& error) {
    const std::string_view reason = error.what();
    throw Refusal(
        fmt::format("{} is not valid JSON: {}.", source, printable(reason.substr(reason.find(']') + 2, 160))),
        kJsonFix);
  }
}

Json read_json_file(const std::string& path) {
  // A pipe would be waited on for ever, and a device read without end.
  if (struct stat status{}; stat(path.c_str(), &status) == 0 && !S_ISREG(status.st_mode))
    throw Refusal(fmt::format("{} is not a regular file.", path), kJsonFix);
  return parse_json(read_file(path), path);
}

std::string dump_json(const Json& json, int indent) {
  return json.dump(indent, ' ', false, Json::error_handler_t::replace);
}

const Json& lookup(const Json& json, std::string_view dotted_path) {
  static const Json kMissing;
  const Json* node = &json;
  while (!dotted_path.empty()) {
    const size_t dot = std::min(dotted_path.find('.'), dotted_path.size());
    const auto found = node->find(std::string(dotted_path.substr(0, dot)));
    if (found == node->end()) return kMissing;
    node = &*found;
    dotted_path.remove_prefix(std::min(dot + 1, dotted_path.size()));
  }
  return *node;
}

std::optional<double> lookup_number(const Json& json, std::string_view dotted_path) {
  const Json& value = lookup(json, dotted_path);
  return value.is_number() ? std::optional(value.get<double>()) : std::nullopt;
}

std::string lookup_text(const Json& json, std::string_view dotted_path) {
  const Json& value = lookup(json, dotted_path);
  return value.is_string() ? value.get<std::string>() : std::string();
}

std::optional<double> ratio(double numerator, double denominator) {
  return denominator > 0 ? std::optional(numerator / denominator) : std::nullopt;
}

}  // namespace stoker
