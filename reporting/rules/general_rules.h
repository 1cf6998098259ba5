#pragma once

#include <map>

#include "reporting/rules/rule.h"

namespace stoker {

/// The accelerators or processes on each host, by its name.
std::map<std::string, uint64_t> units_by_host(const Plan& plan);

/// The rules that read alike for several workloads: data and results lie on different file systems.
std::vector<Rule> general_rules();

}  // namespace stoker
