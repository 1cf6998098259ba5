#include "engine/host/counters.h"

#include <algorithm>
#include <map>
#include <set>

#include "engine/base/files.h"
#include "engine/base/text.h"
#include "engine/base/units.h"
#include "engine/host/drives.h"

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
  // A mount that is bound onto itself is listed twice, and one that another covers is listed first.
  std::map<std::string, CounterReading> by_mount_point;
  std::string mount_point;
  for (const std::string& line :
       split(try_read_file(join_path(root, "proc/self/mountstats")).value_or(""), "\n")) {
    const auto words = split(line, " \t");
    if (words[0] == "device" && words.size() > 4) mount_point = replace_all(words[4], "\\040", " ");
    if (words[0] == "bytes:") by_mount_point[mount_point] = {counter_at(words, 5), counter_at(words, 6)};
  }
  CounterReading total;
  for (const std::string& wanted : mount_points) {
    const auto found = by_mount_point.find(wanted);
    if (found == by_mount_point.end()) return std::nullopt;
    total.read_bytes += found->second.read_bytes;
    total.write_bytes += found->second.write_bytes;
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

std::string counter_kind(const FileSystem& file_system, bool has_device) {
  const std::string& type = file_system.type;
  if (file_system.is_memory()) return "memory";
  if (has_device) return "device";
  if (type.starts_with("nfs")) return "nfs";
  if (file_system.is_network()) return "network";
  // These sit on block devices that their mount does not name.
  return type == "overlay" || type == "btrfs" || type == "bcachefs" ? "process" : "";
}

}  // namespace

TrafficCounter::TrafficCounter(const std::vector<FileSystem>& file_systems, const std::string& root)
    : root_(root) {
  std::set<uint64_t> seen;
  std::set<std::string> kinds;
  for (const FileSystem& file_system : file_systems) {
    if (!seen.insert(file_system.device).second) continue;
    const std::string device = block_device_folder(file_system, root);
    const bool has_device = path_exists(join_path(device, "stat"));
    kinds.insert(counter_kind(file_system, has_device));
    sources_.push_back(has_device ? absolute_path(device) : file_system.mount_point);
  }
  name_ = kinds.contains("memory") ? "memory" : kinds.size() == 1 ? *kinds.begin() : "";
  if (name_ != "device") return;

  // A disk's counters include those of its partitions, whose folders are within its own.
  const std::set<std::string> all(sources_.begin(), sources_.end());
  std::erase_if(sources_, [&](const std::string& device) { return all.contains(parent_path(device)); });
  for (size_t i = 0; i < sources_.size(); ++i) name_ += (i == 0 ? " " : "+") + file_name(sources_[i]);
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
