#include "reporting/metrics/mix/level.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>

#include "engine/base/statistics.h"

// A cumulative sum (CUSUM). Each reading scores by how far it lies beyond what is allowed, and a stretch is
// trouble if its scores add up to enough. It ends where the sum peaks.
namespace stoker::mix {
namespace {

// Scores are clipped, so that no lone outlier is trouble, and no single good second ends any.
constexpr double kBestScore = -1;
constexpr double kWorstScore = 2;
constexpr double kEnoughAfterCause = kWorstScore;
constexpr double kEnoughElsewhere = 2.5 * kWorstScore;
constexpr double kFallThatEnds = 3;
/// If the readings run out or the next cause comes first: how much better than the trouble those after its
/// peak must have been.
constexpr double kReliefAtLast = 2.5;

/// A figure's healthy level in one company.
class Level {
 public:
  Level(const Signal& signal, std::vector<Reading> healthy) : signal_(signal) {
    if (healthy.size() >= 4) healthy.erase(healthy.begin());  // Queues and caches are still filling.
    std::vector<double> values;
    double count = 0;
    for (const Reading& reading : healthy) {
      values.push_back(reading.value);
      count += reading.count;
    }
    const auto n = static_cast<double>(values.size());
    centre_ = median(values);
    // A rate that comes in lumps may have a median of 0, or one that it cannot keep up.
    if (signal.is_rate && (centre_ <= 0 || mean(values) < centre_)) centre_ = mean(values);
    double squares = 0;
    for (const double value : values) squares += std::pow(std::max(excess(value), 0.0), 2);
    // A few readings show less spread than there is.
    const double spread =
        std::max(std::sqrt(2 * squares / n) * (1 + 1 / n), count > 0 ? std::sqrt(n / count) : 0.0);
    allowed_ = std::max(signal.is_rate ? signal.tolerance : std::log(signal.tolerance), spread);
    unit_ = std::max(allowed_, 2 * spread);
    company_ = healthy.front().company;
    readings_ = n;
  }

  /// A few readings may agree by luck, and their centre may be off. This level allows for the noise that the
  /// whole run shows.
  Level cautious() const {
    constexpr double kEnoughReadings = 12;
    if (readings_ >= kEnoughReadings) return *this;
    const double spread = jitter() * (1 + 0.5 / std::sqrt(readings_));
    Level wider = *this;
    wider.allowed_ = std::max(allowed_, spread);
    wider.unit_ = std::max(unit_, 2 * spread);
    return wider;
  }

  double score(const Reading& reading) const {
    return reading.weight * std::clamp((excess(reading.value) - allowed_) / unit_, kBestScore, kWorstScore);
  }

 private:
  double excess(double value) const {
    if (signal_.is_rate) return centre_ > 0 ? 1 - value / centre_ : 0;
    return std::log((value + signal_.slack_s) / (centre_ + signal_.slack_s));
  }

  /// A standard deviation from the median step between neighbours, which a change of level does not raise.
  double jitter() const {
    constexpr size_t kLeastSteps = 6;
    constexpr double kMedianStep = 0.954;  // Of normal noise with a deviation of 1.
    constexpr double kMostNoise = 0.3;     // Beyond it, the storage is flapping.
    std::vector<double> steps;
    const Reading* last = nullptr;
    for (const Reading& reading : signal_.readings) {
      if (reading.company != company_) continue;
      if (last != nullptr) steps.push_back(std::abs(excess(reading.value) - excess(last->value)));
      last = &reading;
    }
    return steps.size() < kLeastSteps ? 0 : std::min(median(steps) / kMedianStep, kMostNoise);
  }

