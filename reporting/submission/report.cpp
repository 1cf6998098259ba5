#include "reporting/submission/report.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "engine/base/files.h"
#include "engine/base/text.h"
#include "engine/base/time.h"
#include "reporting/catalog/catalog.h"
#include "reporting/catalog/copies.h"
#include "reporting/judge/differences.h"
#include "reporting/judge/flaw.h"
#include "reporting/metrics/qualifiers.h"
#include "reporting/metrics/shown_metrics.h"
#include "reporting/submission/envelope.h"
#include "reporting/text/figures.h"

namespace stoker {
namespace {

const FindingKind kSystemDescription{"system_description", Effect::informs,
                                     "The system description has a problem."};
const FindingKind kLostFile{"lost_file", Effect::voids, "A saved run has lost a file."};

bool only_prepares(const Result& run) {
  const Action action = run.run.action;
  return run.verdict == Verdict::pass &&
         (action == Action::datasize || action == Action::datagen || action == Action::configview);
}

Json run_entry(const Result& run, const std::optional<SystemDescription>& system) {
  Json entry = {{"workload", run.run.workload},
                {"model", run.run.model},
                {"action", run.run.action},
                {"division", run.run.division},
                {"organization", run.run.organization},
                {"system", run.run.system},
                {"label", text_or_null(run.run.label)},
                {"sweep", text_or_null(run.run.sweep)},
                {"started", run.run.started > 0 ? Json(iso_time(run.run.started)) : Json()},
                {"tool", is_broken(run) ? Json() : Json(run.run.tool)},
                {"run_dir", run.run_dir},
                {"verdict", run.verdict},
                {"findings", run.findings},
                {"metrics", run.metrics},
                {"efficiency", efficiency_json(efficiency_of(run, system))}};
  entry.update(qualifying_keys(run));
  return entry;
}

Json row_entry(const ReportRow& row) {
  const RunIdentity& run = row.set.identity();
  Json columns = shared_columns(run, row.system);
  columns.update(flatten_blocks(row.blocks));
  Json reported = Json::array();
  Json verdicts = Json::array();
  for (const Result* result : row.set.reported) {
    reported.push_back(result->run_dir);
    verdicts.push_back(result->verdict);
  }
  Json entry = {{"workload", run.workload},
                {"model", run.model},
                {"division", run.division},
                {"organization", run.organization},
                {"system", run.system},
                {"verdict", row.set.verdict},
                {"note", text_or_null(row.set.note)},
                {"reported_runs", reported},
                {"reported_verdicts", verdicts},
                {"older_runs", row.set.older_runs},
                {"older_failures", row.set.older_failures},
                {"columns", columns},
                {"added_columns", flatten_blocks(row.blocks, &OfficialBlock::added)},
                {"metrics", row.metrics},
                {"efficiency", efficiency_json(row.efficiency)}};
  entry.update(qualifying_keys(*row.set.runs.back()));
  entry["projected"] = projected_json(set_tracked_metrics(row.set), row.metrics);
  return entry;
}

std::string configuration_of_run(const Result& result) {
  return unlabelled_configuration(result) + "\n" + result.run.label;
}

void tell_rows_apart(std::vector<ReportRow>& rows) {
  std::map<std::string, std::vector<ReportRow*>> namesakes;
  for (ReportRow& row : rows) {
    const Result& run = *row.set.runs.back();
    namesakes[join({run.run.system, qualified_title(run, workload_title), settings_label(run)}, "\n")]
        .push_back(&row);
  }
  for (const auto& [name, twins] : namesakes) {
    // Years of nightly searches have few configurations.
    std::map<std::string, const Result*> kinds;
    for (const ReportRow* row : twins)
      kinds[unlabelled_configuration(*row->set.runs.back())] = row->set.runs.back();
    std::vector<const Result*> others;
    others.reserve(kinds.size());
    for (const auto& [configuration, run] : kinds) others.push_back(run);
    for (ReportRow* row : twins) row->distinction = distinction(*row->set.runs.back(), others);
  }
}

/// Puts the rows of sweeps last, each sweep's in the order of its values.
void order_swept_rows(std::vector<ReportRow>& rows, const std::vector<Sweep>& sweeps) {
  std::map<const Result*, size_t> places;
  for (const Sweep& sweep : sweeps) {
    for (const SweepPoint& point : sweep.points) places.emplace(point.runs.back(), places.size() + 1);
  }
  std::ranges::stable_sort(rows, {}, [&](const ReportRow& row) { return places[row.set.runs.back()]; });
}

}  // namespace

Report::Report(std::vector<Result> runs, const std::optional<SystemDescription>& system)
    : runs_(std::move(runs)) {
  if (!std::ranges::all_of(runs_, only_prepares)) std::erase_if(runs_, only_prepares);
  if (auto copied = describe_copies(remove_copies(runs_))) findings_.push_back(std::move(*copied));

  std::map<std::string, size_t> system_of_folder;
  for (const Result& run : runs_) {
    const std::string folder = run.run_dir.value_or("");
    const auto [known, is_new] =
        system_of_folder.try_emplace(system ? "" : parent_path(folder), systems_.size());
    if (is_new) systems_.push_back(system ? system : system_of_run(folder));
    system_of_run_.push_back(known->second);
    if (is_broken(run)) findings_.push_back(run.findings.front());
  }
  for (const auto& described : systems_) {
    if (!described || described->problems.empty()) continue;
    const Finding problem = {kSystemDescription, described->problems.front().message};
    if (std::ranges::find(findings_, problem.message, &Finding::message) == findings_.end()) {
      findings_.push_back(problem);
    }
  }

  for (RunSet& set : group_runs(runs_)) {
    if (set.lost_a_file) findings_.push_back({kLostFile, fmt::format("{}: {}.", set.folder, set.note)});
    rows_.push_back(make_row(std::move(set)));
  }
  for (const Result& run : runs_) {
    if (run.run.action == Action::run || !is_measurement(run) || is_broken(run)) continue;
    RunSet alone{.folder = parent_path(run.run_dir.value_or("")), .runs = {&run}, .verdict = run.verdict};
    if (run.verdict != Verdict::error) alone.reported = alone.runs;
    searches_.push_back(make_row(std::move(alone)));
  }
  sweeps_ = sweeps_of(runs_);
  order_swept_rows(rows_, sweeps_);
  order_swept_rows(searches_, sweeps_);
  tell_rows_apart(rows_);
  tell_rows_apart(searches_);
}

ReportRow Report::make_row(RunSet set) const {
  ReportRow row = {.system = system_of(static_cast<size_t>(set.runs.back() - runs_.data())),
                   .metrics = set_metrics(set)};
  if (set.identity().action == Action::run) row.blocks = official_blocks(set);
  row.efficiency = efficiency_of(set_tracked_metrics(set), row.metrics, row.system);
  row.set = std::move(set);
  return row;
}

std::string unlabelled_configuration(const Result& result) {
  const RunIdentity& run = result.run;
  return join({name_of(run.division), run.organization, run.system, workload_title(run), result.settings_hash,
               dump_json(result.tunables, -1), run.sweep},
              "\n");
}

std::vector<std::vector<const Result*>> newest_loops(const std::vector<Result>& runs) {
  std::map<std::string, std::vector<const Result*>> by_configuration;
  for (const Result& run : runs) by_configuration[configuration_of_run(run)].push_back(&run);
  std::vector<std::vector<const Result*>> all;
  all.reserve(by_configuration.size());
  for (const auto& [configuration, own] : by_configuration) all.push_back(last_loops(own));
  std::ranges::sort(all, {}, [](const std::vector<const Result*>& loops) { return loops.back(); });
  return all;
}

std::vector<Efficiency> shown_efficiency(std::vector<Efficiency> rates) {
  std::erase_if(rates, [](const Efficiency& rate) { return !can_be_shown(rate.metric); });
  return rates;
}

Json report_json(const Report& report) {
  Json runs = Json::array();
  for (size_t i = 0; i < report.runs().size(); ++i)
    runs.push_back(run_entry(report.runs()[i], report.system_of(i)));
  Json rows = Json::array();
  for (const ReportRow& row : report.rows()) rows.push_back(row_entry(row));
  return {{"official", false},
          {"runs", runs},
          {"rows", rows},
          {"sweeps", sweeps_json(report.sweeps())},
          {"envelopes", envelope_json(report)},
          {"efficiency_scopes", efficiency_scopes()}};
}

}  // namespace stoker
