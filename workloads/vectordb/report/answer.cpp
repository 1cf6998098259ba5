// How many vector queries the storage serves, in a buyer's words.
#include "reporting/metrics/answer.h"

#include <fmt/core.h>

#include "engine/base/text.h"
#include "engine/base/units.h"
#include "reporting/metrics/load_curve.h"
#include "reporting/metrics/search.h"
#include "reporting/metrics/search_metrics.h"
#include "workloads/vectordb/report/metrics.h"
#include "workloads/vectordb/report/report.h"
#include "workloads/vectordb/report/score.h"
#include "workloads/vectordb/report/search.h"

namespace stoker::vectordb {
namespace {

/// "900 queries a second over 100,000 vectors, at a recall of 0.950". A rate means nothing without both.
std::string queries_served(const Result& result, const std::string& bound) {
  const Json& metrics = result.metrics;
  const uint64_t vectors = count_at(result.settings, "num_vectors");
  const bool is_synthetic = lookup(result.settings, "distribution") == "synthetic";
  return fmt::format("{}{} queries a second{}, {}", bound,
                     format_number(metric::kQps.number(metrics).value_or(0)),
                     vectors > 0 ? " over " + plural(vectors, is_synthetic ? "node" : "vector") : "",
                     is_synthetic                      ? "in a synthetic graph that has no recall"
                     : metric::kRecall.number(metrics) ? "at a recall of " + metric::kRecall.figure(metrics)
                                                       : "at an unknown recall");
}

void answer_most_queries(const Result& result, Answer& answer) {
  const Json& metrics = result.metrics;
  const std::string target = search::metric::kMaxP99.figure(metrics);
  const std::string cause = search::metric::kLimitedBy.text(metrics);
  if (cause == "recall") {
    answer.text = fmt::format("Unknown: the index reaches a recall of only {}, so no load was tried.",
                              metric::kRecall.figure(metrics));
  } else if (!metric::kQps.number(metrics)) {
    answer.text = fmt::format(
        "None within the target: even at the lightest load, over 1% of queries failed "
        "or took longer than {}.",
        target);
  } else {
    const std::string served = queries_served(result, search::at_least(result, kLimitNotReached));
    answer.text = fmt::format("This storage serves {}, with 99% of them answered within {}.", served, target);
    if (cause == "client") answer.text += " The client, not the storage, was the limit.";
    answer.brief = "serves " + served;
  }
}

void answer_queries(const Result& result, Answer& answer) {
  const Json& metrics = result.metrics;
  if (!metric::kQps.number(metrics)) return;
  const std::string served = queries_served(result, at_least(result));
  const auto arriving = lookup_number(result.tunables, "arrival_rate");
  if (arriving) {
    answer.question =
        fmt::format("Does this storage keep up with {} vector queries a second?", format_number(*arriving));
    answer.text = fmt::format("{}. It serves {}.", result.verdict == Verdict::pass ? "Yes" : "No", served);
  } else {
    const uint64_t clients = count_at(result.tunables, "num_query_processes");
    answer.text =
        fmt::format("{} storage serves {}.",
                    clients > 0 ? fmt::format("To {}, this", plural(clients, "client")) : "This", served);
  }
  if (const Metric tail = metric::kQueryLatency.at(Percentile::p99); tail.number(metrics))
    answer.text += fmt::format(" 99% are answered within {}.", tail.figure(metrics));
  if (const uint64_t failed = metric::kFailedQueries.count(metrics); failed > 0)
    answer.caveats.push_back(plural(failed, "query") + " failed.");
  answer.brief = "serves " + served;
}

}  // namespace

Answer answer_for(const Result& result) {
  const bool on_server = lookup(result.settings, "vdb_engine") == "milvus";
  // The model is named as "native/DISKANN".
  const std::string index = result.run.model.substr(result.run.model.find('/') + 1);
  Answer answer = {.topic = topic::kQueries,
                   .title = fmt::format("Vector search with {}{}", index, on_server ? " on Milvus" : ""),
                   .question = "How many vector queries a second does this storage serve?",
                   .assumptions = {{"Recall", "The share of the true nearest vectors that an answer holds."}},
                   .measured = "The rate and the time of queries, and their recall.",
                   .sharper = fmt::format("stoker whatif vectordb {0} datagen --storage-root {1} && "
                                          "stoker whatif vectordb {0} search --storage-root {1}",
                                          index, kFolderWord)};
  result.run.action == Action::search ? answer_most_queries(result, answer) : answer_queries(result, answer);
  // The rate of a toy index is no way to sum up a system.
  constexpr uint64_t kTellingVectors = 100'000;
  if (count_at(result.settings, "num_vectors") < kTellingVectors) answer.brief.clear();
  if (has_finding(result.findings, kSearchedInMemory)) {
    withdraw(answer, index + " is searched in memory, so its query rate is not the storage's");
    answer.measured = "Of the storage, only the loading of the index.";
  }
  if (has_finding(result.findings, kStorageUnverified))
    answer.caveats.emplace_back("No device counted the server's reads, so its memory may have answered.");
  if (has_finding(result.findings, kSmallWorkingSet))
    answer.caveats.emplace_back("The index is small enough for a cache in the storage to hold it.");
  return answer;
}

}  // namespace stoker::vectordb
