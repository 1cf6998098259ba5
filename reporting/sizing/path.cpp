#include "reporting/sizing/path.h"

#include <algorithm>
#include <limits>

namespace stoker::sizing {

const Link& narrowest_link(const System& system) {
  return *std::ranges::min_element(system.path, {}, &Link::read_bytes_per_s);
}

double read_ceiling(const System& system) { return narrowest_link(system).read_bytes_per_s; }

double write_ceiling(const System& system) {
  return std::ranges::min_element(system.path, {}, &Link::write_bytes_per_s)->write_bytes_per_s;
}

std::optional<double> degraded_ceiling(const System& system) {
  if (system.controllers < 2) return std::nullopt;
  const double survivors = (system.controllers - 1.0) / system.controllers;
  double ceiling = std::numeric_limits<double>::infinity();
  for (const Link& link : system.path) {
    ceiling = std::min(ceiling, link.read_bytes_per_s * link.after_failover.value_or(survivors));
  }
  return ceiling;
}

Figure delivered_reads(const System& system) {
  return system.read_bytes_per_s.value_or(
      Figure{read_ceiling(system) * system.link_efficiency, Source::calculated});
}

Figure delivered_writes(const System& system) {
  return system.write_bytes_per_s.value_or(
      Figure{write_ceiling(system) * system.link_efficiency, Source::calculated});
}

Source derived_from(const Figure& figure) {
  return figure.source >= Source::measured ? Source::calculated_from_measured : Source::calculated;
}

}  // namespace stoker::sizing
