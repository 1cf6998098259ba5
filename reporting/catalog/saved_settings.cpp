#include "reporting/catalog/saved_settings.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "engine/base/error.h"
#include "engine/base/files.h"
#include "engine/base/text.h"
#include "engine/base/units.h"
#include "engine/base/yaml.h"
#include "engine/record/reference_files.h"
#include "reporting/catalog/reference_run.h"
#include "reporting/catalog/submission_spec.h"
#include "reporting/metrics/builtin_settings.h"

namespace stoker {
namespace {

/// What --params set is saved as it was typed: "32", "True".
Json with_types_restored(Json value) {
  if (value.is_structured()) {
    for (Json& item : value) item = with_types_restored(item);
  }
  if (!value.is_string()) return value;
  const std::string text = lower(value.get<std::string>());
  if (text == "true" || text == "false") return text == "true";
  if (const auto whole = parse_integer(text)) return *whole;
  if (const auto number = parse_number(text)) return *number;
  return value;
}

Json json_of_yaml(const Value& value) {
  Json json;
  if (value.kind() == Value::Kind::scalar) json = value.text();
  if (value.kind() == Value::Kind::list) {
    for (const Value& item : value.items()) json.push_back(json_of_yaml(item));
  }
  if (value.kind() == Value::Kind::map) {
    for (const Value& entry : value.entries()) json[entry.key()] = json_of_yaml(entry);
  }
  return json;
}

/// DLIO's own record, which is all that a run without mlpstorage has.
Json dlio_configuration(const std::string& run_folder) {
  for (const char* folder : {"dlio_config", ".hydra"}) {
    try {
      return json_of_yaml(read_yaml_file(fmt::format("{}/{}/config.yaml", run_folder, folder))["workload"]);
    } catch (const Refusal&) {
      // The run's figures stand without it.
    }
  }
  return {};
}

/// A summary's list of memories may count one host twice and the next not at all, but its sum is right.
std::vector<Host> saved_hosts(const Json& metadata, const Json& summary) {
  constexpr uint64_t kMostHosts = 100'000;
  const Json& described = lookup(metadata, "system_info.hosts");
  const Json stated = first_known({lookup(summary, "num_hosts"), lookup(summary, "host_count"),
                                   std::max(described.size(), lookup(metadata, "args.hosts").size())});
  std::vector<Host> hosts(std::clamp<uint64_t>(stated.get<uint64_t>(), 1, kMostHosts));
  double memory = 0;
  for (const Json& gib : lookup(summary, "host_memory_GB")) memory += gib.get<double>() * kGiB;
  for (size_t i = 0; i < hosts.size(); ++i) {
    const Json own = described.size() == hosts.size() ? described.at(i) : Json();
    const std::string name = lookup_text(own, "hostname");
    const bool is_new = !name.empty() && std::ranges::count(hosts, name, &Host::name) == 0;
    hosts[i] = {.name = is_new ? name : fmt::format("host {}", i + 1),
                .memory_bytes =
                    memory > 0 ? static_cast<uint64_t>(memory) / hosts.size() : count_at(own, "memory.total"),
                .cores = static_cast<int>(count_at(own, "cpu.num_logical_cores"))};
  }
  return hosts;
}

/// By the slots of --hosts if they add up to `total`, or else evenly.
std::vector<uint64_t> saved_placement(uint64_t total, size_t hosts, const Json& named) {
  std::vector<uint64_t> units;
  for (const Json& host : named) {
    const std::vector<std::string> parts = split(host.get<std::string>(), ":");
    units.push_back(parts.size() == 2 ? parse_integer(parts[1]).value_or(0) : 0);
  }
  if (units.size() == hosts && std::accumulate(units.begin(), units.end(), uint64_t{0}) == total)
    return units;
  units.assign(hosts, total / hosts);
  for (size_t i = 0; i < total % hosts; ++i) ++units[i];
  return units;
}

}  // namespace

SavedSettings read_saved_settings(const std::string& run_folder, const Json& metadata) {
  SavedSettings saved = {.folder = run_folder, .arguments = lookup(metadata, "args")};
  // v2.0 has other names for the two.
  const Json stated = first_known({lookup(metadata, "parameters"), lookup(metadata, "combined_params")});
  saved.parameters = with_types_restored(stated.empty() ? dlio_configuration(run_folder) : stated);
  const Json overrides =
      first_known({lookup(metadata, "override_parameters"), lookup(metadata, "params_dict")});
  for (const auto& [key, value] : overrides.items()) saved.overridden.push_back(key);
  return saved;
}

std::optional<Plan> saved_plan(const Result& run, const Json& metadata, const Json& summary) {
  const auto read = submission_of(run.run.workload).read_settings;
  if (read == nullptr) return std::nullopt;
  SavedSettings saved = read_saved_settings(run.run_dir.value_or(""), metadata);
  saved.division = run.run.division;
  saved.summary = summary;
  try {
    Plan plan = {.model = run.run.model, .hosts = saved_hosts(metadata, summary)};
    if (const Json& accelerator = lookup(run.settings, "accelerator"); !accelerator.is_null())
      plan.tunables["accelerator"] = accelerator;
    if (!read(saved, plan)) return std::nullopt;
    plan.units = saved_placement(plan.units.at(0), plan.hosts.size(), lookup(saved.arguments, "hosts"));
    return plan;
  } catch (const Json::exception&) {
    return std::nullopt;  // Values of the wrong type are no settings, and the figures stand without them.
  }
}

std::optional<Plan> saved_plan(const Result& run) {
  const auto metadata = find_reference_metadata(run.run_dir.value_or(""));
  return saved_plan(run, metadata ? read_companion(*metadata) : Json(), summary_of_run(run));
}

void adopt_saved_plan(const Plan& plan, const Json& metadata, Result& run) {
  run.settings = plan.settings;
  run.settings[kReadFromKey] = "saved settings";
  run.tunables = plan.tunables;
  const Json& described = lookup(metadata, "system_info.hosts");
  for (size_t rank = 0; rank < plan.hosts.size(); ++rank) {
    const Host& host = plan.hosts[rank];
    const Json own = described.is_array() && described.size() == plan.hosts.size() ? described[rank] : Json();
    run.hosts.push_back({{"name", host.name},
                         {"rank", rank},
                         {"memory_bytes", host.memory_bytes},
                         {"cores", host.cores},
                         {"units", plan.units[rank]},
                         {"inventory", {{"cpu", {{"model", lookup(own, "cpu.model")}}}}}});
  }
}

bool has_saved_settings(const Result& run) {
  return lookup_text(run.settings, kReadFromKey) == "saved settings";
}

Json take_key(Json& section, const std::string& key, const Json& fallback) {
  if (!section.contains(key)) return fallback;
  Json value = section[key];
  section.erase(key);
  return value;
}

Json first_known(std::initializer_list<Json> values) {
  const auto* const known = std::ranges::find_if(values, [](const Json& value) { return !value.is_null(); });
  return known != values.end() ? *known : Json();
}

void note_changed_keys(const Json& usual, Plan& plan) {
  for (const std::string& change : changed_settings(usual, plan.settings)) {
    const std::string key = change.substr(0, change.find('='));
    if (std::ranges::count(plan.changed, key) == 0) plan.changed.push_back(key);
  }
}

}  // namespace stoker
