#include "reporting/explain/contrast.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "engine/base/statistics.h"
#include "engine/base/units.h"
#include "reporting/explain/observation.h"
#include "reporting/judge/flaw.h"
#include "reporting/metrics/assess.h"
#include "reporting/metrics/method.h"
#include "reporting/metrics/workload_report.h"

namespace stoker::explain {
namespace {

// The noise between runs that is assumed until repeats show it, as a standard deviation.
constexpr double kNoiseOfShortRuns = 0.035;
constexpr double kNoiseOfLongRuns = 0.02;
constexpr double kNoiseOfQuality = 0.015;
constexpr double kNoiseOfTails = 0.15;
constexpr double kNoiseOfGauges = 0.08;
constexpr double kLongRunS = 30;
/// The client's scheduler moves a time by this much.
constexpr double kLeastSeconds = 20e-6;

struct Seen {
  const Result* run;
  Observation is;
};
using Figure = std::function<std::optional<double>(const Seen&)>;

std::vector<double> values_in(const std::vector<Seen>& side, const Figure& figure) {
  std::vector<double> values;
  for (const Seen& one : side) {
    if (const std::optional<double> value = figure(one)) values.push_back(*value);
  }
  return values;
}

double usual(const std::vector<Seen>& side, const Figure& figure) { return median(values_in(side, figure)); }

/// Three standard errors. The assumed noise counts as two repeats.
double noise_limit(const std::vector<double>& good, const std::vector<double>& bad, double assumed) {
  double squares = 2 * assumed * assumed;
  double freedom = 2;
  for (const std::vector<double>* side : {&good, &bad}) {
    const double middle = median(*side);
    if (middle <= 0) continue;
    // One odd night must not hide every later change.
    for (const double value : *side)
      squares += std::pow(std::min(std::abs(value / middle - 1), 6 * assumed), 2);
    freedom += static_cast<double>(side->size() - 1);
  }
  return 3 * std::sqrt(squares / freedom *
                       (1 / static_cast<double>(good.size()) + 1 / static_cast<double>(bad.size())));
}

/// Its standard error, as a share of it.
double error_of_median(const Histogram& times) {
  const double spread =
      ratio(times.quantile_s(0.75) - times.quantile_s(0.25), times.quantile_s(0.5)).value_or(0);
  return ratio(0.93 * spread, std::sqrt(static_cast<double>(times.count()))).value_or(0);
}

Figure median_time(Histogram Observation::*kind, uint64_t least_count) {
  return [=](const Seen& one) {
    const Histogram& times = one.is.*kind;
    return times.count() < least_count ? std::nullopt : std::optional(times.quantile_s(0.5));
  };
}

/// How a gauge is shown, and the least change of it that can matter.
std::pair<Unit, double> scale_of(GaugeUnit unit) {
  switch (unit) {
    case GaugeUnit::bytes_per_s:
      return {Unit::bytes_per_s, kMiB};
    case GaugeUnit::per_s:
      return {Unit::per_second, 1};
    case GaugeUnit::bytes:
      return {Unit::bytes, kKiB};
    case GaugeUnit::seconds:
      return {Unit::seconds, kLeastSeconds};
    case GaugeUnit::share:
      return {Unit::percent, 10};
    case GaugeUnit::celsius:
      return {Unit::count, 5};
    case GaugeUnit::number:
      break;
  }
  return {Unit::count, 0.5};
}

class Contraster {
 public:
  Contraster(const Pair& pair, const EvidenceSource& evidence)
      : newest_(*pair.bad.back()),
        contrast_{.pair = &pair, .title = workload_title(newest_.run), .trait = trait_of(newest_)} {
    for (const Result* run : pair.good) good_.push_back({run, observe(*run, evidence(*run))});
    for (const Result* run : pair.bad) bad_.push_back({run, observe(*run, evidence(*run))});
    const auto saturated = [](const Seen& one) { return one.is.saturated ? 1.0 : 0.0; };
    contrast_.client_was_limit = usual(good_, saturated) > 0;
    contrast_.client_is_limit = usual(bad_, saturated) > 0;
    contrast_.bytes_per_s = usual(bad_, [](const Seen& one) { return ratio(one.is.bytes, one.is.seconds); });
    contrast_.request_bytes =
        usual(bad_, [](const Seen& one) { return ratio(one.is.bytes, one.is.transfers); });
    contrast_.bytes_of_a_flush = usual(bad_, [](const Seen& one) {
      return ratio(one.is.buffered_write_bytes, static_cast<double>(one.is.flushes.count()));
    });
    noise_ = bad_.back().is.seconds >= kLongRunS ? kNoiseOfLongRuns : kNoiseOfShortRuns;
  }