  const Signal& signal_;
  uint64_t company_ = 0;
  double readings_ = 0;
  double centre_ = 0;
  double allowed_ = 0;
  double unit_ = 0;
};

struct Scored {
  Span span;
  double score = 0;
};

struct Rise {
  size_t first = 0;
  size_t last = 0;
  double height = 0;
  bool ended = false;
};

bool is_last_before_cause(const std::vector<Scored>& scored, size_t index, const Spans& causes) {
  return index + 1 == scored.size() || std::ranges::any_of(causes, [&](const Span& cause) {
           return cause.from_s >= scored[index].span.to_s && cause.from_s < scored[index + 1].span.to_s;
         });
}

std::vector<Rise> rises_of(const std::vector<Scored>& scored, const Spans& causes) {
  std::vector<Rise> rises;
  for (size_t first = 0; first < scored.size(); ++first) {
    if (scored[first].score <= 0) continue;
    Rise rise = {first, first};
    double sum = 0;
    for (size_t i = first; i < scored.size() && !rise.ended; ++i) {
      sum += scored[i].score;
      // After a good reading, it takes more than noise to show that the trouble goes on.
      if (sum > rise.height + (i > rise.last + 1 ? kWorstScore : 0)) rise = {first, i, sum};
      const double fall = rise.height - sum;
      const double pace = rise.height / static_cast<double>(rise.last + 1 - first);
      const bool relieved = fall + pace * static_cast<double>(i - rise.last) >= kReliefAtLast;
      rise.ended = sum <= 0 || fall >= kFallThatEnds || (relieved && is_last_before_cause(scored, i, causes));
    }
    rises.push_back(rise);
    first = rise.last;
  }
  return rises;
}

/// Whether it is one of the first readings since a cause, which for bursts may be long after it.
bool follows_cause(const std::vector<Scored>& scored, size_t index, const Spans& causes) {
  constexpr size_t kNearReadings = 3;
  const double near_s = index >= kNearReadings ? scored[index - kNearReadings].span.to_s : 0;
  return std::ranges::any_of(causes, [&](const Span& cause) {
    return cause.from_s < scored[index].span.to_s && cause.to_s >= near_s;
  });
}

Spans troubled_spans(const std::vector<Scored>& scored, double least, const Spans& causes) {
  Spans spans;
  for (const Rise& rise : rises_of(scored, causes)) {
    const double enough = follows_cause(scored, rise.first, causes) ? kEnoughAfterCause : kEnoughElsewhere;
    if (rise.height < std::max(enough, least)) continue;
    spans.push_back({scored[rise.first].span.from_s,
                     rise.ended ? scored[rise.last].span.to_s : std::numeric_limits<double>::infinity()});
  }
  return spans;
}

}  // namespace

Shortfalls find_shortfalls(const Signal& signal, double healthy_until_s, const Spans& causes) {
  std::map<uint64_t, std::vector<Reading>> healthy;
  for (const Reading& reading : signal.readings) {
    if (reading.span.to_s <= healthy_until_s) healthy[reading.company].push_back(reading);
  }
  struct Levels {
    Level seen;
    Level cautious;
  };
  std::map<uint64_t, Levels> levels;
  for (const auto& [company, readings] : healthy) {
    if (readings.size() < signal.least_healthy) continue;
    const Level level(signal, readings);
    levels.emplace(company, Levels{level, level.cautious()});
  }
  if (levels.empty()) return {};

  std::vector<Scored> before;
  std::vector<Scored> certain;
  std::vector<Scored> possible;
  for (const Reading& reading : signal.readings) {
    // The first is its own company if that is known, and else a larger one, beside which it can do no better.
    const auto own = std::ranges::find_if(
        levels, [&](const auto& level) { return (level.first & reading.company) == reading.company; });
    const Levels& level = (own != levels.end() ? own : levels.begin())->second;
    const Scored one = {reading.span, level.seen.score(reading)};
    const bool counts = own != levels.end() || one.score <= 0;
    const bool is_healthy = reading.span.to_s <= healthy_until_s;
    if (counts && is_healthy) before.push_back(one);
    if (counts && !is_healthy) certain.push_back({reading.span, level.cautious.score(reading)});
    if (!is_healthy) possible.push_back(one);
  }
  // What happened while all was well is no trouble when it happens again.
  double least = 0;
  for (const Rise& rise : rises_of(before, {})) least = std::max(least, 1.5 * rise.height);
  return {true, troubled_spans(certain, least, causes), troubled_spans(possible, least, causes)};
}

}  // namespace stoker::mix
