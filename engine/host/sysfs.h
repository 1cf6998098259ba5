#pragma once

#include <optional>
#include <string>

#include "engine/base/json.h"

// Single values from the kernel's tables. What is missing, empty or negative is unknown.
namespace stoker::sysfs {

/// The file's text, or null.
Json text(const std::string& path);
std::optional<int64_t> count(const std::string& path);
/// The name of what a link points to, such as a device's driver, or null.
Json link_name(const std::string& path);

/// `{generation, width, max_generation, max_width, port_generation, port_width, bytes_per_s}` of a PCI
/// device's folder, or null. `port_*` is the most that the port above it offers.
Json pcie_link(const std::string& device);

}  // namespace stoker::sysfs
