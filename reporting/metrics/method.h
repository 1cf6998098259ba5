#pragma once

#include <optional>
#include <string>

#include "engine/record/result.h"
#include "reporting/metrics/metric.h"

// Changes in how Stoker measures, which must not pass for changes in the storage.
namespace stoker {

inline const FindingKind kMethodChanged{
    "method_changed", Effect::informs,
    "Stoker's I/O changed between two runs, so their figures are not held against each other."};

/// What one version of the method changed in one workload.
struct MethodChange {
  int version;
  const char* what;  ///< follows "Stoker now "
  /// Whether the earlier run's figure would have come out otherwise by the later one's method. The runs may
  /// be the parts of a mix, and the metric is then null.
  bool (*affects)(const Result& earlier, const Result& later, const Metric* metric);
};

/// Why the figure of two runs of one workload does not compare, as a sentence; nothing if it does.
std::optional<std::string> method_change_between(const Result& a, const Result& b, const Metric& metric);

/// Whether any of its folders lay where a metadata call may go to a server.
bool used_network_file_system(const Result& result);

}  // namespace stoker
