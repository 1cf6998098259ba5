#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "engine/base/value.h"

namespace stoker {

/// How an accelerator trains one model.
struct StepProfile {
  uint64_t batch_size = 1;
  double computation_s = 0;
  std::string origin;  ///< "measured" on the hardware, "derived" from another's time, or the "user"'s own
  std::string source;
};

struct AcceleratorProfile {
  std::string name;
  std::string description;
  std::optional<double> memory_gb;
  std::optional<double> bf16_tflops;  ///< the dense peak
  std::map<std::string, StepProfile> models;
  bool builtin = false;

  /// Refuses a model that the profile lacks, and says how to add it.
  const StepProfile& step_for(const std::string& model) const;
};

/// A profile of configs/accelerators by its name or an alias, or the user's own by its path.
AcceleratorProfile load_accelerator(const std::string& name);

}  // namespace stoker
