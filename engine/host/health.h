#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "engine/base/json.h"

namespace stoker {

/// NVMe log page 02h, SMART and health.
using SmartLog = std::array<uint8_t, 512>;
using SmartLogReader = std::function<std::optional<SmartLog>(const std::string& device)>;

/// Asks a controller such as /dev/nvme0, which takes root. Nothing if that fails.
std::optional<SmartLog> read_smart_log(const std::string& device);

/// Temperature in °C, traffic in bytes, times in seconds, and the counts of errors and throttling.
Json decode_smart_log(const SmartLog& log);

/// The state of each NVMe controller behind the folders, by its id:
/// `{name, model, state, pcie, paths, temperature_c, smart}`. `root` stands for "/".
Json read_health(const std::vector<std::string>& folders, const std::string& root = "/",
                 const SmartLogReader& reader = read_smart_log);
/// The same controllers again, without touching their mounts.
Json read_health_again(const Json& before, const std::string& root = "/",
                       const SmartLogReader& reader = read_smart_log);

/// In °C, from a drive's or a path's folder in /sys. It waits for the drive.
std::optional<double> drive_temperature(const std::string& drive);

/// RankEvidence::health from two such readings; null if neither found a controller.
Json health_evidence(const Json& before, const Json& after);

}  // namespace stoker
