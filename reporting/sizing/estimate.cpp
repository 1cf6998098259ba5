#include "reporting/sizing/estimate.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "engine/base/quantity.h"
#include "engine/base/units.h"
#include "reporting/sizing/path.h"

namespace stoker::sizing {
namespace {

const FindingKind kAboveCeiling{"above_ceiling", Effect::informs,
                                "A plan's rate is above what its links allow."};
const FindingKind kBelowCeiling{"below_ceiling", Effect::informs,
                                "A plan's rate is far under what its links allow."};
const FindingKind kBandwidthShort{"bandwidth_short", Effect::informs,
                                  "A plan's path delivers less than the accelerators ask for."};
const FindingKind kFailoverShort{"failover_short", Effect::informs,
                                 "With a controller down, a plan's path delivers too little."};
const FindingKind kCheckpointsOverlap{"checkpoints_overlap", Effect::informs,
                                      "A plan's checkpoint takes longer than the time between two."};
const FindingKind kLatencyBudgetMissed{"latency_budget_missed", Effect::informs,
                                       "A plan's query takes longer than its budget."};
const FindingKind kCapacityShort{"capacity_short", Effect::informs, "A plan's tier is too small."};
const FindingKind kEnduranceShort{"endurance_short", Effect::informs,
                                  "A plan's drives are rated for fewer writes than it needs."};

using Maybe = std::optional<double>;

constexpr double kSecondsInADay = 86400;
constexpr double kLatencyKnee = 0.7;  // Past this share of the ceiling, queues build and tails grow.
constexpr double kFullAlarm = 0.8;
constexpr double kScratchHeadroom = 1.5;

Maybe times(Maybe a, Maybe b) { return a && b ? Maybe(*a * *b) : std::nullopt; }
Maybe over(Maybe a, Maybe b) { return a && b ? Maybe(*a / *b) : std::nullopt; }
/// Rounds down, but not for an error in the last bit: 0.7 × 10 feeds 7.
Maybe whole(Maybe count) { return count ? Maybe(std::floor(*count * (1 + 1e-12))) : std::nullopt; }

class Estimator {
 public:
  explicit Estimator(const Design& design)
      : system_(design.system),
        demand_(design.demand),
        reads_(delivered_reads(system_)),
        writes_(delivered_writes(system_)) {
    add_ceilings();
    add_fed("Accelerators fed", "accelerators_fed", demand_.bytes_per_s_each);
    add_fed("Nodes fed", "nodes_fed", times(demand_.bytes_per_s_each, demand_.accelerators_per_node));
    add_checkpoint();
    add_inference();
    add_search();
    for (const Tier& tier : design.tiers) add_tier(tier);
    estimate_.upgrades = order_upgrades(design);
  }

  Estimate take() { return std::move(estimate_); }

 private:
  void add(const std::string& key, const std::string& label, Measure measure, Maybe value,
           Source source = Source::calculated) {
    estimate_.lines.push_back(
        {section_, key, label, measure, value ? std::optional(Figure{*value, source}) : std::nullopt});
  }
  void note(const FindingKind& kind, std::string message) {
    estimate_.findings.push_back({kind, std::move(message)});
  }

  void add_ceilings() {
    section_ = "Bandwidth";
    const double ceiling = read_ceiling(system_);
    const Maybe asked = times(demand_.accelerators, demand_.bytes_per_s_each);
    add("ceiling_bytes_per_s", "Ceiling", Measure::bytes_per_s, ceiling);
    add("write_ceiling_bytes_per_s", "Ceiling for writes", Measure::bytes_per_s, write_ceiling(system_));
    add("degraded_ceiling_bytes_per_s", "Ceiling with one controller down", Measure::bytes_per_s,
        degraded_ceiling(system_));
    add("read_bytes_per_s", "Reads in practice", Measure::bytes_per_s, reads_.value, reads_.source);
    add("write_bytes_per_s", "Writes in practice", Measure::bytes_per_s, writes_.value, writes_.source);
    add("read_percent_of_ceiling", "Reads as a share of the ceiling", Measure::percent,
        100 * reads_.value / ceiling, derived_from(reads_));
    add("demand_bytes_per_s", "Asked for by the accelerators", Measure::bytes_per_s, asked);
    if (reads_.value > ceiling || writes_.value > write_ceiling(system_)) {
      note(kAboveCeiling,
           "A delivered rate is above the path's ceiling: a link is understated, or the "
           "figure came from a cache or another system.");
    }
    if (system_.read_bytes_per_s && reads_.value < kLatencyKnee * ceiling) {
      note(kBelowCeiling,
           fmt::format(
               "Reads reach only {:.0f}% of the ceiling, so something that the path does not list is the "
               "limit, and a wider link may add nothing.",
               100 * reads_.value / ceiling));
    }
    if (asked && *asked > reads_.value) {
      note(kBandwidthShort, fmt::format("The accelerators ask for {}, and the path delivers {}.",
                                        format_decimal_rate(*asked), format_decimal_rate(reads_.value)));
    } else if (const Maybe degraded = degraded_reads(); asked && degraded && *asked > *degraded) {
      note(kFailoverShort, fmt::format("With one controller down the path delivers {} of the {} asked for.",
                                       format_decimal_rate(*degraded), format_decimal_rate(*asked)));
    }
  }

