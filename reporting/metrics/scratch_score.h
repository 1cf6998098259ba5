#pragma once

#include "reporting/metrics/scorer.h"

namespace stoker {

Scorer scratch_scorer();
Scorer precondition_scorer();

}  // namespace stoker
