#include "workloads/common/search.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "engine/base/error.h"
#include "engine/base/statistics.h"
#include "engine/base/units.h"
#include "reporting/text/figures.h"
#include "workloads/training/config.h"
#include "workloads/training/report/delivery.h"
#include "workloads/training/report/evidence.h"
#include "workloads/training/report/metrics.h"
#include "workloads/training/report/official_metrics.h"
#include "workloads/training/report/score.h"
#include "workloads/training/workload.h"

// First the saturated rate, from runs without compute. It tells where to look for the most accelerators.
namespace stoker::training {
namespace {

using namespace search;

/// Without a dataset, nothing else would end a search.
constexpr uint64_t kMostWithoutData = 1024;
constexpr uint64_t kLeastStepsOfAProbe = 8;
constexpr uint64_t kMostReadThreads = 4096;
constexpr int kSaturatedRepeats = 4;
/// Storage is saturated when twice the readers get less than this many times the rate.
constexpr double kPlateau = 1.05;

class TrainingSearch final : public Strategy {
 public:
  TrainingSearch(const Request& search, const Planner& planner) : run_(search) {
    read_own_flags(planner.ranks, !search.store_kind().keeps_data || planner.modelled);
    planned_ = planner.plan(whatif(least_));
    if (!run_.is_whatif()) planner.plan(by_the_rules(least_));
    const Plan& plan = planned_.plan;
    compute_s_ = lookup_number(plan.settings, "train.computation_time").value_or(0);
    if (compute_s_ <= 0) {
      throw Refusal("accelerators that compute for no time have no AU to search for.",
                    "Leave train.computation_time out: a search measures the saturated rate too.");
    }
    floor_percent_ = 100 * lookup_number(plan.settings, "metric.au").value_or(0);
    threads_ = std::max<uint64_t>(count_at(plan.tunables, "reader.read_threads"), 1);
    batches_ahead_ = count_at(plan.sizing, "batches_ahead");
    in_flight_each_ = reads_in_flight_each(plan);
    // One epoch says as much as five, unless the user or the rules want them.
    if (!run_.is_whatif() || std::ranges::count(plan.changed, "train.epochs") > 0)
      confirming_epochs_ = count_at(plan.settings, "train.epochs");
    adopt(Plan(plan));
    describe();
  }

  void run(Prober& prober) override {
    SearchEvidence& record = prober.record;
    const Probe first = run_unpaced(prober, kRamp, least_, least_, 0);
    adopt(prober.last_plan());
    describe();
    const Loads loads = find_loads(record);
    saturate(prober, loads, first);

    const auto passes = [&](uint64_t load) { return holds(prober, kProbe, load); };
    const double fed = saturated_bytes_per_s_ / demand_each();
    const uint64_t guess = loads.fit(saturated_bytes_per_s_ > 0 ? fed * 100 / floor_percent_ : 0);
    const uint64_t found = approach(loads, guess, passes);
    record.confirmed =
        confirm_downward(loads, found, [&](uint64_t load) { return holds(prober, kConfirm, load); });
  }

 private:
  /// Takes the search's own flags, and leaves a plain run.
  void read_own_flags(uint64_t ranks, bool without_data) {
    const Overrides given(run_);
    probe_s_ = *given.probe_time;
    const Count& ceiling = given.max_accelerators.given() ? given.max_accelerators : given.accelerators;
    least_ = ranks;
    most_ = ceiling.value_or(without_data ? kMostWithoutData : kMostAccelerators);
    if (ceiling.given() && most_ < ranks)
      ceiling.refuse(fmt::format("must be at least {}, one for each host.", ranks), "Raise it.");
    TrainingSettings plain;
    plain.probe_time.reset();
    // Where no dataset is found, this sizes the one that is assumed.
    if (ceiling.given() || without_data) plain.max_accelerators.set(most_);
    plain.write_to(run_.options);
    run_.action = Action::run;
  }

  Request whatif(uint64_t accelerators, TrainingSettings changes = {}) const {
    Request request = run_;
    request.division = Division::whatif;
    changes.accelerators.set(accelerators);
    changes.write_to(request.options);
    return request;
  }

  Request by_the_rules(uint64_t accelerators) const {
    Request request = run_;
    TrainingSettings changes;
    changes.accelerators.set(accelerators);
    changes.max_accelerators.reset();
    changes.write_to(request.options);
    return request;
  }

