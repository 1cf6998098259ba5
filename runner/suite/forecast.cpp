#include "runner/suite/forecast.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "engine/base/error.h"
#include "engine/base/private_text.h"
#include "engine/base/text.h"
#include "engine/cluster/host_list.h"
#include "engine/host/file_system.h"
#include "engine/record/common_findings.h"
#include "engine/record/official_tree.h"
#include "reporting/catalog/catalog.h"
#include "reporting/metrics/assess.h"
#include "reporting/validation/set_rules.h"
#include "reporting/validation/tree_rules.h"
#include "runner/suite/budget.h"
#include "workloads/registry.h"

namespace stoker::suite {
namespace {

const FindingKind kSpaceShort{"space", Effect::informs, "A suite may need more space than is free."};
const FindingKind kNewStorageDir{"new_storage_dir", Effect::informs, "A suite will make its storage folder."};
const FindingKind kMemoryUnknown{"memory_unknown", Effect::voids,
                                 "A suite needs the clients' memory to size a dataset."};
const FindingKind kRateTooLow{"rate_too_low", Effect::informs,
                              "An entry of a suite cannot pass at the rate that the dry run assumes."};
const FindingKind kCountUnknown{
    "count_unknown", Effect::informs,
    "A count of `auto` has not been searched for, so the forecast takes the least."};
const FindingKind kNotRehearsed{"not_rehearsed", Effect::informs,
                                "A rehearsal does not run a command that may take the storage down."};
const FindingKind kOtherRuns{"other_runs", Effect::voids, "The tree has runs that this suite did not make."};

void add_step_cost(Cost& cost, const Plan& plan) {
  const Needs& needs = plan.needs;
  if (plan.writes) cost.files += needs.files;
  cost.read_bytes += needs.read_bytes;
  cost.write_bytes += needs.write_bytes;
  cost.space_bytes = std::max(cost.space_bytes, needs.space_bytes);
  cost.paced_s += needs.seconds.value_or(0);
  if (!needs.seconds) cost.unpaced_bytes += needs.read_bytes + needs.write_bytes;
}

std::string dataset_key(const Evidence& datagen) {
  const uint64_t bytes = datagen.plan.needs.write_bytes;
  // A server's data has no folder of its own to be known by.
  return dump_json(Json::array({bytes == 0 ? datagen.run.model : "", datagen.plan.folders, bytes}), -1);
}

bool has_one_folder_seen_here(const Plan& plan) {
  return !plan.folders.empty() && plan.folders[0].size() == 1 &&
         std::ranges::count(plan.folders, plan.folders[0]) == std::ssize(plan.folders) &&
         std::ranges::any_of(plan.hosts, is_this_host, &Host::name);
}

class Forecaster {
 public:
  Forecaster(const Suite& suite, const Selection& selection, Launcher& launcher, double bytes_per_s)
      : suite_(suite),
        searches_only_(selection.searches_only),
        journal_(journal_for(suite, selection)),
        launcher_(launcher),
        bytes_per_s_(bytes_per_s) {}

  void add_entry(const Entry& declared) {
    const Entry entry = with_found_count(declared, journal_);
    if (entry.groups_for && !searches_only_ && !found_count(entry, journal_)) {
      forecast_.warnings.push_back(
          {kCountUnknown,
           fmt::format("{} is counted at its least size, and will take more. --search-only finds its count.",
                       entry.name)});
    }
    check_untried_commands(entry);
    const std::vector<GroupProgress> progress = progress_of(suite_, entry, journal_, launcher_.now());
    const auto before = std::pair(lasting_bytes_, datasets_);
    for (size_t i = 0; i < (searches_only_ ? 1 : entry.groups.size()); ++i) {
      const StepGroup& group = entry.groups[i];
      BlockForecast row = {entry.name, group.name, progress[i].kept.size(), progress[i].why_repeated,
                           entry.groups_for && i == 0};
      try {
        row.cost = cost_of(entry, group, row);
        add_to_total(*row.cost);
      } catch (const RulesBroken& broken) {
        for (const auto& [rule, ruling] : broken.breaches())
          add_ruling(entry.name, rule->id, rule->title, ruling);
      } catch (const Refusal& refusal) {
        add_obstacle(kRefused, fmt::format("{}: {}", entry.name, refusal.what()), refusal.fix());
      }
      if (group.undoes_earlier || row.finds_count) std::tie(lasting_bytes_, datasets_) = before;
      forecast_.groups.push_back(std::move(row));
    }
  }

