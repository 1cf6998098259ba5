// Whether offloading the KV cache pays, and how much of it the storage serves, in a buyer's words.
#include "reporting/metrics/answer.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "engine/base/text.h"
#include "engine/base/units.h"
#include "reporting/metrics/qualifiers.h"
#include "reporting/metrics/run_metrics.h"
#include "reporting/metrics/search.h"
#include "reporting/metrics/search_metrics.h"
#include "reporting/metrics/verdict_word.h"
#include "reporting/text/sentences.h"
#include "workloads/kvcache/report/metrics.h"
#include "workloads/kvcache/report/offload.h"
#include "workloads/kvcache/report/report.h"
#include "workloads/kvcache/report/score.h"
#include "workloads/kvcache/report/search.h"
#include "workloads/kvcache/report/trace.h"

namespace stoker::kvcache {
namespace {

std::string models_in(const Result& result) {
  std::vector<std::string> models;
  for (const Json& option : lookup(result.settings, "options")) {
    const std::string model = lookup_text(option, "model");
    if (std::ranges::count(models, model) == 0) models.push_back(model);
  }
  return models.empty() ? result.run.model : and_list(models);
}

void answer_most_load(const Result& result, const std::string& models, Answer& answer) {
  const bool replays = trace::is_trace(result.settings);
  const Metric& limit = replays ? trace::metric::kMaxCopies : metric::kMaxUsers;
  answer.topic = "KV-cache load";
  answer.question = fmt::format("How many {} can this storage serve as the KV cache of {}?",
                                replays ? "copies of the trace" : "users", models);
  answer.measured = "The wait for storage, and the traffic, at each load.";
  if (!limit.number(result.metrics)) return;
  const uint64_t most = limit.count(result.metrics);
  const uint64_t count = most > 0 ? most : lightest_load(result);
  const std::string served =
      fmt::format("{}{}", most > 0 ? search::at_least(result, kLimitNotReached) : "",
                  replays ? plural(count, "copy") + " of the trace" : plural(count, "user"));
  answer.text =
      fmt::format("{}{} {} with 99% of waits for the cache under {}. {}",
                  is_reduced(result) ? "Unknown at full size. " : "",
                  most > 0 ? storage_does(result, "serves", "served")
                           : storage_does(result, "cannot serve", "could not serve"),
                  served, search::metric::kMaxP99.figure(result.metrics), why_no_more(result, most));
  answer.brief = fmt::format("holds the KV cache of {} for {}", models, served);
}

std::string saving_sentences(const Result& result, double saving_s) {
  const Json& metrics = result.metrics;
  const std::string change =
      fmt::format("{} ({})", format_seconds(std::abs(saving_s)),
                  format_figure(std::abs(metric::kSavingShare.number(metrics).value_or(0)), Unit::percent));
  const bool is_behind = has_finding(result.findings, trace::kStorageBehind);
  if (saving_s <= 0 && is_lower_bound(result))
    return fmt::format("Undecided. Loading delayed the first token by {}, but the run was held back.",
                       change);
  if (saving_s <= 0)
    return fmt::format(
        "No. Loading from this storage delays the mean first token by {}, against recomputing.", change);
  if (is_behind) {
    return fmt::format(
        "Not at this load: the storage fell behind the trace, so waits keep growing. Until the "
        "run ended, it shortened the mean first token by {}.",
        change);
  }
  return fmt::format(
      "Yes. Loading from this storage shortens the mean time to first token by {}{}, against "
      "recomputing.",
      at_least(result), change);
}

void answer_offload(const Result& result, const std::string& models, Answer& answer) {
  const Json& metrics = result.metrics;
  answer.topic = topic::kFirstTokenSaving;
  answer.question = fmt::format("Does it pay to keep the KV cache of {} on this storage?", models);
  answer.measured = "Each request's wait for storage, and the traffic.";
  answer.predicted = "The time to compute a prompt, and so the first token with and without storage.";
  const auto saving_s = metric::kSaving.number(metrics);
  if (metric::kFirstTokenWith.in(metrics).is_null()) {
    withdraw(answer, "no request reached its first token");
  } else if (!metric::kLoadRate.number(metrics)) {
    withdraw(answer, metric::kBreakEvenRate.number(metrics)
                         ? "this run's blocks were scaled down too far to show the rate of loading"
                         : "no request loaded anything from storage in this run");
  } else if (!saving_s) {
    answer.text = fmt::format(
        "Unknown at full size. In a scaled-down run, requests loaded at {}{}; whole "
        "contexts would need {} to beat recomputing.",
        at_least(result), metric::kLoadRate.figure(metrics), metric::kBreakEvenRate.figure(metrics));
    answer.projected = "The rate at which loading pays.";
  } else {
    answer.text = saving_sentences(result, *saving_s);
    if (answer.text.starts_with("Yes")) {
      answer.brief = fmt::format("shortens the first token of {} by {}{}", models, at_least(result),
                                 metric::kSaving.figure(metrics));
    }
  }
  if (has_finding(result.findings, kTargetMissed))
    answer.caveats.emplace_back("A first token missed its target.");
}

void answer_traffic(const Result& result, const std::string& models, Answer& answer) {
  answer.topic = "KV-cache traffic";
  answer.question = fmt::format("How much KV-cache traffic of {} does this storage serve?", models);
  answer.measured = "Tokens a second, the traffic, and the time of each object's read and write.";
  const Json& options = metric::kOptions.in(result.metrics);
  if (options.empty()) return;
  const auto each = [&](const Metric& rate, Unit unit) {
    std::vector<std::string> figures;
    for (const Json& option : options) figures.push_back(format_figure(rate.number(option), unit));
    return at_least(result) + and_list(figures);
  };
  std::vector<std::string> numbers;
  for (const auto& option : options.items()) numbers.push_back(option.key());
  const std::string where = numbers.size() > 1 ? " in options " + and_list(numbers) : "";
  const std::string reads = each(metric::kReadRate, Unit::bytes_per_s);
  if (is_reduced(result)) {
    answer.measured = "The traffic, with smaller objects.";
    answer.text = fmt::format("Unknown at full size. In a scaled-down run, it read {} and wrote {}{}.", reads,
                              each(metric::kWriteRate, Unit::bytes_per_s), where);
    answer.scaled_brief = fmt::format("read a KV cache at {}{}", reads, where);
    return;
  }
  const std::string tokens = each(metric::kTokensPerS, Unit::count) + " tokens a second";
  answer.text = fmt::format("This storage serves {}{}, reading {}.", tokens, where, reads);
  if (run_metric::kDemandMet.in(result.metrics) == true)
    answer.text += " That is all that the users asked for, so it may serve more.";
  answer.brief = "serves a KV cache at " + tokens + where;
}

}  // namespace

Answer answer_for(const Result& result) {
  const std::string models = models_in(result);
  const bool replays = trace::is_trace(result.settings);
  const std::string mode = lookup_text(result.settings, "mode");
  const bool has_first_token = !mode.empty() && mode != "reference";
  Answer answer = {
      .title = fmt::format("KV cache of {}{}", models,
                           replays               ? " under a trace"
                           : mode == "returning" ? " for returning users"
                           : has_first_token     ? " while serving"
                                                 : ""),
      .sharper = fmt::format("stoker whatif kvcache run --cache-dir {} --mode returning", kFolderWord)};
  if (result.run.action == Action::search) {
    answer_most_load(result, models, answer);
  } else if (has_first_token) {
    answer_offload(result, models, answer);
  } else {
    answer_traffic(result, models, answer);
  }
  return answer;
}

}  // namespace stoker::kvcache
