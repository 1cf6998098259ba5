#pragma once

#include "runner/suite/suite.h"

namespace stoker::suite {

struct Pruned {
  uint64_t runs = 0;
  uint64_t bytes = 0;
};

/// Of the runs that the suite's own steps made before `now` − keep_evidence, removes all but result.json and
/// the provenance, which is all that a history needs. Sizing and generation go whole. A baseline's runs, and
/// files that Stoker did not write as they are, stay.
Pruned prune_evidence(const Suite& suite, double now);

}  // namespace stoker::suite
