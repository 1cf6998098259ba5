#include "reporting/validation/validate.h"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "engine/base/error.h"
#include "engine/base/files.h"
#include "engine/base/text.h"
#include "engine/base/units.h"
#include "reporting/catalog/catalog.h"
#include "reporting/catalog/copies.h"
#include "reporting/catalog/reference_run.h"
#include "reporting/catalog/saved_settings.h"
#include "reporting/catalog/tree_path.h"
#include "reporting/metrics/assess.h"
#include "reporting/submission/tree_index.h"
#include "reporting/text/figures.h"
#include "reporting/validation/run_checks.h"
#include "reporting/validation/set_rules.h"
#include "reporting/validation/tree_rules.h"

namespace stoker {
namespace {

const FindingKind kNothingSubmitted{"nothing_submitted", Effect::informs,
                                    "The tree holds only what-if runs, which no rule binds."};
const FindingKind kPartOfTree{"part_of_tree", Effect::informs, "Only a part of a tree was validated."};

class TreeReview {
 public:
  /// A tree is `official` if the reference made all its runs. In any other, they are foreign.
  TreeReview(std::string root, bool official, Checklist& checklist)
      : root_(std::move(root)), official_(official), checklist_(checklist) {}

  void declare_rules() {
    if (official_) declare_unknowable();
    for (const Rule& rule : run_rules())
      checklist_.declare(rule.id, rule.title,
                         fmt::format("no closed or open {} runs to judge.", rule.workload));
    for (const SetRule& rule : set_rules()) {
      checklist_.declare(rule.id, rule.title,
                         fmt::format("no closed or open set of {} runs to judge.", rule.workload));
    }
    for (const TreeRule& rule : tree_rules())
      checklist_.declare(rule.id, rule.title, "no whole closed or open tree to judge.");
    checklist_.declare("3.6.1", kOwnCodeTitle, official_ ? "`mlpstorage validate` checks the code." : "");
    if (!official_) checklist_.declare_unofficial("3.6.1", kOwnCodeTitle);
    checklist_.declare("files", "No file is missing, edited or foreign", "no runs.");
    checklist_.declare("copies", "Each run counts once", "no run is a copy of another.");
    checklist_.declare("scores", "The scores follow from the evidence",
                       "no evidence to recompute them from.");
    checklist_.declare("finished", "Every run finished", "no runs.");
    checklist_.declare("real", "The storage was real", "nothing here touched storage.");
    checklist_.declare("measured", "The figures are the storage's", "no closed or open runs to judge.");
  }

  /// `reported` is false for a warm-up, which may fall short: that is what it is for.
  void review_run(const Result& saved, bool reported) {
    const std::string place = place_of(saved.run_dir.value_or(""));
    checklist_.record("finished", place, check_run_finished(saved));
    if (official_) return review_reference_run(place, saved, reported);
    if (is_broken(saved) && !path_exists(join_path(*saved.run_dir, kProvenanceFile))) return;
    checklist_.record("files", place, check_files_intact(saved));
    if (is_broken(saved) || is_from_reference(saved)) return;
    try {
      review_evidence(place, saved, load_evidence(*saved.run_dir), reported);
    } catch (const std::exception& error) {
      checklist_.record("scores", place,
                        Ruling::fail(fmt::format("they cannot be recomputed: {}", error.what()),
                                     "Restore the run from a copy, or run it again."));
    }
  }

  /// A backup beside a submission is left out. A copy within it would be handed in as a measurement.
  void review_copy(const CopiedRun& copy) {
    copies_.push_back(copy.folder);
    const std::string organization = organization_folder(copy.original);
    const std::string tree = parent_path(parent_path(organization));
    const bool is_handed_in = !organization.empty() && (copy.folder.starts_with(join_path(tree, "closed/")) ||
                                                        copy.folder.starts_with(join_path(tree, "open/")));
    const std::string original = place_of(copy.original);
    checklist_.record(
        "copies", place_of(copy.folder),
        is_handed_in
            ? Ruling::fail(fmt::format("a run is a copy of {}.", original),
                           "Move the copy out of the tree. If its set is then short, run the set again.")
            : Ruling::pass(fmt::format("{} is left out, as a copy of {}.", place_of(copy.folder), original)));
  }