  /// Each probe shuffles the whole dataset anew, or a cache in the storage would know its files.
  Request shortened(uint64_t accelerators, uint64_t steps, uint64_t epochs) {
    TrainingSettings changes;
    if (files_at_a_time_ > 0) steps = std::min(steps, steps_with(accelerators));
    changes.most_steps.set(std::max<int64_t>(static_cast<int64_t>(steps), 2));
    changes.epochs.set(epochs);
    // A probe may end before the first checkpoint is due.
    const Json& saves = lookup(planned_.plan.configuration, "checkpoint");
    const double stride = lookup_number(saves, "steps_between_checkpoints").value_or(0);
    if (stride > 0 ? stride > static_cast<double>(std::min(steps, steps_with(accelerators)))
                   : count_at(saves, "checkpoint_after_epoch") > epochs)
      changes.saves.set(false);
    changes.seed.set(count_at(planned_.plan.settings, "train.seed") % 1'000'000 + 1000 * ++probes_);
    return whatif(accelerators, changes);
  }

  /// Takes what depends on the dataset and the hosts, which a launcher cannot see until a probe has run.
  void adopt(const Plan& seen) {
    Plan& plan = planned_.plan;
    plan.hosts = seen.hosts;
    plan.settings["dataset"] = plan.configuration["dataset"] = lookup(seen.settings, "dataset");
    sizing_ = lookup(seen.sizing, "sized_for").get<training::DatasetSizing>();
    files_at_a_time_ = count_at(seen.sizing, "files_at_a_time");
    files_ = count_at(seen.sizing, "num_files_train");
    batch_bytes_ =
        lookup_number(seen.sizing, "bytes_per_sample").value_or(0) * static_cast<double>(sizing_.batch_size);
    plan.tunables["num_files_train"] = files_;
    plan.tunables["dataset"] = lookup(seen.tunables, "dataset");
  }

  void describe() {
    Plan& plan = planned_.plan;
    plan.tunables.erase("num_accelerators");
    plan.tunables["probe_time_s"] = probe_s_;
    plan.settings["train"]["epochs"] = confirming_epochs_;
    plan.sizing = {{"num_files_train", files_}, {"accelerator_bytes_per_s", demand_each()}};
    plan.facts = {{"Search", fmt::format("the most {} accelerators with an AU of {:g}%, each asking for {}",
                                         lookup_text(plan.settings, "accelerator"), floor_percent_,
                                         format_rate(demand_each()))},
                  {"Dataset", fmt::format("{}, enough for {}", plural(files_, "file"),
                                          plural(accelerators_with_data(), "accelerator"))},
                  {"Probes", fmt::format("of about {}, then {}", format_seconds(probe_s_),
                                         run_.is_whatif() ? "a longer run" : "a whole run by the rules")}};
    const double confirming_s =
        run_.is_whatif() ? kConfirmingLength * probe_s_ : training::DatasetSizing::kLeastSteps * compute_s_;
    plan.needs.read_bytes = 0;
    plan.needs.seconds =
        (kUsualLoads + kUsualMisses) * probe_s_ + static_cast<double>(confirming_epochs_) * confirming_s;
  }

  double demand_each() const { return batch_bytes_ / compute_s_; }
  uint64_t batches() const { return files_ * sizing_.samples_per_file / sizing_.batch_size; }

  /// In an epoch. Where files are dealt whole, only as long as all readers have some.
  uint64_t steps_with(uint64_t accelerators) const {
    if (files_at_a_time_ == 0) return batches() / accelerators;
    const uint64_t files = files_ / accelerators / files_at_a_time_ * files_at_a_time_;
    return files * sizing_.samples_per_file / sizing_.batch_size;
  }

  uint64_t accelerators_with_data() const {
    if (run_.is_whatif() && files_at_a_time_ > 0) {
      const uint64_t files_each =
          divide_up(kLeastStepsOfAProbe * sizing_.batch_size, sizing_.samples_per_file);
      return files_ / round_up(files_each, files_at_a_time_);
    }
    if (run_.is_whatif()) return batches() / kLeastStepsOfAProbe;
    return files_ < sizing_.files_for_memory() ? 0 : batches() / training::DatasetSizing::kLeastSteps;
  }

