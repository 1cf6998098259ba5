#include "workloads/kvcache/report/trace.h"

#include <fmt/core.h>

#include <algorithm>

#include "engine/base/text.h"
#include "engine/base/units.h"
#include "reporting/metrics/replays.h"
#include "reporting/metrics/search.h"
#include "reporting/text/table.h"
#include "workloads/kvcache/report/score.h"

namespace stoker::kvcache::trace {
namespace {

const FindingKind kNothingStored{"trace_not_stored", Effect::voids,
                                 "A trace's replay neither read nor wrote a block."};

std::string percent_text(const Metric& share, const Json& own) {
  return format_figure(100 * share.number(own).value_or(0), Unit::percent);
}

void judge_replay(const TraceRecord& total, const Plan& plan, Score& score) {
  const auto note = [&](const FindingKind& kind, std::string text) {
    score.findings.emplace_back(kind, std::move(text));
  };
  const Json& asked = metric::kTrace.in(plan.sizing);
  if (total.reads.count() + total.writes.count() + total.unwritten_blocks == 0)
    note(kNothingStored,
         "No block reached storage. The memory tiers held them all, or no prompt was admitted. Lower "
         "--gpu-mem-gb and --cpu-mem-gb, or replay more of the trace.");
  if (total.lacked_room) {
    note(kObjectsEvicted,
         fmt::format(
             "The free space holds {}, so {} of prompt tokens hit, where the planned capacity gives {}.",
             plural(total.capacity_blocks.value_or(0), "block"),
             percent_text(metric::kTokenHitRate, metric::kTrace.in(score.metrics)),
             percent_text(metric::kTokenHitRate, asked)));
  } else if (total.evicted_blocks > 0) {
    note(kObjectsEvicted,
         fmt::format("The cache reached its capacity of {}, and evicted {}.",
                     plural(total.capacity_blocks.value_or(0), "block"), format_count(total.evicted_blocks)));
  }

  const double late_s = total.lateness.quantile_s(0.99);
  const bool is_late = late_s > 0.05 && late_s > total.cache_wait.quantile_s(0.99) / 10;
  if (is_late)
    note(kReplayLate, fmt::format("The client could not keep up with the trace: a hundredth of the requests "
                                  "were sent over {} late. Lower --speed or --copies, or add hosts.",
                                  format_seconds(late_s)));
  const double planned_s = plan.needs.seconds.value_or(0);
  const double write_wait_s = total.write_wait.quantile_s(0.99);
  const double longest_s = std::max(write_wait_s, total.cache_wait.quantile_s(0.99));
  const bool unfinished = total.unfinished_requests > 0 || (total.unwritten_blocks > 0 && write_wait_s > 1);
  const bool overran = total.elapsed_s > 1.2 * planned_s + 1 && longest_s > std::max(1.0, 2 * late_s);
  if (unfinished || overran) {
    note(kStorageBehind,
         fmt::format("The storage did not keep up with the trace, which asks for {} of reads and {} of "
                     "writes: {}. The waits grow with the run's length. `search` finds a load that it holds.",
                     metric::kReadRate.figure(asked), metric::kWriteRate.figure(asked),
                     unfinished ? fmt::format("{} and {} were still waiting at the end",
                                              plural(total.unfinished_requests, "request"),
                                              plural(total.unwritten_blocks, "block"))
                                : fmt::format("{} of it took {}", format_seconds(planned_s),
                                              format_seconds(total.elapsed_s))));
  }
  score.demand_met = !is_late && !unfinished && !overran;
}

void score_copies(const Evidence& evidence, const search::SearchEvidence& record, Score& score) {
  const search::Probes runs = confirming_runs(record);
  metric::kMaxCopies.slot(score.metrics) = record.confirmed;
  set_mean(score.metrics, metric::kRequestRate, runs, &search::Probe::value);
  set_target_and_traffic(evidence, record, score.metrics);
  if (!runs.empty()) metric::kTokenHitRate.slot(score.metrics) = runs.back()->workload;
}

void add_search_details(const Result& result, Table& table) {
  if (metric::kMaxCopies.count(result.metrics) == 0) {
    table.notes.emplace_back("Not even one copy holds. A --speed below 1 tries a part of the trace's load.");
    return;
  }
  table.add({"There", fmt::format("{} requests, and {} of prompt tokens hit",
                                  metric::kRequestRate.figure(result.metrics),
                                  percent_text(metric::kTokenHitRate, result.metrics))});
}

const SearchReport kCopySearchReport = {
    .load = "copy",
    .value = "requests",
    .latency = "storage wait",
    .ceiling_flag = "--max-copies",
    .value_chart = "Requests a second against copies of the trace",
    .load_axis = "Copies",
    .value_axis = "Requests a second",
    .score = score_copies,
    .tracked = [] { return std::vector<Metric>{metric::kMaxCopies}; },
    .answer = [](const Result& result) { return search::loads_within_target(result, metric::kMaxCopies); },
    .add_details = add_search_details};

}  // namespace

STOKER_JSON_FIELDS(TraceRecord, format_version, elapsed_s, requests, blocks, input_tokens, hits, hit_tokens,
                   read_blocks, written_blocks, evicted_blocks, unfinished_requests, unwritten_blocks,
                   capacity_blocks, lacked_room, reads, writes, cache_wait, write_wait, lateness, offload)

void TraceRecord::merge(const TraceRecord& other) {
  elapsed_s = std::max(elapsed_s, other.elapsed_s);
  for (const auto count :
       {&TraceRecord::requests, &TraceRecord::blocks, &TraceRecord::input_tokens, &TraceRecord::hits,
        &TraceRecord::hit_tokens, &TraceRecord::read_blocks, &TraceRecord::written_blocks,
        &TraceRecord::evicted_blocks, &TraceRecord::unfinished_requests, &TraceRecord::unwritten_blocks})
    this->*count += other.*count;
  if (other.capacity_blocks) capacity_blocks = capacity_blocks.value_or(0) + *other.capacity_blocks;
  lacked_room = lacked_room || other.lacked_room;
  reads.merge(other.reads);
  writes.merge(other.writes);
  cache_wait.merge(other.cache_wait);
  write_wait.merge(other.write_wait);
  lateness.merge(other.lateness);
  offload.merge(other.offload);
}

Score score(const Evidence& evidence) {
  TraceRecord total;
  for (const RankEvidence& rank : evidence.ranks) total.merge(rank.workload.get<TraceRecord>());
  const Json& asked = metric::kTrace.in(evidence.plan.sizing);
  const auto share = [](uint64_t part, uint64_t whole) {
    return ratio(static_cast<double>(part), static_cast<double>(whole));
  };
  const auto rate = [&](uint64_t count) { return ratio(static_cast<double>(count), total.elapsed_s); };
  Json own;
  for (const Metric* kept : {&metric::kCopies, &metric::kBlockTokens, &metric::kBlockBytes, &metric::kAdmit})
    kept->slot(own) = kept->in(asked);
  own.update(metrics_of({{metric::kCapacity, total.capacity_blocks},
                         {metric::kRequests, total.requests},
                         {metric::kRequestRate, rate(total.requests - total.unfinished_requests)},
                         {metric::kInputTokens, total.input_tokens},
                         {metric::kBlocks, total.blocks},
                         {metric::kHits, total.hits},
                         {metric::kHitRate, share(total.hits, total.blocks)},
                         {metric::kTokenHitRate, share(total.hit_tokens, total.input_tokens)},
                         {metric::kReadBlocks, total.read_blocks},
                         {metric::kWrittenBlocks, total.written_blocks},
                         {metric::kEvictedBlocks, total.evicted_blocks},
                         {metric::kReadRate, rate(total.reads.bytes)},
                         {metric::kWriteRate, rate(total.writes.bytes)},
                         {metric::kCacheWait, latency_summary(total.cache_wait)},
                         {metric::kWriteWait, latency_summary(total.write_wait)},
                         {metric::kRead, latency_summary(total.reads.latency)},
                         {metric::kWrite, latency_summary(total.writes.latency)},
                         {metric::kLateness, latency_summary(total.lateness)},
                         {metric::kUnfinished, total.unfinished_requests},
                         {metric::kUnwritten, total.unwritten_blocks}}));
  Score score{.metrics = {{"mode", "trace"}}};
  metric::kTrace.slot(score.metrics) = own;
  judge_replay(total, evidence.plan, score);
  score_offload(total.offload, evidence.plan, static_cast<double>(total.reads.largest), score);
  return score;
}

std::vector<Metric> tracked() {
  Metric wait = metric::kCacheWait.at(Percentile::p99).under(metric::kTrace.key);
  wait.label = "Wait for storage P99";
  return {metric::kReadRate.under(metric::kTrace.key), metric::kWriteRate.under(metric::kTrace.key),
          kvcache::metric::kFirstTokenWith.at(Percentile::p95), wait};
}

void add_qualifiers(const Result& result, std::vector<Qualifier>& found) {
  const Json& own = lookup(result.settings, "trace");
  const auto add = [&](bool applies, std::string label) {
    if (applies) found.push_back({Qualifier::Kind::other_load, std::move(label)});
  };
  add(true, plural(count_at(own, "requests"), "request"));
  add(count_at(own, "copies") > 1, plural(count_at(own, "copies"), "copy"));
  add(lookup(own, "speed") != 1, fmt::format("{:g} × speed", lookup_number(own, "speed").value_or(1)));
  add(lookup(own, "layout") != "files", lookup_text(own, "layout"));
  add(lookup(own, "admit") != "always",
      "stored " + replace_all("on " + lookup_text(own, "admit"), "on on-", "on "));
  add(own.contains("capacity_blocks"), "room for " + plural(count_at(own, "capacity_blocks"), "block"));
}

Tables describe(const Result& result) {
  const Json& own = metric::kTrace.in(result.metrics);
  Table counts;
  counts.add({"Requests", fmt::format("{}; {} of their tokens hit", metric::kRequests.figure(own),
                                      percent_text(metric::kTokenHitRate, own))});
  counts.add({"Read", fmt::format("{} of {}, at {}", plural(metric::kReadBlocks.count(own), "block"),
                                  metric::kBlockBytes.figure(own), metric::kReadRate.figure(own))});
  counts.add({"Written", fmt::format("{}, at {}", plural(metric::kWrittenBlocks.count(own), "block"),
                                     metric::kWriteRate.figure(own))});
  std::vector<LatencyRow> waits;
  for (const Metric* wait :
       {&metric::kCacheWait, &metric::kWriteWait, &metric::kRead, &metric::kWrite, &metric::kLateness})
    waits.push_back({wait->label, wait->in(own)});
  return {offload_table(result), counts, is_reduced(result) ? Table() : latency_table(waits)};
}

Tables describe_sizes(const Result& result) {
  Table table{{"Stored", "Blocks", "Space", "Tokens hit", "Read", "Write", "Peak read", "Writes a day",
               "Drive writes"}};
  for (const Json& row : metric::kCurve.in(metric::kTrace.in(result.metrics))) {
    table.add({metric::kAdmit.text(row),
               metric::kCapacity.number(row) ? metric::kCapacity.figure(row) : "unlimited",
               metric::kSpace.figure(row), percent_text(metric::kTokenHitRate, row),
               metric::kReadRate.figure(row), metric::kWriteRate.figure(row),
               metric::kPeakReadRate.figure(row), metric::kDailyWrites.figure(row),
               metric::kDriveWrites.figure(row)});
  }
  if (table.rows.empty()) return {};
  table.notes = {
      "Drive writes are a day's writes ÷ the space; a larger drive spreads them further. A longer trace "
      "would fill more."};
  return {table};
}

std::string headline(const Result& result) {
  const Json& own = metric::kTrace.in(result.metrics);
  std::string rates =
      fmt::format("read {}, write {}", metric::kReadRate.figure(own), metric::kWriteRate.figure(own));
  if (is_reduced(result) || kvcache::metric::kFirstTokenWith.in(result.metrics).is_null()) return rates;
  return fmt::format("first token P95 {} ({} without storage), {}",
                     kvcache::metric::kFirstTokenWith.at(Percentile::p95).figure(result.metrics),
                     kvcache::metric::kFirstTokenWithout.at(Percentile::p95).figure(result.metrics), rates);
}

const SearchReport* search_report(const Json& settings) {
  return is_trace(settings) ? &kCopySearchReport : nullptr;
}

}  // namespace stoker::kvcache::trace