  void review_set(const RunSet& set, const std::vector<Result>& runs) {
    const SetUnderReview review = {set, preparation_of(set, runs)};
    for (const SetRule& rule : set_rules()) {
      if (rule.workload != set.identity().workload) continue;
      Ruling ruling = rule.check(review);
      if (official_ && ruling.status == Ruling::Status::fail) {
        ruling.fix =
            "Make the set again with mlpstorage, and end with its `reports reportgen`. `stoker suite FILE "
            "--export mlpstorage` writes the commands.";
      }
      checklist_.record(rule.id, place_of(set.folder), ruling);
    }
  }

  void review_organization(const std::string& folder, const std::vector<Result>& runs) {
    OrganizationTree tree = {.folder = folder, .copies = copies_, .official = official_};
    for (const Result& run : runs) {
      if (run.run_dir->starts_with(folder + "/")) tree.runs.push_back(run);
    }
    for (const TreeRule& rule : tree_rules()) {
      for (const Ruling& ruling : rule.check(tree)) checklist_.record(rule.id, place_of(folder), ruling);
    }
  }

  bool covers(const std::string& folder) const {
    return root_ == "/" || (folder + "/").starts_with(root_ + "/");
  }

 private:
  void declare_unknowable() {
    for (const char* id : {"files", "scores", "real", "measured"})
      checklist_.declare(id, "", "the reference saves no checksums and no evidence.");
  }

  void review_reference_run(const std::string& place, const Result& run, bool reported) {
    if (is_broken(run) || !is_submitted(run.run) || run.run.action != Action::run) return;
    const std::optional<Plan> plan = saved_plan(run);
    checklist_.declare("settings", "Every run saved its settings", "");
    checklist_.record(
        "settings", place,
        plan ? Ruling::pass("the rules were held against them.")
             : Ruling::fail("the run has no readable settings, so no rule can be held against them.",
                            "Restore its *_metadata.json from a copy, or run it again."));
    if (!plan) return;
    review_plan(checklist_, place, run.run, *plan);
    if (!reported) return;
    bool broke_a_rule = false;
    for (const Rule& rule : run_rules()) {
      if (rule.check_result == nullptr || rule.workload != run.run.workload) continue;
      const Ruling ruling = rule.check_reference != nullptr
                                ? rule.check_reference(*plan, run)
                                : Ruling::not_applicable("the reference's files do not show it.");
      broke_a_rule = broke_a_rule || ruling.status == Ruling::Status::fail;
      checklist_.record(rule.id, place, ruling);
    }
    if (const Ruling sound = check_storage_measured(run, broke_a_rule); sound.status == Ruling::Status::fail)
      checklist_.record("measured", place, sound);
  }

  void review_evidence(const std::string& place, const Result& saved, const Evidence& evidence,
                       bool reported) {
    const Result result = assess(evidence);
    checklist_.record("scores", place, check_scores_follow(saved, evidence, result));
    checklist_.record("real", place, check_storage_real(evidence));
    if (!is_submitted(evidence.run)) return;
    review_plan(checklist_, place, evidence.run, evidence.plan);
    if (!reported || evidence.run.action != Action::run || result.verdict == Verdict::error) return;
    bool broke_a_rule = false;
    for (const Rule& rule : run_rules()) {
      if (rule.check_result == nullptr || rule.workload != evidence.run.workload) continue;
      const Ruling ruling = rule.check_result(evidence, result);
      broke_a_rule = broke_a_rule || ruling.status == Ruling::Status::fail;
      checklist_.record(rule.id, place, ruling);
    }
    checklist_.record("measured", place, check_storage_measured(result, broke_a_rule));
  }

  std::string place_of(const std::string& path) const {
    return path == root_ ? file_name(path) : std::filesystem::path(path).lexically_relative(root_).string();
  }

