#include "workloads/training/time_keys.h"

#include <fmt/core.h>

#include "engine/base/error.h"

namespace stoker::training {

TimeLaw read_time_law(const KeyValues& keys, const std::string& key) {
  using enum TimeLaw::Kind;
  const std::string type = keys.has(key + "_type") ? keys[key + "_type"].get<std::string>() : "";
  const auto figure = [&](const std::string& name) {
    const std::string full = name == "mean" ? key : key + "_" + name;
    if (keys.has(full)) return keys[full].get<double>();
    throw Refusal(fmt::format("{} is a {} distribution without its {}.", key, type, name),
                  fmt::format("Add {}.{}.", key, name));
  };
  if (type == "normal") return {normal, figure("mean"), figure("stdev")};
  if (type == "gamma") return {gamma, figure("shape") * figure("scale"), figure("shape")};
  if (type == "exponential") return {exponential, figure("scale")};
  if (type == "poisson") return {poisson, figure("lam")};
  if (type == "uniform") {
    if (figure("min") > figure("max"))
      throw Refusal(fmt::format("{}.min is above its max.", key), "Swap them.");
    return {uniform, (figure("min") + figure("max")) / 2, figure("max") - figure("min")};
  }
  for (const std::string name : kTimeFigures) {
    if (name == "stdev" || !keys.has(fmt::format("{}_{}", key, name))) continue;
    throw Refusal(fmt::format("{} has a {}, but no type.", key, name),
                  fmt::format("Set {}.type to uniform, gamma, exponential or poisson.", key));
  }
  if (!keys.has(key)) return {};
  const double deviation = keys.has(key + "_stdev") ? figure("stdev") : 0;
  return {deviation > 0 ? normal : fixed, figure("mean"), deviation};
}

void settle_times(KeyValues& keys) {
  for (const std::string key : kTimeKeys) {
    if (keys.has(key + "_type") && keys[key + "_type"] != "normal")
      keys.set(key, read_time_law(keys, key).mean);
  }
}

}  // namespace stoker::training
