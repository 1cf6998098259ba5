#pragma once

#include "reporting/metrics/scorer.h"

namespace stoker {

Scorer precondition_scorer();

}  // namespace stoker
