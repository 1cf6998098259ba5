#pragma once

#include <map>
#include <string>
#include <vector>

#include "engine/record/series.h"

namespace stoker {

/// The I/O errors that one rank went on after. Times count as those of its series do.
struct IoErrors {
  std::map<int64_t, uint64_t> by_second;  ///< failed calls, each retry among them
  /// From a request's first failure to the start of its last try. Those within a second of each other are
  /// one.
  std::vector<Stall> spells;
  std::string first;  ///< what the first one said
};
STOKER_JSON_CONVERSIONS(IoErrors);

}  // namespace stoker
