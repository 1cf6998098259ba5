#pragma once

#include "engine/base/options.h"
#include "engine/record/result.h"
#include "engine/run/request.h"
#include "runner/clean.h"

// Cleaning folders that only other hosts can see.
namespace stoker {

/// As clean_folder(), where `folders` has a list for each entry of the options' --hosts, as a plan has.
/// Of the hosts with the same list, the first cleans it. A folder that does not exist holds nothing.
std::vector<CleanedFolder> clean_on_hosts(const Options& options,
                                          const std::vector<std::vector<std::string>>& folders,
                                          const std::string& workload = {});

/// The same for the request's own data, in the folders of its plan. What had to be left makes it an error.
Result clean_planned_folders(const Request& request, const Plan& plan);

/// The other end: all that a process launched by clean_on_hosts() does.
void serve_cleaning(bool dry_run);

}  // namespace stoker
