#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "engine/base/text.h"
#include "engine/base/units.h"
#include "reporting/catalog/catalog.h"
#include "reporting/html/compare_page.h"
#include "reporting/html/pages.h"
#include "reporting/html/run_charts.h"
#include "reporting/html/run_section.h"
#include "reporting/html/summary.h"
#include "reporting/judge/differences.h"
#include "reporting/judge/flaw.h"
#include "reporting/metrics/qualifiers.h"
#include "reporting/metrics/shown_metrics.h"
#include "reporting/metrics/verdict_word.h"
#include "reporting/submission/report.h"
#include "reporting/text/sentences.h"

namespace stoker::html {
namespace {

constexpr size_t kMostRunsListed = 200;
constexpr size_t kMostRunsInFull = 16;

using Runs = std::vector<const Result*>;

/// Each configuration's newest run, or the worst of its loops.
Runs newest_of_each(const std::vector<Result>& runs, const std::vector<Runs>& all_loops) {
  const bool any_measured = std::any_of(runs.begin(), runs.end(), is_measurement);
  Runs chosen;
  for (const Runs& loops : all_loops) {
    const Result* run = worst_run(loops);
    if (!any_measured || is_measurement(*run) || run->verdict != Verdict::pass) chosen.push_back(run);
  }
  return chosen;
}

/// Runs that differ only in their labels are titled and judged as one kind, so that thousands cost no more
/// than a few.
class RunKinds {
 public:
  explicit RunKinds(const Runs& chosen) {
    std::map<std::string, const Result*> newest;
    for (const Result* run : chosen) newest[unlabelled_configuration(*run)] = run;
    for (const auto& [configuration, run] : newest) {
      namesakes_[name_of_kind(*run)].push_back(run);
      runs_.push_back(run);
    }
    std::ranges::sort(runs_);
  }

  /// The newest of each kind, oldest first.
  const Runs& runs() const { return runs_; }

  /// Its byline, and the settings in which it differs from others of the same title.
  std::string byline(const Result& run) const {
    const auto twins = namesakes_.find(name_of_kind(run));
    return run_byline(run) +
           (twins == namesakes_.end() ? "" : plain_settings(distinction(run, twins->second)));
  }

 private:
  static std::string name_of_kind(const Result& run) {
    return join({run.run.system, qualified_title(run, workload_title), settings_label(run)}, "\n");
  }