  Forecast finish() {
    hold_to_budget(suite_.budget, forecast_);
    if (!suite_.is_whatif() && !searches_only_) {
      check_sets();
      check_description();
      forecast_.checklist.declare_unofficial("3.6.1", kOwnCodeTitle);
    }
    return std::move(forecast_);
  }

 private:
  void check_untried_commands(const Entry& entry) {
    std::vector<std::string> shown;
    for (const UntriedCommand& command : entry.untried) {
      try {
        check_untried(command);
        shown.push_back(hide_command(command.text));
      } catch (const Refusal& refusal) {
        add_obstacle(kRefused, fmt::format("{}: {}", entry.name, refusal.what()), refusal.fix());
      }
    }
    if (shown.empty()) return;
    forecast_.untried.emplace_back(
        kNotRehearsed,
        fmt::format("{} has commands that may take the storage down, so a rehearsal only checks that the "
                    "shell can read and find them: {}. To run them too, give the entry a `rehearsal:`.",
                    entry.name, join(shown, ", ")));
    forecast_.warnings.push_back(forecast_.untried.back());
  }

  Cost cost_of(const Entry& entry, const StepGroup& group, BlockForecast& row) {
    Cost cost = {.steps = group.steps.size() - row.kept};
    std::map<std::vector<std::string>, Evidence> planned;  // The runs of a set share one plan.
    for (size_t i = 0; i < group.steps.size(); ++i) {
      const Step& step = group.steps[i];
      if (!step.plan) continue;
      const std::vector<std::string>& key = step.arguments.empty() ? step.definition : step.arguments;
      if (!planned.contains(key)) planned[key] = step.plan(launcher_);
      const Evidence& evidence = planned[key];
      add_mounts(evidence.plan);
      if (is_submitted(evidence.run)) add_to_review(entry, step, evidence);
      if (evidence.run.action == Action::datasize) check_memory_is_known(evidence);
      if (i < row.kept || evidence.run.action == Action::datasize) continue;
      row.shares_dataset =
          evidence.run.action == Action::datagen && !datasets_.insert(dataset_key(evidence)).second;
      if (row.shares_dataset) continue;
      // A run that would write its own data finds what the suite has generated by then.
      if (evidence.run.action != Action::datagen && evidence.plan.needs.write_bytes > 0 &&
          datasets_.contains(dataset_key(evidence))) {
        cost.paced_s += evidence.plan.needs.seconds.value_or(0);
        continue;
      }
      add_step_cost(cost, evidence.plan);
      if (evidence.run.action == Action::run) check_rate(entry, evidence, cost);
      if (i + 1 == group.steps.size() || evidence.run.action == Action::datagen) check_space(entry, evidence);
    }
    return cost;
  }

  void add_to_review(const Entry& entry, const Step& step, const Evidence& evidence) {
    review_plan(forecast_.checklist, entry.name, evidence.run, evidence.plan);
    std::vector<Result>& of_model = planned_[evidence.run.workload + "/" + evidence.run.model];
    of_model.push_back(assess(evidence));
    of_model.back().run_dir = step.title;
    of_model.back().run.started = static_cast<double>(of_model.size());
  }

  void check_rate(const Entry& entry, const Evidence& evidence, Cost& cost) {
    const auto least_rate = submission_of(evidence.run.workload).least_bytes_per_s;
    const Needs& needs = evidence.plan.needs;
    const auto least = least_rate != nullptr ? least_rate(evidence.plan) : std::nullopt;
    if (!least || !evidence.run.store_kind().keeps_data) return;
    cost.slowed_s +=
        std::max(0.0, static_cast<double>(needs.read_bytes) / bytes_per_s_ - needs.seconds.value_or(0));
    if (*least <= bytes_per_s_) return;
    const std::string message = fmt::format(
        "{} cannot pass at the assumed {}: it needs at least {}. Give the storage's own rate with "
        "--assume-rate, "
        "or lower the entry's load.",
        entry.name, format_rate(bytes_per_s_), format_rate(*least));
    if (std::ranges::count(forecast_.too_slow, message, &Finding::message) == 0)
      forecast_.too_slow.emplace_back(kRateTooLow, message);
  }

