#include "engine/base/text.h"

#include <fmt/core.h>

#include "engine/base/units.h"
#include "reporting/metrics/qualifiers.h"
#include "reporting/text/table.h"
#include "workloads/kvcache/report/metrics.h"
#include "workloads/kvcache/report/score.h"
#include "workloads/kvcache/report/trace.h"

namespace stoker::kvcache {
namespace {

std::string tokens_text(const Json& option) {
  const auto tokens = metric::kTokensPerS.number(option);
  return tokens ? format_number(*tokens) : "unknown";
}

std::string percent_of(const Metric& share, const Json& metrics) {
  return format_figure(100 * share.number(metrics).value_or(0), Unit::percent);
}

Table score_table(const Json& options) {
  Table table{{"Option", "Model", "Tokens/s", "Read", "Write", "Read P95, worst", "Write P95, worst"}};
  for (const auto& entry : options.items()) {
    const Json& option = entry.value();
    table.add({entry.key(), metric::kModel.text(option), tokens_text(option),
               metric::kReadRate.figure(option), metric::kWriteRate.figure(option),
               metric::kReadP95.figure(option), metric::kWriteP95.figure(option)});
  }
  return table;
}

Table rules_headline_table(const Json& options) {
  Table table{{"Option", "Read", "Device read P95", "Device write P95", "Storage tokens/s"}};
  for (const auto& [number, option] : options.items()) {
    if (!metric::kDeviceReadP95.number(option)) continue;
    table.add({number, metric::kReadRate.figure(option), metric::kDeviceReadP95.figure(option),
               metric::kDeviceWriteP95.figure(option),
               format_number(metric::kStorageTokensPerS.number(option).value_or(0))});
  }
  table.caption = "The headline of rule 6.3.4.5. Each P95 is the worst client's, at the file system's calls.";
  return table;
}

Table scaled_score_table(const Json& options) {
  Table table{{"Option", "Model", "Read", "Mean read", "Write", "Mean write"}};
  for (const auto& [number, option] : options.items()) {
    table.add({number, metric::kModel.text(option), metric::kReadRate.figure(option),
               metric::mean_of(metric::kReadSizes).figure(option), metric::kWriteRate.figure(option),
               metric::mean_of(metric::kWrittenSizes).figure(option)});
  }
  return table;
}

LatencyRow object_row(const Json& option, const Metric& latency, const Metric& sizes) {
  return {fmt::format("{} (mean {})", latency.label, metric::mean_of(sizes).figure(option)),
          latency.in(option)};
}

Table first_token_table(const Json& option) {
  Table table{{"First token", "Users", "Count", "P50", "P95", "P99", "Cache wait P95", "Target P95/P99", ""}};
  for (const char* name : kClassNames) {
    const Json& own = lookup(metric::kClasses.in(option), name);
    if (metric::kTargetMet.in(own).is_null()) continue;
    const auto first = [&](Percentile which) { return metric::kFirstToken.at(which).figure(own); };
    const auto target = [&](Percentile which) { return metric::kTargets.at(which).figure(own); };
    table.add({name, metric::kUsers.figure(own), metric::count_of(metric::kFirstToken).figure(own),
               first(Percentile::p50), first(Percentile::p95), first(Percentile::p99),
               metric::kCacheWait.at(Percentile::p95).figure(own),
               target(Percentile::p95) + " / " + target(Percentile::p99),
               metric::kTargetMet.in(own) == true ? "met" : "missed"});
  }
  return table;
}

std::string requests_line(const std::string& number, const Json& option) {
  const auto hits = [&](Tier tier) {
    return percent_of(metric::kHitRate, lookup(metric::kTiers.in(option), kTierNames[tier]));
  };
  return fmt::format("Option {}: {} of {} requests finished. Hits: GPU {}, memory {}, storage {}; misses {}.",
                     number, metric::kRequests.figure(option), metric::kOfferedRequests.figure(option),
                     hits(kGpu), hits(kCpu), hits(kStorage), percent_of(metric::kMissRate, option));
}

Table waits_table(const Json& option) {
  return latency_table({object_row(option, metric::kObjectRead, metric::kReadSizes),
                        object_row(option, metric::kObjectWrite, metric::kWrittenSizes),
                        object_row(option, metric::kDemotion, metric::kDemotedSizes),
                        object_row(option, metric::kEviction, metric::kEvictedSizes),
                        {metric::kWriteWait.label, metric::kWriteWait.in(option)},
                        {metric::kQueueWait.label, metric::kQueueWait.in(option)}});
}

}  // namespace

Tables describe_run(const Result& result) {
  if (trace::is_trace(result.settings)) return trace::describe(result);
  const Json& options = metric::kOptions.in(result.metrics);
  const bool scaled = is_reduced(result);
  Tables tables = {offload_table(result), scaled ? scaled_score_table(options) : score_table(options)};
  const bool is_mlperfs =
      metric::kMode.text(result.metrics).empty() || metric::kMode.text(result.metrics) == "reference";
  if (Table headline = rules_headline_table(options); !scaled && is_mlperfs && !headline.rows.empty())
    tables.push_back(std::move(headline));
  for (const auto& option : options.items()) {
    // A run read from the reference's files has only the table's figures.
    if (metric::kRequests.in(option.value()).is_null()) continue;
    tables.push_back(scaled ? Table{} : waits_table(option.value()));
    tables.back().caption = requests_line(option.key(), option.value());
    if (!scaled) tables.push_back(first_token_table(option.value()));
  }
  return tables;
}

std::string reads_behind(const Json& option) {
  const uint64_t reads = metric::count_of(metric::kReadSizes).count(option);
  if (reads == 0) return {};
  return fmt::format("{}, mean {}", plural(reads, "read"),
                     metric::mean_of(metric::kReadSizes).figure(option));
}

std::string headline(const Result& result) {
  if (trace::is_trace(result.settings)) return offload_warning(result) + trace::headline(result);
  const Json& options = metric::kOptions.in(result.metrics);
  if (is_reduced(result)) {
    const auto each = [&](const Metric& rate) {
      std::vector<std::string> rates;
      for (const Json& option : options) rates.push_back(rate.figure(option));
      return join(rates, " / ");
    };
    return fmt::format("{}read {}, write {}", offload_warning(result), each(metric::kReadRate),
                       each(metric::kWriteRate));
  }
  if (options.size() != 1) {
    std::vector<std::string> rates;
    for (const Json& option : options) rates.push_back(tokens_text(option));
    return join(rates, " / ") + " tokens/s";
  }
  const Json& only = options.front();
  const std::string read = metric::kReadRate.figure(only);
  if (const auto first = metric::kFirstToken.at(Percentile::p95).number(only))
    return fmt::format("{}first token P95 {}, read {}", offload_warning(result), format_seconds(*first),
                       read);
  const std::string reads = reads_behind(only);
  return fmt::format("{} tokens/s, read {}, P95 {}{}", tokens_text(only), read, metric::kReadP95.figure(only),
                     reads.empty() ? "" : " (" + reads + ")");
}

}  // namespace stoker::kvcache
