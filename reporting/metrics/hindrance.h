#pragma once

#include <vector>

#include "engine/record/evidence.h"

// What held a run back other than the storage: a client that was busy, paused or starved of processor time,
// and other traffic on the device. None of it is charged to the storage.
namespace stoker {

inline const FindingKind kClientPaused{"client_paused", Effect::bounds,
                                       "Stoker was stopped or suspended for a part of the measured time."};
inline const FindingKind kClientStarved{
    "client_starved", Effect::bounds,
    "Other programs, a CPU quota or a hypervisor kept Stoker from running for a fifth of the time or more."};
inline const FindingKind kMissExplained{
    "miss_explained", Effect::voids,
    "A criterion was missed, but by no more than the client or other traffic can have cost."};

/// The share of its cores, or of one event loop, from which the client counts as the limit.
inline constexpr double kSaturatedLoad = 0.9;

struct Hindrance {
  std::vector<Finding> findings;     ///< one for each cause; without any, all that follows is 0
  double share = 0;                  ///< the most of the measured time that they can have cost, from 0 to 1
  std::vector<double> phase_shares;  ///< the same for each phase
  double delay_s = 0;                ///< the longest that they can have held up one request

  /// Whether the storage may have met the criterion without them.
  bool explains_rate(double got, double wanted) const { return share > 0 && got >= (1 - share) * wanted; }
  bool explains_latency(double took_s, double limit_s) const {
    return share > 0 && (1 - share) * (took_s - delay_s) <= limit_s;
  }
};

/// What went on beside a run by design.
struct Company {
  std::vector<const Evidence*> runs;  ///< itself included: what they use is nobody else's
  bool expects_traffic = false;       ///< whether the user set other work going on the device
};

/// If storage met the whole demand, a busy or starved client took nothing from the number.
Hindrance hindrance_of(const Evidence& evidence, bool demand_met = false, const Company& company = {});

/// The share of a phase in which the client was kept from running. The causes overlap, so the largest stands
/// for all.
double held_share(const Phase& phase);

/// For a scorer all of whose misses a hindrance explains.
Finding miss_explained();

/// The metrics under `client`. Adds the findings of the run's hindrance.
Json assess_client(const Evidence& evidence, bool demand_met, std::vector<Finding>& findings);

}  // namespace stoker