  void add_mounts(const Plan& plan) {
    for (const std::vector<Mount>& of_rank : plan.mounts) {
      for (const Mount& mount : of_rank) {
        if (std::ranges::count(forecast_.mounts, mount) == 0) forecast_.mounts.push_back(mount);
      }
    }
  }

  void add_to_total(const Cost& cost) {
    Cost& total = forecast_.total;
    total.steps += cost.steps;
    total.files += cost.files;
    total.read_bytes += cost.read_bytes;
    total.write_bytes += cost.write_bytes;
    total.paced_s += cost.paced_s;
    total.slowed_s += cost.slowed_s;
    total.unpaced_bytes += cost.unpaced_bytes;
  }

  /// Each step checks its own space as it starts. Only the suite knows what the earlier ones will have left.
  void check_space(const Entry& entry, const Evidence& evidence) {
    const Plan& plan = evidence.plan;
    const bool is_one_local_folder =
        evidence.run.store_kind().has_file_system && has_one_folder_seen_here(plan);
    if (is_one_local_folder) check_storage_exists(plan.folders[0][0]);
    const FileSystem storage = is_one_local_folder ? file_system_of(plan.folders[0][0]) : FileSystem();
    uint64_t held = plan.needs.space_bytes;
    for (const auto& [device, bytes] : lasting_bytes_) held += bytes;
    forecast_.total.space_bytes = std::max(forecast_.total.space_bytes, held);

    const uint64_t needed = lasting_bytes_[storage.device] + plan.needs.space_bytes;
    const auto removes_data = [&](const Workload& workload) {
      return workload.name == evidence.run.workload && workload.removes_its_data;
    };
    if (std::ranges::none_of(all_workloads(), removes_data)) lasting_bytes_[storage.device] = needed;
    if (!is_one_local_folder || plan.needs.space_bytes == 0) return;
    may_reuse_data_ = may_reuse_data_ || !list_folder(plan.folders[0][0]).empty();
    if (needed <= storage.free_bytes) return;
    const std::string cause = fmt::format(
        "{}: {} has {} free, and the suite will need {} by then.", entry.name, storage.mount_point,
        format_bytes(static_cast<double>(storage.free_bytes)), format_bytes(static_cast<double>(needed)));
    if (may_reuse_data_) {
      forecast_.warnings.push_back({kSpaceShort, cause + " Data that is already there may make up for it."});
    } else {
      add_obstacle(kSpaceShort, cause,
                   plan.needs.space_bytes > storage.free_bytes
                       ? "Free space, or shrink or delete the entry."
                       : "Free space, or have earlier workloads' data go with `clean: true`.");
    }
  }

  /// A typing error or a missing mount would put the data on whatever holds the folder above.
  void check_storage_exists(const std::string& folder) {
    const size_t own = folder.rfind("/stoker-" + folder_name(suite_.name) + "/");
    if (own == std::string::npos || own == 0 || is_folder(folder.substr(0, own))) return;
    if (has_finding(forecast_.warnings, kNewStorageDir)) return;
    const FileSystem above = file_system_of(folder);
    forecast_.warnings.push_back(
        {kNewStorageDir,
         fmt::format("{} does not exist, and will be made in {} from {}. Is that the storage under test?",
                     folder.substr(0, own), above.type, above.source)});
  }

  /// Sizing contacts no host, but the runs will measure each one's memory, and rule 3.1.1 wants both to
  /// agree.
  void check_memory_is_known(const Evidence& sizing) {
    const bool has_other_hosts = std::ranges::any_of(sizing.run.command,
                                                     [](const std::string& word) {
                                                       return word.starts_with(RunFlags().hosts.name() + "=");
                                                     }) &&
                                 !std::ranges::all_of(sizing.plan.hosts, is_this_host, &Host::name);
    if (suite_.is_whatif() || !has_other_hosts || sizing.run.declared_memory_gib) return;
    add_obstacle(kMemoryUnknown, "the clients' memory decides the size of a dataset, and it is not given.",
                 "Add `client_host_memory_in_gb`, with the GiB of one host, at the top of the suite.");
  }

