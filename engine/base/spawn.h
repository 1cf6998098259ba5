#pragma once

#include <spawn.h>

#include <csignal>
#include <string>
#include <vector>

namespace stoker {

struct SpawnOptions {
  const posix_spawn_file_actions_t* files = nullptr;  ///< without any, it has our standard streams
  const sigset_t* blocked = nullptr;                  ///< in place of this thread's signal mask
  bool own_session = false;
};

/// Starts a program from PATH, with "NAME=value" entries laid over our environment. Returns 0 or an errno
/// value.
int spawn(pid_t& child, const std::vector<std::string>& arguments,
          const std::vector<std::string>& environment, const SpawnOptions& options);

}  // namespace stoker
