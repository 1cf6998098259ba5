#include "reporting/metrics/hindrance.h"

#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <string>

#include "engine/base/units.h"
#include "engine/record/common_findings.h"
#include "engine/record/interference.h"
#include "reporting/metrics/other_traffic.h"
#include "reporting/metrics/run_metrics.h"
#include "reporting/metrics/stall_charge.h"

namespace stoker {
namespace {

/// Any shared host takes a few percent.
constexpr double kStarvedShare = 0.2;
/// Stoker's own threads always wait a little for each other.
constexpr double kCrowdedShare = 0.4;
constexpr double kLeastStarvedS = 0.5;

/// How one rank's processor time went, over all its phases.
struct ClientLoad {
  double seconds = 0;
  double cpu_s = 0;
  double cores_share = 0;
  double loop_share = 0;
  Interference sum;
  double paused_s = 0;
  Stall longest_pause;
};

std::optional<ClientLoad> load_of(const RankEvidence& rank) {
  ClientLoad load;
  for (const Phase& phase : rank.phases) {
    if (!phase.cpu_s) return std::nullopt;
    load.seconds += phase.duration_s;
    load.cpu_s += *phase.cpu_s;
    load.loop_share += phase.busiest_loop.value_or(0) * phase.duration_s;
    const Interference seen = interference_of(phase).value_or(Interference{});
    load.sum.stopped_s += seen.stopped_s;
    load.sum.run_queue_s += seen.run_queue_s;
    load.sum.throttled_s += seen.throttled_s;
    load.sum.stolen_s += seen.stolen_s;
    load.sum.host_cpu_s += seen.host_cpu_s;
    load.sum.longest_delay_s = std::max(load.sum.longest_delay_s, seen.longest_delay_s);
  }
  if (load.seconds <= 0) return std::nullopt;
  load.cores_share = load.cpu_s / load.seconds / std::max(rank.host.cores, 1);
  load.loop_share /= load.seconds;
  for (const Stall& pause : pauses_of(rank)) {
    load.paused_s += pause.length_s;
    if (pause.length_s > load.longest_pause.length_s) load.longest_pause = pause;
  }
  return load;
}

double own_cpu_s(const std::string& machine, const std::vector<const Evidence*>& runs) {
  double cpu_s = 0;
  for (const Evidence* run : runs) {
    for (const RankEvidence& rank : run->ranks) {
      if (machine_of(rank) != machine) continue;
      for (const Phase& phase : rank.phases) cpu_s += phase.cpu_s.value_or(0);
    }
  }
  return cpu_s;
}

std::optional<Finding> find_pause(const RankEvidence& rank, const ClientLoad& load) {
  constexpr double kNotableShare = 0.05;
  const Stall& longest = load.longest_pause;
  const bool throttled = load.sum.throttled_s >= kNotableShare * load.seconds;
  const bool in_slices =
      !throttled && load.sum.stopped_s >= std::max(kStarvedShare * load.seconds, kLeastStarvedS);
  if (longest.length_s < kNotableStallS && load.paused_s < kNotableShare * load.seconds && !in_slices)
    return std::nullopt;
  const std::string when =
      longest.length_s > 0 ? fmt::format(", the longest pause from {:.1f} s into the run", longest.start_s)
                           : "";
  return Finding{
      kClientPaused,
      fmt::format("Stoker did not run on {} for {} of the {} measured{}. It was stopped, as by Ctrl-Z, or "
                  "its container or virtual machine was. The figures include that time, so the storage "
                  "may do better. Run it again undisturbed.",
                  rank.host.name, format_seconds(std::max(load.paused_s, load.sum.stopped_s)),
                  format_seconds(load.seconds), when)};
}

std::optional<Finding> find_starvation(const RankEvidence& rank, const ClientLoad& load,
                                       double others_cpu_s) {
  const Interference& sum = load.sum;
  const double least_s = std::max(kStarvedShare * load.seconds, kLeastStarvedS);
  const auto starved = [&](double lost_s, const char* cause, const char* fix) {
    return Finding{kClientStarved,
                   fmt::format("On {}, {} for {:.0f}% of the time, so the storage may do better. {}",
                               rank.host.name, cause, 100 * std::min(1.0, lost_s / load.seconds), fix)};
  };
  // A quota's figure is a mean over cores, so the threads' own waits may show more of it.
  const double waited_s = std::max(sum.throttled_s, sum.run_queue_s + sum.stopped_s - load.paused_s);
  if (waited_s >= least_s && sum.throttled_s >= least_s / 4)
    return starved(waited_s, "a cgroup's CPU quota held Stoker back", "Raise the container's CPU limit.");
  // Nobody waits for other programs longer than they ran.
  if (const double lost_s = std::min(sum.run_queue_s, others_cpu_s); lost_s >= least_s)
    return starved(lost_s, "Stoker waited for a core that other programs used", "Stop them, or add cores.");
  if (sum.stolen_s >= least_s)
    return starved(sum.stolen_s, "the hypervisor took the cores away",
                   "Use a machine with cores of its own.");
  return std::nullopt;
}

bool is_saturated(const ClientLoad& load) {
  return std::max(load.cores_share, load.loop_share) >= kSaturatedLoad;
}

std::optional<Finding> find_overload(const RankEvidence& rank, const ClientLoad& load, bool starved) {
  if (is_saturated(load)) {
    return Finding{
        kClientLimited,
        fmt::format("{} was the limit, so the storage may do better: Stoker used {:.0f}% of its {}, and its "
                    "busiest event loop worked {:.0f}% of the time. Add cores or hosts.",
                    rank.host.name, 100 * load.cores_share, plural(rank.host.cores, "core"),
                    100 * load.loop_share)};
  }
  if (starved || load.sum.run_queue_s < std::max(kCrowdedShare * load.seconds, kLeastStarvedS))
    return std::nullopt;
  return Finding{
      kClientLimited,
      fmt::format("{} was the limit, so the storage may do better: a thread of Stoker's waited for a core "
                  "{:.0f}% of the time. Add cores or hosts.",
                  rank.host.name, 100 * std::min(1.0, load.sum.run_queue_s / load.seconds))};
}

/// What a saturated client hides is unknown, so it may explain anything. But a loop that is busy and uses no
/// processor is blocked in a call, and that may be the storage's doing.
double saturation_share(const ClientLoad& load) {
  const double cores = (load.cpu_s + load.sum.run_queue_s) / load.seconds;
  return !is_saturated(load) ? 0 : cores >= 0.5 ? 1 : cores;
}

void add_rank(const RankEvidence& rank, bool demand_met, const std::vector<const Evidence*>& runs,
              Hindrance& all) {
  const std::optional<ClientLoad> load = load_of(rank);
  if (!load) return;
  std::vector<std::optional<Finding>> found = {find_pause(rank, *load)};
  if (!demand_met) {
    found.push_back(find_starvation(rank, *load, load->sum.host_cpu_s - own_cpu_s(machine_of(rank), runs)));
    found.push_back(find_overload(rank, *load, found.back().has_value()));
  }
  bool hindered = false;
  for (const std::optional<Finding>& finding : found) {
    if (finding) add_once(all.findings, *finding);
    hindered = hindered || finding.has_value();
  }
  if (!hindered) return;
  all.delay_s = std::max(all.delay_s, load->sum.longest_delay_s);
  double held_s = 0;
  for (size_t index = 0; index < rank.phases.size(); ++index) {
    const double share = std::max(held_share(rank.phases[index]), demand_met ? 0 : saturation_share(*load));
    all.phase_shares[index] = std::max(all.phase_shares[index], share);
    held_s += share * rank.phases[index].duration_s;
  }
  all.share = std::max(all.share, held_s / load->seconds);
}

}  // namespace

double held_share(const Phase& phase) {
  const Interference seen = interference_of(phase).value_or(Interference{});
  double paused_s = 0;
  for (const Stall& pause : seen.pauses) paused_s += pause.length_s;
  const double held_s =
      std::max({paused_s, seen.stopped_s + seen.run_queue_s, seen.throttled_s, seen.stolen_s});
  return std::min(1.0, ratio(held_s, phase.duration_s).value_or(0));
}

Hindrance hindrance_of(const Evidence& evidence, bool demand_met, const Company& company) {
  const std::vector<const Evidence*> runs = company.runs.empty() ? std::vector{&evidence} : company.runs;
  Hindrance all;
  for (const RankEvidence& rank : evidence.ranks) {
    all.phase_shares.resize(std::max(all.phase_shares.size(), rank.phases.size()));
    add_rank(rank, demand_met, runs, all);
  }
  if (const std::optional<OtherTraffic> other = find_other_traffic(evidence, runs);
      other && !company.expects_traffic) {
    all.findings.push_back(other->finding);
    const auto with_traffic = [&](double share) { return 1 - (1 - share) * (1 - other->share); };
    all.share = with_traffic(all.share);
    for (double& share : all.phase_shares) share = with_traffic(share);
  }
  return all;
}

Finding miss_explained() {
  return {
      kMissExplained,
      "The miss is no larger than what the client or other traffic can have cost, so this run cannot tell "
      "whether the storage would pass. Remove that cause, and run it again."};
}

Json assess_client(const Evidence& evidence, bool demand_met, std::vector<Finding>& findings) {
  const Hindrance hindrance = hindrance_of(evidence, demand_met);
  for (const Finding& finding : hindrance.findings) add_once(findings, finding);
  std::optional<ClientLoad> worst;
  uint64_t peak_memory = 0;
  for (const RankEvidence& rank : evidence.ranks) {
    peak_memory = std::max(peak_memory, rank.peak_memory_bytes);
    const std::optional<ClientLoad> load = load_of(rank);
    if (!load) continue;
    const ClientLoad so_far = worst.value_or(ClientLoad{});
    worst = {.cpu_s = so_far.cpu_s + load->cpu_s,
             .cores_share = std::max(so_far.cores_share, load->cores_share),
             .loop_share = std::max(so_far.loop_share, load->loop_share)};
  }
  const bool limited = has_finding(findings, kClientLimited);
  return metrics_of({{run_metric::kClientLimited, worst || limited ? Json(limited) : Json()},
                     {run_metric::kDemandMet, demand_met},
                     {run_metric::kCpuTime, worst ? Json(worst->cpu_s) : Json()},
                     {run_metric::kCpuShare, worst ? Json(worst->cores_share) : Json()},
                     {run_metric::kBusiestLoop, worst ? Json(worst->loop_share) : Json()},
                     {run_metric::kHinderedShare, hindrance.share},
                     {run_metric::kLongestDelay, hindrance.delay_s},
                     {run_metric::kPeakMemory, peak_memory},
                     {run_metric::kTimerLateness, latency_summary(evidence.latency("timer_lateness"))}});
}

}  // namespace stoker
