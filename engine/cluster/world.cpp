#include "engine/cluster/world.h"

#include <fmt/core.h>

#include <cstdlib>

#include "engine/base/units.h"
#include "engine/cluster/mpi_transport.h"

namespace stoker {
namespace {

std::optional<int64_t> environment_integer(const char* name) {
  const char* text = std::getenv(name);
  return text == nullptr ? std::nullopt : parse_integer(text);
}

std::unique_ptr<Cluster>& joined_world() {
  // Never destroyed unasked: an exit that is not orderly must not wait for the other ranks.
  static auto* const world = new std::unique_ptr<Cluster>;
  return *world;
}

/// Plain srun gives its tasks no way to find each other, and Open MPI would abort with advice to rebuild it.
void require_process_manager(const LaunchedAs& launched) {
  for (const char* name : {"OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK"}) {
    if (environment_integer(name)) return;
  }
  throw Refusal(fmt::format("srun started {} tasks without MPI.", launched.size), "Use srun --mpi=pmix.");
}

}  // namespace

std::optional<LaunchedAs> launched_as() {
  constexpr std::pair<const char*, const char*> kVariables[] = {
      {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},
      {"PMI_RANK", "PMI_SIZE"},
      {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS"}};
  for (const auto& [rank_name, size_name] : kVariables) {
    const auto rank = environment_integer(rank_name);
    const auto size = environment_integer(size_name);
    if (rank && size) return LaunchedAs{static_cast<int>(*rank), static_cast<int>(*size)};
  }
  return std::nullopt;
}

void require_mpi_support() {
  if (STOKER_MPI == 0) {
    throw Refusal("this build of Stoker runs on one host only.",
                  "Install libopenmpi-dev, and build it again with -DSTOKER_MPI=ON.");
  }
}

Cluster& mpi_world() {
  std::unique_ptr<Cluster>& world = joined_world();
  const LaunchedAs launched = launched_as().value_or(LaunchedAs{});
  if (launched.size > 1) require_process_manager(launched);
  if (!world) world = launched.size == 1 ? make_local_cluster() : make_message_cluster(open_mpi_transport());
  // Otherwise each task would run the whole job alone, on the same files.
  if (world->size() != launched.size) {
    throw Refusal(fmt::format("{} tasks were started, but Open MPI joined {}.", launched.size, world->size()),
                  "Start them with Open MPI's own mpirun, or with srun --mpi=pmix.");
  }
  return *world;
}

void leave_mpi() { joined_world().reset(); }

}  // namespace stoker
