#include "runner/suite/campaign.h"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <sstream>

#include "engine/base/digest.h"
#include "engine/base/error.h"
#include "engine/base/log.h"
#include "engine/base/private_text.h"
#include "engine/base/signals.h"
#include "engine/base/text.h"
#include "engine/record/common_findings.h"
#include "engine/record/tree.h"
#include "reporting/catalog/provenance.h"
#include "reporting/submission/report.h"
#include "reporting/submission/tree_archive.h"
#include "reporting/submission/tree_index.h"
#include "reporting/system/pdf.h"
#include "runner/planning.h"
#include "runner/suite/budget.h"
#include "runner/suite/pruning.h"

namespace stoker::suite {
namespace {

const FindingKind kEntryStopped{"entry_stopped", Effect::voids, "An entry of a suite stopped."};
const FindingKind kFileKept{"file_kept", Effect::informs, "A suite kept a file that it did not write."};
const FindingKind kNotPruned{"not_pruned", Effect::informs, "A suite could not prune old evidence."};

class Campaign {
 public:
  Campaign(const Suite& suite, const Selection& selection, Launcher& launcher)
      : suite_(suite),
        searches_only_(selection.searches_only),
        launcher_(launcher),
        journal_(journal_for(suite, selection)) {}

  void begin() {
    if (const auto folder = run_left_behind(suite_, journal_)) set_aside(*folder);
    journal_.under_way.reset();
    if (suite_.description) {
      publish_system_file(".yaml", read_file(suite_.description->path));
      publish_system_file(".pdf", system_pdf(*suite_.description));
    }
    write_journal(suite_, journal_);
  }

  void run_entry(const Entry& entry) {
    const size_t searches = entry.groups_for ? 1 : 0;
    if (searches > 0) {
      if (!run_groups(with_found_count(entry, journal_), 0, searches)) return;
      outcome_.counts[entry.name] = found_count(entry, journal_).value_or(0);
    }
    if (!searches_only_) run_groups(with_found_count(entry, journal_), searches, entry.groups.size());
  }

  SuiteOutcome finish() {
    const std::string tree = absolute_path(suite_.organization_folder());
    const bool has_runs = !find_run_folders(tree).empty();
    if (has_runs) update_tree_index(tree);
    if (stop_signal() != 0) {
      outcome_.findings.insert(outcome_.findings.begin(),
                               {kInterrupted, "The suite was interrupted. The same command resumes it."});
      outcome_.verdict = Verdict::error;
      return std::move(outcome_);
    }
    if (searches_only_) return std::move(outcome_);
    if (has_runs) validate(tree);
    prune();
    const auto is_done = [&](const Entry& entry) {
      return is_finished(suite_, entry, journal_, launcher_.now());
    };
    if (std::ranges::all_of(suite_.entries, is_done)) {
      if (suite_.archive) archive(tree);
      journal_.reached_end = true;
      write_journal(suite_, journal_);
    }
    return std::move(outcome_);
  }

 private:
  /// Whether those from `first` up to `end` are done.
  bool run_groups(const Entry& entry, size_t first, size_t end) {
    std::vector<GroupProgress> progress = progress_of(suite_, entry, journal_, launcher_.now());
    for (size_t i = 0; i < entry.groups.size(); ++i)
      forget_all_but(entry, entry.groups[i], progress[i].kept.size());
    for (size_t i = first; i < end; ++i) {
      const StepGroup& group = entry.groups[i];
      for (size_t step = 0; step < group.steps.size(); ++step) {
        if (step < progress[i].kept.size()) {
          add_outcome(entry, group.steps[step], std::move(progress[i].kept[step]), true);
        } else if (stop_signal() != 0 || !run_step(entry, group, group.steps[step])) {
          return false;
        }
      }
    }
    return true;
  }

