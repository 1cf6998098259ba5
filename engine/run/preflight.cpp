#include "engine/run/preflight.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <set>

#include "engine/base/files.h"
#include "engine/base/units.h"
#include "engine/host/file_system.h"
#include "engine/host/machine.h"

namespace stoker {
namespace {

void check_memory(const Plan& plan, int rank) {
  const auto on_this_host = [&](const Host& host) { return host.name == plan.hosts[rank].name; };
  const auto needed = static_cast<double>(plan.needs.memory_bytes) *
                      static_cast<double>(std::count_if(plan.hosts.begin(), plan.hosts.end(), on_this_host));
  const auto available = static_cast<double>(available_memory_bytes());
  if (needed <= available) return;
  throw Refusal(
      fmt::format("this run needs {} of memory for its {} in flight, but {} has {} available.",
                  format_bytes(needed), plural(plan.needs.in_flight, "operation"), plan.hosts[rank].name,
                  format_bytes(available)),
      fmt::format("Keeping fewer in flight would be another workload. Lower the load, add hosts or memory{}.",
                  plan.direct ? ", or use buffered I/O, which needs far less" : ""));
}

void check_descriptors(const Plan& plan, int lanes) {
  constexpr uint64_t kOwnDescriptors = 32;
  const uint64_t needed = plan.needs.in_flight + 2 * static_cast<uint64_t>(lanes) + kOwnDescriptors;
  if (const uint64_t limit = raise_descriptor_limit(); needed > limit) {
    throw Refusal(fmt::format("this run needs {} open files, but the limit is {}.", format_count(needed),
                              format_count(limit)),
                  fmt::format("Raise it (ulimit -n {}), or lower the load.", needed));
  }
}

void check_writable(const std::string& folder, bool direct) {
  const std::string existing = nearest_existing(folder);
  if (!is_folder(existing))
    throw Refusal(fmt::format("{} is a file, not a folder.", existing), "Check the path.");
  if (access(existing.c_str(), W_OK) != 0) {
    throw Refusal(fmt::format("cannot write in {}: {}.", existing, errno_text(errno)),
                  "Check the path and its permissions.");
  }
  if (const auto obstacle = direct ? direct_io_obstacle(folder) : std::nullopt) {
    throw Refusal(fmt::format("direct I/O is not possible in {}: {}.", folder, *obstacle),
                  "Use buffered I/O, or another file system.");
  }
}

}  // namespace

void check_host(const Plan& plan, int rank, const RunSettings& settings) {
  check_memory(plan, rank);
  if (!settings.on_files) return;
  check_descriptors(plan, settings.lanes);
  if (settings.cache_control == "drop" && !may_drop_caches()) {
    throw Refusal("--cache-control drop needs to write /proc/sys/vm/drop_caches, which only root may.",
                  "Run as root, or use --cache-control evict, which needs no privileges.");
  }
  for (const std::string& folder : plan.folders.at(rank)) {
    if (plan.writes) check_writable(folder, plan.direct);
  }
}

void check_space(const Plan& plan, int rank, uint64_t bytes, uint64_t files, const std::string& why,
                 const std::string& fix) {
  std::set<std::string> all_folders;
  for (const auto& folders : plan.folders) all_folders.insert(folders.begin(), folders.end());
  std::map<uint64_t, std::pair<FileSystem, uint64_t>> own_by_device;
  for (const std::string& folder : plan.folders.at(rank)) {
    const FileSystem file_system = file_system_of(folder);
    auto& [first, count] = own_by_device[file_system.device];
    if (count++ == 0) first = file_system;
  }
  for (const auto& [device, entry] : own_by_device) {
    const FileSystem& file_system = entry.first;
    const double share = static_cast<double>(entry.second) / static_cast<double>(all_folders.size());
    const auto free_bytes = static_cast<double>(file_system.free_bytes);
    // Some FUSE mounts report no size at all.
    if (const double needed = share * static_cast<double>(bytes);
        file_system.total_bytes > 0 && needed > free_bytes) {
      throw Refusal(
          fmt::format("{} has {} free, but {}.", file_system.mount_point, format_bytes(free_bytes), why),
          fmt::format("Free {} of space there. {}", format_bytes(needed - free_bytes), fix));
    }
    if (file_system.free_files &&
        share * static_cast<double>(files) > static_cast<double>(*file_system.free_files)) {
      throw Refusal(fmt::format("{} has room for {} (inodes), but this needs {}.", file_system.mount_point,
                                plural(*file_system.free_files, "more file"), format_count(files)),
                    "Remove files, or make the file system again with more inodes.");
    }
  }
}

}  // namespace stoker
