#pragma once

#include <string>
#include <vector>

#include "reporting/explain/contrast.h"

namespace stoker::explain {

/// What one workload, or the fingerprint, points to.
struct Diagnosis {
  Cause cause = Cause::unclear;
  double size = 0;  ///< the slowdown that it stands for
  std::string sentence;
  std::string next;
  const Contrast* shown_by = nullptr;

  /// The sentence as it stands below that of a more telling one.
  std::string as_note() const;
};

/// One for each workload that is slower, the most telling first, and then the fingerprint's.
std::vector<Diagnosis> diagnose(const std::vector<Contrast>& contrasts);

}  // namespace stoker::explain
