#pragma once

#include <nlohmann/json_fwd.hpp>

namespace stoker {

/// Keeps keys in the order that they were written, so saved files read top to bottom.
using Json = nlohmann::ordered_json;

}  // namespace stoker