  Contrast finish() {
    if (contrast_.trait) add_trait(*contrast_.trait);
    if (!contrast_.trait) {
      for (const Metric& metric : tracked_metrics(newest_)) {
        const auto change = method_change_between(*good_.back().run, newest_, metric);
        if (change) contrast_.method_change = *change;
        if (!change) add_metric(metric);
      }
      add_requests();
    }
    add_gauges();
    contrast_.disturbances = {client_loss(), neighbour_loss(), stall_loss()};
    return std::move(contrast_);
  }

 private:
  std::optional<Change> change_in(Change change, const Figure& figure, double assumed_noise,
                                  double least_difference = 0) const {
    const std::vector<double> good = values_in(good_, figure);
    const std::vector<double> bad = values_in(bad_, figure);
    if (good.empty() || bad.empty()) return std::nullopt;
    change.workload = contrast_.title;
    change.good = median(good);
    change.bad = median(bad);
    change.noise = noise_limit(good, bad, assumed_noise);
    if (change.unit == Unit::seconds) least_difference = kLeastSeconds;
    if (std::abs(change.bad - change.good) <= least_difference)
      change.noise = std::max(change.noise, std::abs(change.slowdown()));
    return change;
  }

  bool is_known_worse(const Metric& metric) const {
    return std::ranges::count(contrast_.pair->known_worse, metric.key, &Metric::key) > 0;
  }

  void add_trait(const StorageTrait& trait) {
    const bool is_rate = trait.metric.unit != Unit::seconds;
    const auto figure = [&](const Seen& one) -> std::optional<double> {
      const std::optional<double> value = trait.metric.number(one.run->metrics);
      return value && is_rate ? *value * one.is.median_second : value;
    };
    const auto unsteady = [&](const Seen& one) {
      const Histogram& calls = trait.kind == StorageTrait::Kind::opens ? one.is.opens : one.is.flushes;
      const bool has_calls = trait.kind != StorageTrait::Kind::latency && calls.count() > 0;
      return is_rate ? one.is.unsteadiness : error_of_median(has_calls ? calls : one.is.requests);
    };
    const double within = (usual(good_, unsteady) + usual(bad_, unsteady)) / 2;
    auto change = change_in({trait_words(trait.kind), trait.metric.unit, 0, 0, is_rate}, figure,
                            std::max(noise_, within));
    if (!change) return contrast_.trait.reset();
    if (is_known_worse(trait.metric)) change->noise = std::min(change->noise, least_change(trait.metric));
    contrast_.figures.push_back(*change);
  }

  void add_metric(const Metric& metric) {
    const bool is_tail = metric.role == Metric::Role::latency;
    // Far from its ceiling, a utilization is as noisy as the rate that it follows.
    const bool is_steady = metric.role == Metric::Role::quality &&
                           (metric.unit == Unit::fraction || metric.number(good_.back().run->metrics) >= 85);
    const double noise = is_tail ? kNoiseOfTails : is_steady ? kNoiseOfQuality : noise_;
    // A whole count may flip by one for no reason.
    auto change = change_in(
        {metric.label, metric.unit, 0, 0, higher_is_better(metric)},
        [&](const Seen& one) { return metric.number(one.run->metrics); }, noise,
        metric.role == Metric::Role::limit && metric.unit == Unit::count ? 1 : 0);
    if (!change) return;
    change->is_tail = is_tail;
    if (is_known_worse(metric)) change->noise = 0;
    // Recall is no speed.
    (metric.unit == Unit::fraction ? contrast_.context : contrast_.figures).push_back(*change);
  }

