#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "engine/base/json.h"

// The decisions that a user has made about histories, kept in one file.
namespace stoker::regress {

inline constexpr int kBaselineFormat = 1;
inline constexpr const char* kBaselineFile = "stoker-baseline.json";

/// Times are the starts of runs, in seconds since 1970.
struct Baseline {
  std::string system;  ///< this and the title are for people
  std::string title;
  /// The accepted runs. Nothing if the history was only ever retired.
  std::optional<double> since;
  std::optional<double> through;
  /// Their figures by metric, so that the baseline stays put when runs are deleted.
  std::map<std::string, std::vector<double>> values;
  /// The history is not judged until it has a run that is newer than this.
  std::optional<double> retired;
};
STOKER_JSON_CONVERSIONS(Baseline);

/// By the id of a history.
using Baselines = std::map<std::string, Baseline>;

/// kBaselineFile at the top of the results tree that `root` is in, or else in `root`.
std::string default_baseline_path(const std::string& root);
/// None if there is no such file. Refuses one that is damaged, or is something else.
Baselines read_baselines(const std::string& path);
void write_baselines(const std::string& path, const Baselines& baselines);

}  // namespace stoker::regress
