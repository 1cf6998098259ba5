#pragma once

#include <map>

#include "engine/base/json.h"
#include "engine/base/options.h"

// Taking the inventories of other hosts.
namespace stoker {

/// Those of the options' --hosts by name, with the mounts of `folders`, which is written as a folder flag is
/// and may be empty.
std::map<std::string, Json> collect_on_hosts(const Options& options, const std::string& folders);

/// The other end: all that a process launched by collect_on_hosts() does.
void serve_collecting();

}  // namespace stoker
