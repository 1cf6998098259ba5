#pragma once

#include "engine/record/live_second.h"
#include "runner/execute.h"

// One request on the ranks of a cluster.
namespace stoker {

/// Told the plan once every rank has passed its preflight, just before the run. It may throw a Refusal.
using StartListener = std::function<void(const Evidence&)>;

/// Plans the request and runs this rank's part. Rank 0 gets every rank's evidence, and throws the Refusal
/// of any. `on_second` is given on all ranks or on none, and only that of rank 0 is called.
Evidence run_on_cluster(const Request& request, const Environment& environment, Cluster& cluster,
                        const StartListener& on_start, const SecondListener& on_second = {});

/// Makes a rank's disappearance the run's error. The signals that the others then got were not the user's.
void record_lost_rank(Evidence& evidence, size_t rank, const std::string& how);

/// Lets execute() use the ranks that mpirun or srun started along with this process, for a command that
/// takes the same steps on all of them. Does nothing otherwise.
void join_launched_ranks();
/// Those ranks, or null. Refuses if there are some and they were not joined.
Cluster* launched_ranks();
/// Whether this is a joined rank other than 0, which saves and prints nothing.
bool is_follower();

/// Calls `work` on every rank, and gives them all the result or the Refusal of rank 0.
Execution with_one_outcome(Cluster& cluster, const std::function<Execution()>& work);

}  // namespace stoker
