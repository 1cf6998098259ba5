#include "engine/record/result.h"

#include <map>

#include "engine/base/digest.h"

namespace stoker {
namespace {

void flatten(const Json& json, const std::string& path, std::map<std::string, std::string>& leaves) {
  if (!json.is_structured()) {
    if (!json.is_null()) leaves[path] = dump_json(json.is_number() ? Json(json.get<double>()) : json, -1);
    return;
  }
  for (const auto& [key, value] : json.items()) flatten(value, path + "." + key, leaves);
}

}  // namespace

STOKER_JSON_FIELDS(Result, format_version, verdict, driver, run_dir, findings, metrics, run, settings,
                   settings_hash, tunables, needs, facts, hosts, signal)

std::string hash_settings(const std::string& workload, const std::string& model, const Json& settings) {
  // Null leaves are left out, so a later release can add a setting without splitting users' histories.
  std::map<std::string, std::string> leaves;
  flatten(settings, "", leaves);
  std::string text = workload + "\n" + model + "\n";
  for (const auto& [path, value] : leaves) text += path + "=" + value + "\n";
  return sha256_hex(text).substr(0, 16);
}

}  // namespace stoker
