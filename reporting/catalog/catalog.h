#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/record/result.h"

// Every run under some folders as a Result, whoever made it and whatever state it is in.
namespace stoker {

/// The id of the finding of a run whose files cannot be read, or that was cut short before it saved them.
inline const FindingKind kBrokenRun{"broken_run", Effect::voids,
                                    "A saved run is unfinished or cannot be read."};
/// `run.tool` of a run that was read from the reference's files.
inline constexpr const char* kReferenceTool = "mlpstorage";
inline constexpr const char* kWarmUpLabel = "warm-up";

/// The run in one folder, with `run_dir` set. It never throws for what the folder holds:
///  - Stoker's run is its result.json.
///  - The reference's is made from its summary, its other files and its path. Its figures stand both under
///    Stoker's keys and under `metrics.reference`. Its `settings` are those that it saved, or else
///    what a summary shows. Its `settings_hash` never equals that of one of Stoker's runs.
///  - Any other has the verdict `error`, no metrics, the finding kBrokenRun with the cause, and as much of
///    its identity as its path tells.
Result load_run(const std::string& run_folder);

/// All runs at or under the roots, of every action: oldest first, each once. Refuses a root that is not a
/// folder; one that holds no runs is no error.
std::vector<Result> load_runs(const std::vector<std::string>& roots);

/// Nothing if the run's evidence was pruned or cannot be read.
std::optional<Evidence> evidence_of(const Result& result);

bool is_broken(const Result& result);
bool is_from_reference(const Result& result);
/// Closed or open, and so bound by the rules.
bool is_submitted(const RunIdentity& run);
/// The first of a set that has a warm-up, which is never reported.
bool is_warm_up(const Result& result);

}  // namespace stoker
