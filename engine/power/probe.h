#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "engine/power/source.h"

namespace stoker::power {

/// A source that is asked during the run, from one thread at a time.
struct Probe {
  /// Watts now; or, if `counts_energy`, joules since the last call. Throws an Error if it cannot tell.
  std::function<double()> read;
  bool counts_energy = false;
};

inline constexpr double kProbeTimeoutSeconds = 10;

// Each throws an Error if there is no such source. `root` stands for "/" when looking in /sys.
Probe rapl_probe(const std::string& root);
Probe hwmon_probe(const Source& source, const std::string& root);
Probe ipmi_probe(const Source& source);
Probe command_probe(const Source& source);
Probe redfish_probe(const Source& source);

/// The instantaneous watts in the output of `ipmitool dcmi power reading`. Throws an Error.
double dcmi_watts(std::string_view output);

}  // namespace stoker::power
