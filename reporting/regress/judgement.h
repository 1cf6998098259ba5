#pragma once

#include <optional>
#include <string>
#include <vector>

#include "reporting/explain/explanation.h"
#include "reporting/judge/differences.h"
#include "reporting/metrics/scorer.h"
#include "reporting/regress/detector.h"
#include "reporting/regress/history.h"

// Each history's newest run against the runs before it.
namespace stoker::regress {

inline constexpr double kDefaultMaxAge = 36 * 3600;

struct Criteria {
  double now = 0;
  std::optional<double> max_age_s = kDefaultMaxAge;
  std::optional<double> least_change;  ///< for rates and limits; nothing for each metric's own
  std::optional<double> least_latency_change;
  std::string system;             ///< judge only this one, if it is not empty
  std::vector<std::string> only;  ///< and only workloads whose title holds one of these, if there are any
};

enum class Status { pass, regression, cannot_judge };
std::string name_of(Status status);

/// One metric of one history.
struct Row {
  Metric metric;
  std::vector<const Result*> runs;  ///< the sound runs that have it, the newest last
  Trend trend;
  Detection detection;
  bool follows_demand = false;

  double value() const { return trend.values.back(); }
  const Reading& reading() const { return detection.readings.back(); }
  /// What the value is held against: the baseline for a drift, or else the runs before it.
  std::optional<double> reference() const;
  std::optional<double> ratio() const;
  /// The least change for the worse, as a share, that would have been called a regression in one night.
  std::optional<double> smallest_detectable() const;
  /// Null unless it regressed.
  const Result* first_bad() const { return detection.first_bad ? runs[*detection.first_bad] : nullptr; }
};

/// When a regression began, and what else changed then.
struct Onset {
  const Result* last_good = nullptr;
  const Result* first_bad = nullptr;
  std::vector<Difference> changes;
  std::vector<std::string> labels;  ///< of the metrics that it began for
};

struct Case {
  const History* history = nullptr;
  std::string title;
  std::string plain_title;  ///< without what qualifies it: dashboards select by this
  Status status = Status::pass;
  /// Why it cannot be judged: stale, missing, future, too_little_history, method_changed, or the name of a
  /// Flaw.
  std::string reason;
  std::string message;
  std::vector<Row> rows;  ///< none unless the newest run is sound and fresh
  std::vector<Onset> onsets;
  std::optional<explain::Explanation> explanation;  ///< of a fall, against the usual night
  size_t left_out = 0;                              ///< flawed runs

  const std::string& system() const { return history->newest().run.system; }
};

/// It points into the archive that it was made from.
struct Judgement {
  double time = 0;
  Status status = Status::pass;
  std::string headline;
  std::vector<Case> cases;  ///< regressions first, passes last
  std::vector<Finding> notes;

  Verdict verdict() const;
};

Judgement judge(const Archive& archive, const Baselines& baselines, const Criteria& criteria);

/// Folders that pruning must keep: the runs of every baseline in a results tree.
std::vector<std::string> baseline_run_folders(const std::string& root);

}  // namespace stoker::regress
