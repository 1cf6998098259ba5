#pragma once

#include "reporting/metrics/mix/service.h"
#include "reporting/metrics/scorer.h"

// What a mix's result says of its events.
namespace stoker::mix {

inline const FindingKind kNoEffect{"event_had_no_effect", Effect::informs,
                                   "An event of a mix changed nothing that its workloads could see."};

/// Adds the outage and the recovery to a workload's figures in a phase.
void add_service_in_phase(Json& figures, const Service& service, const NamedSpan& phase, bool follows_event);
/// For each event that repeats, by its name: the spread of the workload's outages and recoveries.
Json repeats_json(const Record& record, const Service& service);

/// Adds the phases and their lengths to the metrics. Its findings are of phases that overran, events that did
/// nothing, and workloads that did not come back. There is a track and a service for each member. If data was
/// lost, no event is said to have done nothing.
void assess_events(const Record& record, const std::vector<Track>& tracks,
                   const std::vector<Service>& services, bool lost_data, Score& score);

}  // namespace stoker::mix