  void check_sets() {
    for (const auto& [place, steps] : planned_) {
      RunSet set;
      SetUnderReview review = {.set = set};
      for (const Result& step : steps)
        (step.run.action == Action::run ? set.runs : review.preparation).push_back(&step);
      // An entry that could not be planned has been refused already.
      if (set.runs.empty()) continue;
      for (const SetRule& rule : set_rules()) {
        if (rule.workload != set.identity().workload || rule.fix_in_advance.empty()) continue;
        Ruling ruling = rule.check(review);
        ruling.fix = rule.fix_in_advance;
        add_ruling(place, rule.id, rule.title, ruling);
      }
      check_no_other_runs(set.identity().workload, set.identity().model);
    }
  }

  /// Runs that are not the suite's would join its set and break the count, hours from now.
  void check_no_other_runs(const std::string& workload, const std::string& model) {
    if (!is_folder(suite_.system_folder())) return;
    const auto left_behind = run_left_behind(suite_, journal_);
    std::vector<std::string> others;
    for (const Result& run : load_runs({suite_.system_folder()})) {
      const bool joins_set =
          run.run.action == Action::run && run.run.workload == workload && run.run.model == model;
      if (joins_set && run.run_dir != left_behind && !is_recorded(suite_, journal_, *run.run_dir))
        others.push_back(shell_word(*run.run_dir));
    }
    if (others.empty()) return;
    add_obstacle(kOtherRuns,
                 fmt::format("the tree already has {} of {} {} on {} that this suite did not make.",
                             plural(others.size(), "run"), workload, model, suite_.system),
                 "Use another system name, or move them out of the tree:\nstoker runs rm --set-aside " +
                     join(others, " "));
  }

  void check_description() {
    const Ruling missing =
        Ruling::fail(fmt::format("{} has no description.", suite_.system),
                     "Draft one with `stoker system collect`, complete it, and name it as system_file. "
                     "That can also be done after the runs.");
    forecast_.checklist.declare("2.1.7", "A description and a PDF for each system", "");
    forecast_.checklist.record("2.1.7", suite_.system,
                               suite_.description ? check_system_description(*suite_.description) : missing);
  }

  void add_ruling(const std::string& place, const std::string& id, const std::string& title,
                  const Ruling& ruling) {
    forecast_.checklist.declare(id, title, "");
    forecast_.checklist.record(id, place, ruling);
    if (ruling.status == Ruling::Status::fail)
      add_obstacle(
          Finding::named(id, fmt::format("{}: rule {}: {}", place, id, ruling.detail) + "\n" + ruling.fix));
  }

  void add_obstacle(const FindingKind& kind, const std::string& cause, const std::string& fix) {
    add_obstacle({kind, cause + "\n" + fix});
  }

  void add_obstacle(Finding obstacle) {
    auto& obstacles = forecast_.obstacles;
    if (std::ranges::find(obstacles, obstacle.message, &Finding::message) == obstacles.end())
      obstacles.push_back(std::move(obstacle));
  }

  const Suite& suite_;
  bool searches_only_;
  Journal journal_;
  Launcher& launcher_;
  double bytes_per_s_;
  Forecast forecast_;
  std::map<std::string, std::vector<Result>> planned_;  ///< each model's steps, as results without figures
  std::map<uint64_t, uint64_t> lasting_bytes_;  ///< by device; 0 stands for all that this host cannot see
  std::set<std::string> datasets_;  ///< that earlier entries leave, and a later one need not write again
  bool may_reuse_data_ = false;
};

}  // namespace

Verdict Forecast::verdict() const {
  if (!obstacles.empty()) return Verdict::refused;
  return checklist.failed_ids().empty() ? Verdict::pass : Verdict::fail;
}

Forecast forecast_suite(const Suite& suite, const Selection& selection, Launcher& launcher,
                        double assumed_bytes_per_s) {
  refuse_official_tree(suite.results_dir, "Give the suite a results_dir outside it.");
  Forecaster forecaster(suite, selection, launcher, assumed_bytes_per_s);
  for (const Entry* entry : chosen_entries(suite, selection)) forecaster.add_entry(*entry);
  return forecaster.finish();
}

}  // namespace stoker::suite