  Runs runs_;
  std::map<std::string, Runs> namesakes_;
};

Verdict worst_verdict(const Report& report, const Runs& chosen) {
  Verdict verdict = Verdict::pass;
  for (const Result* run : chosen) verdict = worse(verdict, run->verdict);
  // A set falls short if any of its runs did, not only its newest.
  for (const ReportRow& row : report.rows()) verdict = worse(verdict, row.set.verdict);
  return verdict;
}

/// A badge such as FAIL above a good answer would be a riddle.
std::string why_that_badge(const Report& report, const Runs& chosen) {
  const Verdict verdict = worst_verdict(report, chosen);
  if (verdict == Verdict::pass) return {};
  const Result* worst = worst_run(chosen);
  return worst->verdict != verdict
             ? " The badge is the worst verdict of any set of runs; see the results tables."
             : fmt::format(" The badge is the worst run's verdict: {}.", stoker::plain_title(*worst));
}

Badge overall_badge(const Report& report, const Runs& chosen, const Runs& kinds) {
  const Verdict verdict = worst_verdict(report, chosen);
  if (verdict != Verdict::pass) return {std::string(name_of(verdict)), tone_of(verdict)};
  if (std::ranges::any_of(chosen, [](const Result* run) { return flaw_of(*run) != Flaw::none; }))
    return {"caution", Tone::warning};
  if (std::ranges::none_of(kinds, [](const Result* run) { return has_criterion(*run); }))
    return {"measured", Tone::neutral};
  const bool reduced = std::ranges::any_of(kinds, [](const Result* run) { return is_reduced(*run); });
  return {"pass", reduced ? Tone::neutral : Tone::good};
}

/// The range of the headline figure. Empty unless every point measured the storage.
std::string sweep_answer(const Sweep& sweep) {
  if (sweep.metrics.empty() || sweep.points.size() < 2) return {};
  const Metric& headline = sweep.metrics.front();
  bool reduced = false;
  for (const SweepPoint& point : sweep.points) {
    const Flaw flaw = flaw_of(point.worst());
    if ((flaw != Flaw::none && flaw != Flaw::client_limited) || !point.figure(headline)) return {};
    reduced = reduced || is_reduced(point.worst());
  }
  const auto [low, high] = std::ranges::minmax_element(
      sweep.points, {}, [&](const SweepPoint& point) { return point.figure(headline).value_or(0); });
  const auto at = [&](const SweepPoint& point) {
    return fmt::format("{}{} at {}",
                       higher_is_better(headline) ? at_least(point.worst()) : at_most(point.worst()),
                       format_figure(point.figure(headline), headline.unit), point.value);
  };
  return capitalised(fmt::format("{}the figure for {} ranges from {} to {}.",
                                 reduced ? "in scaled-down runs, " : "",
                                 within_sentence(shown_label(headline)), at(*low), at(*high)));
}

/// The two systems of a report, as `compare` takes them.
std::vector<compare::Side> sides_of(const Report& report, const std::vector<SystemSummary>& systems) {
  std::vector<compare::Side> sides;
  for (const SystemSummary& system : systems) {
    compare::Side& side =
        sides.emplace_back(compare::Side{.name = system.name, .system = system.description});
    for (const Result& run : report.runs()) {
      if (system_name(run) == system.name && is_measurement(run)) side.runs.push_back(run);
    }
    if (side.runs.empty()) return {};
  }
  return sides;
}

Page open_summary(const Report& report, const Runs& chosen, const Runs& kinds) {
  const std::vector<Result>& runs = report.runs();
  const std::vector<SystemSummary> systems = summarize_systems(report, kinds);
  const Badge badge = overall_badge(report, chosen, kinds);
  const std::string span =
      fmt::format("From {}, {} to {}.{}", plural(runs.size(), "run"), short_time(runs.front().run.started),
                  short_time(runs.back().run.started), why_that_badge(report, chosen));
  const auto open = [&](const std::string& question, const std::string& answer) {
    return Page(question, badge.words, badge.tone, answer, span);
  };
  const bool only_swept =
      std::ranges::none_of(kinds, [](const Result* run) { return run->run.sweep.empty(); });
  if (only_swept && report.sweeps().size() == 1) {
    const Sweep& sweep = report.sweeps().front();
    if (const std::string answer = sweep_answer(sweep); !answer.empty()) {
      Page page =
          open(fmt::format("What does {} change on {}?", replace_all(sweep.name, "-", " "), systems[0].name),
               answer);
      const Answer first = answer_of(*kinds.front());
      if (!first.caveats.empty()) page.notice(join(first.caveats, " "), Tone::warning);
      Panel assumed = assumptions_panel(*kinds.front(), first);
      assumed.heading += " at " + swept_value(kinds.front()->run);
      page.panels({rig_panel(kinds, systems[0].description), assumed,
                   sources_panel({.measured = first.measured, .projected = first.projected})});
      return page;
    }
  }
  if (systems.size() == 1) {
    Page page =
        open(fmt::format("What can {} do for AI workloads?", systems[0].name), systems[0].sentences());
    add_summary(page, systems[0]);
    return page;
  }
  Page page = open(fmt::format("What can these {} systems do for AI workloads?", systems.size()),
                   "Each has its own summary below. Their loads may differ, so they are not ranked.");
  if (const auto sides = systems.size() == 2 ? sides_of(report, systems) : std::vector<compare::Side>();
      !sides.empty()) {
    const Decision decision = decision_of(compare::compare_sides(sides));
    page = open(decision.question, decision.answer);
    add_reasons(page, decision);
  }
  for (const SystemSummary& system : systems) {
    page.section(system.name);
    page.answer("", system.sentences());
    add_summary(page, system);
  }
  return page;
}

Page open_one_run(const Report& report, const Result& run, const Answer& answer) {
  Badge badge = badge_of(run);
  for (const ReportRow& row : report.rows()) {
    if (row.set.lost_a_file || worse(run.verdict, row.set.verdict) != run.verdict)
      badge = {row_status(row.set), tone_of(row.set.verdict)};
  }
  const size_t count = report.runs().size();
  const std::string title = stoker::plain_title(run);
  Page page(
      answer.question, badge.words, badge.tone, answer.text,
      fmt::format(
          "{}. {}.{}", title, run_byline(run),
          count > 1 ? fmt::format(" Of {} runs, this is the newest, or the worst of its set.", count) : ""));
  page.set_title(fmt::format("{} on {}", title, system_name(run)));
  return page;
}

void add_overview(Page& page, const Report& report, const Runs& chosen, const RunKinds& kinds) {
  const std::vector<Result>& runs = report.runs();
  std::vector<std::vector<Cell>> rows;
  for (size_t i = chosen.size() - std::min(chosen.size(), kMostRunsListed); i < chosen.size(); ++i) {
    const Result& run = *chosen[i];
    const Badge badge = badge_of(run);
    rows.push_back({Cell::text(stoker::plain_title(run), kinds.byline(run)), Cell::text(run_figures(run)),
                    Cell::badge(badge.words, badge.tone)});
  }
  page.section("The runs", "The newest of each configuration, or the worst of its loops");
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
  page.heading(plain_settings(section.title));
  if (section.sweep != nullptr) page.charts(sweep_charts(*section.sweep));
  Table table = section.table;
  for (size_t column = 0; column < table.header.size(); ++column) {
    if (table.header[column] != "Settings" && table.header[column] != "Workload" &&
        table.header[column] != "Model")
      continue;
    for (auto& row : table.rows) row[column] = plain_settings(row[column]);
  }
  page.table(table);
  for (const std::string& note : section.notes) page.small_print(note);
}

}  // namespace

std::string report_page(const Report& report) {
  const std::vector<Result>& runs = report.runs();
  if (runs.empty())
    return Page("What do the runs say?", "no runs", Tone::warning, "There is nothing to report.", "")
        .finish();
  const std::vector<Runs> all_loops = newest_loops(runs);
  Runs chosen = newest_of_each(runs, all_loops);
  const RunKinds kinds(chosen);
  const bool alone = chosen.size() == 1;
  const auto system_of = [&](const Result* run) {
    return report.system_of(static_cast<size_t>(run - runs.data()));
  };
  if (alone) chosen = {worst_of_its_set(report, chosen.front())};
  Page page = alone ? open_one_run(report, *chosen.front(), answer_in(report, *chosen.front()))
                    : open_summary(report, chosen, kinds.runs());
  for (const Finding& finding : report.findings()) {
    if (runs.size() > 1 || !finding.is(kBrokenRun)) page.notice(finding.message, Tone::warning);
  }
  for (const Runs& loops : all_loops) {
    if (const std::string shortfall = describe_shortfall(loops); !shortfall.empty())
      page.notice(fmt::format("{}: {}", stoker::plain_title(*loops.back()), shortfall), Tone::bad);
  }
  if (alone)
    add_run(page, *chosen.front(), answer_in(report, *chosen.front()), system_of(chosen.front()), true);
  const std::vector<ReportSection> sections = report_sections(report, runs.size() > 1);
  for (const ReportSection& section : sections) {
    if (section.sums_up) add_table(page, section);
  }
  if (!alone) add_overview(page, report, chosen, kinds);
  // A sweep's table stands for its runs.
  std::erase_if(chosen, [&](const Result* run) { return alone || !run->run.sweep.empty(); });
  if (chosen.size() > kMostRunsInFull)
    page.small_print(fmt::format("The newest {} follow in full.", kMostRunsInFull));
  for (size_t i = chosen.size() - std::min(chosen.size(), kMostRunsInFull); i < chosen.size(); ++i) {
    const Result& run = *chosen[i];
    const Badge badge = badge_of(run);
    const Answer answer = answer_in(report, run);
    page.section(stoker::plain_title(run), kinds.byline(run), badge.words, badge.tone);
    page.answer(answer.question, answer.text);
    add_run(page, run, answer, system_of(&run), false);
  }
  if (!sections.empty()) page.section("Results tables", kUnofficialNotice);
  for (const ReportSection& section : sections) {
    if (!section.sums_up) add_table(page, section);
  }
  return page.finish();
}

}  // namespace stoker::html
