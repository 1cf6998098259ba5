#include "workloads/precondition/report/report.h"

#include <fmt/core.h>

#include <algorithm>

#include "engine/base/statistics.h"
#include "engine/base/units.h"
#include "reporting/metrics/answer.h"
#include "reporting/text/table.h"
#include "workloads/precondition/report/metrics.h"

namespace stoker::precondition {
namespace {

const FindingKind kNotSteady{"not_steady", Effect::fails,
                             "Preconditioning ran out of time before the write rate was steady."};

Score score_precondition(const Evidence& evidence) {
  constexpr size_t kLastRounds = 5;
  const Json& record = evidence.ranks.at(0).workload;
  const auto rounds = lookup(record, "rounds_bytes_per_s").get<std::vector<double>>();
  const std::vector<double> last(rounds.end() - std::min<std::ptrdiff_t>(std::ssize(rounds), kLastRounds),
                                 rounds.end());
  const double filled = lookup_number(record, "filled_bytes").value_or(0);
  const double rewritten = lookup_number(record, "rewritten_bytes").value_or(0);
  double filling_s = 0;
  std::optional<double> fullest;
  for (const RankEvidence& rank : evidence.ranks) {
    filling_s = std::max(filling_s, rank.phases.at(0).duration_s);
    fullest = std::max(fullest, lookup_number(rank.workload, "fill"));
  }
  const bool steady = lookup(record, "steady") == true;
  Score score{.metrics = metrics_of({{metric::kFillPercent, fullest ? Json(100 * *fullest) : Json()},
                                     {metric::kFilledBytes, static_cast<uint64_t>(filled)},
                                     {metric::kWriteBytes, static_cast<uint64_t>(filled + rewritten)},
                                     {metric::kPasses, ratio(rewritten, filled)},
                                     {metric::kFillRate, ratio(filled, filling_s)},
                                     {metric::kWriteRate, mean(last)},
                                     {metric::kSteady, steady},
                                     {metric::kRoundRates, rounds}})};
  metric::kWriteRate.under("samples").slot(score.metrics) = last;
  if (!steady) {
    score.findings.push_back(
        {kNotSteady, fmt::format("The time ran out after {} passes, before the write rate was steady. Raise "
                                 "--max-time, or --round-time if the rate swings.",
                                 format_number(ratio(rewritten, filled).value_or(0)))});
  }
  return score;
}

std::string precondition_headline(const Result& result) {
  const auto fill = metric::kFillPercent.number(result.metrics);
  return fmt::format("{}{} at {}", fill ? fmt::format("{:.0f}% full, ", *fill) : "",
                     metric::kSteady.in(result.metrics) == true ? "steady" : "not steady",
                     metric::kWriteRate.figure(result.metrics));
}

Tables describe_precondition(const Result& result) {
  Table table;
  table.add({"Filled", metric::kFilledBytes.figure(result.metrics) + " at " +
                           metric::kFillRate.figure(result.metrics)});
  table.add({"Rewritten", fmt::format("{} × that, in {}", metric::kPasses.figure(result.metrics),
                                      plural(metric::kRoundRates.in(result.metrics).size(), "round"))});
  table.add({"Now", precondition_headline(result)});
  return {table};
}

std::vector<Metric> tracked_of_precondition(const Result&) { return {metric::kWriteRate}; }

Answer answer_of_filling(const Result& result) {
  const auto fill = metric::kFillPercent.number(result.metrics);
  const std::string rate = at_least(result) + metric::kWriteRate.figure(result.metrics);
  return {
      .topic = "Steady writes",
      .title = "Filling and rewriting",
      .question = "How fast does this storage write once it is filled and has settled?",
      .text = metric::kSteady.in(result.metrics) == true
                  ? fmt::format("This storage settles at {}{}.", rate,
                                fill ? fmt::format(" when {:.0f}% full", *fill) : "")
                  : fmt::format("Unknown: the rate had not settled when the time ran out. It was {}.", rate),
      .measured = "The rate of each round of rewriting."};
}

}  // namespace

const WorkloadReport& report() {
  static const WorkloadReport report = {
      .workload = "precondition",
      .scorers = {Scorer{.action = Action::run,
                         .score = score_precondition,
                         .describe = describe_precondition,
                         .headline = precondition_headline,
                         .tracked = tracked_of_precondition,
                         .has_criterion = [](const Result&) { return true; }}},
      .answer = answer_of_filling};
  return report;
}

}  // namespace stoker::precondition
