// The most copies of a trace whose loads, and whose writes, wait no longer than the P99.
#include <fmt/core.h>

#include <algorithm>

#include "engine/base/units.h"
#include "workloads/kvcache/report/trace.h"
#include "workloads/kvcache/settings.h"
#include "workloads/kvcache/trace/job.h"

namespace stoker::kvcache::trace {
namespace {

using namespace search;

class CopySearch final : public Strategy {
 public:
  CopySearch(const Request& search, const Planner& planner) : run_(search), hosts_(planner.ranks) {
    const KvSettings settings(search);
    probe_s_ = *settings.probe_time;
    max_p99_s_ = *settings.max_p99;
    most_ = std::max(hosts_, *settings.trace.max_copies);
    refuse_if_given(settings.trace.copies, settings.trace.max_copies);
    refuse_if_given(settings.duration, settings.probe_time);
    KvSettings changes;
    changes.probe_time.reset();
    changes.max_p99.reset();
    changes.trace.max_copies.reset();
    changes.write_to(run_.options);
    run_.action = Action::run;
    // Blocks come back after minutes, so a short probe of an empty cache would hardly read.
    if (!settings.trace.warm.given()) {
      const Json sizing = planner.plan(run_).plan.sizing;
      changes.trace.warm.set(
          std::min(600.0, metric::kLength.number(metric::kTrace.in(sizing)).value_or(0) / 3));
      changes.write_to(run_.options);
    }
    planned_ = planner.plan(with_copies(hosts_, probe_s_));
    Plan& plan = planned_.plan;
    plan.settings["trace"].erase("copies");
    plan.settings["max_p99_s"] = max_p99_s_;
    plan.facts.insert(
        plan.facts.begin(),
        {"Search",
         fmt::format("the most copies whose loads and writes wait at most {} (P99), up to {}. Probes "
                     "are like this one, and {} times as long to confirm",
                     format_seconds(max_p99_s_), format_count(most_), kConfirmingLength)});
    plan.needs = {.seconds = (kUsualLoads + kUsualMisses + kConfirmingLength) * probe_s_};
  }

  void run(Prober& prober) override {
    prober.record.ceiling_by = "flag";
    Loads loads = bound_loads(planned_.plan.hosts, 1, most_, prober.record);
    loads.resolution = 0.05;
    const uint64_t found = highest_passing(loads, hosts_, hosts_,
                                           [&](uint64_t copies) { return holds(prober, kProbe, copies); });
    planned_.plan.hosts = prober.last_plan().hosts;
    prober.record.confirmed =
        confirm_downward(loads, found, [&](uint64_t copies) { return holds(prober, kConfirm, copies); });
  }

 private:
  Request with_copies(uint64_t copies, double seconds) const {
    Request request = run_;
    KvSettings changes;
    changes.trace.copies.set(copies);
    changes.duration.set(seconds);
    changes.write_to(request.options);
    return request;
  }

  bool holds(Prober& prober, const char* kind, uint64_t copies) {
    const double seconds = kind == std::string_view(kConfirm) ? kConfirmingLength * probe_s_ : probe_s_;
    const auto read = [&](const Execution& execution, Probe& probe) {
      const Json& own = metric::kTrace.in(execution.result.metrics);
      probe.value = metric::kRequestRate.number(own);
      probe.bytes_per_s =
          metric::kReadRate.number(own).value_or(0) + metric::kWriteRate.number(own).value_or(0);
      // Writes that pile up delay no request until their blocks are wanted, long after a probe.
      const auto p99_s = [&](const Metric& wait) { return wait.at(Percentile::p99).number(own); };
      probe.latency_s =
          (p99_s(metric::kWriteWait) > p99_s(metric::kCacheWait) ? metric::kWriteWait : metric::kCacheWait)
              .in(own);
      probe.workload = metric::kTokenHitRate.in(own);
      hold_to_tail(execution.evidence, max_p99_s_, probe);
      if (has_finding(probe.findings, kStorageBehind)) probe.passed = false;
    };
    return holds_on_repeat([&] { return prober.run(with_copies(copies, seconds), kind, copies, read); });
  }

  Request run_;
  uint64_t hosts_;
  uint64_t most_ = 1;
  double probe_s_ = 0;
  double max_p99_s_ = 0;
};

}  // namespace

std::unique_ptr<Strategy> make_search(const Request& request, const Planner& planner) {
  return std::make_unique<CopySearch>(request, planner);
}

}  // namespace stoker::kvcache::trace
