#pragma once

#include <string>
#include <vector>

namespace stoker {

/// "a, b and c"
std::string and_list(std::vector<std::string> items);
/// "read rate" from "Read rate"; "AU" and "P99" stay.
std::string within_sentence(std::string label);
std::string capitalised(std::string text);

}  // namespace stoker
