#pragma once

#include "reporting/metrics/scorer.h"
#include "reporting/metrics/slo.h"
#include "reporting/text/table.h"

namespace stoker::mix {

extern const FindingKind kNotRecovered;

Scorer scorer();
std::vector<Part> parts(const Result& result);
std::vector<Qualifier> qualifiers(const Result& result);
/// The share of full size at which one of its workloads ran.
double share_of_member(const Result& result, const std::string& name);

/// The conductor's record. Throws a Refusal if it is damaged or from a later release.
Record record_of(const Evidence& evidence);
std::vector<Slo> slos_of(const MemberRecord& member, const std::string& workload);

/// Carries over what the workloads' runs prove about caches and the client.
void add_member_findings(const Record& record, std::vector<Finding>& findings);

// What the terminal and the page both show, from a result. A table with nothing to say has no rows.
Table sharing_table(const Result& result);
Table slo_table(const Json& metrics);
Table phase_table(const Result& result);
Table repeat_table(const Json& metrics);
Table event_table(const Json& metrics);
Tables describe_mix(const Result& result);
std::string mix_headline(const Result& result);

/// "20 to 30 s, 50 to 60 s", from an SLO's `missed`.
std::string describe_misses(const Json& missed);

}  // namespace stoker::mix