  Loads find_loads(SearchEvidence& record) const {
    if (!run_.is_whatif() && accelerators_with_data() < least_) {
      training::DatasetSizing smallest = sizing_;
      smallest.accelerators = least_;
      throw Refusal(
          fmt::format("the dataset has {}, and rule 3.1.2 wants {} for even {}.", plural(files_, "file"),
                      format_count(smallest.files()), plural(least_, "accelerator")),
          "Generate more, or search with `stoker whatif`.");
    }
    record.ceiling_by = accelerators_with_data() < most_ ? "dataset" : "flag";
    // The rules want as many accelerators on every host.
    return bound_loads(planned_.plan.hosts, run_.is_whatif() ? 1 : least_,
                       std::min(most_, accelerators_with_data()), record);
  }

  /// `depth` accelerators' worth of readers that never compute, for half of a probe's time at `bytes_per_s`.
  Probe run_unpaced(Prober& prober, const char* kind, uint64_t depth, uint64_t most, double bytes_per_s) {
    const uint64_t accelerators = std::min(depth, most);
    const uint64_t threads = threads_ * divide_up(depth, accelerators);
    const double wanted = bytes_per_s * probe_s_ / 2 / batch_bytes_ / static_cast<double>(accelerators);
    // Whole rounds, or a few readers would finish alone.
    uint64_t rounds = std::max<uint64_t>(2, static_cast<uint64_t>(wanted) / threads);
    if (probes_ > 0) rounds = std::clamp<uint64_t>(steps_with(accelerators) / threads, 1, rounds);
    Request request = shortened(accelerators, rounds * threads, 1);
    TrainingSettings unpaced;
    unpaced.compute_time.mean.set_whole(0);
    unpaced.saves.set(false);
    if (threads != threads_) unpaced.read_threads.set(threads);
    unpaced.write_to(request.options);
    return prober.run(request, kind, depth, [](const Execution& execution, Probe& probe) {
      read_traffic(execution, probe);
      probe.passed = true;
    });
  }

  void saturate(Prober& prober, const Loads& loads, Probe best) {
    constexpr uint64_t kDeepest = 16;
    // A reader without a file would look like a plateau.
    const uint64_t readers = files_at_a_time_ > 0 ? std::min(files_, batches()) : batches();
    const uint64_t deepest =
        std::min({readers / threads_, loads.most * kDeepest, loads.most * (kMostReadThreads / threads_)});
    bool& saturated = prober.record.saturated;
    for (uint64_t depth = 2 * best.load; depth <= deepest && best.bytes_per_s && !saturated; depth *= 2) {
      const double so_far = *best.bytes_per_s;
      Probe deeper = run_unpaced(prober, kRamp, depth, loads.most, so_far);
      if (!deeper.bytes_per_s) break;
      // One slow run is no plateau.
      if (deeper.bytes_per_s < kPlateau * so_far) {
        const Probe again = run_unpaced(prober, kRamp, depth, loads.most, so_far);
        if (again.bytes_per_s > deeper.bytes_per_s) deeper = again;
      }
      saturated = deeper.bytes_per_s < kPlateau * so_far;
      if (deeper.bytes_per_s > so_far) best = deeper;
    }
    if (!best.bytes_per_s) return;
    // The best of the ramp is lucky by choice, so the figure comes from fresh runs.
    std::vector<double> rates;
    bounds_au_ = saturated;
    for (int repeat = 0; repeat < kSaturatedRepeats; ++repeat) {
      const Probe probe = run_unpaced(prober, kSaturated, best.load, loads.most, *best.bytes_per_s);
      rates.push_back(probe.bytes_per_s.value_or(0));
      bounds_au_ = bounds_au_ && !probe.client_limited;
    }
    saturated_bytes_per_s_ = mean(rates);
  }

  /// Lighter loads come first: they draw the curve, and one of them may fail.
  static uint64_t approach(Loads loads, uint64_t guess, const std::function<bool(uint64_t)>& passes) {
    uint64_t passed = 0;
    for (const double share : {0.0, 0.25, 0.5, 0.75}) {
      const uint64_t load = loads.fit(share * static_cast<double>(guess));
      if (load <= passed || load >= guess) continue;
      if (!passes(load)) {
        loads.most = load - loads.step;
        guess = loads.most;
        break;
      }
      passed = load;
    }
    if (loads.most <= passed || loads.most < loads.least) return passed;
    loads.least = std::max(loads.least, passed + loads.step);
    return std::max(passed, highest_passing(loads, guess, guess / 32, passes));
  }

