#pragma once

#include <functional>

#include "engine/cluster/cluster.h"

namespace stoker {

/// Runs `work` once for each rank, each on a thread, and rethrows the first rank's error.
///
/// It is for simulations: every rank has a virtual clock of its own, and a collective releases all of them
/// at the time of the latest arrival. Messages take no time.
void run_on_thread_cluster(int ranks, const std::function<void(Cluster&)>& work);

}  // namespace stoker
