#pragma once

#include <sched.h>

#include <optional>
#include <string>
#include <vector>

#include "engine/host/file_system.h"

// Where the storage is attached, and keeping a run's threads and buffers there. `root` stands for "/".
namespace stoker::numa {

/// The nodes that have processors.
std::vector<int> nodes(const std::string& root = "/");
std::vector<int> processors_of(int node, const std::string& root = "/");

/// The node of the fastest network ports that are up, if they share one.
std::optional<int> node_of_network(const std::string& root = "/");
/// The node of all the drives behind the file systems, or of the network for remote ones, if they share one.
std::optional<int> node_of(const std::vector<FileSystem>& file_systems, const std::string& root = "/");

/// While it lasts, the calling thread and those that it starts run on the node and prefer its memory.
class Binding {
 public:
  explicit Binding(int node);
  Binding(const Binding&) = delete;
  ~Binding();

  /// The node's processors that this process may use. If there are none, nothing was bound.
  int cores() const { return cores_; }

 private:
  cpu_set_t before_{};
  int cores_ = 0;
};

}  // namespace stoker::numa
