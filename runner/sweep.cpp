#include "runner/sweep.h"

#include <fmt/core.h>

#include <algorithm>

#include "engine/base/text.h"
#include "engine/run/run_flags.h"
#include "reporting/submission/sweeps.h"
#include "runner/file_flags.h"
#include "workloads/registry.h"

namespace stoker {
namespace {

constexpr const char* kSweepExample = "Write a flag or a key, and its values, as in --sweep depth=1,4,16.";

/// The flag's long name without its dashes, or the key.
std::string setting_to_sweep(const Request& request, const Text& sweep, std::string name) {
  name.erase(0, name.find_first_not_of('-'));
  if (name.find('.') != std::string::npos) return name;
  const RunFlags flags;
  const std::vector<OptionSpec> table = flags_without(
      joined_flags(find_workload(request.workload).options, common_options()),
      {&flags.sweep, &flags.loops, &flags.dry_run, &flags.params, &flags.results_dir, &flags.system});
  std::vector<std::string> names;
  for (const OptionSpec& spec : table) {
    names.push_back(spec.name.substr(2));
    if (same_name(names.back(), name) || spec.alias == "-" + name) return names.back();
  }
  sweep.refuse(fmt::format("names '{}', which is no setting of {} that can be swept.", printable(name),
                           request.workload),
               suggest(name, names) + " A key, as `configview` shows it, has its dots.");
}

std::vector<std::string> values_to_sweep(const Text& sweep, const std::string& list) {
  std::vector<std::string> values = split(list, ",");
  if (std::ssize(values) != std::ranges::count(list, ',') + 1)
    sweep.refuse("has an empty value.", kSweepExample);
  if (std::ranges::all_of(values, [](const std::string& value) { return sweep_number(value).has_value(); }))
    std::ranges::stable_sort(values, {}, sweep_number);
  for (auto value = values.begin(); value != values.end(); ++value) {
    const auto is_same = [&](const std::string& earlier) {
      return earlier == *value || (sweep_number(earlier) && sweep_number(earlier) == sweep_number(*value));
    };
    if (std::any_of(values.begin(), value, is_same)) {
      sweep.refuse(fmt::format("has {} twice.", printable(*value)),
                   "Give each value once, with no commas inside it. --loops repeats them all.");
    }
  }
  return values;
}

}  // namespace

std::vector<Request> sweep_points(const Request& request) {
  const RunFlags flags(request);
  if (!flags.sweep.given()) return {request};
  const std::string text = *flags.sweep;
  const size_t equals = text.find('=');
  if (equals == std::string::npos)
    flags.sweep.refuse(fmt::format("is '{}', which has no values.", printable(text)), kSweepExample);
  const std::string name = setting_to_sweep(request, flags.sweep, std::string(trim(text.substr(0, equals))));
  const std::string flag = "--" + name;

  std::vector<Request> points;
  for (const std::string& value : values_to_sweep(flags.sweep, text.substr(equals + 1))) {
    Request& point = points.emplace_back(request);
    const std::string assignment = fmt::format("{}={}", name, value);
    point.options.set(flags.sweep.name(), assignment);
    if (name.find('.') != std::string::npos) {
      point.options.add(flags.params.name(), assignment);
    } else if (flag == flags.model.name()) {
      point.model = value;
    } else {
      point.options.set(flag, Value(Value::Kind::scalar, flag, flags.sweep.typed().place(), value));
    }
  }
  return points;
}

}  // namespace stoker