  Maybe degraded_reads() const {
    return times(degraded_ceiling(system_), reads_.value / read_ceiling(system_));
  }

  void add_fed(const std::string& section, const std::string& key, Maybe each) {
    section_ = section;
    const double ceiling = read_ceiling(system_);
    const std::string practice = system_.read_bytes_per_s
                                     ? "In practice"
                                     : fmt::format("At {:g}% link efficiency", 100 * system_.link_efficiency);
    add(key + ".in_theory", "In theory", Measure::count, whole(over(ceiling, each)));
    add(key + ".in_practice", practice, Measure::count, whole(over(reads_.value, each)),
        derived_from(reads_));
    // The knee of a system that never gets that far lies below what it does deliver.
    const bool falls_short = reads_.value < kLatencyKnee * ceiling;
    add(key + ".latency_bound", "At 70% load, for latency-bound work", Measure::count,
        whole(over(kLatencyKnee * (falls_short ? reads_.value : ceiling), each)),
        falls_short ? derived_from(reads_) : Source::calculated);
    add(key + ".degraded", "With one controller down", Measure::count, whole(over(degraded_reads(), each)),
        derived_from(reads_));
  }

  void add_checkpoint() {
    section_ = "Checkpoints";
    const Maybe bytes = demand_.checkpoint ? Maybe(demand_.checkpoint->bytes) : std::nullopt;
    const Maybe interval = demand_.checkpoint ? demand_.checkpoint->interval_s : std::nullopt;
    const Maybe window = over(bytes, writes_.value);
    const Maybe cost = times(times(demand_.accelerators, demand_.price_per_hour), over(window, 3600));
    const Maybe daily = times(cost, over(kSecondsInADay, interval));
    const Source source = derived_from(writes_);
    add("checkpoint.bytes", "Size", Measure::bytes, bytes);
    add("checkpoint.window_s", "Time to write one", Measure::seconds, window, source);
    add("checkpoint.restore_s", "Time to read one back", Measure::seconds, over(bytes, reads_.value),
        derived_from(reads_));
    add("checkpoint.overhead_percent", "Training takes longer by", Measure::percent,
        times(100, over(window, interval)), source);
    add("checkpoint.cost_each", "Idle accelerators cost, each time", Measure::money, cost, source);
    add("checkpoint.cost_per_day", "Cost a day", Measure::money, daily, source);
    add("checkpoint.cost_per_year", "Cost a year", Measure::money, times(daily, 365), source);
    if (window && interval && *window > *interval) {
      note(kCheckpointsOverlap, fmt::format("A checkpoint takes {}, longer than the {} between two.",
                                            format_seconds(*window), format_seconds(*interval)));
    }
  }

  void add_inference() {
    section_ = "Inference";
    add("model.bytes", "Model size", Measure::bytes, demand_.model_bytes);
    add("model.load_s", "Cold model load", Measure::seconds, over(demand_.model_bytes, reads_.value),
        derived_from(reads_));
    add("kv_cache.bytes", "KV cache of one conversation", Measure::bytes, demand_.kv_cache_bytes);
    add("kv_cache.reactivation_s", "Its reactivation, before the first token", Measure::seconds,
        over(demand_.kv_cache_bytes, reads_.value), derived_from(reads_));

    const Maybe reading = over(demand_.cache_read_bytes_per_s, reads_.value);
    const Maybe writing = over(demand_.cache_write_bytes_per_s, writes_.value);
    const Maybe busy = reading && writing ? Maybe(*reading + *writing) : std::nullopt;
    add("kv_cache.read_bytes_per_s", "The traffic's busiest minute reads", Measure::bytes_per_s,
        demand_.cache_read_bytes_per_s);
    add("kv_cache.write_bytes_per_s", "And writes", Measure::bytes_per_s, demand_.cache_write_bytes_per_s);
    add("kv_cache.busy_percent", "Share of the path that those take", Measure::percent, times(100, busy),
        derived_from(reads_));
    if (busy > 1) {
      note(kBandwidthShort, fmt::format("The KV cache's traffic needs {} times what the path delivers.",
                                        format_number(busy.value_or(0))));
    }
  }

