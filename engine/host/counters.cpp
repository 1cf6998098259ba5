#include "engine/host/counters.h"

#include <fmt/core.h>
#include <sys/sysmacros.h>

#include <algorithm>

#include "engine/base/files.h"
#include "engine/base/text.h"
#include "engine/base/units.h"

namespace stoker {
namespace {

std::vector<std::string> words_of(const std::string& path) {
  return split(try_read_file(path).value_or(""), " \t\n");
}

uint64_t counter_at(const std::vector<std::string>& words, size_t index) {
  return index < words.size() ? parse_integer(words[index]).value_or(0) : 0;
}

std::optional<CounterReading> read_process(const std::string& root) {
  const auto words = words_of(join_path(root, "proc/self/io"));
  const auto after = [&](const char* name) {
    return std::find(words.begin(), words.end(), name) - words.begin() + 1;
  };
  if (static_cast<size_t>(after("read_bytes:")) >= words.size()) return std::nullopt;
  const uint64_t read_bytes = counter_at(words, after("read_bytes:"));
  return CounterReading{read_bytes, counter_at(words, after("write_bytes:")), std::nullopt, read_bytes};
}

std::optional<CounterReading> read_devices(const std::vector<std::string>& folders) {
  constexpr uint64_t kSector = 512;
  CounterReading total{.reads = 0};
  for (const std::string& folder : folders) {
    const auto words = words_of(join_path(folder, "stat"));
    if (words.size() < 7) return std::nullopt;
    *total.reads += counter_at(words, 0);
    total.read_bytes += counter_at(words, 2) * kSector;
    total.write_bytes += counter_at(words, 6) * kSector;
  }
  return total;
}

/// The fifth and sixth figures of a mount's "bytes:" line are what crossed the wire.
std::optional<CounterReading> read_nfs(const std::string& root,
                                       const std::vector<std::string>& mount_points) {
  std::optional<CounterReading> total;
  bool wanted = false;
  for (const std::string& line :
       split(try_read_file(join_path(root, "proc/self/mountstats")).value_or(""), "\n")) {
    const auto words = split(line, " \t");
    if (words[0] == "device" && words.size() > 4) {
      wanted = std::count(mount_points.begin(), mount_points.end(), replace_all(words[4], "\\040", " ")) > 0;
    }
    if (!wanted || words[0] != "bytes:") continue;
    if (!total) total.emplace();
    total->read_bytes += counter_at(words, 5);
    total->write_bytes += counter_at(words, 6);
  }
  return total;
}

/// Physical ports only: a bond, bridge or VLAN repeats its members' traffic.
std::optional<CounterReading> read_network(const std::string& root) {
  std::optional<CounterReading> total;
  const auto add = [&](const std::string& received, const std::string& sent, uint64_t unit) {
    if (!total) total.emplace();
    total->read_bytes += counter_at(words_of(received), 0) * unit;
    total->write_bytes += counter_at(words_of(sent), 0) * unit;
  };
  const std::string nics = join_path(root, "sys/class/net");
  for (const std::string& name : list_folder(nics)) {
    const std::string nic = join_path(nics, name);
    const bool counted_as_rdma = try_read_file(nic + "/type") == "32";
    if (path_exists(nic + "/device") && !counted_as_rdma)
      add(nic + "/statistics/rx_bytes", nic + "/statistics/tx_bytes", 1);
  }
  const std::string adapters = join_path(root, "sys/class/infiniband");
  for (const std::string& adapter : list_folder(adapters)) {
    const std::string ports = join_path(adapters, adapter) + "/ports";
    for (const std::string& port : list_folder(ports)) {
      const std::string counters = join_path(ports, port) + "/counters/";
      add(counters + "port_rcv_data", counters + "port_xmit_data", 4);
    }
  }
  return total;
}

}  // namespace

TrafficCounter::TrafficCounter(const std::vector<FileSystem>& file_systems, const std::string& root)
    : root_(root) {
  std::vector<uint64_t> seen;
  std::vector<std::string> devices;
  for (const FileSystem& file_system : file_systems) {
    if (std::count(seen.begin(), seen.end(), file_system.device) > 0) continue;
    const std::string device = join_path(
        root, fmt::format("sys/dev/block/{}:{}", major(file_system.device), minor(file_system.device)));
    const bool has_device = path_exists(join_path(device, "stat"));
    // These sit on block devices that their mount does not name.
    const bool hides_devices =
        file_system.type == "overlay" || file_system.type == "btrfs" || file_system.type == "bcachefs";
    const std::string kind = file_system.is_memory()               ? "memory"
                             : has_device                          ? "device"
                             : file_system.type.starts_with("nfs") ? "nfs"
                             : file_system.is_network()            ? "network"
                             : hides_devices                       ? "process"
                                                                   : "";
    name_ = seen.empty() || kind == name_ || kind == "memory" ? kind : name_ == "memory" ? name_ : "";
    seen.push_back(file_system.device);
    sources_.push_back(has_device ? device : file_system.mount_point);
    if (has_device) devices.push_back(file_name(absolute_path(device)));
  }
  if (name_ == "device") name_ += " " + join(devices, "+");
}

std::optional<CounterReading> TrafficCounter::read() const {
  if (name_ == "nfs") return read_nfs(root_, sources_);
  if (name_ == "network") return read_network(root_);
  if (name_ == "process") return read_process(root_);
  if (!name_.starts_with("device")) return std::nullopt;
  auto reading = read_devices(sources_);
  if (const auto own = read_process(root_); own && reading) reading->own_read_bytes = own->read_bytes;
  return reading;
}

}  // namespace stoker
