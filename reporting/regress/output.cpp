#include "reporting/regress/output.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "engine/base/text.h"
#include "engine/base/units.h"
#include "reporting/explain/output.h"
#include "reporting/judge/flaw.h"
#include "reporting/metrics/shown_metrics.h"

namespace stoker::regress {
namespace {

std::string share_text(std::optional<double> share) {
  return share ? fmt::format("{:.1f}%", *share * 100) : "-";
}

std::string figure_text(std::optional<double> value, Unit unit) {
  if (!value) return "-";
  // The detector's square roots leave a whole count a hair off.
  const bool whole = unit == Unit::count && std::abs(*value - std::round(*value)) < 1e-6;
  return format_figure(whole ? std::round(*value) : *value, unit);
}

std::string case_heading(const Case& one) { return fmt::format("{} on {}", one.title, one.system()); }

/// The verdict's colours, with this command's words.
std::string status_badge(const Judgement& judgement) {
  std::string badge = verdict_badge(judgement.verdict());
  const std::string word(name_of(judgement.verdict()));
  return badge.replace(lower(badge).find(word), word.size(), status_words(judgement.status));
}

bool has_rows(const Judgement& judgement) {
  return std::any_of(judgement.cases.begin(), judgement.cases.end(),
                     [](const Case& one) { return !one.rows.empty(); });
}

}  // namespace

std::string status_words(Status status) {
  return status == Status::pass ? "PASS" : status == Status::regression ? "REGRESSION" : "CANNOT JUDGE";
}

std::string outcome_of(const Row& row) {
  switch (row.reading().change) {
    case Change::none:
      return "steady";
    case Change::improvement:
      return "improved";
    case Change::step:
      return "regression";
    case Change::drift:
      return "drift";
    case Change::unknown:
      break;
  }
  return "unknown";
}

Table rows_table(const Case& one) {
  Table table{.header = {"Metric", "Newest", "Usual", "Baseline", "Change", "Noise", "Detects", "Outcome"}};
  for (const Row& row : one.rows) {
    const auto shown = [&](std::optional<double> value) {
      return figure_text(shown_value(row.metric, value), row.metric.unit);
    };
    const std::optional<double> ratio = row.ratio();
    table.add({shown_label(row.metric), shown_figure(row.metric, row.value()), shown(row.reading().expected),
               shown(row.detection.baseline), ratio ? format_change(*ratio) : "-",
               share_text(row.reading().noise), share_text(row.smallest_detectable()),
               outcome_of(row) + (row.follows_demand ? " (follows demand)" : "")});
  }
  return table;
}

std::vector<std::string> case_lines(const Case& one) {
  constexpr size_t kMostChanges = 12;
  std::vector<std::string> lines;
  if (!one.message.empty()) lines.push_back(one.message);
  if (one.explanation) {
    for (std::string& line : explanation_lines(*one.explanation)) lines.push_back(std::move(line));
  }
  for (const Onset& onset : one.onsets) {
    std::string line =
        fmt::format("First bad night{}: {}", one.onsets.size() > 1 ? " for " + join(onset.labels, ", ") : "",
                    short_time(onset.first_bad->run.started));
    if (onset.last_good != nullptr)
      line += ", after a good run on " + short_time(onset.last_good->run.started);
    lines.push_back(
        line + (onset.changes.empty() ? "." : ". Changed then: " + summarize(onset.changes, kMostChanges)));
  }
  if (std::any_of(one.rows.begin(), one.rows.end(), [](const Row& row) { return row.follows_demand; })) {
    lines.emplace_back(
        "Its rates follow the demand, and fall only once all headroom is gone. A `search` tracks the limit.");
  }
  return lines;
}

std::string next_step(const Judgement& judgement) {
  if (judgement.status == Status::regression) {
    return "Run again to confirm it. If the change is intended, add --accept to make it the baseline.";
  }
  if (judgement.cases.empty())
    return "Name the --results-dir of the nightly runs, and check that they still run.";
  const bool late = std::any_of(judgement.cases.begin(), judgement.cases.end(), [](const Case& one) {
    return one.reason == "stale" || one.reason == "missing";
  });
  return late ? "Check the nightly job. If it runs less often, raise --max-age; if a workload was dropped on "
                "purpose, add --retire."
              : "";
}

std::string judgement_text(const Judgement& judgement) {
  std::string text = status_badge(judgement) + "  " + judgement.headline + "\n";
  for (const Case& one : judgement.cases) {
    text += fmt::format("\n{}: {}\n", printable(case_heading(one)), lower(status_words(one.status)));
    if (!one.rows.empty()) text += rows_table(one).terminal();
    for (const std::string& line : case_lines(one)) text += wrap("  - ", line);
  }
  if (has_rows(judgement)) text += "\n" + wrap("  ", kHowToRead);
  if (!judgement.notes.empty()) text += "\n" + findings_text(judgement.notes);
  if (const std::string step = next_step(judgement); !step.empty()) text += "\n" + wrap("", step);
  return text;
}

std::string judgement_markdown(const Judgement& judgement) {
  std::string text =
      fmt::format("# Stoker nightly check: {}\n\n{}\n", status_words(judgement.status), judgement.headline);
  for (const Case& one : judgement.cases) {
    text += fmt::format("\n## {}: {}\n", escape_markdown(case_heading(one)), lower(status_words(one.status)));
    if (!one.rows.empty()) text += "\n" + rows_table(one).markdown();
    for (const std::string& line : case_lines(one)) text += "\n" + escape_markdown(line) + "\n";
  }
  if (has_rows(judgement)) text += fmt::format("\n{}\n", kHowToRead);
  if (!judgement.notes.empty()) text += "\n## Notes\n\n";
  for (const Finding& note : judgement.notes) text += "- " + escape_markdown(note.message) + "\n";
  if (const std::string step = next_step(judgement); !step.empty()) text += "\n" + step + "\n";
  return text;
}

}  // namespace stoker::regress
