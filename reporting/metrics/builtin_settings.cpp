#include "reporting/metrics/builtin_settings.h"

#include <fmt/core.h>

#include <cmath>
#include <map>
#include <mutex>

#include "engine/base/builtin.h"
#include "engine/base/text.h"
#include "engine/base/units.h"
#include "engine/base/yaml.h"

namespace stoker {
namespace {

/// Lists are left out: no setting is held against one.
Json typed_settings(const Value& value) {
  if (value.kind() == Value::Kind::map) {
    Json map = Json::object();
    for (const Value& entry : value.entries()) map[entry.key()] = typed_settings(entry);
    return map;
  }
  if (value.kind() != Value::Kind::scalar) return {};
  std::string text = value.text();
  if (const auto number = parse_number(text)) return *number;
  if (const auto bytes = parse_bytes(text)) return *bytes;
  if (const auto seconds = parse_seconds(text)) return *seconds;
  return text;
}

bool is_same_setting(const Json& usual, const Json& value) {
  if (!usual.is_number() || !value.is_number()) return usual == value;
  return std::abs(usual.get<double>() - value.get<double>()) <= 1e-9 * std::abs(usual.get<double>());
}

}  // namespace

const Json& builtin_settings(std::string_view folder, const std::string& name) {
  static const Json none;
  const std::optional<BuiltinFile> file = find_builtin(folder, name);
  if (!file) return none;
  // A list of thousands of runs asks for the same few files.
  static std::mutex mutex;
  static std::map<std::string_view, Json> parsed;
  const std::scoped_lock lock(mutex);
  Json& settings = parsed[file->path];
  if (settings.is_null()) settings = typed_settings(parse_yaml(file->text, std::string(file->path)));
  return settings;
}

std::vector<std::string> changed_settings(const Json& usual, const Json& settings) {
  std::vector<std::string> changes;
  if (!usual.is_object()) return changes;
  for (const auto& [key, expected] : usual.items()) {
    const Json& value = lookup(settings, key);
    if (expected.is_object()) {
      for (const std::string& change : changed_settings(expected, value))
        changes.push_back(fmt::format("{}.{}", key, change));
    } else if (!expected.is_null() && !value.is_null() && !is_same_setting(expected, value)) {
      changes.push_back(fmt::format("{}={}", key,
                                    value.is_number()
                                        ? fmt::format("{}", value.get<double>())
                                        : printable(replace_all(dump_json(value, -1), "\"", ""))));
    }
  }
  return changes;
}

}  // namespace stoker
