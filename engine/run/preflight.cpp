#include "engine/run/preflight.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <set>

#include "engine/base/files.h"
#include "engine/base/units.h"
#include "engine/host/file_system.h"
#include "engine/host/machine.h"
#include "engine/host/thread_limit.h"

namespace stoker {
namespace {

uint64_t ranks_on_host(const Plan& plan, int rank) {
  return std::ranges::count(plan.hosts, plan.hosts[rank].name, &Host::name);
}

void check_memory(const Plan& plan, int rank) {
  const auto needed =
      static_cast<double>(plan.needs.memory_bytes) * static_cast<double>(ranks_on_host(plan, rank));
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

/// An open, a buffered write and any call on a network mount each block a thread, Stoker's or io_uring's.
/// Short of threads, io_uring queues the rest without a word, and the storage would get the blame.
void check_threads(const Plan& plan, int rank, int lanes) {
  constexpr uint64_t kSpareThreads = 16;
  const uint64_t needed = (plan.needs.in_flight + lanes + kSpareThreads) * ranks_on_host(plan, rank);
  if (const std::optional<ThreadRoom> room = thread_shortage(needed)) {
    throw Refusal(fmt::format("this run needs {} for its {} in flight, but {}, which leaves {}.",
                              plural(needed, "thread"), plural(plan.needs.in_flight, "operation"),
                              room->limit, format_count(room->threads)),
                  fmt::format("{} by {} or more, or lower the load.", room->fix, needed - room->threads));
  }
}

/// Rounding the size up instead would be another workload.
void check_alignment(const Plan& plan, const std::string& folder) {
  if (!plan.direct || plan.direct_unit_bytes == 0) return;
  if (!plan.writes && !path_exists(folder)) return;
  std::string probed = folder;
  if (!plan.writes && is_folder(folder)) {
    // A run that only reads may have no right to make a file.
    const std::vector<std::string> names = list_folder(folder);
    std::error_code ignored;
    const auto file = std::ranges::find_if(names, [&](const std::string& name) {
      return std::filesystem::is_regular_file(join_path(folder, name), ignored);
    });
    if (file == names.end()) return;
    probed = join_path(folder, *file);
  }
  const uint64_t alignment = direct_io_alignment(probed);
  if (plan.direct_unit_bytes % alignment == 0) return;
  throw Refusal(fmt::format("direct I/O in {} must be in multiples of {}, which {} is not.", folder,
                            format_bytes(static_cast<double>(alignment)), plan.direct_unit),
                "Use a size that is, where it can be chosen, or a file system with smaller sectors.");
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
  check_threads(plan, rank, settings.lanes);
  if (settings.cache_control == "drop" && !may_drop_caches()) {
    throw Refusal("--cache-control drop needs to write /proc/sys/vm/drop_caches, which only root may.",
                  "Run as root, or use --cache-control evict, which needs no privileges.");
  }
  for (const std::string& folder : plan.folders.at(rank)) {
    if (plan.writes) check_writable(folder, plan.direct);
    check_alignment(plan, folder);
  }
}

void check_threads_lasted(uint64_t denied_before) {
  const std::optional<ThreadRoom> room = thread_shortage(1);
  if (!room && denied_threads() == denied_before) return;
  throw Failure(fmt::format("this host ran out of threads during the run ({}), so less I/O may have been in "
                            "flight than was planned.",
                            room ? room->limit : "pids.max was reached"),
                "Stop the other work that shares the limit, or raise it.");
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
