#pragma once

#include <map>

#include "reporting/rules/rule.h"

namespace stoker {

/// The accelerators or processes on each host, by its name.
std::map<std::string, uint64_t> units_by_host(const Plan& plan);

/// mlpstorage takes one folder, where Stoker takes a list.
Ruling one_folder_a_host(const RunIdentity& run, const Plan& plan);
/// Its hosts must all see that folder, where each of Stoker's may have its own.
Ruling hosts_share_folder(const RunIdentity& run, const Plan& plan);

/// The rules that read alike for several workloads: data and results lie on different file systems.
std::vector<Rule> general_rules();

}  // namespace stoker
