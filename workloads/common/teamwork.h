#pragma once

#include <functional>
#include <vector>

#include "engine/run/session.h"

// How a job shares work among its lanes, and what it knows among its ranks.
namespace stoker {

/// Starts the work of one process, reader or writer. Like a LaneWork, it is never a coroutine itself.
/// A lane calls it for all of its units before any of them begins.
using UnitWork = std::function<Task<void>(Lane&, uint64_t unit)>;

/// Runs this lane's share of the units side by side.
Task<void> run_share(Lane& lane, Share units, const UnitWork& work);

/// A phase in which all the units run side by side, spread over the lanes.
Task<void> run_units(Session& session, const PhaseSpec& phase, Share units, const UnitWork& work);

/// Every rank's value, in rank order. A collective.
Task<std::vector<Json>> gather_json(Session& session, const Json& own);

/// A name for the file system under one of a rank's folders. It is the same on every rank that uses it.
std::string volume_name(const Plan& plan, int rank, const std::string& folder);

}  // namespace stoker
