#include "reporting/metrics/mix/answer.h"

#include <fmt/core.h>

#include <algorithm>

#include "engine/base/units.h"
#include "reporting/metrics/hindrance.h"
#include "reporting/metrics/mix/failover.h"
#include "reporting/metrics/mix_metrics.h"
#include "reporting/metrics/mix_score.h"
#include "reporting/metrics/promises.h"
#include "reporting/metrics/qualifiers.h"
#include "reporting/text/sentences.h"

namespace stoker::mix {
namespace {

/// "2 of 3 service-level objectives were met". One that could not be judged was not.
std::string objectives_clause(const Json& metrics) {
  uint64_t met = 0;
  for (const Json& member : metric::kWorkloads.in(metrics)) {
    for (const Json& verdict : member_metric::kSlos.in(member)) met += lookup(verdict, "met") == true ? 1 : 0;
  }
  return fmt::format("{} of {} {} met", met, plural(metric::kSlos.count(metrics), "service-level objective"),
                     met == 1 ? "was" : "were");
}

/// All that went wrong but for the objectives.
std::vector<std::string> mishaps_of(const Result& result) {
  const Json& metrics = result.metrics;
  std::vector<std::string> clauses;
  for (const auto& [name, member] : metric::kWorkloads.in(metrics).items()) {
    if (member_metric::kBrokeAt.number(member)) clauses.push_back(name + " broke");
  }
  if (const uint64_t errors = metric::kErrors.count(metrics); errors > 0)
    clauses.push_back(plural(errors, "request") + " failed");
  if (has_finding(result.findings, kNotRecovered)) clauses.emplace_back("service did not recover");
  return clauses;
}

std::string writes_sentence(const Result& result) {
  if (has_finding(result.findings, kUnverified)) return "Some acknowledged writes could not be read back.";
  const std::optional<uint64_t> checked = promises_read_back(result.metrics);
  if (checked.value_or(0) == 0) return "No write was read back, so whether data can be lost is unknown.";
  return fmt::format("Of {} read back, none was lost.", plural(*checked, "acknowledged write"));
}

}  // namespace

Answer answer_for(const Result& result) {
  const Json& metrics = result.metrics;
  const bool has_events = !metric::kEvents.in(metrics).empty();
  std::vector<std::string> names;
  for (const Part& part : parts(result)) names.push_back(part.name);
  Answer answer = {
      .topic = has_events ? topic::kFailover : "Workloads together",
      .title = fmt::format("Workloads together in “{}”", result.run.model),
      .question = has_events ? "What does a failover, or another event, cost the workloads on this storage?"
                  : names.size() > 1 ? fmt::format("Can {} share this storage?", and_list(names))
                                     : fmt::format("How does this storage serve {}?", and_list(names)),
      .measured = has_events ? "Each workload's rates, waits and errors through every phase, and its writes, "
                               "read back."
                             : "Each workload's rates and waits.",
      .projected = is_reduced(result) ? "The times of scaled-down saves and loads, where they say so." : ""};
  if (has_events)
    answer.assumptions = {{"Events", "Each event's command did to the storage what its name says."}};
  if (has_finding(result.findings, kDataLost)) {
    answer.text = "This storage lost data: writes that it had acknowledged did not read back as written.";
    return answer;
  }
  if (!metric::kRate.number(metrics)) return answer;

  const bool has_objectives = metric::kSlos.count(metrics) > 0;
  const double outage_s = metric::kOutage.number(metrics).value_or(0);
  std::vector<std::string> clauses = mishaps_of(result);
  if (has_objectives) clauses.push_back(objectives_clause(metrics));
  const std::string scaled = is_reduced(result) ? "in a scaled-down run, " : "";
  if (has_events) {
    // A pause is taken out of an outage, so it may have been longer.
    const std::string length =
        (has_finding(result.findings, kClientPaused) ? "about " : at_most(result)) + format_seconds(outage_s);
    const std::string outage =
        outage_s > 0 ? "the longest outage lasted " + length : "no workload had an outage";
    clauses.insert(clauses.begin(), outage);
    answer.text = fmt::format("{}. {}", capitalised(scaled + and_list(clauses)), writes_sentence(result));
    if (has_finding(result.findings, kNoEffect))
      answer.text += " But an event changed nothing that could be seen, so it may have missed this storage.";
    if (outage_s > 0 && mishaps_of(result).empty())
      answer.brief = "comes through its events with an outage of " + length;
    return answer;
  }
  const std::string moved = fmt::format("{} moved {}{}", names.size() > 1 ? "Together they" : "It",
                                        at_least(result), metric::kRate.figure(metrics));
  if (clauses.empty()) {
    answer.text = fmt::format("{}. No objective was set, so nothing was judged.",
                              capitalised(scaled + within_sentence(moved)));
    return answer;
  }
  const char* word = !scaled.empty() || names.size() < 2 ? ""
                     : result.verdict == Verdict::pass   ? "yes: "
                                                         : "no: ";
  answer.text = fmt::format("{}. {}.", capitalised(word + scaled + and_list(clauses)), moved);
  return answer;
}

}  // namespace stoker::mix
