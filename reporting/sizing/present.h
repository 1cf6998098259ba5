#pragma once

#include "reporting/sizing/estimate.h"

namespace stoker::sizing {

/// `{name, currency, metrics, sources, path, upgrades}`; `sources` is keyed by each metric's dotted path.
Json estimate_document(const Design& design, const Estimate& estimate);

/// The same for a terminal, without the findings.
std::string describe_estimate(const Design& design, const Estimate& estimate);

}  // namespace stoker::sizing
