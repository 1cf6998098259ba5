#pragma once

#include <string>
#include <vector>

#include "engine/base/json.h"

namespace stoker {

/// This host's hardware and software, and the mounts of the folders, in a few milliseconds.
/// `root` stands for "/" when looking in /sys, /proc and /etc. Whatever cannot be read is null.
///
/// Two runs on an unchanged host give equal inventories but for the key `volatile`, which holds all that
/// changes by itself: fill levels, the boot's id, and the names that the kernel hands out as it boots.
Json collect_inventory(const std::vector<std::string>& folders, const std::string& root = "/");

}  // namespace stoker
