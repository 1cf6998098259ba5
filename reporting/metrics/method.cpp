#include "reporting/metrics/method.h"

#include <fmt/core.h>

#include <algorithm>

#include "engine/record/mounts.h"
#include "reporting/metrics/qualifiers.h"
#include "reporting/metrics/workload_report.h"

namespace stoker {
namespace {

std::optional<std::string> change_of_load(const Result& earlier, const Result& later, const Metric* metric) {
  const auto changes = report_of(earlier.run.workload).method_changes;
  if (changes == nullptr) return std::nullopt;
  for (const MethodChange& change : changes()) {
    if (earlier.run.method < change.version && change.version <= later.run.method &&
        change.affects(earlier, later, metric))
      return fmt::format("Stoker now {} (method {} → {}).", change.what, earlier.run.method,
                         later.run.method);
  }
  return std::nullopt;
}

}  // namespace

std::optional<std::string> method_change_between(const Result& a, const Result& b, const Metric& metric) {
  // The reference's own runs have no method of Stoker's.
  if (a.run.method == b.run.method || a.run.tool != b.run.tool) return std::nullopt;
  const Result& earlier = a.run.method < b.run.method ? a : b;
  const Result& later = a.run.method < b.run.method ? b : a;
  if (auto change = change_of_load(earlier, later, &metric)) return change;
  // One load that changed is another neighbour for all the rest.
  const std::vector<Part> later_parts = parts_of(later);
  for (Part& part : parts_of(earlier)) {
    const auto twin = std::ranges::find(later_parts, part.name, &Part::name);
    if (twin == later_parts.end() || part.load.run.workload == earlier.run.workload) continue;
    part.load.hosts = earlier.hosts;
    if (auto change = change_of_load(part.load, twin->load, nullptr)) return change;
  }
  return std::nullopt;
}

bool used_network_file_system(const Result& result) {
  return std::ranges::any_of(result.hosts, [](const Json& host) {
    return is_network_file_system(lookup_text(host, "file_system"));
  });
}

}  // namespace stoker
