#include "reporting/catalog/catalog.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "engine/base/error.h"
#include "engine/base/files.h"
#include "engine/record/tree.h"
#include "reporting/catalog/reference_run.h"
#include "reporting/catalog/run_set.h"
#include "reporting/catalog/side_by_side.h"
#include "reporting/catalog/tree_path.h"

namespace stoker {
namespace {

Result broken_run(const std::string& folder, std::string cause) {
  Result result;
  result.verdict = Verdict::error;
  result.run_dir = folder;
  result.run = identity_from_path(folder);
  result.findings = {{kBrokenRun, std::move(cause)}};
  return result;
}

/// Whether the result.json is someone else's file, in one of the reference's runs.
bool has_stray_result(const std::string& folder) {
  const auto has = [&](const char* name) { return path_exists(join_path(folder, name)); };
  if (has(kProvenanceFile) || has(kEvidenceFile) || !has(kSummaryFile)) return false;
  try {
    load_result(folder);
    return false;
  } catch (const Refusal&) {
    return true;
  }
}

std::vector<std::string> distinct_run_folders(const std::vector<std::string>& roots) {
  std::vector<std::string> folders;
  std::set<std::string> seen;
  for (const std::string& root : roots) {
    if (!is_folder(root)) {
      throw Refusal(fmt::format("{} {}.", root, path_exists(root) ? "is not a folder" : "does not exist"),
                    "Name a results tree, or one run's folder in it.");
    }
    for (std::string& folder : find_run_folders(root)) {
      if (roots.size() == 1 || seen.insert(absolute_path(folder)).second)
        folders.push_back(std::move(folder));
    }
  }
  return folders;
}

/// The reference labels nothing: the first of a whole set is its warm-up.
void label_reference_warm_ups(std::vector<Result>& runs) {
  std::map<std::string, std::vector<Result*>> sets;
  for (Result& run : runs) {
    if (is_from_reference(run) && run.run.action == Action::run) sets[set_key(run)].push_back(&run);
  }
  for (const auto& [key, set] : sets) {
    const Protocol protocol = protocol_of(set.front()->run.workload);
    if (protocol.warm_up && std::ssize(set) == protocol.total()) set.front()->run.label = kWarmUpLabel;
  }
}

}  // namespace

Result load_run(const std::string& run_folder) {
  try {
    if (path_exists(join_path(run_folder, kResultFile)) && !has_stray_result(run_folder))
      return load_result(run_folder);
    // Stoker writes a summary.json too, but never without its evidence before it.
    if (!path_exists(join_path(run_folder, kEvidenceFile))) {
      if (auto result = read_reference_run(run_folder)) return std::move(*result);
    }
    return broken_run(run_folder,
                      fmt::format("{} has no result: the run was cut short, or is still going.", run_folder));
  } catch (const std::exception& error) {
    return broken_run(run_folder, error.what());
  }
}

std::vector<Result> load_runs(const std::vector<std::string>& roots) {
  const std::vector<std::string> folders = distinct_run_folders(roots);
  std::vector<Result> runs(folders.size());
  visit_side_by_side(folders.size(), [&](size_t i) { runs[i] = load_run(folders[i]); });
  std::stable_sort(runs.begin(), runs.end(),
                   [](const Result& a, const Result& b) { return a.run.started < b.run.started; });
  label_reference_warm_ups(runs);
  return runs;
}

std::optional<Evidence> evidence_of(const Result& result) {
  try {
    if (result.run_dir) return load_evidence(*result.run_dir);
  } catch (const Refusal&) {
    // The result's own figures still stand.
  }
  return std::nullopt;
}

bool is_broken(const Result& result) { return has_finding(result.findings, kBrokenRun); }

bool is_from_reference(const Result& result) { return result.run.tool == kReferenceTool; }

bool is_submitted(const RunIdentity& run) {
  return run.division == Division::closed || run.division == Division::open;
}

bool is_warm_up(const Result& result) { return result.run.label == kWarmUpLabel; }

}  // namespace stoker
