#include "reporting/validation/set_rules.h"

#include <fmt/core.h>

#include <algorithm>

#include "engine/base/error.h"
#include "engine/base/files.h"
#include "engine/base/units.h"
#include "reporting/catalog/catalog.h"
#include "reporting/metrics/workload_report.h"
#include "reporting/submission/tree_index.h"

namespace stoker {
namespace {

constexpr const char* kRunWithSuiteFix =
    "Run the set again with `stoker suite`, which keeps to the protocol.";

std::string stamp_of(const Result* run) { return file_name(run->run_dir.value_or("")); }

Ruling check_run_count(const std::string& workload, size_t runs) {
  const Protocol protocol = protocol_of(workload);
  const std::string wanted = (protocol.warm_up ? "a warm-up and " : "") + plural(protocol.runs, "run");
  if (runs == static_cast<size_t>(protocol.total())) return Ruling::pass(wanted + ".");
  return Ruling::fail(fmt::format("{}, where the rules want {}.", plural(runs, "run"), wanted),
                      runs < static_cast<size_t>(protocol.total())
                          ? kRunWithSuiteFix
                          : "Take the others out with `stoker runs rm`.");
}

}  // namespace

std::vector<const Result*> readable_runs(const RunSet& set) {
  std::vector<const Result*> runs = set.runs;
  std::erase_if(runs, [](const Result* run) { return is_broken(*run); });
  return runs;
}

Ruling check_whole_set(const SetUnderReview& review) {
  const RunSet& set = review.set;
  if (is_split_run(set.runs)) return Ruling::pass("one run wrote, and one then read.");
  Ruling count = check_run_count(set.identity().workload, set.runs.size());
  if (count.status == Ruling::Status::fail) return count;
  const std::vector<const Result*> runs = readable_runs(set);
  for (const Result* run : runs) {
    if (run->settings_hash == runs[0]->settings_hash && run->tunables == runs[0]->tunables) continue;
    return Ruling::fail(
        fmt::format("runs {} and {} have different settings.", stamp_of(runs[0]), stamp_of(run)),
        kRunWithSuiteFix);
  }
  return count;
}

Ruling check_gaps(const SetUnderReview& review) {
  const std::vector<const Result*> runs = readable_runs(review.set);
  if (runs.size() < 2 || runs.size() < review.set.runs.size())
    return Ruling::not_applicable("there are no gaps to judge.");
  double longest_gap = 0;
  double shortest_run = runs[0]->run.elapsed_s;
  for (size_t i = 1; i < runs.size(); ++i) {
    const RunIdentity& before = runs[i - 1]->run;
    const double gap = runs[i]->run.started - before.started - before.elapsed_s;
    const double run = std::min(before.elapsed_s, runs[i]->run.elapsed_s);
    // Starts are on the wall clock, which may be slewed during a run; durations are not.
    const double overlap_allowed = 1 + run / 100;
    if (gap < -overlap_allowed) {
      return Ruling::fail(fmt::format("run {} began {} before the one before it ended.", stamp_of(runs[i]),
                                      format_seconds(-gap)),
                          kRunWithSuiteFix);
    }
    if (gap >= run) {
      return Ruling::fail(fmt::format("{} passed before run {}, and a run takes {}.", format_seconds(gap),
                                      stamp_of(runs[i]), format_seconds(run)),
                          kRunWithSuiteFix);
    }
    longest_gap = std::max(longest_gap, gap);
    shortest_run = std::min(shortest_run, run);
  }
  return Ruling::pass(fmt::format("the longest gap is {}, and the shortest run {}.",
                                  format_seconds(longest_gap), format_seconds(shortest_run)));
}

Ruling check_set_results(const SetUnderReview& review) {
  constexpr const char* kFix = "Run `stoker reports reportgen` on the tree.";
  const std::string path = join_path(review.set.folder, kSetResultsFile);
  if (!path_exists(path)) return Ruling::fail(fmt::format("there is no {}.", kSetResultsFile), kFix);
  if (std::ranges::any_of(review.set.runs, [](const Result* run) { return is_from_reference(*run); }))
    return Ruling::pass("it is there.");
  try {
    const Json saved = read_json_file(path);
    const Json wanted = set_results(review.set);
    for (const char* key : {"runs", "verdict", "columns"}) {
      if (lookup(saved, key) == wanted[key]) continue;
      return Ruling::fail(
          fmt::format("'{}' in {} is not what the runs beside it give.", key, kSetResultsFile), kFix);
    }
  } catch (const Refusal& refusal) {
    return Ruling::fail(refusal.what(), "Move it away, and run `stoker reports reportgen` on the tree.");
  }
  return Ruling::pass("it is what the runs beside it give.");
}

const Result* preparation_before(const SetUnderReview& review, Action action) {
  const Result* found = nullptr;
  for (const Result* run : review.preparation) {
    if (run->run.action == action && run->verdict == Verdict::pass &&
        run->run.started <= review.set.runs[0]->run.started)
      found = run;
  }
  return found;
}

const std::vector<SetRule>& set_rules() {
  static const std::vector<SetRule> rules = [] {
    std::vector<SetRule> all;
    for (const WorkloadReport* report : workload_reports()) {
      if (const auto own = submission_of(report->workload).set_rules)
        std::ranges::move(own(), std::back_inserter(all));
    }
    return all;
  }();
  return rules;
}

std::string model_folder_of(const RunSet& set) {
  return file_name(set.folder) == name_of(Action::run) ? parent_path(set.folder) : set.folder;
}

std::vector<const Result*> preparation_of(const RunSet& set, const std::vector<Result>& runs) {
  const std::string folder = model_folder_of(set);
  std::vector<const Result*> preparation;
  for (const Result& run : runs) {
    if (run.run.action != Action::run && parent_path(parent_path(run.run_dir.value_or(""))) == folder)
      preparation.push_back(&run);
  }
  return preparation;
}

}  // namespace stoker
