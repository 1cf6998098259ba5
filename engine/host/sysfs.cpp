#include "engine/host/sysfs.h"

#include <cmath>
#include <cstdlib>

#include "engine/base/files.h"
#include "engine/base/units.h"

namespace stoker::sysfs {
namespace {

struct PcieGeneration {
  int number;
  double gigatransfers;
  double payload_share;  ///< what the line coding leaves
};
constexpr PcieGeneration kPcieGenerations[] = {{1, 2.5, 0.8},        {2, 5, 0.8},
                                               {3, 8, 128.0 / 130},  {4, 16, 128.0 / 130},
                                               {5, 32, 128.0 / 130}, {6, 64, 242.0 / 256}};

/// From "16.0 GT/s PCIe", or "16 GT/s" on older kernels.
const PcieGeneration* generation_in(const std::string& path) {
  const double speed = std::strtod(try_read_file(path).value_or("").c_str(), nullptr);
  for (const PcieGeneration& generation : kPcieGenerations) {
    if (generation.gigatransfers == speed) return &generation;
  }
  return nullptr;
}

Json generation_number(const std::string& path) {
  const PcieGeneration* generation = generation_in(path);
  return generation != nullptr ? Json(generation->number) : Json();
}

/// Virtual devices give 0 or 255 lanes.
std::optional<int64_t> lanes_in(const std::string& path) {
  const auto lanes = count(path);
  return lanes && *lanes >= 1 && *lanes <= 32 ? lanes : std::nullopt;
}

}  // namespace

Json text(const std::string& path) {
  const auto found = try_read_file(path);
  return found && !found->empty() ? Json(*found) : Json();
}

std::optional<int64_t> count(const std::string& path) {
  const auto number = parse_integer(try_read_file(path).value_or(""));
  return number && *number >= 0 ? number : std::nullopt;
}

Json link_name(const std::string& path) {
  return path_exists(path) ? Json(file_name(absolute_path(path))) : Json();
}

Json pcie_link(const std::string& device) {
  const PcieGeneration* now = generation_in(device + "/current_link_speed");
  const auto lanes = lanes_in(device + "/current_link_width");
  if (now == nullptr || !lanes) return {};
  const std::string port = parent_path(absolute_path(device));
  return {{"generation", now->number},
          {"width", *lanes},
          {"max_generation", generation_number(device + "/max_link_speed")},
          {"max_width", lanes_in(device + "/max_link_width")},
          {"port_generation", generation_number(port + "/max_link_speed")},
          {"port_width", lanes_in(port + "/max_link_width")},
          {"bytes_per_s", std::llround(now->gigatransfers * 1e9 * now->payload_share / 8) * *lanes}};
}

}  // namespace stoker::sysfs
