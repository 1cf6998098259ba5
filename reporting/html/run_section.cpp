#include "reporting/html/run_section.h"

#include <fmt/core.h>

#include <algorithm>

#include "engine/base/text.h"
#include "engine/base/units.h"
#include "engine/record/mix_evidence.h"
#include "reporting/catalog/catalog.h"
#include "reporting/html/mix_section.h"
#include "reporting/html/run_charts.h"
#include "reporting/html/stack_charts.h"
#include "reporting/judge/differences.h"
#include "reporting/judge/flaw.h"
#include "reporting/metrics/assess.h"
#include "reporting/metrics/describe.h"
#include "reporting/metrics/mix_score.h"
#include "reporting/metrics/power_metrics.h"
#include "reporting/metrics/qualifiers.h"
#include "reporting/metrics/run_metrics.h"
#include "reporting/metrics/shown_metrics.h"
#include "reporting/metrics/verdict_word.h"
#include "reporting/submission/report.h"

namespace stoker::html {
namespace {

void add_power_tiles(std::vector<Tile>& tiles, const Result& run,
                     const std::optional<SystemDescription>& system) {
  const auto watts = power_metric::kMeanWatts.number(run.metrics);
  if (!watts) return;
  tiles.push_back({"Measured power", format_number(*watts) + " W",
                   fmt::format("{} J over {:.0f}% of the timed phases",
                               format_number(power_metric::kJoules.number(run.metrics).value_or(0)),
                               100 * power_metric::kCoverage.number(run.metrics).value_or(0))});
  if (system && system->provisioned_watts)
    tiles.push_back(
        {"Provisioned power", format_number(*system->provisioned_watts) + " W", "by the nameplates"});
}

void add_figures(Page& page, const Result& run, const Answer& answer,
                 const std::optional<SystemDescription>& system) {
  constexpr size_t kMostTiles = 12;
  std::vector<Tile> tiles;
  Table rest{.header = {"Metric", "Figure", ""}};
  for (const Metric& metric : tracked_metrics(run)) {
    if (!can_be_shown(metric) || is_of_mix_phase(run, metric)) continue;
    const std::string figure = shown_figure(metric, metric.number(run.metrics));
    // A tile may be cut out of the page, so it has the scale too.
    std::string note =
        metric.scale < 1 ? "from a run at " + format_scale(metric.scale) + " of full size" : "";
    if (!metric.remark.empty()) note += (note.empty() ? "" : "; ") + metric.remark;
    if (higher_is_better(metric) && is_lower_bound(run)) note += note.empty() ? "at least" : "; at least";
    if (metric.role == Metric::Role::rate && follows_demand(run))
      note += note.empty() ? "all that was asked" : "; all that was asked";
    if (answer.is_withdrawn) note += note.empty() ? "proves nothing" : "; proves nothing";
    if (tiles.size() < kMostTiles) {
      const std::string label = shown_label(metric);
      tiles.push_back({label == "AU" ? "Accelerator utilization (AU)" : label, figure, note});
    } else {
      rest.add({shown_label(metric), figure, note});
    }
  }
  add_power_tiles(tiles, run, system);
  page.tiles(tiles);
  page.table(rest);
}

/// What each phase read, beside what the kernel saw come from storage.
void add_proof(Page& page, const Result& run) {
  constexpr size_t kMostPhases = 20;

  // A search's phases are its probes, and a mix has no reads of its own.
  if (!run.run.store_kind().has_file_system || run.run.action != Action::run) return;
  const std::string counter = run_metric::kProofCounter.text(run.metrics);
  Table table{
      .header = {"Phase", "Read", counter.empty() ? "From storage" : "From storage (" + counter + ")"}};
  const Json& phases = run_metric::kProofPhases.in(run.metrics);
  for (const Json& phase : phases) {
    if (table.rows.size() == kMostPhases) break;
    table.add({lookup_text(phase, "name"), figure_at(phase, "read_bytes", Unit::bytes),
               figure_at(phase, "device_read_bytes", Unit::bytes)});
  }
  table.note_rows_left_out(phases.size());
  page.table(table);
}

Table command_table(const Result& run) {
  std::vector<std::string> words;
  words.reserve(run.run.command.size());
  for (const std::string& word : run.run.command) words.push_back(shell_word(word));
  return words.empty() ? Table{} : Table{.rows = {{"Command", join(words, " ")}}};
}

Table inventory_table(const Result& run) {
  Table table;
  const Json inventory =
      run.hosts.is_array() && !run.hosts.empty() ? lookup(run.hosts.front(), "inventory") : Json();
  for (const Difference& fact : differences(Json(), inventory))
    table.add({fact.what, fact.after.value_or("")});
  return table;
}

void add_detail(Page& page, const Result& run, const std::optional<SystemDescription>& system) {
  // The tiles have all that the reference saves.
  Tables tables = is_broken(run) || is_from_reference(run) ? Tables() : result_tables(run);
  // A mix's own tables come first, and the page has shown them with its timeline.
  if (run.run.workload == mix::kWorkloadName && run.verdict != Verdict::error && !tables.empty())
    tables.erase(tables.begin(), tables.begin() + std::ssize(mix::describe_mix(run)));
  if (!tables.empty()) page.heading("In detail");
  for (const Table& table : tables) page.table(table);
  add_proof(page, run);
  page.table(efficiency_table(shown_efficiency(efficiency_of(run, system))));
  page.table(command_table(run));
  page.folded("Every recorded setting of the first client", {inventory_table(run)});
}

}  // namespace

Badge badge_of(const Result& run) {
  const std::string status = run_status(run);
  if (run.verdict != Verdict::pass) {
    const std::string cause = void_words(run);
    return {cause.empty() ? status : status + ": " + cause, tone_of(run.verdict)};
  }
  if (worst_finding(run) != nullptr) return {status, Tone::warning};
  // Green says that the storage met the real workload's criterion.
  return {status, has_criterion(run) && !is_reduced(run) ? Tone::good : Tone::neutral};
}

std::string run_byline(const Result& run) {
  const RunIdentity& identity = run.run;
  std::vector<std::string> settings;
  for (const Qualifier& qualifier : qualifiers_of(run)) {
    if (qualifier.kind == Qualifier::Kind::setting) settings.push_back(plain_settings(qualifier.label));
  }
  return fmt::format("{} on {}, {}{}{}{}",
                     identity.division == Division::closed   ? "CLOSED-style run"
                     : identity.division == Division::open   ? "OPEN-style run"
                     : identity.division == Division::whatif ? "What-if run"
                                                             : "Run",
                     system_name(run), short_time(identity.started),
                     identity.elapsed_s > 0 ? ", " + format_seconds(identity.elapsed_s) : "",
                     identity.label.empty() ? "" : ", " + identity.label,
                     settings.empty() ? "" : "; " + join(settings, ", "));
}

void add_run(Page& page, const Result& run, const Answer& answer,
             const std::optional<SystemDescription>& system, bool names_rig) {
  const Tone tone = badge_of(run).tone;
  if (!answer.caveats.empty()) page.notice(join(answer.caveats, " "), Tone::warning);
  for (const std::string& sentence : qualifying_sentences(run)) page.notice(sentence, Tone::warning);
  for (const Finding& finding : run.findings) {
    if (effect_of(finding) != Effect::informs) page.notice(finding.message, tone);
  }
  page.panels({names_rig ? rig_panel({&run}, system) : Panel{}, assumptions_panel(run, answer),
               sources_panel(answer)});
  add_figures(page, run, answer, system);
  std::vector<Chart> charts;
  if (run.run.action == Action::search) charts = search_charts({{run.run.system, &run}});
  charts.push_back(trade_off_chart({{run.run.system, &run}}));
  const std::optional<Evidence> evidence = evidence_of(run);
  if (run.run.workload == mix::kWorkloadName) {
    add_mix(page, run, evidence);
  } else if (evidence && run.run.action != Action::search) {
    // A search's own timeline is only its probes, one after another.
    for (Chart& chart : timeline_charts(*evidence)) charts.push_back(std::move(chart));
    for (Chart& chart : latency_charts(*evidence)) charts.push_back(std::move(chart));
  }
  if (const std::string size = size_label(run); !size.empty()) {
    for (Chart& chart : charts) chart.title += fmt::format(" ({})", size);
  }
  page.charts(charts);
  if (evidence) add_stack_charts(page, *evidence);
  if (!evidence && flaw_of(run) != Flaw::broken) {
    page.small_print("This run has no readable evidence.json, so it has no charts over time.");
  }
  if (find_finding(run.findings, Effect::informs) != nullptr) page.heading("Also found");
  for (const Finding& finding : run.findings) {
    if (effect_of(finding) == Effect::informs) page.notice(finding.message, Tone::neutral);
  }
  add_detail(page, run, system);
}

}  // namespace stoker::html