  /// Whether the entry can go on.
  bool run_step(const Entry& entry, const StepGroup& group, const Step& step) {
    const std::string title = fmt::format("{} {}", entry.name, step.title);
    log::info(fmt::format("Starting {}", title));
    journal_.under_way = {launcher_.now(), hide_commands(step.arguments)};
    write_journal(suite_, journal_);

    const Result result = attempt(step, journal_.blocks[group_key(entry, group)]);
    const bool left_no_run = !result.run_dir;
    if (!left_no_run || result.verdict == Verdict::pass ||
        (step.count_of && can_build_on(suite_, step, result))) {
      const auto folder = std::filesystem::path(absolute_path(result.run_dir.value_or(".")));
      journal_.blocks[group_key(entry, group)].runs.push_back(
          left_no_run ? "" : folder.lexically_relative(absolute_path(suite_.system_folder())).string());
    }
    journal_.under_way.reset();
    write_journal(suite_, journal_);

    log::info(fmt::format(
        "Finished {}: {}{}", title,
        left_no_run && !step.plan && result.verdict == Verdict::pass ? "done" : run_status(result),
        left_no_run ? "" : "; " + run_headline(result)));
    add_outcome(entry, step, result, false);
    if (can_build_on(suite_, step, result)) return true;
    if (stop_signal() == 0) {
      std::vector<std::string> causes;
      for (const Finding& finding : result.findings) causes.push_back(finding.message);
      if (causes.empty()) causes.push_back(run_headline(result) + ".");
      outcome_.findings.push_back(
          {kEntryStopped, fmt::format("{} stopped at {} ({}): {} The same command tries it again.",
                                      entry.name, step.title, name_of(result.verdict), join(causes, " "))});
      log::warn(outcome_.findings.back().message);
    }
    return false;
  }

  Result attempt(const Step& step, GroupRecord& record) {
    try {
      Result result = step.run(launcher_);
      if (step.count_of && can_build_on(suite_, step, result)) record.count = step.count_of(result);
      return result;
    } catch (const Refusal&) {
      return {.verdict = Verdict::refused, .findings = {{kRefused, describe(std::current_exception())}}};
    } catch (const std::exception&) {
      return {.verdict = Verdict::error, .findings = {{kBroke, describe(std::current_exception())}}};
    }
  }

  void add_outcome(const Entry& entry, const Step& step, Result result, bool kept) {
    if (step.counts || !can_build_on(suite_, step, result))
      outcome_.verdict = worse(outcome_.verdict, result.verdict);
    outcome_.steps.push_back({entry.name, step.title, std::move(result), kept});
  }

  /// Runs that no longer count would break the rules' counts, so they leave the tree. None is deleted.
  void forget_all_but(const Entry& entry, const StepGroup& group, size_t kept) {
    GroupRecord& record = journal_.blocks[group_key(entry, group)];
    for (; record.runs.size() > kept; record.runs.pop_back()) {
      if (const auto folder = recorded_run_folder(suite_, record.runs.back())) set_aside(*folder);
    }
    if (kept == 0) record.count.reset();
    record.definition = group_definition(group);
  }

  void set_aside(const std::string& folder) {
    outcome_.set_aside.push_back(set_run_aside(folder));
    log::debug(fmt::format("Set aside {}", outcome_.set_aside.back()));
  }

  void publish_system_file(const char* extension, const std::string& bytes) {
    const std::string name = folder_name(suite_.system) + extension;
    const std::string path = fmt::format("{}/systems/{}", suite_.organization_folder(), name);
    const std::string old = path_exists(path) ? sha256_hex(read_file(path)) : "";
    const std::string wanted = sha256_hex(bytes);
    if (!old.empty() && old != wanted && old != journal_.system_files[name]) {
      outcome_.findings.push_back(
          {kFileKept, fmt::format("{} is not as this suite wrote it, so it stays. Move it away to have it "
                                  "made from {}.",
                                  path, suite_.description->path)});
      return;
    }
    make_folders(parent_path(path));
    if (old != wanted) write_file(path, bytes);
    journal_.system_files[name] = wanted;
  }

