#pragma once

#include "reporting/metrics/scorer.h"

namespace stoker {

Scorer checkpoint_scorer();
Scorer modelload_scorer();
Scorer scratch_scorer();

}  // namespace stoker
