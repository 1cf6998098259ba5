#pragma once

#include <string_view>

#include "engine/base/json.h"
#include "reporting/text/table.h"

namespace stoker {

/// The key that marks a file as a client profile, and holds the version of its format.
inline constexpr std::string_view kClientProfileMark = "stoker_client_profile";

/// What a workload takes from a run of the reference.
struct Calibration {
  Json profile;  ///< the file that --client-profile reads
  Table table;   ///< the same, for people
};

}  // namespace stoker
