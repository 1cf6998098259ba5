// Whether a mix measured the storage at all.
#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "engine/base/units.h"
#include "engine/record/common_findings.h"
#include "reporting/metrics/mix/hindrance.h"
#include "reporting/metrics/mix_score.h"
#include "reporting/metrics/proof.h"

namespace stoker::mix {
namespace {

const FindingKind kCacheUnasked{
    "cache_unasked", Effect::voids,
    "In a mix, a cache served a workload other than the one that was allowed it."};

void carry_over(const std::string& whose, const Evidence& evidence, const Hindrance& hindrance,
                bool cache_allowed, std::vector<Finding>& findings) {
  std::vector<Finding> own;
  for (const RankEvidence& rank : evidence.ranks)
    own.insert(own.end(), rank.findings.begin(), rank.findings.end());
  if (evidence.run.store_kind().has_file_system) assess_cache(evidence, own);
  own.insert(own.end(), hindrance.findings.begin(), hindrance.findings.end());
  if (has_finding(own, kCacheServed) && cache_allowed && !evidence.run.cache_allowed)
    own.push_back({kCacheUnasked, "Another workload was allowed the cache, but this one was not."});
  for (const Finding& finding : own) add_once(findings, finding.prefixed(whose + ": "));
}

/// A stretch in which one rank kept some of its host's cores busy.
struct CoreUse {
  Span span;
  double cores = 0;
};

/// The most that was in use, on average, over any stretch of a second or more.
double peak_cores(const std::vector<CoreUse>& uses) {
  double peak = 0;
  for (const CoreUse& over : uses) {
    if (over.span.length_s() < 1) continue;
    double core_s = 0;
    for (const CoreUse& use : uses) core_s += use.cores * use.span.within(over.span).length_s();
    peak = std::max(peak, core_s / over.span.length_s());
  }
  return peak;
}

/// Each workload may be far from its limit while all together take every core.
void check_shared_cores(const Record& record, std::vector<Finding>& findings) {
  constexpr double kSaturatedShare = 0.9;
  std::map<std::pair<std::string, int>, std::vector<CoreUse>> by_host;
  for (const MemberRecord& member : record.members) {
    for (const RankEvidence& rank : member.together.value().ranks) {
      for (const Phase& phase : rank.phases) {
        const double from_s = member.start_s + phase.start_s;
        by_host[{rank.host.name, rank.host.cores}].push_back(
            {{from_s, from_s + phase.duration_s},
             ratio(phase.cpu_s.value_or(0), phase.duration_s).value_or(0)});
      }
    }
  }
  for (const auto& [host, uses] : by_host) {
    const double share = peak_cores(uses) / std::max(host.second, 1);
    if (share < kSaturatedShare || has_finding(findings, kClientLimited)) continue;
    findings.push_back(
        {kClientLimited,
         fmt::format("Together the workloads used {:.0f}% of the {} of {}, so some of what sharing "
                     "cost may come from the client. Spread them over more hosts.",
                     100 * share, plural(host.second, "core"), host.first)});
  }
}

}  // namespace

void add_member_findings(const Record& record, std::vector<Finding>& findings) {
  const bool cache_allowed = std::ranges::any_of(
      record.members, [](const MemberRecord& member) { return member.together.value().run.cache_allowed; });
  for (const MemberRecord& member : record.members) {
    carry_over(member.name, member.together.value(), hindrance_in_mix(record, member), cache_allowed,
               findings);

    if (member.alone)
      carry_over(member.name + " alone", *member.alone, hindrance_of(*member.alone), cache_allowed, findings);
  }
  check_shared_cores(record, findings);
}

}  // namespace stoker::mix
