#include "reporting/html/summary.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>
#include <set>
#include <tuple>

#include "engine/base/text.h"
#include "engine/base/units.h"
#include "reporting/judge/flaw.h"
#include "reporting/metrics/power_metrics.h"
#include "reporting/metrics/promises.h"
#include "reporting/metrics/qualifiers.h"
#include "reporting/metrics/verdict_word.h"
#include "reporting/text/sentences.h"

namespace stoker::html {
namespace {

using SummaryEntry = SystemSummary::Entry;

constexpr std::array<std::string_view, 6> kBuyersTopics = {topic::kAcceleratorsFed,  topic::kCheckpointStall,
                                                           topic::kFirstTokenSaving, topic::kQueries,
                                                           topic::kLatencyKnee,      topic::kFailover};

/// A sound run tells more than a scaled one, a search more than a run, and a heavy load that held more than a
/// light one.
auto telling(const SummaryEntry& entry) {
  const Result& run = *entry.run;
  const bool held = has_criterion(run) && run.verdict == Verdict::pass && run.run.action == Action::run;
  return std::tuple(!entry.answer.is_withdrawn, !is_reduced(run), run.run.action == Action::search,
                    !has_qualifier(run, Qualifier::Kind::other_load), held ? units_of(run) : 0,
                    run.run.started);
}

/// Of one load's entries, newest first: the most telling, and any newer news that is bad.
void choose_entries(const std::vector<SummaryEntry>& entries, std::vector<SummaryEntry>& chosen) {
  const auto best = std::ranges::max_element(entries, {}, telling);
  chosen.push_back(*best);
  const auto lost = std::ranges::find_if(
      entries, [](const SummaryEntry& entry) { return has_finding(entry.run->findings, kDataLost); });
  const auto failed =
      lost != entries.end() ? lost : std::find_if(entries.begin(), best, [](const SummaryEntry& entry) {
        return entry.run->verdict != Verdict::pass;
      });
  if (failed != best) chosen.push_back(*failed);
}

std::string watts_sentence(const SystemSummary& summary) {
  std::vector<double> watts;
  for (const SummaryEntry& entry : summary.entries) {
    const auto mean = power_metric::kMeanWatts.number(entry.run->metrics);
    if (mean && !entry.answer.is_withdrawn) watts.push_back(*mean);
  }
  std::vector<std::string> sentences;
  if (!watts.empty()) {
    const std::string least = format_number(std::ranges::min(watts));
    const std::string most = format_number(std::ranges::max(watts));
    sentences.push_back(fmt::format("It drew {} W, as measured during {}.",
                                    least == most ? most : least + " to " + most,
                                    plural(watts.size(), "run")));
  }
  if (summary.description && summary.description->provisioned_watts) {
    sentences.push_back(fmt::format("Its power supplies' nameplates add up to {} W.",
                                    format_number(*summary.description->provisioned_watts)));
  }
  return join(sentences, " ");
}

/// The first few that are not empty, one of each topic, as a list.
std::string briefs_of(const std::vector<SummaryEntry>& entries, std::string Answer::*brief) {
  constexpr size_t kMostClauses = 3;
  std::vector<std::string> clauses;
  std::set<std::string> topics;
  for (const auto& [run, answer] : entries) {
    if (!(answer.*brief).empty() && clauses.size() < kMostClauses && topics.insert(answer.topic).second)
      clauses.push_back(answer.*brief);
  }
  return and_list(clauses);
}

}  // namespace

const Result* worst_of_its_set(const Report& report, const Result* run) {
  for (const ReportRow& row : report.rows()) {
    if (row.set.runs.back() == run && !row.set.reported.empty()) return worst_run(row.set.reported);
  }
  return run;
}

Answer answer_in(const Report& report, const Result& run) {
  Answer answer = answer_of(run);
  for (const ReportRow& row : report.rows()) {
    if (row.set.lost_a_file && std::ranges::count(row.set.runs, &run) > 0) withdraw(answer, row.set.note);
  }
  return answer;
}

std::string SystemSummary::sentences() const {
  size_t unknown = 0;
  size_t scaled = 0;
  size_t short_of = 0;
  size_t qualified = 0;
  size_t sound = 0;
  const char* loss = "";
  for (const Entry& entry : entries) {
    const Answer& answer = entry.answer;
    if (has_finding(entry.run->findings, kDataLost))
      loss = "This storage lost data that it had acknowledged. ";
    ++(answer.is_withdrawn                   ? unknown
       : is_reduced(*entry.run)              ? scaled
       : entry.run->verdict != Verdict::pass ? short_of
       : !answer.caveats.empty()             ? qualified
                                             : sound);
  }
  std::vector<std::string> counts;
  const auto count = [&](size_t number, const char* one, const char* many) {
    if (number > 0) counts.push_back(fmt::format("{} {}", number, number == 1 ? one : many));
  };
  count(short_of, "falls short of its goal", "fall short of their goals");
  count(scaled, "comes from a scaled-down run", "come from scaled-down runs");
  const bool more = !counts.empty();
  count(qualified, more ? "more has a caveat" : "has a caveat", more ? "more have caveats" : "have caveats");
  count(unknown, "is unknown", "are unknown");
  const std::string rest =
      counts.empty() ? ""
      : entries.size() == 1
          ? fmt::format("The answer below{}.", counts[0].substr(1))
          : fmt::format("Of the {} below, {}.", plural(entries.size(), "answer"), and_list(counts));
  const std::string in_full = briefs_of(entries, &Answer::brief);
  const std::string in_small = briefs_of(entries, &Answer::scaled_brief);
  const std::string first =
      !in_full.empty()    ? fmt::format("It {}.", in_full)
      : !in_small.empty() ? fmt::format("On scaled-down loads, it {}; full size may differ.", in_small)
      : short_of + qualified + sound == 0 ? "No run here tells what it does at full size."
      : counts.empty()                    ? "Each run's answer is below."
                                          : "";
  return loss + std::string(trim(first + " " + rest));
}

std::vector<SystemSummary> summarize_systems(const Report& report, const std::vector<const Result*>& newest) {
  std::set<std::string> questions;
  std::map<std::string, std::map<std::string, std::vector<SummaryEntry>>> by_system;
  for (size_t i = newest.size(); i-- > 0;) {
    const RunIdentity& identity = newest[i]->run;
    const Result* run = worst_of_its_set(report, newest[i]);
    Answer answer = answer_in(report, *run);
    // A newer run of the same load, with other tunables, replaces an older one's answer.
    const std::string asked = join({identity.system, answer.question, run->settings_hash, identity.sweep,
                                    answer.is_withdrawn ? "unknown" : ""},
                                   "\n");
    if (!questions.insert(asked).second) continue;
    const std::string load = answer.topic + "\n" + answer.title;
    by_system[system_name(*run)][load].push_back({run, std::move(answer)});
  }
  std::vector<SystemSummary> summaries;
  for (const auto& [name, by_load] : by_system) {
    SystemSummary& summary = summaries.emplace_back(SystemSummary{name});
    for (const auto& [load, entries] : by_load) choose_entries(entries, summary.entries);
    std::ranges::stable_sort(summary.entries, std::greater(), telling);
    std::ranges::stable_sort(summary.entries, {}, [](const SummaryEntry& entry) {
      return std::pair(std::ranges::find(kBuyersTopics, entry.answer.topic), entry.answer.topic);
    });
    for (const SummaryEntry& entry : summary.entries) {
      if (!summary.description)
        summary.description = report.system_of(static_cast<size_t>(entry.run - report.runs().data()));
    }
  }
  return summaries;
}

void add_summary(Page& page, const SystemSummary& summary) {
  constexpr size_t kMostOfATopic = 6;
  std::vector<SummaryLine> lines;
  std::map<std::string, size_t> shown;
  std::vector<const Result*> runs;
  std::vector<std::string> projected;
  std::vector<std::string> predicted;
  for (const auto& [run, answer] : summary.entries) {
    runs.push_back(run);
    const size_t place = shown[answer.topic]++;
    if (place == kMostOfATopic) lines.push_back({"", "", "More follow among the runs."});
    if (place >= kMostOfATopic) continue;
    lines.push_back({place == 0 ? answer.topic : "",
                     fmt::format("{}, {}", stoker::plain_title(*run), short_time(run->run.started)),
                     answer.text, join(answer.caveats, " ")});
    const auto note = [topic = answer.topic](std::vector<std::string>& notes, const std::string& text) {
      const std::string line = fmt::format("{}: {}", topic, within_sentence(text));
      if (!text.empty() && std::ranges::count(notes, line) == 0) notes.push_back(line);
    };
    note(projected, answer.projected);
    note(predicted, answer.predicted);
  }
  std::vector<std::string> missing;
  for (const std::string_view topic : kBuyersTopics) {
    if (!shown.contains(std::string(topic))) missing.push_back(within_sentence(std::string(topic)));
  }
  if (const std::string watts = watts_sentence(summary); !watts.empty()) {
    lines.push_back({"Watts", "", watts});
  } else {
    missing.emplace_back("watts");
  }
  if (!missing.empty()) lines.push_back({"Not measured", "", capitalised(and_list(missing)) + "."});
  page.summary(lines);
  page.panels({rig_panel(runs, summary.description),
               {"What was assumed",
                {{"The load", "The I/O is real, and accelerators are emulated by waiting."},
                 {"The rest", "Each run's own assumptions are in its section."}}},
               sources_panel({.measured = "Every figure that is not named here, or marked as unknown.",
                              .projected = join(projected, " "),
                              .predicted = join(predicted, " ")})});
}

}  // namespace stoker::html