  bool holds(Prober& prober, const char* kind, uint64_t accelerators) {
    const bool confirms = kind == std::string_view(kConfirm);
    const auto run = [&](const Request& request) {
      return prober.run(request, kind, accelerators,
                        [&](const Execution& execution, Probe& probe) { read_au(execution, probe); });
    };
    if (confirms && !run_.is_whatif())
      return holds_on_repeat([&] { return run(by_the_rules(accelerators)); });

    uint64_t steps = std::max(
        {static_cast<uint64_t>(std::ceil(probe_s_ / compute_s_)), 4 * batches_ahead_, kLeastStepsOfAProbe});
    if (confirms) steps *= kConfirmingLength;
    const uint64_t longest = std::min(steps_with(accelerators), DatasetSizing::kLeastSteps);
    return holds_on_repeat([&] {
      // An epoch that was too short to tell has not shown that the storage misses.
      for (;; steps = std::min(4 * steps, longest)) {
        Probe probe = run(shortened(accelerators, steps, confirms ? confirming_epochs_ : 1));
        if (steps >= longest || find_finding(probe.findings, kEpochTooShort) == nullptr) return probe;
      }
    });
  }

  static void read_traffic(const Execution& execution, Probe& probe) {
    probe.bytes_per_s = metric::kReadRate.number(execution.result.metrics);
    probe.latency_s = metric::kSampleRead.in(execution.result.metrics);
    probe.open_share = open_share_of(execution.evidence, execution.evidence.latency("sample_read").total_s());
  }

  void read_au(const Execution& execution, Probe& probe) const {
    const Json& metrics = execution.result.metrics;
    read_traffic(execution, probe);
    probe.value = metric::kAu.number(metrics);
    metric::kOfficialFigures.slot(probe.workload) = metric::kOfficialFigures.in(metrics);
    probe.passed = find_finding(probe.findings, Effect::fails) == nullptr && !probe.invalid;
    constexpr uint64_t kStepsForEachBatchAhead = 10;
    const bool is_short =
        count_at(execution.evidence.plan.sizing, "steps") < kStepsForEachBatchAhead * batches_ahead_;
    double sustained = sustained_au_percent(execution, probe);
    const bool reads_missed = !probe.passed && probe.value >= floor_percent_;
    if (reads_missed) sustained = std::min(sustained, metric::kSustainedAu.number(metrics).value_or(100));
    // A longer epoch is still flattered by up to a tenth.
    const bool passed_by_prefetch =
        reads_missed || (run_.is_whatif() && probe.passed && sustained < floor_percent_);
    if (!is_short && !passed_by_prefetch) return;
    probe.sustained_au_percent = sustained;
    probe.passed = probe.passed && sustained >= floor_percent_;
  }

  /// In a long epoch, a loader delivers at most what its readers do when none of them rests (Little's law).
  double sustained_au_percent(const Execution& execution, const Probe& probe) const {
    const auto of_a_reader = ratio(metric::kReadBytes.number(execution.result.metrics).value_or(0),
                                   execution.evidence.latency("sample_read").total_s());
    double bytes_per_s = of_a_reader ? *of_a_reader * in_flight_each_ : demand_each();
    const double most_seen = std::max(saturated_bytes_per_s_, probe.bytes_per_s.value_or(0));
    if (bounds_au_) bytes_per_s = std::min(bytes_per_s, most_seen / static_cast<double>(probe.load));
    return std::min(100.0, 100 * bytes_per_s / demand_each());
  }

  Request run_;
  double probe_s_ = 0;
  uint64_t least_ = 1;
  uint64_t most_ = 1;
  // The model and its loader:
  double compute_s_ = 0;
  double floor_percent_ = 0;
  uint64_t threads_ = 1;
  uint64_t batches_ahead_ = 0;
  double in_flight_each_ = 1;
  uint64_t confirming_epochs_ = 1;
  // The dataset:
  training::DatasetSizing sizing_;
  uint64_t files_ = 0;
  uint64_t files_at_a_time_ = 0;  ///< that an accelerator needs, if it is dealt whole ones
  double batch_bytes_ = 1;
  // So far:
  uint64_t probes_ = 0;
  double saturated_bytes_per_s_ = 0;
  bool bounds_au_ = false;  ///< whether that rate is the storage's own limit
};

}  // namespace

std::unique_ptr<Strategy> make_search(const Request& search, const Planner& planner) {
  return std::make_unique<TrainingSearch>(search, planner);
}

}  // namespace stoker::training
