#pragma once

#include "workloads/checkpoint/options.h"

namespace stoker::checkpoint {

Plan make_plan(const RunOptions& options, const Request& request, const Site& site);

/// How far the files that a process restores lie from its own: on the next rank, or with one rank, next door.
uint64_t rank_shift(const RunOptions& options, const Plan& plan);

/// How long the slowest accelerator takes to copy its state to memory, or 0 if saves are synchronous.
double copy_seconds(const RunOptions& options);

}  // namespace stoker::checkpoint
