#pragma once

#include <string>
#include <vector>

#include "engine/base/json_fwd.h"

namespace stoker {

/// The YAML of a system description whose clients come from their inventories; alike ones are counted
/// together. What no client can know is null, for the submitter to fill in.
std::string draft_system(const std::string& name, const std::vector<Json>& inventories);

}  // namespace stoker
