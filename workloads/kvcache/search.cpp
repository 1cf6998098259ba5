#include "workloads/kvcache/search.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "engine/base/error.h"
#include "engine/base/units.h"
#include "workloads/kvcache/report/metrics.h"
#include "workloads/kvcache/report/score.h"
#include "workloads/kvcache/settings.h"
#include "workloads/kvcache/trace/job.h"

// The most users whose wait for the cache stays within the P99. The time to the first token would not do:
// computing a long prompt misses most targets on perfect storage.
namespace stoker::kvcache {
namespace {

using namespace search;

constexpr int64_t kMostUsersOfAClient = 100'000;
/// Fewer users than this make too few requests in a probe.
constexpr uint64_t kFirstUsersOfAClient = 8;

class UserSearch final : public Strategy {
 public:
  UserSearch(const Request& search, const Planner& planner) : run_(search) {
    const KvSettings settings(search);
    probe_s_ = *settings.probe_time;
    max_p99_s_ = *settings.max_p99;
    refuse_if_given(settings.users, settings.max_users);
    for (const OptionRows& option : settings.options) refuse_if_given(option.users, settings.max_users);
    refuse_if_given(settings.duration, settings.probe_time);
    refuse_if_given(settings.trials, settings.probe_time);
    KvSettings changes;
    changes.probe_time.reset();
    changes.max_p99.reset();
    changes.max_users.reset();
    changes.write_to(run_.options);
    run_.action = Action::run;
    if (!run_.is_whatif()) planner.plan(run_);
    run_.division = Division::whatif;
    if (!settings.mode.given() && !settings.context_tokens.given()) changes.mode.set("serving");
    changes.write_to(run_.options);
    planned_ = planner.plan(with_users(kFirstUsersOfAClient, 1));
    const Plan& plan = planned_.plan;
    if (plan.settings["mode"] == "reference") {
      settings.mode.refuse("reference has users who never wait, so no latency limits them.",
                           "Leave it out. A `run` in that mode gives the saturated rates.");
    }
    clients_ = std::accumulate(plan.units.begin(), plan.units.end(), uint64_t{0});
    const auto clients = static_cast<int64_t>(clients_);
    most_users_ =
        settings.max_users.typed().integer_or(4096 * clients, clients, kMostUsersOfAClient * clients);
    describe();
  }

  void run(Prober& prober) override {
    SearchEvidence& record = prober.record;
    const Loads loads{clients_, most_users_ / clients_ * clients_, clients_, 0.05};
    record.step = loads.step;
    record.ceiling = loads.most;
    record.ceiling_by = "flag";
    const uint64_t start = std::min(kFirstUsersOfAClient * clients_, loads.most);
    const uint64_t found =
        highest_passing(loads, start, start, [&](uint64_t users) { return holds(prober, kProbe, users); });
    planned_.plan.hosts = prober.last_plan().hosts;
    record.confirmed =
        confirm_downward(loads, found, [&](uint64_t users) { return holds(prober, kConfirm, users); });
  }

 private:
  Request with_users(uint64_t users_of_a_client, uint64_t trials) const {
    Request request = run_;
    KvSettings changes;
    changes.users.set(users_of_a_client);
    changes.duration.set(probe_s_);
    changes.trials.set(trials);
    changes.write_to(request.options);
    return request;
  }

  void describe() {
    Plan& plan = planned_.plan;
    option_ = plan.settings["options"].begin().key();
    plan.settings["options"][option_].erase("num_users");
    // Contexts grow as a trial goes on, so its length is part of the workload.
    plan.settings["max_p99_s"] = max_p99_s_;
    plan.facts = {{"Search", fmt::format("the most users who wait at most {} for the cache (P99), on {}",
                                         format_seconds(max_p99_s_), plural(clients_, "client"))},
                  {"Probes", fmt::format("of {}, with up to {}, then {} to confirm", format_seconds(probe_s_),
                                         plural(most_users_, "user"), kConfirmingLength)}};
    plan.sizing = {{"clients", clients_}};
    plan.needs.seconds = (kUsualLoads + kUsualMisses + kConfirmingLength) * probe_s_;
  }

  bool holds(Prober& prober, const char* kind, uint64_t users) {
    // One longer trial would not do: its contexts would grow larger, which is a heavier load.
    const uint64_t trials = kind == std::string_view(kConfirm) ? kConfirmingLength : 1;
    const auto read = [&](const Execution& execution, Probe& probe) { read_waits(execution, probe); };
    return holds_on_repeat(
        [&] { return prober.run(with_users(users / clients_, trials), kind, users, read); });
  }

  void read_waits(const Execution& execution, Probe& probe) const {
    const Json& metrics = lookup(metric::kOptions.in(execution.result.metrics), option_);
    probe.value = metric::kTokensPerS.number(metrics);
    probe.bytes_per_s =
        metric::kReadRate.number(metrics).value_or(0) + metric::kWriteRate.number(metrics).value_or(0);
    probe.latency_s = metric::kCacheWait.in(metrics);
    const auto options = kvcache::trials_by_option(execution.evidence);
    const TrialRecord& total = options.begin()->second.total;
    probe.open_share = open_share_of(execution.evidence, total.tiers[kStorage].reads.latency.total_s());
    hold_to_tail(execution.evidence, max_p99_s_, probe);
    // A probe that served nobody has no wait to miss the target with, and shows nothing.
    if (total.tokens == 0 || (total.requests() == 0 && !total.reached_storage())) probe.passed = false;
  }

  Request run_;
  double probe_s_ = 0;
  double max_p99_s_ = 0;
  uint64_t clients_ = 1;
  uint64_t most_users_ = 1;
  std::string option_;
};

}  // namespace

std::unique_ptr<Strategy> make_search(const Request& search, const Planner& planner) {
  if (KvSettings(search).trace.file.given()) return trace::make_search(search, planner);
  return std::make_unique<UserSearch>(search, planner);
}

}  // namespace stoker::kvcache