  /// A run that meets its demand shows slower storage only in its requests' times.
  void add_requests() {
    constexpr uint64_t kEnoughForAMedian = 50;
    // A search's loads follow from what it finds, so its requests are not alike on both sides.
    if (newest_.run.action != Action::search && contrast_.method_change.empty()) {
      if (const auto change =
              change_in({"median request time", Unit::seconds},
                        median_time(&Observation::requests, kEnoughForAMedian), kNoiseOfShortRuns))
        contrast_.figures.push_back(*change);
      const auto time_of_a_byte = [](const Seen& one) {
        return one.is.requests.count() == 0 ? std::nullopt : ratio(one.is.requests.total_s(), one.is.bytes);
      };
      if (const auto change = change_in({}, time_of_a_byte, noise_))
        contrast_.request_slowdown = change->slowdown();
    }
    add_operation(Cause::opens, "open", &Observation::opens);
    add_operation(Cause::flushes, "flush", &Observation::flushes);
  }

  void add_operation(Cause cause, const std::string& noun, Histogram Observation::*kind) {
    constexpr double kNotableShare = 0.05;
    const auto time_spent = [=](const Seen& one) {
      const Observation& is = one.is;
      const double all_s = std::max(is.requests.total_s(), is.opens.total_s() + is.flushes.total_s());
      return is.requests.count() == 0 ? std::nullopt : ratio((is.*kind).total_s(), all_s);
    };
    if (values_in(good_, time_spent).empty() || values_in(bad_, time_spent).empty()) return;
    Loss& loss = contrast_.operations.emplace_back(Loss{cause});
    const auto mean_time = change_in(
        {"", Unit::seconds},
        [=](const Seen& one) {
          return (one.is.*kind).count() == 0 ? std::nullopt : std::optional((one.is.*kind).mean_s());
        },
        kNoiseOfShortRuns);
    if (!mean_time) return;
    if (mean_time->is_worse()) loss.share = usual(bad_, time_spent) * (1 - mean_time->good / mean_time->bad);
    loss.clause = fmt::format("the mean time of {} {} is {}, and {} take {:.0f}% of the requests' time",
                              cause == Cause::opens ? "an" : "a", noun, mean_time->amount(), name_of(cause),
                              100 * usual(bad_, time_spent));
    if (const auto change =
            change_in({"median " + noun + " time", Unit::seconds}, median_time(kind, 1), kNoiseOfShortRuns)) {
      const double share = usual(change->is_better() ? good_ : bad_, time_spent);
      const bool matters = share * -std::expm1(-std::abs(change->slowdown())) >= kNotableShare;
      (matters ? contrast_.figures : contrast_.context).push_back(*change);
    }
  }

  void add_gauges() {
    for (const auto& entry : bad_.back().is.gauges) {
      const auto& key = entry.first;
      const GaugeInfo& gauge = about(key.first);
      const auto [unit, least] = scale_of(gauge.unit);
      const auto figure = [&](const Seen& one) -> std::optional<double> {
        const auto found = one.is.gauges.find(key);
        if (found == one.is.gauges.end()) return std::nullopt;
        return gauge.unit == GaugeUnit::share ? 100 * found->second : found->second;
      };
      const std::string label = std::string(gauge.label) + (key.second.empty() ? "" : " " + key.second) +
                                (gauge.unit == GaugeUnit::celsius ? " in °C" : "");
      // Degrees have no true zero, and a probe has no known scale.
      if (const auto change =
              change_in({label, unit}, figure, gauge.unit == GaugeUnit::celsius ? 0 : kNoiseOfGauges,
                        key.first == Gauge::probe ? 0 : least))
        contrast_.context.push_back(*change);
    }
  }

  static double added_share(double good, double bad) {
    return good >= 1 ? 0 : std::max(0.0, (bad - good) / (1 - good));
  }

  Loss client_loss() const {
    const auto held = [](const Seen& one) { return one.is.held_share; };
    return {Cause::client, added_share(usual(good_, held), usual(bad_, held)),
            fmt::format("Stoker was kept from running for {:.0f}% of the time, against {:.0f}%",
                        100 * usual(bad_, held), 100 * usual(good_, held))};
  }

