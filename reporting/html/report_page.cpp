#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "engine/base/text.h"
#include "engine/base/units.h"
#include "reporting/catalog/catalog.h"
#include "reporting/html/pages.h"
#include "reporting/html/run_charts.h"
#include "reporting/html/run_section.h"
#include "reporting/judge/differences.h"
#include "reporting/judge/flaw.h"
#include "reporting/metrics/qualifiers.h"
#include "reporting/metrics/verdict_word.h"
#include "reporting/submission/report.h"

namespace stoker::html {
namespace {

constexpr size_t kMostRunsListed = 200;
constexpr size_t kMostRunsInFull = 16;

/// Each configuration's newest run, or the worst of its loops, as places in the report.
std::vector<size_t> newest_of_each(const std::vector<Result>& runs) {
  const bool any_measured = std::any_of(runs.begin(), runs.end(), is_measurement);
  std::vector<size_t> chosen;
  for (const std::vector<const Result*>& loops : newest_loops(runs)) {
    const Result* run = worst_run(loops);
    if (any_measured && !is_measurement(*run) && run->verdict == Verdict::pass) continue;
    chosen.push_back(static_cast<size_t>(run - runs.data()));
  }
  return chosen;
}

std::string run_title(const Result& run) { return qualified_title(run, workload_title); }

std::string title_among(const Result& run, const std::vector<Result>& runs,
                        const std::vector<size_t>& chosen) {
  const std::string title = run_title(run);
  std::vector<const Result*> twins;
  for (const size_t other : chosen) {
    const Result& twin = runs[other];
    if (twin.run.system == run.run.system && twin.run.model == run.run.model && run_title(twin) == title)
      twins.push_back(&twin);
  }
  return title + distinction(run, twins);
}

Page open_overview(const Report& report, const std::vector<size_t>& chosen) {
  const std::vector<Result>& runs = report.runs();
  std::map<std::string, size_t> states;
  std::set<std::string> systems;
  Verdict verdict = Verdict::pass;
  bool flawed = false;
  bool judged = false;
  size_t reduced = 0;
  for (const size_t at : chosen) {
    ++states[badge_of(runs[at]).words];
    systems.insert(runs[at].run.system);
    verdict = worse(verdict, runs[at].verdict);
    flawed = flawed || flaw_of(runs[at]) != Flaw::none;
    judged = judged || has_criterion(runs[at]);
    reduced += is_reduced(runs[at]) ? 1 : 0;
  }
  // A set falls short if any of its runs did, not only its newest.
  for (const ReportRow& row : report.rows()) verdict = worse(verdict, row.set.verdict);
  std::vector<std::string> counts;
  counts.reserve(states.size());
  for (const auto& [state, count] : states) counts.push_back(fmt::format("{} {}", count, state));
  Badge badge = {std::string(name_of(verdict)), tone_of(verdict)};
  if (verdict == Verdict::pass && flawed) {
    badge = {"caution", Tone::warning};
  } else if (verdict == Verdict::pass && (!judged || reduced > 0)) {
    badge = {judged ? "pass" : "measured", Tone::neutral};
  }
  const char* size = reduced == 0 ? "" : reduced == chosen.size() ? "Scaled down: " : "Partly scaled down: ";
  return {"Stoker report", badge.words, badge.tone,
          fmt::format("{}{} on {}: {}", size, plural(chosen.size(), "workload"),
                      systems.size() == 1 ? *systems.begin() : plural(systems.size(), "system"),
                      join(counts, "; ")),
          fmt::format("The newest run of each configuration, or its worst loop, of {} from {} to {}",
                      plural(runs.size(), "run"), short_time(runs.front().run.started),
                      short_time(runs.back().run.started))};
}

void add_overview(Page& page, const Report& report, const std::vector<size_t>& chosen) {
  const std::vector<Result>& runs = report.runs();
  std::vector<std::vector<Cell>> rows;
  for (size_t i = chosen.size() - std::min(chosen.size(), kMostRunsListed); i < chosen.size(); ++i) {
    const Result& run = runs[chosen[i]];
    const Badge badge = badge_of(run);
    rows.push_back({Cell::text(title_among(run, runs, chosen), run_byline(run)), Cell::text(run_figures(run)),
                    Cell::badge(badge.words, badge.tone)});
  }
  page.table({"Workload", "Result", "Verdict"}, rows);

  std::map<std::string, std::vector<NamedRun>> sound;  // by workload
  for (const Result& run : runs) {
    if (flaw_of(run) != Flaw::none || !is_measurement(run) || !run.run.sweep.empty()) continue;
    const std::string accelerator = lookup_text(run.settings, "accelerator");
    sound[run.run.workload].push_back(
        {size_first(run, fmt::format("{}{} on {}", run.run.model,
                                     accelerator.empty() ? "" : " " + accelerator, run.run.system)),
         &run});
  }
  std::vector<Chart> charts;
  for (const auto& [workload, own] : sound) {
    charts.push_back(load_chart(own));
    // A lone sweep is drawn with its run.
    if (own.size() > 1) charts.push_back(trade_off_chart(own));
  }
  page.charts(std::move(charts));
}

void add_table(Page& page, const ReportSection& section) {
  if (section.table.rows.empty()) return;
  page.heading(section.title);
  if (section.sweep != nullptr) page.charts(sweep_charts(*section.sweep));
  page.table(section.table);
  for (const std::string& note : section.notes) page.small_print(note);
}

}  // namespace

std::string report_page(const Report& report) {
  const std::vector<Result>& runs = report.runs();
  if (runs.empty())
    return Page("Stoker report", "no runs", Tone::warning, "There is nothing to report.", "").finish();
  std::vector<size_t> chosen = newest_of_each(runs);
  const bool alone = runs.size() == 1;
  const Result& last = runs.back();
  Badge top = badge_of(last);
  for (const ReportRow& row : report.rows()) {
    if (row.set.lost_a_file) top = {row_status(row.set), tone_of(row.set.verdict)};
  }
  Page page = alone ? Page("Stoker report", top.words, top.tone, run_title(last) + ": " + run_figures(last),
                           run_byline(last))
                    : open_overview(report, chosen);
  for (const Finding& finding : report.findings()) {
    if (!alone || !finding.is(kBrokenRun)) page.notice(finding.message, Tone::warning);
  }
  for (const std::vector<const Result*>& loops : newest_loops(runs)) {
    if (const std::string shortfall = describe_shortfall(loops); !shortfall.empty())
      page.notice(fmt::format("{}: {}", run_title(*loops.back()), shortfall), Tone::bad);
  }
  const std::vector<ReportSection> sections = report_sections(report, !alone);
  for (const ReportSection& section : sections) {
    if (section.sums_up) add_table(page, section);
  }
  if (std::ranges::any_of(sections, &ReportSection::sums_up)) page.heading("Runs");
  if (!alone) add_overview(page, report, chosen);
  // A sweep's table stands for its runs.
  if (!alone) std::erase_if(chosen, [&](size_t at) { return !runs[at].run.sweep.empty(); });
  if (chosen.size() > kMostRunsInFull) {
    page.small_print(
        fmt::format("The newest {} follow in full. Name a run's folder to see any other.", kMostRunsInFull));
  }
  for (size_t i = chosen.size() - std::min(chosen.size(), kMostRunsInFull); i < chosen.size(); ++i) {
    const Result& run = runs[chosen[i]];
    const Badge badge = badge_of(run);
    if (!alone) page.section(title_among(run, runs, chosen), run_byline(run), badge.words, badge.tone);
    add_run(page, run, report.system_of(chosen[i]));
  }
  if (!sections.empty()) page.section("Results tables", kUnofficialNotice);
  for (const ReportSection& section : sections) {
    if (!section.sums_up) add_table(page, section);
  }
  return page.finish();
}

}  // namespace stoker::html
