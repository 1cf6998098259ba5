// First the most IOPS at any depth, then the latency at shares of that.
#include <fmt/core.h>

#include <algorithm>

#include "workloads/common/offered_loads.h"
#include "workloads/io/job.h"
#include "workloads/io/report/load.h"
#include "workloads/io/report/metrics.h"
#include "workloads/io/settings.h"

namespace stoker::io {
namespace {

using namespace search;

constexpr uint64_t kDepthFactor = 4;
/// A depth that gains less than this only queues.
constexpr double kLeastGain = 1.03;

void read_requests(const Execution& execution, Probe& probe) {
  const Json& metrics = execution.result.metrics;
  probe.value = metric::kIops.number(metrics);
  probe.bytes_per_s = metric::kRate.number(metrics);
  probe.latency_s = metric::kRequest.in(metrics);
  metric::kSendDelay.slot(probe.workload) = metric::kSendDelay.in(metrics);
  probe.passed = true;
}

class IoSearch final : public Strategy {
 public:
  IoSearch(const Request& request, const Planner& planner) : request_(request), settings_(request) {
    refuse_if_given(settings_.depth, settings_.max_depth);
    refuse_if_given(settings_.rate, settings_.max_p99);
    refuse_if_given(settings_.duration, settings_.probe_time);
    most_depth_ = settings_.max_depth.value_or(usual_max_depth(*settings_.block_size));
    planned_ = planner.plan(run_at_depth(most_depth_, *settings_.probe_time));
    Plan& plan = planned_.plan;
    auto load = plan.settings.get<Load>();
    load.depth.reset();
    plan.settings = load;
    plan.settings["max_p99_s"] = settings_.max_p99.json();
    plan.tunables.update(settings_.saved(Role::tunable), true);
    plan.tunables["io"].erase("duration");
    plan.tunables["probe_time_s"] = *settings_.probe_time;
    plan.configuration = settings_.configuration();
    std::erase_if(plan.facts, [](const Fact& fact) { return fact.label == "Load"; });
    plan.facts.push_back(
        {"Search", fmt::format("the most IOPS of {}, then latency at 10% to 110% of that; probes of {}",
                               load.describe(), format_seconds(*settings_.probe_time))});
    constexpr int kUsualRamp = 4;
    plan.needs.seconds =
        *settings_.probe_time * (kUsualRamp + OfferedLoads::kPoints +
                                 (settings_.max_p99.has_value() ? OfferedLoads::kNarrowings : 0));
  }

  void run(Prober& prober) override {
    SearchEvidence& record = prober.record;
    record.ceiling = most_depth_;
    record.ceiling_by = "flag";
    record.confirmed = find_depth(prober);
    // The best of several probes is partly luck, so the answer comes from a run of its own.
    const Request best = run_at_depth(record.confirmed, *settings_.probe_time);
    const Probe most = prober.run(best, kSaturated, record.confirmed, read_requests);
    offer_loads(prober, {.most_per_s = most.value.value_or(0),
                         .probe_s = *settings_.probe_time,
                         .max_p99_s = settings_.max_p99.optional(),
                         .run_at = [this](double rate) { return run_at_rate(rate); },
                         .read = read_requests});
  }

 private:
  /// It takes two depths without a gain to stop, since some storage only gets going with a full queue.
  uint64_t find_depth(Prober& prober) const {
    uint64_t best_depth = 1;
    double best = 0;
    int without_gain = 0;
    for (uint64_t depth = 1; without_gain < 2; depth = std::min(depth * kDepthFactor, most_depth_)) {
      const Probe probe =
          prober.run(run_at_depth(depth, *settings_.probe_time / 2), kRamp, depth, read_requests);
      if (probe.refusal) break;
      if (probe.value > kLeastGain * best) {
        best = probe.value.value_or(0);
        best_depth = depth;
        without_gain = 0;
      } else {
        ++without_gain;
      }
      if (depth == most_depth_) break;
    }
    prober.record.saturated = without_gain > 0;
    return best_depth;
  }

  Request run_with(IoSettings changes, double seconds) const {
    changes.duration.set(seconds);
    changes.probe_time.reset();
    changes.max_p99.reset();
    Request run = request_;
    run.action = Action::run;
    changes.write_to(run.options);
    return run;
  }

  Request run_at_depth(uint64_t depth, double seconds) const {
    IoSettings changes;
    changes.depth.set(depth);
    changes.max_depth.reset();
    return run_with(changes, seconds);
  }

  Request run_at_rate(double rate) const {
    IoSettings changes;
    changes.rate.set(rate);
    return run_with(changes, *settings_.probe_time);
  }

  Request request_;
  IoSettings settings_;
  uint64_t most_depth_ = 1;
};

}  // namespace

std::unique_ptr<Strategy> plan_search(const Request& request, const Planner& planner) {
  return std::make_unique<IoSearch>(request, planner);
}

}  // namespace stoker::io
