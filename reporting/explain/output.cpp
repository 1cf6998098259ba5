#include "reporting/explain/output.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "engine/base/text.h"
#include "engine/base/units.h"
#include "reporting/judge/flaw.h"
#include "reporting/metrics/metric.h"
#include "reporting/text/sentences.h"

namespace stoker::explain {
namespace {

const MetricGroup kExplainGroup{"Explanations", "These are the `metrics` of `stoker explain`."};
const ListedMetric kCause{kExplainGroup,
                          {"cause", "Cause"},
                          "[The likeliest cause](../slower-night.md#the-causes), the sentence that gives its "
                          "figures, and what to check next"};
const ListedMetric kSentence{kExplainGroup, {"sentence", "Sentence"}};
const ListedMetric kNext{kExplainGroup, {"check_next", "Check next"}};
const ListedMetric kFingerprint{
    kExplainGroup,
    {"fingerprint", "Fingerprint"},
    "Each trait, and each other figure that moved by more than noise, as `{label, "
    "workload, good, bad, ratio, moved}`"};
const ListedMetric kMoved{kExplainGroup, {"moved", "Moved"}};
const ListedMetric kNotes{
    kExplainGroup,
    {"notes", "Notes"},
    "Lesser causes and new findings, and what differs in the clients as `{what, before, after}`"};
const ListedMetric kRig{kExplainGroup, {"changes", "Changes"}};
const ListedMetric kBadIsFaster{
    kExplainGroup,
    {"bad_is_faster", "Bad is faster"},
    "Whether the operands seem swapped, and the folders compared, as `{good[], bad[]}`"};
const ListedMetric kCompared{kExplainGroup, {"compared", "Compared"}};

Json changes_json(const std::vector<Change>& changes) {
  Json list = Json::array();
  for (const Change& change : changes) {
    list.push_back({{"label", change.label},
                    {"workload", change.workload},
                    {"good", change.good},
                    {"bad", change.bad},
                    {"ratio", ratio(change.bad, change.good)},
                    {"moved", change.is_worse() || change.is_better()}});
  }
  return list;
}

Json run_folders(const Runs& runs) {
  Json folders = Json::array();
  for (const Result* run : runs) folders.push_back(run->run_dir);
  return folders;
}

std::vector<std::string> change_cells(const Change& change) {
  const std::optional<double> times = ratio(change.bad, change.good);
  return {capitalised(change.label), format_figure(change.good, change.unit),
          format_figure(change.bad, change.unit),
          !times         ? "-"
          : *times >= 10 ? format_number(*times) + "×"
                         : format_change(*times)};
}

}  // namespace

Table fingerprint_table(const Explanation& explanation) {
  Table table{.header = {"Fingerprint", "Good", "Bad", "Change", "Outcome"}};
  for (const Change& change : explanation.fingerprint) {
    table.add(change_cells(change));
    table.rows.back().emplace_back(change.is_worse()    ? "worse"
                                   : change.is_better() ? "better"
                                                        : "within noise");
  }
  return table;
}

Table moved_table(const Explanation& explanation) {
  Table table{.header = {"What moved", "Good", "Bad", "Change", "In"}};
  for (const Change& change : explanation.moved) {
    table.add(change_cells(change));
    table.rows.back().push_back(change.workload);
  }
  return table;
}

Table rig_table(const Explanation& explanation) {
  Table table{.header = {"What differs", "Good", "Bad"}};
  for (const Difference& one : explanation.rig)
    table.add({one.what, one.before.value_or("none"), one.after.value_or("none")});
  return table;
}

std::string runs_line(const Explanation& explanation) {
  if (explanation.pairs.empty()) return "";
  const auto describe = [](const Runs& runs) {
    const RunIdentity& last = runs.back()->run;
    return fmt::format("{}{}, {}{}",
                       runs.size() == 1 ? "one run" : "the median of " + plural(runs.size(), "run"),
                       last.system.empty() ? "" : " on " + last.system, runs.size() == 1 ? "" : "up to ",
                       short_time(last.started));
  };
  const Pair& lead = explanation.pairs.front();
  return fmt::format("Good is {}. Bad is {}.", describe(lead.good), describe(lead.bad));
}

Json explanation_json(const Explanation& explanation) {
  Json compared = Json::array();
  for (const Pair& pair : explanation.pairs)
    compared.push_back({{"good", run_folders(pair.good)}, {"bad", run_folders(pair.bad)}});
  return metrics_of({{kCause, name_of(explanation.cause)},
                     {kSentence, explanation.sentence},
                     {kNext, text_or_null(explanation.next)},
                     {kFingerprint, changes_json(explanation.fingerprint)},
                     {kMoved, changes_json(explanation.moved)},
                     {kNotes, explanation.notes},
                     {kRig, explanation.rig},
                     {kBadIsFaster, explanation.bad_is_faster},
                     {kCompared, compared}});
}

std::string explanation_text(const Explanation& explanation) {
  constexpr size_t kMostRows = 16;
  std::string text = wrap("", explanation.sentence);
  if (!explanation.next.empty()) text += wrap("Next: ", explanation.next);
  for (Table table : {fingerprint_table(explanation), moved_table(explanation), rig_table(explanation)}) {
    if (table.rows.size() > kMostRows) {
      table.notes.push_back(fmt::format("--html and --json list {} more.", table.rows.size() - kMostRows));
      table.rows.resize(kMostRows);
    }
    if (!table.rows.empty()) text += "\n" + table.terminal();
  }
  if (!explanation.notes.empty()) text += "\n";
  for (const std::string& note : explanation.notes) text += wrap("  - ", note);
  return explanation.pairs.empty() ? text : text + "\n" + wrap("  ", runs_line(explanation));
}

std::vector<std::string> explanation_lines(const Explanation& explanation) {
  constexpr size_t kMostFigures = 6;
  std::vector<std::string> lines = {explanation.sentence +
                                    (explanation.next.empty() ? "" : " " + explanation.next)};
  std::vector<std::string> moved;
  for (const Change& change : explanation.moved) {
    if (moved.size() < kMostFigures && explanation.sentence.find(change.amount()) == std::string::npos)
      moved.push_back(within_sentence(change.label) + " " + change.amount());
  }
  if (!moved.empty()) lines.push_back("Also moved: " + join(moved, "; ") + ".");
  lines.insert(lines.end(), explanation.notes.begin(), explanation.notes.end());
  return lines;
}

}  // namespace stoker::explain
