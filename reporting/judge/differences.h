#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/record/result.h"

namespace stoker {

/// One value that is not the same in two runs. A side that lacks it has nothing.
struct Difference {
  std::string what;  ///< a dotted path: "kernel"
  std::optional<std::string> before;
  std::optional<std::string> after;

  /// "kernel: 6.1.0 → 6.8.0"
  std::string text() const;
};
STOKER_JSON_CONVERSIONS(Difference);

/// Leaf by leaf, in the order of their paths. A null is the same as a missing key.
std::vector<Difference> differences(const Json& before, const Json& after);

/// The first few as one line, and how many more there are.
std::string summarize(const std::vector<Difference>& differences, size_t most = 4);

/// What differs between the rigs of two runs: the clients' hardware and software, the driver and Stoker's
/// version. It leaves out what changes at each boot or run. Hosts that differ alike are given once.
std::vector<Difference> rig_differences(const Result& before, const Result& after);

/// Those, the label, and the fill level if it moved by five points.
std::vector<Difference> changes_between(const Result& before, const Result& after);

/// For a title: the settings and tunables in which a run differs from others of its workload, as
/// ", accelerators=4". Empty if there are none.
std::string distinction(const Result& run, const std::vector<const Result*>& others);

/// How full the fullest of its file systems was, from 0 to 1.
std::optional<double> fill_level(const Result& result);

}  // namespace stoker
