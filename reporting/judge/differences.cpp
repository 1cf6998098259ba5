#include "reporting/judge/differences.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <set>

#include "engine/base/text.h"

namespace stoker {
namespace {

using Leaves = std::map<std::string, std::string>;

std::string leaf_text(const Json& value) {
  if (value.is_string()) return value.get<std::string>();
  return value.is_number() ? fmt::format("{}", value.get<double>()) : dump_json(value, -1);
}

void collect_leaves(const Json& json, const std::string& path, Leaves& leaves) {
  if (json.is_null() || (json.is_structured() && json.empty())) return;
  if (!json.is_structured()) {
    leaves[path] = leaf_text(json);
  } else if (json.is_array() && std::none_of(json.begin(), json.end(), std::mem_fn(&Json::is_structured))) {
    std::vector<std::string> items;
    for (const Json& item : json) items.push_back(leaf_text(item));
    leaves[path] = join(items, ", ");
  } else {
    for (const auto& [key, value] : json.items()) {
      if (key != "volatile") collect_leaves(value, path.empty() ? key : path + "." + key, leaves);
    }
  }
}

std::vector<const Json*> machines_of(const Result& result) {
  std::vector<const Json*> machines;
  std::set<std::string> names;
  for (const Json& host : result.hosts) {
    if (names.insert(lookup_text(host, "name")).second) machines.push_back(&host);
  }
  return machines;
}

Json machine_facts(const Json& host) {
  const Json& inventory = lookup(host, "inventory");
  Json facts = inventory.is_object() ? inventory : Json::object();
  facts["usable_cores"] = lookup(host, "cores");
  facts["file_system"] = lookup(host, "file_system");
  // A lone mount is held against the other run's wherever each is mounted.
  if (const Json mounts = lookup(facts, "mounts"); mounts.is_object() && mounts.size() == 1) {
    facts.erase("mounts");
    facts["mount"] = mounts.front();
    facts["mount_point"] = mounts.begin().key();
  }
  return facts;
}

Json run_facts(const Result& result) {
  return {{"stoker", {{"version", result.run.version}, {"commit", result.run.commit}}},
          {"driver", result.driver},
          {"store", result.run.store},
          {"hosts", machines_of(result).size()}};
}

}  // namespace

STOKER_JSON_FIELDS(Difference, what, before, after)

std::string Difference::text() const {
  return fmt::format("{}: {} → {}", what, before.value_or("none"), after.value_or("none"));
}

std::vector<Difference> differences(const Json& before, const Json& after) {
  Leaves old_leaves;
  Leaves new_leaves;
  collect_leaves(before, "", old_leaves);
  collect_leaves(after, "", new_leaves);
  std::map<std::string, Difference> both;
  for (const auto& [path, text] : old_leaves) both[path].before = text;
  for (const auto& [path, text] : new_leaves) both[path].after = text;
  std::vector<Difference> found;
  for (const auto& [path, pair] : both) {
    if (pair.before != pair.after) found.push_back({path, pair.before, pair.after});
  }
  return found;
}

std::string summarize(const std::vector<Difference>& differences, size_t most) {
  std::vector<std::string> parts;
  for (size_t i = 0; i < std::min(most, differences.size()); ++i) parts.push_back(differences[i].text());
  if (differences.size() > most) parts.push_back(fmt::format("and {} more", differences.size() - most));
  return join(parts, "; ");
}

std::vector<Difference> rig_differences(const Result& before, const Result& after) {
  std::vector<Difference> found = differences(run_facts(before), run_facts(after));
  const auto old_machines = machines_of(before);
  const auto new_machines = machines_of(after);
  const size_t shared = std::min(old_machines.size(), new_machines.size());
  std::map<std::string, std::pair<Difference, std::vector<std::string>>> hosts_by_difference;
  for (size_t i = 0; i < shared; ++i) {
    for (const Difference& one :
         differences(machine_facts(*old_machines[i]), machine_facts(*new_machines[i]))) {
      auto& [difference, hosts] = hosts_by_difference[one.text()];
      difference = one;
      hosts.push_back(lookup_text(*new_machines[i], "name"));
    }
  }
  for (auto& [text, entry] : hosts_by_difference) {
    auto& [difference, hosts] = entry;
    if (hosts.size() < shared) {
      difference.what +=
          hosts.size() > 3 ? fmt::format(" on {} hosts", hosts.size()) : " on " + join(hosts, ", ");
    }
    found.push_back(difference);
  }
  return found;
}

std::vector<Difference> changes_between(const Result& before, const Result& after) {
  std::vector<Difference> changes = rig_differences(before, after);
  if (before.run.label != after.run.label) changes.push_back({"label", before.run.label, after.run.label});
  constexpr double kNotableFill = 0.05;
  const auto old_fill = fill_level(before);
  const auto new_fill = fill_level(after);
  if (old_fill && new_fill && std::abs(*old_fill - *new_fill) >= kNotableFill) {
    changes.push_back(
        {"fill_level", fmt::format("{:.0f}%", *old_fill * 100), fmt::format("{:.0f}%", *new_fill * 100)});
  }
  return changes;
}

std::string distinction(const Result& run, const std::vector<const Result*>& others) {
  constexpr size_t kMostValues = 3;
  std::set<std::string> values;
  for (const Result* other : others) {
    if (other->hosts.size() != run.hosts.size()) values.insert(fmt::format("hosts={}", run.hosts.size()));
    for (const auto field : {&Result::settings, &Result::tunables}) {
      for (const Difference& difference : differences(run.*field, other->*field)) {
        const std::string name = difference.what.substr(difference.what.rfind('.') + 1);
        if (values.size() < kMostValues) values.insert(name + "=" + difference.before.value_or("none"));
      }
    }
  }
  if (values.empty() && others.size() > 1 && !run.run.sweep.empty()) values.insert(run.run.sweep);
  return values.empty() ? "" : ", " + join({values.begin(), values.end()}, " ");
}

std::optional<double> fill_level(const Result& result) {
  std::optional<double> fullest;
  for (const Json& host : result.hosts) {
    for (const Json& mount : lookup(host, "inventory.volatile.mounts")) {
      fullest = std::max(fullest, lookup_number(mount, "fill"));
    }
  }
  return fullest;
}

}  // namespace stoker
