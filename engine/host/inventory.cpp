#include "engine/host/inventory.h"

#include <cmath>
#include <cstdlib>
#include <set>

#include "engine/base/files.h"
#include "engine/base/text.h"
#include "engine/base/units.h"
#include "engine/host/drives.h"
#include "engine/host/sysfs.h"

namespace stoker {
namespace {

constexpr int kInventoryFormat = 1;

/// The lines of a file such as /proc/cpuinfo, each cut at its first `separator`.
std::vector<std::pair<std::string, std::string>> keyed_lines(const std::string& path, char separator) {
  std::vector<std::pair<std::string, std::string>> pairs;
  for (const std::string& line : split(try_read_file(path).value_or(""), "\n")) {
    const size_t cut = line.find(separator);
    if (cut != std::string::npos) pairs.emplace_back(trim(line.substr(0, cut)), trim(line.substr(cut + 1)));
  }
  return pairs;
}

Json cpu_inventory(const std::string& root) {
  Json model;
  size_t threads = 0;
  std::string socket;
  std::set<std::string> sockets;
  std::set<std::pair<std::string, std::string>> cores;
  for (const auto& [key, value] : keyed_lines(join_path(root, "proc/cpuinfo"), ':')) {
    if (key == "processor") ++threads;
    if (key == "model name") model = value;
    if (key == "CPU part" && model.is_null()) model = "Arm part " + value;
    if (key == "physical id") sockets.insert(socket = value);
    if (key == "core id") cores.emplace(socket, value);
  }
  const auto known = [](size_t count) { return count > 0 ? Json(count) : Json(); };
  return {{"model", model},
          {"sockets", known(sockets.size())},
          {"cores", known(cores.size())},
          {"threads", known(threads)},
          {"governor", sysfs::text(join_path(root, "sys/devices/system/cpu/cpu0/cpufreq/scaling_governor"))}};
}

std::optional<uint64_t> total_memory_bytes(const std::string& root) {
  for (const auto& [key, value] : keyed_lines(join_path(root, "proc/meminfo"), ':')) {
    if (key == "MemTotal") return std::strtoull(value.c_str(), nullptr, 10) * kKiB;
  }
  return std::nullopt;
}

Json os_inventory(const std::string& root) {
  Json os = {{"name", nullptr}, {"version", nullptr}};
  for (const auto& [key, value] : keyed_lines(join_path(root, "etc/os-release"), '=')) {
    if (key == "NAME") os["name"] = replace_all(value, "\"", "");
    if (key == "VERSION_ID") os["version"] = replace_all(value, "\"", "");
  }
  return os;
}

Json nic_inventory(const std::string& root) {
  constexpr int64_t kEthernetType = 1;
  constexpr int64_t kInfinibandType = 32;
  Json nics = Json::object();
  const std::string all = join_path(root, "sys/class/net");
  for (const std::string& name : list_folder(all)) {
    const std::string folder = join_path(all, name);
    if (!path_exists(folder + "/device")) continue;  // Bridges and containers' links come and go.
    const auto type = sysfs::count(folder + "/type");
    const int64_t megabits = sysfs::count(folder + "/speed").value_or(0);
    nics[name] = {{"type", type == kEthernetType     ? "ethernet"
                           : type == kInfinibandType ? "infiniband"
                                                     : "other"},
                  {"state", sysfs::text(folder + "/operstate")},
                  {"bits_per_s", megabits > 0 ? Json(megabits * 1'000'000) : Json()},
                  {"mtu", sysfs::count(folder + "/mtu")},
                  {"driver", sysfs::link_name(folder + "/device/driver")},
                  {"bond", sysfs::link_name(folder + "/master")},
                  {"numa_node", sysfs::count(folder + "/device/numa_node")},
                  {"pcie", sysfs::pcie_link(folder + "/device")}};
  }
  return nics;
}

/// Tunables that bear on storage, and that the kernel does not size anew at each boot.
Json sysctl_inventory(const std::string& root) {
  Json settings = Json::object();
  for (const std::string name :
       {"vm.dirty_ratio", "vm.dirty_background_ratio", "vm.dirty_bytes", "vm.dirty_background_bytes",
        "vm.swappiness", "vm.vfs_cache_pressure", "vm.zone_reclaim_mode", "kernel.numa_balancing",
        "kernel.io_uring_disabled", "fs.aio-max-nr", "net.core.rmem_max", "net.core.wmem_max",
        "net.ipv4.tcp_congestion_control", "sunrpc.tcp_max_slot_table_entries"}) {
    if (const auto value = try_read_file(join_path(root, "proc/sys/" + replace_all(name, ".", "/")))) {
      settings[name] = *value;
    }
  }
  return settings;
}

/// Without those that name one container's layers or one connection.
std::string lasting_options(const std::string& options) {
  std::vector<std::string> kept = split(options, ",");
  std::erase_if(kept, [](const std::string& option) {
    const std::string name = option.substr(0, option.find('='));
    return name == "lowerdir" || name == "upperdir" || name == "workdir" || name == "fd" ||
           name == "mountport";
  });
  std::set<std::string> seen;  // The mount and its file system both say "rw".
  std::erase_if(kept, [&](const std::string& option) { return !seen.insert(option).second; });
  return join(kept, ",");
}

void add_mount(const FileSystem& mount, const std::string& root, Json& inventory, Json& changing) {
  const std::vector<std::string> names = disks_behind(mount, root);
  // Alike disks are counted rather than named, since their names may swap at the next boot.
  std::multiset<Json> described;
  for (const std::string& name : names) {
    Json disk = describe_disk(name, root);
    disk["is_nvme"] = name.starts_with("nvme");
    described.insert(std::move(disk));
  }
  Json disks = Json::array();
  for (auto kind = described.begin(); kind != described.end(); kind = described.upper_bound(*kind)) {
    disks.push_back(*kind);
    disks.back()["count"] = described.count(*kind);
  }
  inventory["mounts"][mount.mount_point] = {
      {"type", mount.type},
      {"source", mount.source.starts_with("/dev/") ? Json() : Json(mount.source)},
      {"options", lasting_options(mount.options)},
      {"disks", disks}};
  const auto total = static_cast<double>(mount.total_bytes);
  changing["mounts"][mount.mount_point] = {
      {"source", mount.source},
      {"disks", names},
      {"total_bytes", mount.total_bytes},
      {"free_bytes", mount.free_bytes},
      {"fill", ratio(total - static_cast<double>(mount.free_bytes), total)}};
}

}  // namespace

Json collect_inventory(const std::vector<std::string>& folders, const std::string& root) {
  const auto text = [&](const char* path) { return sysfs::text(join_path(root, path)); };
  const auto memory = total_memory_bytes(root);
  Json inventory = {{"format_version", kInventoryFormat},
                    {"machine",
                     {{"vendor", text("sys/class/dmi/id/sys_vendor")},
                      {"model", text("sys/class/dmi/id/product_name")},
                      {"bios", text("sys/class/dmi/id/bios_version")}}},
                    {"cpu", cpu_inventory(root)},
                    // The exact figure moves by a few pages from boot to boot.
                    {"memory_gib", memory ? Json(std::llround(static_cast<double>(*memory) / kGiB)) : Json()},
                    {"kernel", text("proc/sys/kernel/osrelease")},
                    {"os", os_inventory(root)},
                    {"sysctl", sysctl_inventory(root)},
                    {"mounts", Json::object()},
                    {"nics", nic_inventory(root)},
                    {"nvme", Json::object()}};
  Json changing = {{"boot_id", text("proc/sys/kernel/random/boot_id")},
                   {"memory_bytes", memory},
                   {"mounts", Json::object()},
                   {"nvme", Json::object()}};
  for (const std::string& folder : folders) {
    if (folder.find("://") == std::string::npos) add_mount(file_system_of(folder), root, inventory, changing);
  }
  for (const NvmeController& controller : nvme_controllers(root)) {
    inventory["nvme"][controller.id] = controller.facts;
    changing["nvme"][controller.id] = {{"name", controller.name}, {"disks", controller.disks}};
  }
  inventory["volatile"] = changing;
  return inventory;
}

}  // namespace stoker
