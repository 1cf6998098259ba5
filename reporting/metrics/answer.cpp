#include "reporting/metrics/answer.h"

#include <fmt/core.h>

#include <algorithm>

#include "engine/base/text.h"
#include "engine/base/units.h"
#include "engine/record/common_findings.h"
#include "reporting/metrics/assess.h"
#include "reporting/metrics/describe.h"
#include "reporting/metrics/hindrance.h"
#include "reporting/metrics/promises.h"
#include "reporting/metrics/qualifiers.h"
#include "reporting/metrics/run_metrics.h"
#include "reporting/metrics/search.h"
#include "reporting/metrics/search_metrics.h"
#include "reporting/metrics/shown_metrics.h"
#include "reporting/metrics/stall_charge.h"
#include "reporting/metrics/verdict_word.h"
#include "reporting/metrics/workload_report.h"
#include "reporting/text/sentences.h"

namespace stoker {
namespace {

bool runs_a_load(const Result& result) {
  return result.run.action == Action::run || result.run.action == Action::search;
}

Answer workloads_own_answer(const Result& result) {
  const RunIdentity& run = result.run;
  const auto own = report_of(run.workload).answer;
  // A run that was cut short may have saved no settings.
  if (own != nullptr && runs_a_load(result) && !result.settings.empty()) return own(result);
  const std::string name(trim(run.workload + " " + run.model));
  if (name.empty()) return {.topic = "Other", .title = "An unknown run", .question = "What did it measure?"};
  if (run.action == Action::datasize) {
    return {.topic = "Sizing",
            .title = "Sizing " + name,
            .question = fmt::format("How much storage does {} need?", name),
            .text = "The figures below are calculated. No storage was measured.",
            .predicted = "Every figure."};
  }
  if (!runs_a_load(result)) {
    return {.topic = "Preparation",
            .title = "Preparing " + name,
            .question = fmt::format("Is {} prepared?", name)};
  }
  return {.topic = capitalised(run.workload),
          .title = capitalised(name),
          .question = fmt::format("How does this storage do under {}?", name)};
}

/// Empty if the figures are the storage's.
std::string why_unknown(const Result& result) {
  const auto has = [&](const FindingKind& kind) { return has_finding(result.findings, kind); };
  if (result.verdict == Verdict::error) return "the run did not finish, or its result cannot be read";
  if (result.verdict == Verdict::refused) return "the run was refused";
  // A loss is certain, whatever else is in doubt.
  if (has(kDataLost)) return {};
  if (!result.run.store_kind().is_real && runs_a_load(result))
    return "no real storage took part, so the figures say nothing about any";
  if (has(kCacheServed))
    return "memory answered in place of the storage, so the figures are not the storage's";
  if (has(kCacheNotEmptied)) return "the client's cache was not emptied, and may have answered the reads";
  if (has(kMissExplained)) return "the run fell short, but the client or other traffic may be why";
  const std::string cause = search::metric::kLimitedBy.text(result.metrics);
  if (has(search::kNoLoadHeld) && (cause == "client" || cause == "other_traffic"))
    return "no load held, but the client or other traffic was the limit";
  if (result.verdict == Verdict::invalid || find_finding(result.findings, Effect::voids) != nullptr)
    return "the run is invalid, so its figures do not measure the storage";
  return {};
}

/// For a workload without an answer of its own, and a result without the figures for it.
std::string first_figure_sentence(const Result& result) {
  if (!runs_a_load(result)) return fmt::format("Yes: {}. This step measures nothing.", main_figures(result));
  for (const Metric& metric : tracked_metrics(result)) {
    if (!can_be_shown(metric)) continue;
    return fmt::format("The {}run {} {}: {}{}.", is_reduced(result) ? "scaled-down " : "",
                       result.verdict == Verdict::fail ? "fell short, and measured" : "measured",
                       within_sentence(shown_label(metric)),
                       metric.role == Metric::Role::latency ? at_most(result) : at_least(result),
                       shown_figure(metric, metric.number(result.metrics)));
  }
  return "The run saved no figure that answers this.";
}

void add_common_caveats(const Result& result, Answer& answer) {
  if (is_lower_bound(result))
    answer.caveats.emplace_back(
        "The client or other traffic held the run back, so the storage may do better.");
  if (has_finding(result.findings, kCacheUnknown))
    answer.caveats.emplace_back("No counter proves that the reads came from the storage, and not a cache.");
  if (const auto stall_s = run_metric::kLongestStall.number(result.metrics); stall_s >= kNotableStallS)
    answer.caveats.push_back(fmt::format("I/O stalled for {}.", format_figure(stall_s, Unit::seconds)));
  if (result.run.tool != "stoker")
    answer.caveats.emplace_back("These figures come from saved summaries, which Stoker cannot check.");
}

std::string plain_setting(std::string key, const std::string& value) {
  const std::optional<double> number = parse_number(value);
  std::string figure = value;
  for (const auto& [ending, unit] : {std::pair<std::string_view, Unit>("_per_s", Unit::per_second),
                                     {"_s", Unit::seconds},
                                     {"_bytes", Unit::bytes}}) {
    if (!key.ends_with(ending)) continue;
    key.resize(key.size() - ending.size());
    if (number) figure = format_figure(number, unit);
    break;
  }
  if (key.starts_with("num_")) key.erase(0, 4);
  std::ranges::replace_if(
      key, [](char c) { return c == '_' || c == '.'; }, ' ');
  if (value == "none") return "default " + key;
  return value == "true" ? "with " + key : value == "false" ? "without " + key : key + " " + figure;
}

}  // namespace

void withdraw(Answer& answer, const std::string& why) {
  answer = {.topic = answer.topic,
            .title = answer.title,
            .question = answer.question,
            .text = fmt::format("Unknown: {}.", why),
            .assumptions = answer.assumptions,
            .measured = "Nothing that holds for the storage.",
            .sharper = answer.sharper,
            .is_withdrawn = true};
}

Answer answer_of(const Result& result) {
  Answer answer = workloads_own_answer(result);
  if (const std::string why = why_unknown(result); !why.empty()) {
    withdraw(answer, why);
    return answer;
  }
  if (answer.text.empty()) answer.text = first_figure_sentence(result);
  if (is_reduced(result) || result.verdict != Verdict::pass) answer.brief.clear();
  if (!is_reduced(result)) answer.scaled_brief.clear();
  if (answer.measured.empty() && runs_a_load(result)) answer.measured = "The rates and times of its I/O.";
  add_common_caveats(result, answer);
  return answer;
}

std::string plain_title(const Result& result) {
  constexpr size_t kMostNamed = 3;
  std::vector<std::string> words = {workloads_own_answer(result).title};
  for (const Qualifier& qualifier : qualifiers_of(result)) {
    if (qualifier.kind == Qualifier::Kind::other_load) words.push_back(plain_settings(qualifier.label));
  }
  if (const size_t changes = words.size() - 1; changes > kMostNamed + 1) {
    words.resize(kMostNamed + 1);
    words.push_back(fmt::format("{} more changes", changes - kMostNamed));
  }
  std::vector<std::string> asides;
  if (result.run.action == Action::search) asides.emplace_back("a search");
  if (is_reduced(result)) asides.push_back(size_label(result));
  return join(words, ", ") + (asides.empty() ? "" : " (" + join(asides, ", ") + ")");
}

std::string plain_settings(const std::string& label) {
  if (label.find('=') == std::string::npos) return label;
  std::string text = label.starts_with(' ') ? " " : "";
  bool follows_setting = false;
  for (std::string word : split(label, " ")) {
    const size_t sign = word.find('=');
    const bool is_setting = sign != std::string::npos && sign > 0;
    if (is_setting && follows_setting) text.insert(text.size() - 1, ",");
    const bool ends_item = word.ends_with(',');
    if (ends_item) word.pop_back();
    text += is_setting ? plain_setting(word.substr(0, sign), word.substr(sign + 1)) : word;
    text += ends_item ? ", " : " ";
    follows_setting = is_setting && !ends_item;
  }
  text.pop_back();
  return text;
}

std::string at_least(const Result& result) { return is_lower_bound(result) ? "at least " : ""; }
std::string at_most(const Result& result) { return is_lower_bound(result) ? "at most " : ""; }

std::string storage_does(const Result& result, std::string_view present, std::string_view past) {
  return is_reduced(result) ? fmt::format("In a scaled-down run, it {}", past)
                            : fmt::format("This storage {}", present);
}

std::string why_no_more(const Result& result, uint64_t most) {
  const std::string cause = search::metric::kLimitedBy.text(result.metrics);
  if (cause == "client") return "The client, not the storage, was the limit.";
  if (cause == "other_traffic") return "Other traffic on the device set the limit.";
  if (cause == "dataset") return "The dataset was too small to try more.";
  if (has_finding(result.findings, kLimitNotReached)) return "No more were tried.";
  if (is_lower_bound(result) && most > 0) return "Its own limit may be higher.";
  const std::string lack = cause == "bandwidth" ? "short of bandwidth"
                           : cause == "iops"    ? "short of IOPS"
                           : cause == "opens"   ? "held up by opening files"
                                                : "held up by latency";
  if (most == 0) return fmt::format("It is {}.", lack);
  for (const Json& point : search::metric::kCurve.in(result.metrics)) {
    const uint64_t load = search::point::kLoad.count(point);
    if (load <= most || search::point::kPassed.in(point) == true) continue;
    return load == most + 1 ? fmt::format("The {} is {}.", ordinal(load), lack)
                            : fmt::format("With {}, they are {}.", format_count(load), lack);
  }
  return fmt::format("More would be {}.", lack);
}

uint64_t lightest_load(const Result& result) {
  const Json& curve = search::metric::kCurve.in(result.metrics);
  return curve.is_array() && !curve.empty() ? search::point::kLoad.count(curve.front()) : 1;
}

}  // namespace stoker