  void add_search() {
    section_ = "Search";
    const Figure latency = system_.read_p99_s.value_or(Figure{});
    const Maybe p99 = system_.read_p99_s ? Maybe(latency.value) : std::nullopt;
    const Maybe budget = demand_.search ? Maybe(demand_.search->budget_s) : std::nullopt;
    const Maybe reads = demand_.search ? Maybe(demand_.search->dependent_reads) : std::nullopt;
    const Maybe spent = times(reads, p99);
    add("search.read_p99_s", "One read at P99", Measure::seconds, p99, latency.source);
    add("search.storage_s", "A query's dependent reads", Measure::seconds, spent, derived_from(latency));
    add("search.budget_percent", "Share of the latency budget", Measure::percent,
        times(100, over(spent, budget)), derived_from(latency));
    add("search.allowed_read_p99_s", "The P99 that would use it all", Measure::seconds, over(budget, reads));
    if (spent && budget && *spent > *budget) {
      note(kLatencyBudgetMissed, fmt::format("A query's reads take {} of a budget of {}.",
                                             format_seconds(*spent), format_seconds(*budget)));
    }
  }

  /// Fills in what the demand already says of the model and checkpoint tiers.
  Tier completed(Tier tier) const {
    if (tier.name == "model" && !tier.holds_bytes) tier.holds_bytes = demand_.model_bytes;
    if (tier.name != "checkpoint" || !demand_.checkpoint) return tier;
    if (!tier.holds_bytes) tier.holds_bytes = demand_.checkpoint->bytes;
    if (!tier.written_bytes_per_day) {
      tier.written_bytes_per_day =
          times(demand_.checkpoint->bytes, over(kSecondsInADay, demand_.checkpoint->interval_s));
    }
    return tier;
  }

  void add_tier(const Tier& given) {
    const Tier tier = completed(given);
    section_ = fmt::format("The {} tier", tier.name);
    const std::string key = "tiers." + tier.name;
    const Maybe held = times(tier.holds_bytes, tier.copies);
    const Maybe needed = times(held, tier.name == "scratch" ? kScratchHeadroom : 1 / kFullAlarm);
    const Maybe capacity = tier.capacity_bytes ? tier.capacity_bytes : needed;
    const Maybe wear = over(tier.written_bytes_per_day, capacity);
    const double least_class = tier.name == "model" || tier.name == "dataset" ? 0.3 : 1;
    add(key + ".needed_bytes", "Capacity needed", Measure::bytes, needed);
    add(key + ".full_percent", "Share of its capacity in use", Measure::percent,
        times(100, over(held, tier.capacity_bytes)));
    add(key + ".written_bytes_per_day", "Written a day", Measure::bytes, tier.written_bytes_per_day);
    add(key + ".drive_writes_per_day", "Drive writes a day", Measure::number, wear);
    add(key + ".needed_drive_writes_per_day", "Endurance to buy, in drive writes a day", Measure::number,
        std::max(wear.value_or(0), least_class));
    if (needed && capacity && *needed > *capacity) {
      note(kCapacityShort, fmt::format("The {} tier has {} and needs {}.", tier.name,
                                       format_decimal_bytes(*capacity), format_decimal_bytes(*needed)));
    }
    if (wear && *wear > tier.rated_drive_writes_per_day.value_or(*wear)) {
      note(kEnduranceShort,
           fmt::format("The {} tier takes {} drive writes a day, and its drives are rated for {:g}.",
                       tier.name, format_number(*wear), tier.rated_drive_writes_per_day.value_or(0)));
    }
  }

  const System& system_;
  const Demand& demand_;
  Figure reads_;
  Figure writes_;
  std::string section_;
  Estimate estimate_;
};

}  // namespace

Estimate estimate(const Design& design) { return Estimator(design).take(); }

}  // namespace stoker::sizing
