#include "workloads/kvcache/report/offload.h"

#include <fmt/core.h>

#include <cmath>

#include "engine/base/units.h"
#include "reporting/metrics/qualifiers.h"
#include "reporting/text/table.h"

namespace stoker::kvcache {
namespace {

const FindingKind kRecomputeIsFaster{"recompute_is_faster", Effect::informs,
                                     "Loading contexts from storage took longer than computing them again."};

/// The n at which n tokens take as long to load as to compute.
std::optional<double> break_even_tokens(const PrefillAssumed& prefill, double load_bytes_per_s) {
  const double behind_s = static_cast<double>(prefill.bytes_per_token) / load_bytes_per_s - prefill.token_s;
  if (behind_s <= 0) return 0;
  return prefill.pair_s > 0 ? std::optional(std::ceil(behind_s / prefill.pair_s)) : std::nullopt;
}

std::string break_even_text(const Json& metrics) {
  if (!metric::kLoadRate.number(metrics))
    return fmt::format("loading pays from {}. Blocks as small as these cannot show the rate at full size",
                       metric::kBreakEvenRate.figure(metrics));
  const std::optional<double> tokens = metric::kBreakEvenTokens.number(metrics);
  return fmt::format("loading pays from {}. Requests got {}, at which it pays {}",
                     metric::kBreakEvenRate.figure(metrics), metric::kLoadRate.figure(metrics),
                     !tokens ? "at no length"
                     : *tokens > 0
                         ? fmt::format("from {} tokens of context", metric::kBreakEvenTokens.figure(metrics))
                         : "at any length");
}

}  // namespace

STOKER_JSON_FIELDS(OffloadRecord, first_token, first_token_without, loaded_bytes, loading_s, saved_compute_s)
STOKER_JSON_FIELDS(PrefillAssumed, token_s, pair_s, accelerators, bytes_per_token, text)

void OffloadRecord::add(const Request& request) {
  first_token.record(from_seconds(request.compute_s + request.loading_s));
  first_token_without.record(from_seconds(request.compute_s + request.saved_compute_s));
  if (request.loaded_bytes == 0) return;
  loaded_bytes += request.loaded_bytes;
  loading_s += request.loading_s;
  saved_compute_s += request.saved_compute_s;
}

void OffloadRecord::add_unfinished(const Request& request) {
  if (request.loading_s > request.saved_compute_s) add(request);
}

void OffloadRecord::merge(const OffloadRecord& other) {
  first_token.merge(other.first_token);
  first_token_without.merge(other.first_token_without);
  loaded_bytes += other.loaded_bytes;
  loading_s += other.loading_s;
  saved_compute_s += other.saved_compute_s;
}

void score_offload(const OffloadRecord& record, const Plan& plan, double mean_read_bytes, Score& score) {
  if (record.first_token.count() == 0) return;
  const auto prefill = metric::kPrefill.in(plan.sizing).get<PrefillAssumed>();
  const double scale = lookup_number(plan.settings, "scale").value_or(1);
  const auto loaded = static_cast<double>(record.loaded_bytes);
  // The rate of shrunken blocks says something of whole ones only while bandwidth sets their time.
  const bool rate_stands = scale == 1 || mean_read_bytes >= kMiB;
  const std::optional<double> load_rate = rate_stands ? ratio(loaded, record.loading_s) : std::nullopt;
  const std::optional<double> break_even = ratio(loaded / scale, record.saved_compute_s);
  const double without_s = record.first_token_without.mean_s();
  const double saving_s = without_s - record.first_token.mean_s();
  score.metrics.update(metrics_of(
      {{metric::kFirstTokenWith, latency_summary(record.first_token)},
       {metric::kFirstTokenWithout, latency_summary(record.first_token_without)},
       // Shrunken blocks load sooner, but take as long to compute.
       {metric::kSaving, scale < 1 ? Json() : Json(saving_s)},
       {metric::kSavingShare, scale < 1 ? Json() : Json(ratio(100 * saving_s, without_s))},
       {metric::kFreed, record.saved_compute_s * static_cast<double>(prefill.accelerators)},
       {metric::kLoadRate, load_rate},
       {metric::kBreakEvenRate, break_even},
       {metric::kBreakEvenTokens, load_rate ? break_even_tokens(prefill, *load_rate) : std::nullopt},
       {metric::kAssumes, prefill.text}}));

  if (record.loading_s <= record.saved_compute_s * (rate_stands ? scale : 1)) return;
  const std::string cost =
      scale < 1 ? "At full size, recomputing would be faster than loading"
                : fmt::format(
                      "Recomputing is faster than loading. The mean first token took {} with storage, "
                      "and would take {} without it",
                      format_seconds(record.first_token.mean_s()), format_seconds(without_s));
  score.findings.insert(score.findings.begin(),
                        {kRecomputeIsFaster, fmt::format("{}: {}.", cost, break_even_text(score.metrics))});
}

Table offload_table(const Result& result) {
  const Json& metrics = result.metrics;
  if (metric::kFirstTokenWith.in(metrics).is_null()) return {};
  Table table;
  const std::optional<double> saving_s = metric::kSaving.number(metrics);
  if (saving_s) {
    table = latency_table({{"first token with storage", metric::kFirstTokenWith.in(metrics)},
                           {"without it (calculated)", metric::kFirstTokenWithout.in(metrics)}});
    table.caption =
        fmt::format("Storage {} the mean first token by {} ({}), and frees {} of accelerator time.",
                    *saving_s < 0 ? "delays" : "shortens", format_seconds(std::abs(*saving_s)),
                    format_figure(std::abs(metric::kSavingShare.number(metrics).value_or(0)), Unit::percent),
                    metric::kFreed.figure(metrics));
  }
  if (metric::kLoadRate.number(metrics) || metric::kBreakEvenRate.number(metrics)) {
    table.notes.push_back(fmt::format("Break-even: {}.", break_even_text(metrics)));
  } else if (metric::kFreed.number(metrics) == 0) {
    table.caption = "No request loaded anything from storage, so it saved nothing.";
  }
  table.notes.push_back(fmt::format("Prefill: {}.", metric::kAssumes.text(metrics)));
  return table;
}

std::string offload_warning(const Result& result) {
  return has_finding(result.findings, kRecomputeIsFaster) ? "recomputing is faster; " : "";
}

}  // namespace stoker::kvcache
