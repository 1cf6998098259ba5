#include "reporting/metrics/promises.h"

#include <fmt/core.h>

#include <algorithm>

#include "engine/base/text.h"
#include "engine/base/time.h"
#include "engine/base/units.h"
#include "reporting/metrics/metric.h"

namespace stoker {
namespace {

const MetricGroup kPromiseGroup{
    "Acknowledged writes",
    "Of [`stoker verify`](verify.md), and of a mix with events. Each counts files and blocks."};
const ListedMetric kPromised{kPromiseGroup, {"promised", "Acknowledged writes"}, "Those that were read back"};
const ListedMetric kPromisesMissing{kPromiseGroup, {"missing", "Missing"}, "The file is gone"};
const ListedMetric kPromisesShort{kPromiseGroup, {"short", "Short"}, "The file ends too soon"};
const ListedMetric kPromisesStale{kPromiseGroup, {"stale", "Stale"}, "It holds an earlier write of Stoker's"};
const ListedMetric kPromisesWrong{kPromiseGroup, {"wrong", "Wrong"}, "It holds any other bytes"};
const ListedMetric kPromisesUnreadable{
    kPromiseGroup,
    {"unreadable", "Unreadable"},
    "Those that were not read back: after an error; removed or replaced since; pushed out of a full record"};
const ListedMetric kPromisesSuperseded{kPromiseGroup, {"superseded", "Superseded"}};
const ListedMetric kPromisesForgotten{kPromiseGroup, {"forgotten", "Forgotten"}};
const ListedMetric kVerifiedBytes{kPromiseGroup,
                                  {"verified_bytes", "Read back", Unit::bytes},
                                  "What was read, and the part of it that a mix read while it was measuring"};
const ListedMetric kVerifiedMeanwhile{kPromiseGroup,
                                      {"verified_meanwhile_bytes", "Read back meanwhile", Unit::bytes}};
const std::array kLossMetrics = {&kPromisesMissing, &kPromisesShort, &kPromisesStale, &kPromisesWrong};

const FindingKind kRecordOnStorage{"record_on_storage", Effect::informs,
                                   "The record of acknowledged writes lay on the storage under test."};
const FindingKind kRecordFull{"record_full", Effect::informs,
                              "The record of acknowledged writes kept only the latest of very many."};
const FindingKind kSuperseded{"superseded", Effect::informs,
                              "`clean` or a later run removed what a run wrote, so it was not checked."};

std::string losses_text(const Json& metrics) {
  std::vector<std::string> parts;
  for (const Metric* metric : kLossMetrics) {
    if (metric->count(metrics) > 0) parts.push_back(format_count(metric->count(metrics)) + " " + metric->key);
  }
  return join(parts, ", ");
}

std::string moment_text(double unix_seconds) {
  constexpr size_t kToMilliseconds = std::string_view("2026-07-21T09:13:09.771").size();
  return iso_time(unix_seconds).substr(0, kToMilliseconds) + "Z";
}

std::string place_text(const BrokenPromise& broken) {
  return printable(broken.path) + (broken.offset ? fmt::format(" at {}", *broken.offset) : "");
}

}  // namespace

void assess_promises(const PromiseCheck& check, Json& metrics, std::vector<Finding>& findings) {
  kPromised.slot(metrics) = check.promised;
  for (size_t kind = 0; kind < kLossMetrics.size(); ++kind)
    kLossMetrics[kind]->slot(metrics) = check.lost[kind];
  metrics.update(metrics_of({{kPromisesUnreadable, check.unreadable},
                             {kPromisesSuperseded, check.superseded},
                             {kPromisesForgotten, check.forgotten},
                             {kVerifiedBytes, check.read_bytes},
                             {kVerifiedMeanwhile, check.meanwhile_bytes}}));
  if (check.losses() > 0 && !check.broken.empty()) {
    const auto [first, last] = std::ranges::minmax_element(check.broken, {}, &BrokenPromise::acknowledged);
    findings.insert(
        findings.begin(),
        {kDataLost,
         fmt::format(
             "The storage lost {} of {}: {}. The earliest is {}, acknowledged at {}: {}.{}",
             format_count(check.losses()), plural(check.promised, "acknowledged write"), losses_text(metrics),
             place_text(*first), moment_text(first->acknowledged), first->detail,
             check.broken.size() == 1
                 ? ""
                 : fmt::format(" The latest was acknowledged at {}.", moment_text(last->acknowledged)))});
  }
  if (check.unreadable > 0) {
    findings.push_back(
        {kUnverified, fmt::format("{} could not be read back: {}\nOnce the storage is back, run "
                                  "`stoker verify` on this run.",
                                  plural(check.unreadable, "acknowledged write"), check.read_error)});
  }
  if (check.superseded > 0) {
    findings.push_back({kSuperseded, fmt::format("Not checked: {} that `stoker clean` or a later run has "
                                                 "removed or replaced.",
                                                 plural(check.superseded, "write"))});
  }
  if (check.forgotten > 0) {
    findings.push_back({kRecordFull, fmt::format("The record has a fixed size, so {} gave way to later ones.",
                                                 plural(check.forgotten, "acknowledged write"))});
  }
  if (check.on_same_storage) {
    findings.push_back({kRecordOnStorage,
                        "The results lay on the storage under test, so a fault there can take the record of "
                        "writes along with the writes. Give a --results-dir elsewhere."});
  }
}

std::optional<uint64_t> promises_read_back(const Json& metrics) {
  return kPromised.number(metrics) ? std::optional(kPromised.count(metrics)) : std::nullopt;
}

std::string describe_promises(const Json& metrics) {
  if (!kPromised.number(metrics)) return {};
  const uint64_t unread = kPromisesUnreadable.count(metrics);
  if (kPromised.count(metrics) == 0) {
    return unread > 0 ? plural(unread, "acknowledged write") + " could not be read back"
                      : "No acknowledged write was there to read back";
  }
  const std::string lost = losses_text(metrics);
  return fmt::format("{} read back ({}{}): {}{}", plural(kPromised.count(metrics), "acknowledged write"),
                     kVerifiedBytes.figure(metrics),
                     kVerifiedMeanwhile.count(metrics) == 0
                         ? ""
                         : fmt::format(", {} of it during the mix", kVerifiedMeanwhile.figure(metrics)),
                     lost.empty() ? "none lost" : lost,
                     unread > 0 ? fmt::format("; {} more could not be read", format_count(unread)) : "");
}

std::string describe_broken(const PromiseCheck& check, size_t most) {
  std::string text;
  for (size_t i = 0; i < std::min(most, check.broken.size()); ++i) {
    const BrokenPromise& one = check.broken[i];
    text += fmt::format("  {}  {:7}  {}: {}\n", moment_text(one.acknowledged),
                        kLossNames.at(static_cast<size_t>(one.kind)), place_text(one), one.detail);
  }
  return text;
}

}  // namespace stoker
