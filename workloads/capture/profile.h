// What a traced job does, and the training workload that makes the same load.
#pragma once

#include "engine/base/json.h"
#include "workloads/capture/survey.h"

namespace stoker::capture {

/// What only the user knows for certain.
struct JobHints {
  std::optional<double> step_s;
  std::optional<uint64_t> batch_size;
  std::optional<uint64_t> accelerators;
};

/// One value of the derived workload.
struct JobValue {
  std::string key;  ///< in a workload file
  std::string label;
  Json value;
  std::string text;
  const char* origin;  ///< "seen", "given", "inferred" or "assumed"
};

struct Profile {
  Json metrics;
  std::vector<JobValue> workload;  ///< empty if the job read no dataset
  std::vector<Finding> findings;
  /// Bytes a second over the job, in equal intervals.
  double interval_s = 1;
  std::vector<double> read_rates;
  std::vector<double> write_rates;
};

Profile profile(const std::string& trace, const Survey& survey, const JobHints& hints);
/// The totals, which `capture` gives too.
Json survey_metrics(const Survey& survey);

std::string profile_text(const Profile& profile);
std::string profile_page(const Profile& profile, const std::string& name);
/// How it begins, and the whole. `name` is the model's.
inline constexpr std::string_view kWorkloadOpening =
    "# A training workload that `stoker profile` derived from a job's trace.\n";
std::string workload_yaml(const Profile& profile, const std::string& name);

}  // namespace stoker::capture
