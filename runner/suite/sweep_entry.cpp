#include "engine/base/text.h"
#include "runner/suite/entry_kinds.h"
#include "runner/sweep.h"

namespace stoker::suite {
namespace {

/// `sweep: {depth: [1, 4]}` means the same as `sweep: depth=1,4`.
Value as_flag_text(const Value& sweep) {
  if (sweep.kind() != Value::Kind::map) return sweep;
  const std::vector<Value> settings = sweep.entries();
  if (settings.size() != 1) sweep.refuse("takes one setting.", "Give each further one an entry of its own.");
  std::vector<std::string> values;
  for (const Value& item : settings[0].items()) values.push_back(item.text());
  return {Value::Kind::scalar, sweep.name(), sweep.place(), settings[0].key() + "=" + join(values, ",")};
}

}  // namespace

Entry read_sweep_entry(const Value& entry, const Defaults& defaults) {
  const Value smaller = entry["rehearsal"]["sweep"];
  const Value sweep = as_flag_text(defaults.rehearses && smaller ? smaller : entry["sweep"]);
  const std::string flag = RunFlags().sweep.name();
  Request swept{.workload = workload_named_by(entry["workload"]).name};
  swept.options.set(flag, sweep);

  Entry whole;
  std::vector<StepGroup> removals;
  for (const Request& point : sweep_points(swept)) {
    const Value one(Value::Kind::scalar, sweep.name(), sweep.place(), point.options[flag].text());
    Value single = entry;
    single.set("sweep", one);
    if (Value rehearsal = entry["rehearsal"]; smaller) {
      rehearsal.set("sweep", one);
      single.set("rehearsal", rehearsal);
    }
    Entry own = read_workload_entry(single, defaults);
    // A rehearsal that the workload sizes itself only has to work once.
    if (defaults.rehearses && !entry["rehearsal"]) return own;
    if (own.groups_for) sweep.refuse("cannot go with a count of `auto`.", "Give the count, or sweep it.");
    if (whole.name.empty()) whole.name = own.name;
    // A value may need data of its own, so each has its own generation. That keeps what is already whole.
    for (StepGroup& group : own.groups) {
      group.name += " " + one.text();
      for (Step& step : group.steps) step.title += " " + one.text();
      (group.undoes_earlier ? removals : whole.groups).push_back(std::move(group));
    }
  }
  whole.groups.insert(whole.groups.end(), removals.begin(), removals.end());
  return whole;
}

}  // namespace stoker::suite
