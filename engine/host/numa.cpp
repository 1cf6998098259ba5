#include "engine/host/numa.h"

#include <fmt/core.h>
#include <linux/mempolicy.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <bitset>
#include <set>

#include "engine/base/files.h"
#include "engine/base/text.h"
#include "engine/base/units.h"
#include "engine/host/drives.h"
#include "engine/host/sysfs.h"

namespace stoker::numa {
namespace {

using Nodes = std::set<std::optional<int>>;

/// The kernel's "0-3,8".
std::vector<int> read_ranges(const std::string& path) {
  std::vector<int> numbers;
  for (const std::string& range : split(try_read_file(path).value_or(""), ", \n")) {
    const size_t dash = range.find('-');
    const int64_t first = parse_integer(range.substr(0, dash)).value_or(CPU_SETSIZE);
    const int64_t last =
        dash == std::string::npos ? first : parse_integer(range.substr(dash + 1)).value_or(0);
    for (int64_t number = first; number <= last && number < CPU_SETSIZE; ++number)
      numbers.push_back(static_cast<int>(number));
  }
  return numbers;
}

/// Only a bus's devices state their node, so look upwards from the device.
std::optional<int> node_above(const std::string& device) {
  for (std::string folder = absolute_path(device); folder.size() > 1; folder = parent_path(folder)) {
    if (const auto node = sysfs::count(join_path(folder, "numa_node"))) return static_cast<int>(*node);
  }
  return std::nullopt;
}

std::optional<int> only_one(const Nodes& found) { return found.size() == 1 ? *found.begin() : std::nullopt; }

void add_nodes_of_disk(const std::string& disk, const std::string& root, Nodes& found) {
  bool is_nvme = false;
  for (const NvmeController& controller : nvme_controllers(root)) {
    if (std::ranges::count(controller.disks, disk) == 0) continue;
    is_nvme = true;
    const std::string transport = lookup_text(controller.facts, "transport");
    found.insert(transport == "tcp" || transport == "rdma" ? node_of_network(root)
                                                           : node_above(controller.folder + "/device"));
  }
  if (!is_nvme) found.insert(node_above(join_path(root, fmt::format("sys/block/{}/device", disk))));
}

}  // namespace

std::vector<int> nodes(const std::string& root) {
  return read_ranges(join_path(root, "sys/devices/system/node/has_cpu"));
}

std::vector<int> processors_of(int node, const std::string& root) {
  return read_ranges(join_path(root, fmt::format("sys/devices/system/node/node{}/cpulist", node)));
}

std::optional<int> node_of_network(const std::string& root) {
  Nodes found;
  int64_t fastest = 0;
  const std::string ports = join_path(root, "sys/class/net");
  for (const std::string& name : list_folder(ports)) {
    const std::string port = join_path(ports, name);
    const int64_t speed = sysfs::count(port + "/speed").value_or(0);
    if (!path_exists(port + "/device") || sysfs::text(port + "/operstate") != "up" || speed < fastest)
      continue;
    if (speed > fastest) found.clear();
    fastest = speed;
    found.insert(node_above(port + "/device"));
  }
  return only_one(found);
}

std::optional<int> node_of(const std::vector<FileSystem>& file_systems, const std::string& root) {
  Nodes found;
  for (const FileSystem& file_system : file_systems) {
    const std::vector<std::string> disks = disks_behind(file_system, root);
    for (const std::string& disk : disks) add_nodes_of_disk(disk, root, found);
    if (disks.empty()) found.insert(file_system.is_network() ? node_of_network(root) : std::nullopt);
  }
  return only_one(found);
}

Binding::Binding(int node) {
  if (sched_getaffinity(0, sizeof before_, &before_) != 0) return;
  cpu_set_t wanted{};
  for (const int processor : processors_of(node)) {
    if (CPU_ISSET(processor, &before_)) CPU_SET(processor, &wanted);
  }
  if (sched_setaffinity(0, sizeof wanted, &wanted) != 0) return;
  cores_ = CPU_COUNT(&wanted);
  // Only preferred, so that a full node spills over. Where a container forbids it, first touch does the same.
  std::bitset<CPU_SETSIZE> memory;
  syscall(SYS_set_mempolicy, MPOL_PREFERRED, &memory.set(node), memory.size());
}

Binding::~Binding() {
  if (cores_ == 0) return;
  sched_setaffinity(0, sizeof before_, &before_);
  syscall(SYS_set_mempolicy, MPOL_DEFAULT, nullptr, 0);
}

}  // namespace stoker::numa
