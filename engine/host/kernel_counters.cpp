#include "engine/host/kernel_counters.h"

#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>
#include <utility>

#include "engine/base/files.h"
#include "engine/base/text.h"
#include "engine/base/units.h"
#include "engine/host/sysfs.h"

namespace stoker {
namespace {

using Reading = std::optional<CounterReading>;
using Words = std::vector<std::string>;

constexpr size_t kMostLevels = 16;

Words words_of(const std::string& path) { return split(try_read_file(path).value_or(""), " \t\n"); }

std::optional<int64_t> counter_at(const Words& words, size_t index) {
  return index < words.size() ? parse_integer(words[index]) : std::nullopt;
}

size_t place_of_word(const Words& words, const char* word) {
  return std::ranges::find(words, word) - words.begin();
}

Reading reading_of(std::optional<int64_t> read, std::optional<int64_t> written, uint64_t unit = 1) {
  if (!read || !written) return std::nullopt;
  return CounterReading{.read_bytes = *read * unit, .write_bytes = *written * unit};
}

Reading sum_of(const std::vector<Reading>& readings) {
  if (readings.empty()) return std::nullopt;
  CounterReading sum{.reads = 0};
  for (const Reading& reading : readings) {
    if (!reading) return std::nullopt;
    sum.read_bytes += reading->read_bytes;
    sum.write_bytes += reading->write_bytes;
    sum.reads = sum.reads && reading->reads ? std::optional(*sum.reads + *reading->reads) : std::nullopt;
    sum.parts += reading->parts;
  }
  return sum;
}

Reading as_part(Reading reading, const std::string& name) {
  if (reading) reading->parts = name + " ";
  return reading;
}

/// A partition has its disk's switch.
std::string iostats_of(const std::string& device) {
  const std::string disk = path_exists(device + "/partition") ? parent_path(device) : device;
  return try_read_file(disk + "/queue/iostats").value_or("");
}

Reading read_device(const std::string& device) {
  constexpr uint64_t kSector = 512;  // whatever the drive's own sectors are
  const Words words = words_of(device + "/stat");
  Reading reading = reading_of(counter_at(words, 2), counter_at(words, 6), kSector);
  struct stat status {};
  if (!reading || stat(device.c_str(), &status) != 0) return std::nullopt;
  reading->reads = counter_at(words, 0);
  return as_part(reading, fmt::format("{}:{}", status.st_ino, iostats_of(device)));
}

Reading read_process(const std::string& root) {
  const Words words = words_of(join_path(root, "proc/self/io"));
  return reading_of(counter_at(words, place_of_word(words, "read_bytes:") + 1),
                    counter_at(words, place_of_word(words, "write_bytes:") + 1));
}

/// The fifth and sixth figures of a mount's "bytes:" line are what crossed the wire.
Reading read_nfs(const std::string& mount_point, const std::string& root) {
  for (const std::string& line : nfs_statistics(mount_point, root)) {
    if (!line.starts_with("bytes:")) continue;
    const Words words = split(line, " \t");
    return reading_of(counter_at(words, 5), counter_at(words, 6));
  }
  return std::nullopt;
}

/// "read_bytes 3 samples [bytes] MIN MAX SUM". The line appears with its first sample.
Reading read_lustre_target(const std::string& folder) {
  const Words words = words_of(folder + "/stats");
  if (place_of_word(words, "snapshot_time") == words.size()) return std::nullopt;
  const auto sum = [&](const char* name) {
    const size_t line = place_of_word(words, name);
    return line == words.size() ? 0 : counter_at(words, line + 6);
  };
  return reading_of(sum("read_bytes"), sum("write_bytes"));
}

/// The bulk transfers with each server. The counts under llite/ include what the cache answered.
Reading read_lustre(const std::string& name, const std::string& root) {
  for (const char* tables : {"proc/fs/lustre", "sys/kernel/debug/lustre"}) {
    std::vector<Reading> targets;
    for (const auto& [client, prefix] : {std::pair("/osc", "-OST"), std::pair("/mdc", "-MDT")}) {
      const std::string folder = join_path(root, tables) + client;
      for (const std::string& target : list_folder(folder)) {
        if (target.starts_with(name + prefix))
          targets.push_back(as_part(read_lustre_target(join_path(folder, target)), target));
      }
    }
    if (Reading sum = sum_of(targets)) return sum;
  }
  return std::nullopt;
}

Reading read_rdma_port(const std::string& port) {
  const auto pair = [&](const char* received, const char* sent, uint64_t unit) {
    return reading_of(sysfs::count(join_path(port, received)), sysfs::count(join_path(port, sent)), unit);
  };
  // InfiniBand and RoCE count words of four bytes. EFA lacks these files, and iWARP has text in them.
  if (Reading standard = pair("counters/port_rcv_data", "counters/port_xmit_data", 4)) return standard;
  if (Reading efa = pair("hw_counters/rx_bytes", "hw_counters/tx_bytes", 1)) return efa;
  return sum_of({pair("hw_counters/ip4InOctets", "hw_counters/ip4OutOctets", 1),
                 pair("hw_counters/ip6InOctets", "hw_counters/ip6OutOctets", 1)});
}

Reading read_rdma(const std::string& root) {
  std::vector<Reading> readings;
  const std::string adapters = join_path(root, "sys/class/infiniband");
  for (const std::string& adapter : list_folder(adapters)) {
    const std::string ports = join_path(adapters, adapter) + "/ports";
    for (const std::string& number : list_folder(ports)) {
      const std::string port = join_path(ports, number);
      const Reading reading = read_rdma_port(port);
      if (reading || try_read_file(port + "/state") != "1: DOWN") readings.push_back(as_part(reading, port));
    }
  }
  return sum_of(readings);
}

/// Physical ports only: a bond, bridge or VLAN repeats its members' traffic.
Reading read_ethernet(const std::string& root) {
  std::vector<Reading> readings;
  const std::string nics = join_path(root, "sys/class/net");
  for (const std::string& name : list_folder(nics)) {
    const std::string nic = join_path(nics, name);
    const bool counted_as_rdma = try_read_file(nic + "/type") == "32";
    if (!path_exists(nic + "/device") || counted_as_rdma) continue;
    readings.push_back(as_part(
        reading_of(sysfs::count(nic + "/statistics/rx_bytes"), sysfs::count(nic + "/statistics/tx_bytes")),
        name));
  }
  return sum_of(readings);
}

void add_device(CounterSet& counters, const std::string& device, const std::string& root) {
  // No kernel charges the partitions of a multipath namespace, and in a set that could go unseen.
  const bool blind = path_exists(device + "/partition") && !nvme_paths_of(parent_path(device), root).empty();
  const KernelCounter counter{KernelCounter::Kind::device, blind ? parent_path(device) : device};
  if (std::ranges::count(counters, counter) == 0) counters.push_back(counter);
}

/// The same traffic one layer further down.
CounterSet counters_below(const CounterSet& counters, const std::string& root) {
  CounterSet below;
  for (const KernelCounter& counter : counters) {
    const std::vector<std::string> members = members_of(counter.place);
    for (const std::string& member : members) add_device(below, member, root);
    if (!members.empty()) continue;
    const bool has_paths = !nvme_paths_of(counter.place, root).empty();
    const KernelCounter lowest{has_paths ? KernelCounter::Kind::nvme_paths : counter.kind, counter.place};
    if (std::ranges::count(below, lowest) == 0) below.push_back(lowest);
  }
  return below;
}

std::vector<std::string> counted_devices(const KernelCounter& counter, const std::string& root) {
  if (counter.kind == KernelCounter::Kind::nvme_paths) return nvme_paths_of(counter.place, root);
  return counter.is_block() ? std::vector{counter.place} : std::vector<std::string>();
}

}  // namespace

std::optional<CounterReading> counted_between(const Reading& before, const Reading& after) {
  if (!before || !after || before->parts != after->parts || after->read_bytes < before->read_bytes ||
      after->write_bytes < before->write_bytes) {
    return std::nullopt;
  }
  CounterReading counted{.read_bytes = after->read_bytes - before->read_bytes,
                         .write_bytes = after->write_bytes - before->write_bytes};
  if (before->reads && after->reads) counted.reads = *after->reads - *before->reads;
  return counted;
}

bool KernelCounter::is_switched_off(const std::string& root) const {
  return std::ranges::any_of(counted_devices(*this, root),
                             [](const std::string& device) { return iostats_of(device) == "0"; });
}

std::optional<CounterReading> KernelCounter::read(const std::string& root) const {
  if (kind == Kind::process) return read_process(root);
  if (kind == Kind::nfs) return read_nfs(place, root);
  if (kind == Kind::lustre) return read_lustre(place, root);
  if (kind == Kind::rdma) return read_rdma(root);
  if (kind == Kind::ethernet) return read_ethernet(root);
  std::vector<Reading> readings;
  for (const std::string& device : counted_devices(*this, root)) readings.push_back(read_device(device));
  return sum_of(readings);
}

std::optional<CounterReading> read_counters(const CounterSet& counters, const std::string& root) {
  std::vector<Reading> readings;
  readings.reserve(counters.size());
  for (const KernelCounter& counter : counters) readings.push_back(counter.read(root));
  return sum_of(readings);
}

std::string name_of(const CounterSet& counters, const std::string& root) {
  std::vector<std::string> devices = devices_in(counters, root);
  for (std::string& device : devices) device = file_name(device);
  std::vector<std::string> names;
  for (const KernelCounter& counter : counters) {
    const char* name = counter.is_network()                          ? "network"
                       : counter.kind == KernelCounter::Kind::nfs    ? "nfs"
                       : counter.kind == KernelCounter::Kind::lustre ? "lustre"
                                                                     : "process";
    if (!counter.is_block() && std::ranges::count(names, name) == 0) names.emplace_back(name);
  }
  if (!devices.empty()) names.insert(names.begin(), "device " + join(devices, "+"));
  return join(names, " and ");
}

std::vector<std::string> devices_in(const CounterSet& counters, const std::string& root) {
  std::vector<std::string> devices;
  for (const KernelCounter& counter : counters) {
    for (std::string& device : counted_devices(counter, root)) devices.push_back(std::move(device));
  }
  return devices;
}

std::vector<std::string> drives_below(const CounterSet& counters, const std::string& root) {
  CounterSet level = counters;
  std::erase_if(level, [](const KernelCounter& counter) { return !counter.is_block(); });
  for (size_t depth = 0; depth < kMostLevels; ++depth) {
    CounterSet below = counters_below(level, root);
    if (below == level) break;
    level = std::move(below);
  }
  return devices_in(level, root);
}

std::vector<std::string> nfs_statistics(const std::string& mount_point, const std::string& root) {
  // A mount that is bound onto itself is listed twice, and one that another covers is listed first.
  std::vector<std::string> last;
  bool wanted = false;
  for (std::string& line : split(try_read_file(join_path(root, "proc/self/mountstats")).value_or(""), "\n")) {
    if (line.starts_with("device ")) {
      const Words words = split(line, " \t");
      wanted = words.size() > 4 && replace_all(words[4], "\\040", " ") == mount_point;
      if (wanted) last.clear();
    }
    if (wanted) last.push_back(std::move(line));
  }
  return last;
}

std::vector<CounterSet> candidate_counters(const Volume& volume, const std::string& root) {
  using enum KernelCounter::Kind;
  std::vector<CounterSet> candidates;
  CounterSet level;
  for (const std::string& top : volume.devices) add_device(level, top, root);
  while (!level.empty() && std::ranges::count(candidates, level) == 0 && candidates.size() < kMostLevels) {
    candidates.push_back(level);
    level = counters_below(level, root);
  }
  const FileSystem& mount = volume.mount;
  if (mount.type.starts_with("nfs")) candidates.push_back({{nfs, mount.mount_point}});
  if (const size_t name = mount.source.rfind(":/"); mount.type == "lustre" && name != std::string::npos) {
    const std::string path = mount.source.substr(name + 2);
    candidates.push_back({{lustre, path.substr(0, path.find('/'))}});
  }
  // GPFS's own count, in mmpmon, includes what its cache answered.
  if (mount.is_network() || mount.type == "gpfs" || mount.type == "wekafs") {
    for (const KernelCounter& ports : {KernelCounter{rdma, {}}, KernelCounter{ethernet, {}}}) {
      if (ports.read(root)) candidates.push_back({ports});
    }
  }
  return candidates;
}

bool charges_processes(const Volume& volume, const std::string& root) {
  if (volume.mount.type == "zfs") {
    const Words version = split(try_read_file(join_path(root, "sys/module/zfs/version")).value_or(""), ".-");
    return std::pair(counter_at(version, 0).value_or(0), counter_at(version, 1).value_or(0)) >=
           std::pair<int64_t, int64_t>(2, 3);
  }
  // A FUSE daemon does the reading itself, and NFS on some kernels charges only direct reads.
  if (volume.mount.type.starts_with("fuse")) return false;
  return !volume.devices.empty() || volume.mount.type == "overlay";
}

}  // namespace stoker
