#include "engine/host/health.h"

#include <fcntl.h>
#include <linux/nvme_ioctl.h>
#include <sys/ioctl.h>

#include <algorithm>

#include "engine/base/files.h"
#include "engine/host/drives.h"
#include "engine/host/sysfs.h"

namespace stoker {
namespace {

constexpr int kHealthFormat = 1;

/// Little-endian. No drive has filled the low half of a 128-bit counter, so eight bytes are enough.
uint64_t log_field(const SmartLog& log, size_t offset, size_t bytes) {
  uint64_t value = 0;
  for (size_t i = bytes; i > 0; --i) value = value << 8 | log[offset + i - 1];
  return value;
}

/// Unlike the log page, this needs no privilege.
Json hwmon_temperature(const std::string& controller) {
  for (const std::string& parent : {controller, controller + "/device/hwmon"}) {
    for (const std::string& name : list_folder(parent)) {
      if (!name.starts_with("hwmon")) continue;
      if (const auto milli = sysfs::count(join_path(parent, name) + "/temp1_input")) {
        return static_cast<double>(*milli) / 1000;
      }
    }
  }
  return {};
}

/// Every controller of one subsystem gives the same SMART log. Null if it cannot be told.
Json subsystem_of(const NvmeController& controller) {
  const Json name = sysfs::text(controller.folder + "/subsysnqn");
  return name.is_null() ? name
                        : Json(name.get<std::string>() + " " + lookup_text(controller.facts, "serial"));
}

/// An id without the parts that change while a path reconnects: the kernel drops `src_addr=` meanwhile,
/// and connections that then look alike are numbered.
std::string target_of(std::string id) {
  if (const size_t source = id.find(",src_addr="); source != std::string::npos)
    id.erase(source, id.find_first_of(", ", source + 1) - source);
  return id.substr(0, id.find(" #"));
}

Json health_of(const std::vector<NvmeController>& controllers, const std::string& root,
               const SmartLogReader& reader) {
  Json drives = Json::object();
  for (const NvmeController& controller : controllers) {
    // A command to a controller that is reconnecting would wait for it.
    const bool live = controller.facts["state"] == "live";
    const auto log = live ? reader(join_path(root, "dev/" + controller.name)) : std::nullopt;
    const Json smart = log ? decode_smart_log(*log) : Json();
    Json temperature = lookup(smart, "temperature_c");
    if (temperature.is_null() && live) temperature = hwmon_temperature(controller.folder);
    drives[controller.id] = {{"name", controller.name},
                             {"model", controller.facts["model"]},
                             {"subsystem", subsystem_of(controller)},
                             {"transport", controller.facts["transport"]},
                             {"state", controller.facts["state"]},
                             {"pcie", controller.facts["pcie"]},
                             {"paths", controller.facts["paths"]},
                             {"temperature_c", temperature},
                             {"smart", smart}};
  }
  return drives;
}

}  // namespace

std::optional<SmartLog> read_smart_log(const std::string& device) {
  constexpr uint8_t kGetLogPage = 0x02;
  constexpr uint32_t kSmartPage = 0x02;
  constexpr uint32_t kRetainEvent = 1U << 15;  // A pending alert stays for whoever monitors the drive.
  const Descriptor controller(open(device.c_str(), O_RDONLY | O_CLOEXEC));
  if (!controller) return std::nullopt;
  SmartLog log{};
  // The kernel's own timeout stays: a command that outlasts a shorter one would reset the controller.
  nvme_admin_cmd command{};
  command.opcode = kGetLogPage;
  command.nsid = 0xFFFFFFFF;
  command.addr = reinterpret_cast<uintptr_t>(log.data());
  command.data_len = log.size();
  command.cdw10 = kSmartPage | kRetainEvent | (log.size() / 4 - 1) << 16;
  if (ioctl(controller.get(), NVME_IOCTL_ADMIN_CMD, &command) != 0) return std::nullopt;
  return log;
}

Json decode_smart_log(const SmartLog& log) {
  constexpr uint64_t kDataUnitBytes = 512'000;
  const auto kelvin = static_cast<int>(log_field(log, 1, 2));
  // A drive that does not count its traffic leaves these at 0.
  const auto traffic = [&](size_t offset) {
    const uint64_t units = log_field(log, offset, 8);
    return units > 0 ? Json(units * kDataUnitBytes) : Json();
  };
  return {{"critical_warning", log[0]},
          {"temperature_c", kelvin > 0 ? Json(kelvin - 273) : Json()},
          {"percent_used", log[5]},
          {"read_bytes", traffic(32)},
          {"write_bytes", traffic(48)},
          {"media_errors", log_field(log, 160, 8)},
          {"too_hot_s", 60 * (log_field(log, 192, 4) + log_field(log, 196, 4))},
          {"throttle_events", log_field(log, 216, 4) + log_field(log, 220, 4)},
          {"throttled_s", log_field(log, 224, 4) + log_field(log, 228, 4)}};
}

Json read_health(const std::vector<std::string>& folders, const std::string& root,
                 const SmartLogReader& reader) {
  return health_of(nvme_controllers_behind(folders, root), root, reader);
}

Json read_health_again(const Json& before, const std::string& root, const SmartLogReader& reader) {
  const std::vector<NvmeController> now = nvme_controllers(root);
  std::vector<NvmeController> controllers;
  for (const auto& entry : before.items()) {
    const std::string& id = entry.key();
    auto found = std::ranges::find_if(now, [&](const NvmeController& controller) {
      return controller.name == lookup_text(entry.value(), "name") &&
             target_of(controller.id) == target_of(id);
    });
    // A path that was removed and connected again may have another name.
    if (found == now.end()) found = std::ranges::find(now, id, &NvmeController::id);
    if (found != now.end()) controllers.emplace_back(*found).id = id;
  }
  return health_of(controllers, root, reader);
}

std::optional<double> drive_temperature(const std::string& drive) {
  // An NVMe controller that is reconnecting would not answer. A SCSI drive's state is "running".
  const std::string state = try_read_file(drive + "/device/state").value_or("");
  if (state != "live" && state != "running") return std::nullopt;
  return hwmon_temperature(state == "live" ? drive + "/device" : drive).get<std::optional<double>>();
}

Json health_evidence(const Json& before, const Json& after) {
  if (before.empty() && after.empty()) return {};
  return {{"format_version", kHealthFormat}, {"before", before}, {"after", after}};
}

}  // namespace stoker
