#include "reporting/sizing/upgrades.h"

#include <algorithm>
#include <utility>

#include "reporting/sizing/path.h"

namespace stoker::sizing {
namespace {

enum class Payoff { none, spare_latency, spare_bandwidth, needed_latency, needed_bandwidth };

System upgraded(System system, const Upgrade& upgrade) {
  const double ceiling = read_ceiling(system);
  // Of two offers for one link, nobody installs the lesser over the greater.
  for (const Link& link : upgrade.links) {
    Link& own = *std::ranges::find(system.path, link.name, &Link::name);
    if (link.read_bytes_per_s > own.read_bytes_per_s || link.write_bytes_per_s > own.write_bytes_per_s)
      own = link;
  }
  if (upgrade.read_p99_s && (!system.read_p99_s || *upgrade.read_p99_s < system.read_p99_s->value))
    system.read_p99_s = Figure{*upgrade.read_p99_s};
  if (read_ceiling(system) != ceiling) system.read_bytes_per_s.reset();  // It was another path's.
  return system;
}

bool lacks_bandwidth(const System& system, const Demand& demand) {
  return delivered_reads(system).value <
         demand.accelerators.value_or(0) * demand.bytes_per_s_each.value_or(0);
}

bool misses_search_budget(const System& system, const Demand& demand) {
  return demand.search && system.read_p99_s &&
         demand.search->dependent_reads * system.read_p99_s->value > demand.search->budget_s;
}

double latency_saved(const System& before, const System& after) {
  return before.read_p99_s && after.read_p99_s ? before.read_p99_s->value - after.read_p99_s->value : 0;
}

/// The narrowest of the links that the upgrade replaces: the lower, the sooner it matters.
double narrowest_replaced(const System& system, const Upgrade& upgrade) {
  double narrowest = 1e300;
  for (const Link& link : upgrade.links) {
    narrowest = std::min(narrowest, std::ranges::find(system.path, link.name, &Link::name)->read_bytes_per_s);
  }
  return narrowest;
}

std::pair<Payoff, double> merit_of(const Upgrade& upgrade, const System& before, const Design& design) {
  const bool priced = std::ranges::all_of(design.upgrades, [](const Upgrade& one) { return !!one.price; });
  const double price = priced ? upgrade.price.value_or(1) : 1;
  const System after = upgraded(before, upgrade);
  const double reads = read_ceiling(after) - read_ceiling(before);
  const double bandwidth = std::max(reads, write_ceiling(after) - write_ceiling(before));
  const double latency = latency_saved(before, after);
  if (reads > 0 && lacks_bandwidth(before, design.demand)) return {Payoff::needed_bandwidth, reads / price};
  if (latency > 0 && misses_search_budget(before, design.demand)) {
    return {Payoff::needed_latency, latency / price};
  }
  if (bandwidth > 0) return {Payoff::spare_bandwidth, bandwidth / price};
  if (latency > 0) return {Payoff::spare_latency, latency / price};
  // Where two links are equally narrow, widening the first pays only with the second.
  return {Payoff::none, -narrowest_replaced(before, upgrade)};
}

}  // namespace

std::vector<UpgradeStep> order_upgrades(const Design& design) {
  std::vector<UpgradeStep> steps;
  System system = design.system;
  for (std::vector<Upgrade> left = design.upgrades; !left.empty();) {
    const auto best = std::ranges::max_element(
        left, {}, [&](const Upgrade& upgrade) { return merit_of(upgrade, system, design); });
    const System after = upgraded(system, *best);
    steps.push_back(
        {.upgrade = *best,
         .ceiling_bytes_per_s = read_ceiling(after),
         .gain_bytes_per_s = read_ceiling(after) - read_ceiling(system),
         .gain_alone_bytes_per_s = read_ceiling(upgraded(design.system, *best)) - read_ceiling(design.system),
         .write_gain_bytes_per_s = write_ceiling(after) - write_ceiling(system),
         .narrowest_link = narrowest_link(after).name,
         .read_p99_s = after.read_p99_s ? std::optional(after.read_p99_s->value) : std::nullopt,
         .lowers_latency = latency_saved(system, after) > 0});
    system = after;
    left.erase(best);
  }
  return steps;
}

}  // namespace stoker::sizing
