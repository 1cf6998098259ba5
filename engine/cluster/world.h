#pragma once

#include "engine/cluster/cluster.h"

namespace stoker {

/// What mpirun or srun told this process.
struct LaunchedAs {
  int rank = 0;
  int size = 1;
};
/// Nothing if neither started it. A batch script that Slurm runs is not a rank; only srun's tasks are.
std::optional<LaunchedAs> launched_as();

/// Refuses if this build has no MPI.
void require_mpi_support();

/// The ranks that were started together with this one. The first call loads Open MPI, which a run on one
/// host never needs, and joins them; it throws a Refusal if it cannot. For the main thread only.
Cluster& mpi_world();

/// Leaves MPI in good order, if it was joined. Call it last thing in main().
void leave_mpi();

}  // namespace stoker
