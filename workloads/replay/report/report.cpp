#include "workloads/replay/report/report.h"

#include <fmt/core.h>

#include "engine/base/units.h"
#include "reporting/metrics/answer.h"
#include "reporting/metrics/replays.h"
#include "reporting/text/table.h"

namespace stoker::replay {
namespace {

const FindingKind kDiverged{"replay_diverged", Effect::voids,
                            "Over a hundredth of a replay's calls went otherwise than the job's."};

constexpr MetricGroup kGroup{"Replay"};
const ListedMetric kDuration{kGroup,
                             {"duration_s", "The job would take", Unit::seconds, Metric::Role::latency},
                             "The job's own pauses and this storage's times, without the replay's lateness; "
                             "and what it took when traced"};
const ListedMetric kTraced{kGroup, {"traced_duration_s", "When traced, it took", Unit::seconds}};
const ListedMetric kCalls{
    kGroup, {"calls", "Calls"}, "What the replay did, and the time that all threads spent in it"};
const ListedMetric kOpens{kGroup, {"opens", "Opens"}};
const ListedMetric kReadBytes{kGroup, {"read_bytes", "Read", Unit::bytes}};
const ListedMetric kWriteBytes{kGroup, {"write_bytes", "Written", Unit::bytes}};
const ListedMetric kCallTime{kGroup, {"calls_s", "Time in calls", Unit::seconds}};
const ListedMetric kDivergedCalls{
    kGroup, {"diverged_calls", "Diverged"}, "Calls that failed or fell short, where the job's had not"};
const ListedMetric kOpen{kGroup, {"latency_s.open", "open", Unit::seconds}, "Each kind of call"};
const ListedMetric kRead{kGroup, {"latency_s.read", "read", Unit::seconds, Metric::Role::latency}};
const ListedMetric kWrite{kGroup, {"latency_s.write", "write", Unit::seconds}};
const ListedMetric kFlush{kGroup, {"latency_s.sync", "flush", Unit::seconds}};
const ListedMetric kOther{kGroup, {"latency_s.other", "other calls", Unit::seconds}};
const ListedMetric kLateness{kGroup,
                             {"latency_s.lateness", "the replay's own lateness", Unit::seconds},
                             "How long after their time calls were made"};

Score score_replay(const Evidence& evidence) {
  const auto record = evidence.ranks.at(0).workload.get<ReplayRecord>();
  Score score{.metrics = metrics_of({{kDuration, record.duration_s},
                                     {kTraced, record.traced_duration_s},
                                     {kCalls, record.calls},
                                     {kOpens, record.opens},
                                     {kReadBytes, record.read_bytes},
                                     {kWriteBytes, record.write_bytes},
                                     {kCallTime, record.calls_s},
                                     {kDivergedCalls, record.diverged},
                                     {kOpen, latency_summary(evidence.latency("open"))},
                                     {kRead, latency_summary(evidence.latency("read"))},
                                     {kWrite, latency_summary(evidence.latency("write"))},
                                     {kFlush, latency_summary(evidence.latency("sync"))},
                                     {kOther, latency_summary(evidence.latency("other"))},
                                     {kLateness, latency_summary(record.lateness)}})};
  if (100 * record.diverged > record.calls) {
    score.findings.emplace_back(
        kDiverged,
        fmt::format("{} of {} failed or fell short, where the job's had not. If files are missing, run "
                    "`datagen` again. Otherwise the trace lacks calls that made them.",
                    format_count(record.diverged), plural(record.calls, "call")));
  }
  const double late_s = record.lateness.quantile_s(0.99);
  score.demand_met = late_s <= 0.05 + 0.05 * record.duration_s;
  if (!score.demand_met)
    score.findings.emplace_back(
        kReplayLate,
        fmt::format("The client could not keep up: a hundredth of the calls were made over {} late, so "
                    "storage had less load than the job would give it. Use a host with more cores.",
                    format_seconds(late_s)));
  return score;
}

std::string replay_headline(const Result& result) {
  return fmt::format("the job would take {} ({} when traced)", kDuration.figure(result.metrics),
                     kTraced.figure(result.metrics));
}

Tables describe_replay(const Result& result) {
  Table totals;
  for (const Metric* figure : {&kDuration, &kTraced, &kCallTime, &kOpens, &kReadBytes, &kWriteBytes})
    totals.add({figure->label, figure->figure(result.metrics)});
  totals.notes = {
      "Every pause lasts as long as it did, though a loader's waits would shrink on slower storage. For a "
      "training job, `stoker profile --output` gives a workload that knows its steps."};
  std::vector<LatencyRow> rows;
  for (const Metric* latency : {&kOpen, &kRead, &kWrite, &kFlush, &kOther, &kLateness})
    rows.push_back({latency->label, latency->in(result.metrics)});
  return {totals, latency_table(rows)};
}

Answer answer_of_replay(const Result& result) {
  const std::string duration = kDuration.figure(result.metrics);
  // A late replay gave the storage less load than the job would, so its time is no bound either way.
  const bool is_late = has_finding(result.findings, kReplayLate);
  return {.topic = "Your job",
          .title = "Replay of a traced job",
          .question = "How long would the traced job take on this storage?",
          .text = fmt::format(
              "{} would take about {}, where it took {} when it was traced.",
              is_late ? "Undecided: the replay fell behind, and so made a lighter load. Under that, the job"
                      : "By a replay of its calls, the job",
              duration, kTraced.figure(result.metrics)),
          .assumptions = {{"Pauses", "Each pause between the job's calls lasts as long as it did."}},
          .measured = "The time of each call on this storage.",
          .predicted = "The job's duration, from those times and its own pauses."};
}

}  // namespace

STOKER_JSON_FIELDS(ReplayRecord, format_version, calls, opens, read_bytes, write_bytes, diverged, calls_s,
                   duration_s, traced_duration_s, lateness)

const WorkloadReport& report() {
  static const WorkloadReport report = {
      .workload = "replay",
      .scorers = {{.action = Action::run,
                   .score = score_replay,
                   .describe = describe_replay,
                   .headline = replay_headline,
                   .tracked =
                       [](const Result&) {
                         return std::vector<Metric>{kDuration, kRead.at(Percentile::p99)};
                       }}},
      .answer = answer_of_replay};
  return report;
}

}  // namespace stoker::replay
