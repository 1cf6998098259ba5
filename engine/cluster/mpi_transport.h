#pragma once

#include "engine/cluster/transport.h"

namespace stoker {

/// Loads and initialises Open MPI, once in a process; destroying the transport finalises it.
std::unique_ptr<Transport> open_mpi_transport();

}  // namespace stoker
