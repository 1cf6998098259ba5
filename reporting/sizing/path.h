#pragma once

#include "reporting/sizing/design.h"

// A path is as wide as its narrowest link.
namespace stoker::sizing {

/// The first of them, if several are as narrow.
const Link& narrowest_link(const System& system);
double read_ceiling(const System& system);
double write_ceiling(const System& system);
/// The read ceiling with one controller down; nothing if there is only one.
std::optional<double> degraded_ceiling(const System& system);

/// What clients get: the measured or stated rate, or else the ceiling times the link efficiency.
Figure delivered_reads(const System& system);
Figure delivered_writes(const System& system);

/// The source of something that is worked out from this figure.
Source derived_from(const Figure& figure);

}  // namespace stoker::sizing