  Loss neighbour_loss() const {
    double added = 0;
    for (const auto kind : {&Observation::other_reads_per_s, &Observation::other_writes_per_s}) {
      if (const auto rates = change_in(
              {}, [=](const Seen& one) { return one.is.*kind; }, 0))
        added += std::max(0.0, rates->bad - rates->good);
    }
    const auto found = [](const Seen& one) { return one.is.other_share; };
    Loss loss{
        Cause::neighbour, added_share(usual(good_, found), usual(bad_, found)),
        fmt::format(
            "{:.0f}% of the device's traffic was not Stoker's, against {}", 100 * usual(bad_, found),
            usual(good_, found) > 0 ? fmt::format("{:.0f}%", 100 * usual(good_, found)) : "next to none")};
    // A run that moves nothing itself has a server do its I/O.
    if (added < 128 * kKiB || contrast_.bytes_per_s <= 0) return loss;
    const double share = added / (added + contrast_.bytes_per_s /
                                              static_cast<double>(std::max<size_t>(newest_.hosts.size(), 1)));
    if (share < loss.share / 2) return loss;
    return {Cause::neighbour, std::max(share, loss.share),
            fmt::format("others moved {} more on the same storage, while Stoker moved {}", format_rate(added),
                        format_rate(contrast_.bytes_per_s))};
  }

  /// Slow storage is silent during each long operation. A stall is much longer than those, and new.
  Loss stall_loss() const {
    const auto longest = [](const Seen& one) {
      return one.is.stalls.empty() ? Stall{} : std::ranges::max(one.is.stalls, {}, &Stall::length_s);
    };
    const double before_s = usual(good_, [&](const Seen& one) { return longest(one).length_s; });
    const double ordinary_s = std::max({before_s, usual(bad_, median_time(&Observation::opens, 1)),
                                        usual(bad_, median_time(&Observation::flushes, 1)),
                                        usual(bad_, median_time(&Observation::requests, 20)) / 4, 0.125});
    const double share = usual(bad_, [&](const Seen& one) {
      double stalled_s = 0;
      for (const Stall& stall : one.is.stalls)
        stalled_s += stall.length_s > 2 * ordinary_s ? stall.length_s : 0;
      return ratio(stalled_s, one.is.seconds);
    });
    const Stall worst = longest(bad_.back());
    return {
        Cause::stall, share,
        fmt::format("no I/O finished for {}, from {:.1f} s into the run, and stalls took {:.0f}% of the time",
                    format_seconds(worst.length_s), worst.start_s, 100 * std::min(share, 1.0))};
  }

  const Result& newest_;
  Contrast contrast_;
  std::vector<Seen> good_;
  std::vector<Seen> bad_;
  double noise_ = 0;
};

}  // namespace

double Change::slowdown() const {
  const double floor = std::max(std::abs(good), std::abs(bad)) * 1e-3;
  if (floor == 0) return 0;
  return (higher_is_better ? -1 : 1) * std::log(std::max(bad, floor) / std::max(good, floor));
}

std::string Change::amount() const {
  std::string figures = format_figure(bad, unit) + " against " + format_figure(good, unit);
  if (good <= 0 || bad <= 0) return figures;
  if (bad >= 2 * good) return fmt::format("{} times as high ({})", format_number(bad / good), figures);
  return fmt::format("{:.0f}% {} ({})", 100 * std::abs(bad / good - 1), bad < good ? "lower" : "higher",
                     figures);
}

double Loss::slowdown() const { return -std::log1p(-std::min(share, 0.999)); }

const Change* Contrast::worse_figure() const {
  auto found =
      std::ranges::find_if(figures, [](const Change& one) { return one.is_worse() && !one.is_tail; });
  if (found == figures.end()) found = std::ranges::find_if(figures, &Change::is_worse);
  return found == figures.end() ? nullptr : &*found;
}

Contrast contrast_of(const Pair& pair, const EvidenceSource& evidence) {
  return Contraster(pair, evidence).finish();
}

std::optional<StorageTrait> trait_of(const Result& run) {
  const auto measured = report_of(run.run.workload).traits;
  const std::vector<StorageTrait> traits = measured != nullptr ? measured(run) : std::vector<StorageTrait>();
  return traits.empty() ? std::nullopt : std::optional(traits.front());
}

std::string trait_words(StorageTrait::Kind kind) {
  constexpr std::array kWords = {"bandwidth", "IOPS", "unloaded latency", "open time", "flush time"};
  return kWords.at(static_cast<size_t>(kind));
}

}  // namespace stoker::explain
