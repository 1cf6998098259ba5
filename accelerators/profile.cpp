#include "accelerators/profile.h"

#include <fmt/core.h>

#include "engine/base/builtin.h"
#include "engine/base/error.h"
#include "engine/base/text.h"
#include "engine/base/yaml.h"

namespace stoker {
namespace {

constexpr const char* kAcceleratorFolder = "accelerators";

std::string resolve_alias(const std::string& name) {
  for (const std::string& builtin : builtin_names(kAcceleratorFolder)) {
    for (const Value& alias : load_config(kAcceleratorFolder, builtin, "accelerator")["aliases"].items()) {
      if (same_name(alias.text(), name)) return builtin;
    }
  }
  return name;
}

StepProfile read_step_profile(const Value& entry) {
  constexpr int64_t kLargestBatch = 1 << 30;
  entry.allow_keys({"batch_size", "computation_time", "origin", "source"});
  return {.batch_size = static_cast<uint64_t>(entry["batch_size"].integer(1, kLargestBatch)),
          .computation_s = entry["computation_time"].seconds(),
          .origin = entry["origin"] ? entry["origin"].one_of({"measured", "derived", "user"}) : "user",
          .source = entry["source"].text_or("")};
}

}  // namespace

const StepProfile& AcceleratorProfile::step_for(const std::string& model) const {
  if (const auto found = models.find(lower(model)); found != models.end()) return found->second;
  throw Refusal(
      fmt::format("{} has no compute time for {}, and Stoker invents none.", name, model),
      fmt::format(
          "Describe the pair in a YAML file, and run `stoker whatif` with --accelerator-type my-{0}.yaml:\n"
          "name: my-{0}\n"
          "models: {{{1}: {{batch_size: SAMPLES, computation_time: SECONDS}}}}",
          name, model));
}

AcceleratorProfile load_accelerator(const std::string& name) {
  const std::string resolved = resolve_alias(name);
  const Value file = load_config(kAcceleratorFolder, resolved, "accelerator");
  file.allow_keys({"name", "aliases", "description", "memory_gb", "bf16_tflops", "models"});
  AcceleratorProfile profile{.name = file["name"].text(),
                             .description = file["description"].text_or(""),
                             .builtin = find_builtin(kAcceleratorFolder, resolved).has_value()};
  if (file["memory_gb"]) profile.memory_gb = file["memory_gb"].positive_number();
  if (file["bf16_tflops"]) profile.bf16_tflops = file["bf16_tflops"].number(1, 1e6);
  for (const Value& entry : file["models"].entries())
    profile.models[lower(entry.key())] = read_step_profile(entry);
  return profile;
}

}  // namespace stoker