  void validate(const std::string& tree) {
    // A what-if tree is a history, whose old mishaps say nothing of tonight.
    std::vector<std::string> own_runs;
    for (const StepOutcome& step : outcome_.steps) {
      if (step.result.run_dir) own_runs.push_back(*step.result.run_dir);
    }
    if (suite_.is_whatif() && own_runs.empty()) return;
    outcome_.validation = suite_.is_whatif() ? validate_runs(tree, own_runs) : validate_tree(tree);
    if (outcome_.validation->verdict != Verdict::fail) return;
    outcome_.verdict = worse(outcome_.verdict, Verdict::fail);
    for (const Finding& finding : outcome_.validation->findings) outcome_.findings.push_back(finding);
  }

  void prune() {
    try {
      const Pruned pruned = prune_evidence(suite_, launcher_.now());
      if (pruned.runs == 0) return;
      log::info(fmt::format("Pruned the evidence of {} ({})", plural(pruned.runs, "old run"),
                            format_bytes(static_cast<double>(pruned.bytes))));
    } catch (const Error& error) {
      outcome_.findings.push_back({kNotPruned, fmt::format("No evidence was pruned: {}", error.what())});
    }
  }

  void archive(const std::string& tree) {
    std::string path;
    for (int later = 0; path.empty() || path_exists(path); ++later) {
      path = fmt::format("{}/archives/{}-{}-{}.tar.gz", suite_.results_dir, file_name(tree), suite_.division,
                         folder_stamp(launcher_.now() + later));
    }
    archive_tree(tree, path);
    outcome_.archive = path;
  }

  const Suite& suite_;
  bool searches_only_;
  Launcher& launcher_;
  Journal journal_;
  SuiteOutcome outcome_;
};

void refuse_obstacles(const Forecast& forecast) {
  std::vector<std::string> obstacles;
  for (const Finding& obstacle : forecast.obstacles) obstacles.push_back(obstacle.message);
  if (!obstacles.empty())
    throw Refusal(join(obstacles, "\n"), "Nothing has run. --dry-run shows the whole plan.");
}

}  // namespace

SuiteOutcome run_suite(const Suite& suite, const Selection& selection, Launcher& launcher,
                       double assumed_bytes_per_s) {
  const Forecast forecast = forecast_suite(suite, selection, launcher, assumed_bytes_per_s);
  refuse_obstacles(forecast);
  if (!suite.is_whatif() || suite.organization != kDefaultOrganization)
    start_tree(suite.results_dir, suite.organization);
  const Descriptor lock = lock_system(suite);
  std::istringstream costs(describe_costs(suite, forecast, assumed_bytes_per_s));
  for (std::string line; std::getline(costs, line);) log::info(line);
  for (const Finding& warning : forecast.warnings) log::warn(warning.message);
  for (const Finding& breach : forecast.checklist.findings())
    log::warn(fmt::format("rule {}: {}", breach.id, breach.message));

  const std::unique_ptr<Launcher> budgeted = within_budget(suite.budget, launcher);
  const Deadline deadline(suite.budget.seconds);
  Campaign campaign(suite, selection, *budgeted);
  const std::optional<std::string> failed_after = between_hooks(suite, [&] {
    campaign.begin();
    for (const Entry* entry : chosen_entries(suite, selection)) {
      if (stop_signal() == 0) campaign.run_entry(*entry);
    }
  });
  SuiteOutcome outcome = campaign.finish();
  outcome.findings.insert(outcome.findings.end(), forecast.untried.begin(), forecast.untried.end());
  if (failed_after) {
    outcome.verdict = Verdict::error;
    outcome.findings.insert(outcome.findings.begin(),
                            {kBroke, *failed_after + " The runs are saved, and stand."});
  }
  if (deadline.has_passed()) {
    outcome.findings.insert(outcome.findings.begin(),
                            {kOverBudget, fmt::format("The time budget of {} ran out.",
                                                      format_seconds(suite.budget.seconds.value_or(0)))});
  }
  return outcome;
}

}  // namespace stoker::suite
