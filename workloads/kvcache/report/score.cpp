#include "workloads/kvcache/report/score.h"

#include <fmt/core.h>

#include <algorithm>

#include "engine/base/units.h"
#include "reporting/metrics/hindrance.h"
#include "reporting/metrics/qualifiers.h"
#include "workloads/kvcache/report/metrics.h"
#include "workloads/kvcache/report/trace.h"

namespace stoker::kvcache {
namespace {

const FindingKind kStorageNotReached{"storage_not_reached", Effect::voids,
                                     "The memory tiers held the whole KV cache."};
const FindingKind kTooShort{"too_short", Effect::voids, "No request finished inside the timed window."};
const FindingKind kFewReads{"few_reads", Effect::informs, "Too few objects were read for a P95."};
const FindingKind kMuchUnfinished{
    "much_unfinished", Effect::informs,
    "Over a tenth of the bytes were of objects unfinished at the end, which do not count."};
const FindingKind kLoadLimited{"load_limited", Effect::informs,
                               "The storage served all that was offered, so the rates are the load's."};

std::optional<double> quotient(uint64_t numerator, uint64_t denominator) {
  return ratio(static_cast<double>(numerator), static_cast<double>(denominator));
}

Json object_sizes(const Transfers& moved) {
  const auto if_any = [&](uint64_t size) { return moved.count() > 0 ? Json(size) : Json(); };
  return {{"count", moved.count()},
          {"min", if_any(moved.smallest)},
          {"mean", quotient(moved.bytes, moved.count())},
          {"max", if_any(moved.largest)}};
}

Json lookup_metrics(const Lookups& lookups) {
  return {{"hits", lookups.hits},
          {"misses", lookups.misses},
          {"hit_rate", quotient(lookups.hits, lookups.hits + lookups.misses)}};
}

void add_tier_metrics(const TrialRecord& total, Json& metrics) {
  uint64_t accesses = total.misses() + total.shared_reads;
  for (const TierRecord& tier : total.tiers) accesses += tier.reads.count();
  for (size_t i = 0; i < total.tiers.size(); ++i) {
    const TierRecord& tier = total.tiers[i];
    const uint64_t hits = tier.reads.count() + (i == kStorage ? total.shared_reads : 0);
    metric::kTiers.slot(metrics)[kTierNames[i]] = metrics_of({{metric::kHitRate, quotient(hits, accesses)},
                                                              {metric::kTierReads, tier.reads.count()},
                                                              {metric::kReadBytes, tier.reads.bytes},
                                                              {metric::kTierWrites, tier.writes.count()},
                                                              {metric::kWriteBytes, tier.writes.bytes},
                                                              {metric::kPeakBytes, tier.peak_bytes},
                                                              {metric::kLimitBytes, tier.limit_bytes}});
  }
  metric::kMissRate.slot(metrics) = quotient(total.misses(), accesses);
  metric::kSharedReads.slot(metrics) = total.shared_reads;
  metric::kHistoryLookups.slot(metrics) = lookup_metrics(total.history);
  metric::kPrefixLookups.slot(metrics) = lookup_metrics(total.prefixes);
  metric::kDocumentLookups.slot(metrics) = lookup_metrics(total.documents);
}

void add_waits(const ClassRecord& record, Json& metrics) {
  metric::kQueueWait.slot(metrics) = latency_summary(record.queue_wait);
  metric::kEndToEnd.slot(metrics) = latency_summary(record.end_to_end);
  metric::kFirstToken.slot(metrics) = latency_summary(record.first_token);
  metric::kCacheWait.slot(metrics) = latency_summary(record.cache_wait);
}

void add_latencies(const TrialRecord& total, Json& metrics) {
  metric::kObjectRead.slot(metrics) = latency_summary(total.tiers[kStorage].reads.latency);
  metric::kObjectWrite.slot(metrics) = latency_summary(total.tiers[kStorage].writes.latency);
  metric::kDemotion.slot(metrics) = latency_summary(total.demotions.latency);
  metric::kEviction.slot(metrics) = latency_summary(total.evictions.latency);
  metric::kRequestIo.slot(metrics) = latency_summary(total.request_io);
  metric::kWriteWait.slot(metrics) = latency_summary(total.write_wait);
  ClassRecord everyone;
  for (const ClassRecord& each : total.classes) everyone.merge(each);
  add_waits(everyone, metrics);
}

Json class_metrics(const OptionTrials& option, size_t index, const Json& settings) {
  const ClassRecord& record = option.total.classes[index];
  const Json& wanted = lookup(lookup(settings, "load.classes"), kClassNames[index]);
  const double p95 = lookup_number(wanted, "p95").value_or(0);
  const double p99 = lookup_number(wanted, "p99").value_or(0);
  const Histogram& first = record.first_token;
  Json metrics = metrics_of(
      {{metric::kUsers, record.users / option.trials}, {metric::kRequests, record.end_to_end.count()}});
  add_waits(record, metrics);
  metric::kTargets.at(Percentile::p95).slot(metrics) = p95;
  metric::kTargets.at(Percentile::p99).slot(metrics) = p99;
  metric::kTargetMet.slot(metrics) =
      first.count() == 0 ? Json() : Json(first.quantile_s(0.95) <= p95 && first.quantile_s(0.99) <= p99);
  return metrics;
}

Json trial_rates(const OptionTrials& option) {
  return metrics_of(
      {{metric::kTokensPerS, option.rate([](auto& record) { return record.tokens; })},
       {metric::kRequestsPerS, option.rate([](auto& record) { return record.requests(); })},
       {metric::kReadRate, option.rate([](auto& record) { return record.tiers[kStorage].reads.bytes; })},
       {metric::kWriteRate, option.rate([](auto& record) { return record.tiers[kStorage].writes.bytes; })},
       {metric::kReadP95,
        option.worst_p95_s([](auto& record) -> auto& { return record.tiers[kStorage].reads.latency; })},
       {metric::kWriteP95,
        option.worst_p95_s([](auto& record) -> auto& { return record.tiers[kStorage].writes.latency; })}});
}

Json each_trial(const OptionTrials& option) {
  std::vector<OptionTrials> single(option.trials, {.trials = 1});
  for (const TrialRecord& record : option.records) single[record.trial].records.push_back(record);
  Json rows = Json::array();
  for (const OptionTrials& trial : single) rows.push_back(trial_rates(trial));
  return rows;
}

Json option_metrics(const OptionTrials& option, const Json& own_settings, const Json& settings) {
  const TrialRecord& total = option.total;
  const TierRecord& storage = total.tiers[kStorage];
  Json metrics = metrics_of({{metric::kModel, lookup(own_settings, "model")},
                             {metric::kUsers, lookup(own_settings, "num_users")},
                             {metric::kClients, option.clients()},
                             {metric::kRequests, total.requests()},
                             {metric::kOfferedRequests, total.offered},
                             {metric::kTokens, total.tokens},
                             {metric::kReadBytes, storage.reads.bytes},
                             {metric::kWriteBytes, storage.writes.bytes}});
  metrics.update(trial_rates(option));
  add_latencies(total, metrics);
  metrics.update(metrics_of({{metric::kReadSizes, object_sizes(storage.reads)},
                             {metric::kWrittenSizes, object_sizes(storage.writes)},
                             {metric::kDemotedSizes, object_sizes(total.demotions)},
                             {metric::kEvictedSizes, object_sizes(total.evictions)},
                             {metric::kUnfinishedReads, total.unfinished_read_bytes},
                             {metric::kUnfinishedWrites, total.unfinished_write_bytes}}));
  add_tier_metrics(total, metrics);
  for (size_t i = 0; i < kClassNames.size(); ++i)
    metric::kClasses.slot(metrics)[kClassNames[i]] = class_metrics(option, i, settings);
  metric::kLoadDigest.slot(metrics) =
      total.load_digest ? Json(fmt::format("{:016x}", *total.load_digest)) : Json();
  metric::kTrials.slot(metrics) = each_trial(option);
  return metrics;
}

void judge_validity(int number, const TrialRecord& total, Score& score) {
  const auto invalid = [&](const FindingKind& kind, const char* reason) {
    score.findings.push_back({kind, fmt::format("Option {} {}", number, reason)});
  };
  const uint64_t reads = total.tiers[kStorage].reads.count();
  if (!total.reached_storage() && total.requests() > 0) {
    invalid(
        kStorageNotReached,
        "never reached storage, so its figures are the memory tiers' (rule 6.3.4.4). Lower --gpu-mem-gb and "
        "--cpu-mem-gb, or raise --num-users or --duration.");
  } else if (total.tokens == 0 || !total.reached_storage()) {
    invalid(kTooShort, "finished no request inside its timed window. Raise --duration, or try --scale.");
  } else if (reads < 20) {
    score.findings.push_back({kFewReads, fmt::format("Option {} read {} from storage: too few for a P95.",
                                                     number, plural(reads, "whole object"))});
  }
}

void note_distortions(int number, const TrialRecord& total, Score& score) {
  const TierRecord& storage = total.tiers[kStorage];
  const auto note = [&](const FindingKind& kind, const std::string& text) {
    score.findings.push_back({kind, fmt::format("Option {} {}", number, text)});
  };
  if (total.evictions.count() > 0) {
    note(kObjectsEvicted, fmt::format("reached its capacity of {} a client, and evicted {} ({}).",
                                      format_bytes(static_cast<double>(storage.limit_bytes.value_or(0))),
                                      plural(total.evictions.count(), "object"),
                                      format_bytes(static_cast<double>(total.evictions.bytes))));
  }
  if (total.room_wait.count() > 0) {
    note(
        kCapacityLimited,
        fmt::format("had its capacity full of objects in use: {} waited for room, so less was in flight than "
                    "the load asks. Give it more space.",
                    plural(total.room_wait.count(), "write")));
  }
  const uint64_t unfinished = total.unfinished_read_bytes + total.unfinished_write_bytes;
  const double share =
      quotient(unfinished, unfinished + storage.reads.bytes + storage.writes.bytes).value_or(0);
  if (share > 0.1) {
    note(kMuchUnfinished,
         fmt::format("had {:.0f}% of the bytes that moved in objects unfinished at the end. They "
                     "do not count, so the rates are low by that much. Longer trials lose less.",
                     100 * share));
  }
}

struct Targets {
  Hindrance hindrance;
  uint64_t judged = 0;
  bool all_misses_explained = true;
};

/// The built-in targets only inform. One that the user set decides the verdict.
void judge_targets(int number, const Json& metrics, const Plan& plan, Targets& targets, Score& score) {
  for (const char* name : kClassNames) {
    for (const char* percentile : {"p95", "p99"}) {
      const Json& own = lookup(metric::kClasses.in(metrics), name);
      const auto waited = lookup_number(metric::kFirstToken.in(own), percentile);
      const double target = lookup_number(metric::kTargets.in(own), percentile).value_or(0);
      const std::string key = fmt::format("classes.{}.{}", name, percentile);
      if (!waited || std::ranges::count(plan.changed, key) == 0) continue;
      ++targets.judged;
      if (*waited <= target) continue;
      if (!targets.hindrance.explains_latency(*waited, target)) targets.all_misses_explained = false;
      score.findings.push_back(
          {kTargetMissed, fmt::format("Option {}: the first token took {}, but {} is {}.", number,
                                      format_seconds(*waited), key, format_seconds(target))});
    }
  }
}

void judge_demand(int number, const TrialRecord& total, Score& score) {
  // Users who wait for their answers ask for less when anything is slow, the client included.
  const bool open_loop = total.load_digest.has_value();
  if (!open_loop || quotient(total.requests(), total.offered) < 0.98) {
    score.demand_met = false;
    return;
  }
  if (!total.reached_storage()) return;
  score.findings.push_back(
      {kLoadLimited, fmt::format("Option {} served all that was offered, so its rates are the load's and "
                                 "not the storage's limit. Add clients with --npernode.",
                                 number)});
}

Score score_kv_run(const Evidence& evidence) {
  const Json& settings = evidence.plan.settings;
  if (trace::is_trace(settings)) return trace::score(evidence);
  Score score{.demand_met = true};
  score.metrics = metrics_of({{metric::kMode, lookup(settings, "mode")}, {metric::kOptions, Json::object()}});
  Targets targets{.hindrance = hindrance_of(evidence)};
  for (const auto& [number, option] : trials_by_option(evidence)) {
    const std::string key = std::to_string(number);
    Json metrics = option_metrics(option, lookup(lookup(settings, "options"), key), settings);
    judge_validity(number, option.total, score);
    judge_targets(number, metrics, evidence.plan, targets, score);
    note_distortions(number, option.total, score);
    judge_demand(number, option.total, score);
    Json aggregates = reference_aggregates(number, option);
    metrics.update(headline_of_aggregates(aggregates));
    score_offload(option.total.offload, evidence.plan,
                  metric::mean_of(metric::kReadSizes).number(metrics).value_or(0), score);
    metric::kOptions.slot(score.metrics)[key] = std::move(metrics);
    metric::kReferenceOptions.slot(score.metrics)[key] = std::move(aggregates);
  }
  metric::kTargetsJudged.slot(score.metrics) = targets.judged;
  if (has_finding(score.findings, kTargetMissed) && targets.all_misses_explained)
    score.findings.push_back(miss_explained());
  return score;
}

std::vector<Metric> tracked_kv_metrics(const Result& result) {
  if (trace::is_trace(result.settings)) return trace::tracked();
  std::vector<Metric> tracked;
  for (const auto& option : metric::kOptions.in(result.metrics).items()) {
    const auto add = [&](const Metric& figure, std::string remark = {}) {
      Metric& own = tracked.emplace_back(figure.under(option.key()).under(metric::kOptions.key));
      own.label = fmt::format("option {} {}", option.key(), figure.label);
      own.remark = std::move(remark);
    };
    add(metric::kTokensPerS);
    add(metric::kReadRate);
    add(metric::kWriteRate);
    add(metric::kReadP95, reads_behind(option.value()));
    add(metric::kFirstToken.at(Percentile::p95),
        plural(metric::count_of(metric::kFirstToken).count(option.value()), "request"));
  }
  return tracked;
}

}  // namespace

Scorer scorer() {
  return {
      .action = Action::run,
      .score = score_kv_run,
      .reference_files = reference_files,
      .describe = describe_run,
      .headline = headline,
      .tracked = tracked_kv_metrics,
      .title = title,
      .qualifiers = qualifiers,
      .parts = parts,
      .has_criterion = [](const Result& result) { return metric::kTargetsJudged.count(result.metrics) > 0; }};
}

}  // namespace stoker::kvcache
