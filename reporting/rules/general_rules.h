#pragma once

#include "reporting/rules/rule.h"

namespace stoker {

/// The rules that read alike for several workloads: data and results lie on different file systems.
std::vector<Rule> general_rules();

}  // namespace stoker
