#include "reporting/validation/run_checks.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "engine/base/error.h"
#include "engine/base/files.h"
#include "engine/base/text.h"
#include "engine/record/common_findings.h"
#include "engine/record/official_tree.h"
#include "reporting/catalog/catalog.h"
#include "reporting/catalog/provenance.h"
#include "reporting/metrics/assess.h"
#include "reporting/metrics/run_metrics.h"
#include "reporting/metrics/verdict_word.h"

namespace stoker {
namespace {

constexpr const char* kRestoreRunFix =
    "Restore the run from a copy, or remove it with `stoker runs rm` and run it again.";

/// Where `saved` first says something that `recomputed` does not. A later release may add keys.
std::optional<std::string> first_departure(const Json& saved, const Json& recomputed,
                                           const std::string& path) {
  if (saved.is_structured() && saved.type() == recomputed.type()) {
    if (saved.is_array() && saved.size() != recomputed.size())
      return path + " has another length than the evidence gives";
    static const Json kAbsent;
    size_t index = 0;
    for (const auto& [key, value] : saved.items()) {
      const Json& other = saved.is_array()           ? recomputed[index++]
                          : recomputed.contains(key) ? recomputed[key]
                                                     : kAbsent;
      if (auto found = first_departure(value, other, path.empty() ? key : path + "." + key)) return found;
    }
    return std::nullopt;
  }
  // Another compiler or processor may round the last digits differently.
  constexpr double kTolerance = 1e-9;
  const bool same = saved.is_number() && recomputed.is_number()
                        ? std::abs(saved.get<double>() - recomputed.get<double>()) <=
                              kTolerance * std::abs(saved.get<double>())
                        : dump_json(saved) == dump_json(recomputed);
  if (same) return std::nullopt;
  constexpr size_t kLongestShown = 60;
  return fmt::format("{} is {}, but the evidence gives {}", path,
                     dump_json(saved, -1).substr(0, kLongestShown),
                     dump_json(recomputed, -1).substr(0, kLongestShown));
}

Json scored_parts(const Result& result) {
  return {{"metrics", result.metrics},
          {"verdict", result.verdict},
          {"run", result.run},
          {"settings_hash", result.settings_hash},
          {"tunables", result.tunables}};
}

std::optional<std::string> summary_departure(const std::string& folder, const Evidence& evidence,
                                             const Result& recomputed) {
  const std::string path = join_path(folder, kSummaryFile);
  if (!path_exists(path)) return std::nullopt;
  for (const SavedFile& file : companion_files(evidence, recomputed)) {
    if (file.name != kSummaryFile) continue;
    Json saved = read_json_file(path);
    // These are words for people, which another release may put otherwise.
    if (lookup(saved, "stoker").is_object()) saved["stoker"].erase("qualifiers");
    return first_departure(saved, parse_json(file.text, path), "");
  }
  return "the evidence gives no summary";
}

}  // namespace

Ruling check_files_intact(const Result& saved) {
  if (is_from_reference(saved)) {
    return Ruling::fail("Stoker did not make this run, and there is no evidence to check it by.",
                        "Keep the reference's runs in a tree of their own, which `validate` judges too.");
  }
  RunFiles files;
  try {
    files = check_run_files(saved.run_dir.value_or(""));
  } catch (const Refusal& refusal) {
    return Ruling::fail(refusal.what(), refusal.fix());
  }
  if (files.all_intact()) return Ruling::pass("every file matches its checksum.");
  std::vector<std::string> faults;
  if (!files.missing.empty()) faults.push_back("missing " + join(files.missing, ", "));
  if (!files.edited.empty()) faults.push_back("edited " + join(files.edited, ", "));
  if (!files.foreign.empty()) faults.push_back("foreign " + join(files.foreign, ", "));
  const bool only_foreign = files.missing.empty() && files.edited.empty();
  return Ruling::fail(
      join(faults, "; ") + ".",
      only_foreign ? "Move what Stoker did not write out of the run's folder." : kRestoreRunFix);
}

Ruling check_scores_follow(const Result& saved, const Evidence& evidence, const Result& recomputed) {
  Json claimed = scored_parts(saved);
  // The first release drew other verdicts from the same doubts. Every rule goes by the recomputed one.
  const bool judged_otherwise =
      run_metric::kHinderedShare.in(saved.metrics).is_null() && worst_finding(recomputed) != nullptr;
  if (judged_otherwise) claimed.erase("verdict");
  if (const auto found = first_departure(claimed, scored_parts(recomputed), "")) {
    return Ruling::fail(fmt::format("in {}, {}.", kResultFile, *found), kRestoreRunFix);
  }
  try {
    if (const auto found = summary_departure(saved.run_dir.value_or(""), evidence, recomputed)) {
      return Ruling::fail(fmt::format("in {}, {}.", kSummaryFile, *found), kRestoreRunFix);
    }
  } catch (const Refusal& refusal) {
    return Ruling::fail(refusal.what(), kRestoreRunFix);
  }
  return Ruling::pass("the saved evidence gives the saved figures.");
}

Ruling check_run_finished(const Result& result) {
  if (result.verdict != Verdict::error) return Ruling::pass("no run broke or was cut short.");
  const std::string cause = result.findings.empty() ? "the run broke." : result.findings.front().message;
  if (result.run_dir && official_tree_of(*result.run_dir))
    return Ruling::fail(cause, "Once it has ended, move its folder out of the tree, and run it again.");
  return Ruling::fail(cause, "Take it out with `stoker runs rm --set-aside`, and run it again.");
}

Ruling check_storage_real(const Evidence& evidence) {
  if (evidence.ranks.empty()) return Ruling::not_applicable("nothing here touched storage.");
  if (evidence.run.store_kind().is_real)
    return Ruling::pass("every run used a file system or an object store.");
  return Ruling::fail(fmt::format("the {} store stood in for storage.", evidence.run.store),
                      "Run on a file system or an object store.");
}

Ruling check_storage_measured(const Result& result, bool broke_a_rule) {
  // Other checks speak of storage that was not real, and of the rules that a run broke.
  const bool told_elsewhere = broke_a_rule || !result.run.store_kind().is_real;
  const Finding* cause = told_elsewhere ? find_finding(result.findings, kCacheServed)
                                        : find_finding(result.findings, Effect::voids);
  if (cause == nullptr && !told_elsewhere) cause = find_finding(result.findings, Effect::fails);
  if (cause != nullptr) return Ruling::fail(cause->message, "Remove the cause, and repeat the runs.");
  // The first release looked at no stack, and its unproven runs stay valid.
  const Finding* unproven = find_finding(result.findings, kCacheUnknown);
  if (unproven != nullptr && !broke_a_rule && !run_metric::kProofStack.in(result.metrics).is_null())
    return Ruling::fail(unproven->message, "See `stoker doctor` on the folder, and repeat the runs.");
  return Ruling::pass("no run was found to be served from a cache, or to fall short.");
}

}  // namespace stoker