  std::string root_;
  bool official_;
  Checklist& checklist_;
  std::vector<std::string> copies_;
};

/// Where the protocol has a warm-up, it is the first of a whole set, whatever any run is labelled.
bool is_warm_up_of_set(const Result& run, const std::vector<RunSet>& sets) {
  return std::ranges::any_of(sets, [&](const RunSet& set) {
    const Protocol protocol = protocol_of(set.identity().workload);
    return protocol.warm_up && set.runs.front() == &run &&
           (std::ssize(set.runs) == protocol.total() || is_warm_up(run));
  });
}

void conclude(Validation& validation, bool whole_tree) {
  validation.findings = validation.checklist.findings();
  if (!validation.findings.empty()) {
    validation.verdict = Verdict::fail;
  } else if (validation.submitted_runs == 0) {
    validation.verdict = Verdict::invalid;
    validation.findings = {
        {kNothingSubmitted,
         "The files are sound, but no rule binds a what-if run, and there is no other here."}};
  } else if (!whole_tree) {
    validation.findings = {
        {kPartOfTree, "This is only a part of a tree. Validate the results folder to judge every rule."}};
  }
}

}  // namespace

Validation validate_tree(const std::string& folder) { return validate_runs(folder, {folder}); }

Validation validate_runs(const std::string& folder, const std::vector<std::string>& run_folders) {
  const std::string root = absolute_path(folder);
  std::vector<std::string> paths;
  paths.reserve(run_folders.size());
  for (const std::string& path : run_folders) paths.push_back(absolute_path(path));
  std::vector<Result> runs = load_runs(paths);
  if (runs.empty()) {
    throw Refusal(fmt::format("there are no runs in {}.", folder),
                  "Name the folder that was given as --results-dir.");
  }
  const std::vector<CopiedRun> copies = remove_copies(runs);
  // A submitter's trials may lie beside the submission, and are no part of it.
  const auto is_trial = [](const Result& run) {
    return !is_submitted(run.run) && !is_submitted(identity_from_path(run.run_dir.value_or("")));
  };
  const auto trials = static_cast<size_t>(std::ranges::count_if(runs, is_trial));
  Validation validation = {.submitted_runs = runs.size() - trials};
  if (validation.submitted_runs > 0) std::erase_if(runs, is_trial);
  validation.runs = runs.size();

  const auto is_official = [](const Result& run) {
    return is_from_reference(run) && !is_own_lone_summary(run);
  };
  const bool official =
      std::ranges::any_of(runs, is_official) &&
      std::ranges::all_of(runs, [&](const Result& run) { return is_official(run) || is_broken(run); });
  TreeReview review(root, official, validation.checklist);
  review.declare_rules();
  for (const CopiedRun& copy : copies) review.review_copy(copy);
  const std::vector<RunSet> sets = validation.submitted_runs > 0 ? group_runs(runs) : std::vector<RunSet>();
  for (const Result& run : runs) review.review_run(run, !is_warm_up_of_set(run, sets));
  for (const RunSet& set : sets) {
    if (review.covers(model_folder_of(set))) review.review_set(set, runs);
  }
  bool whole_tree = false;
  for (const std::string& organization : organization_folders(runs)) {
    if (validation.submitted_runs == 0 || !review.covers(organization)) continue;
    review.review_organization(organization, runs);
    whole_tree = true;
  }
  conclude(validation, whole_tree);
  return validation;
}

std::string describe_validation(const Validation& validation, bool all_rules) {
  const std::string lines = validation.checklist.text(all_rules);
  const std::string text =
      fmt::format("{}{}{}  {}: {}.{}\n", lines, lines.empty() ? "" : "\n", verdict_badge(validation.verdict),
                  plural(validation.runs, "run"), validation.checklist.counts(),
                  all_rules ? "" : " --all lists every rule.");
  return validation.verdict == Verdict::fail ? text : text + findings_text(validation.findings);
}

}  // namespace stoker
