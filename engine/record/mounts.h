#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "engine/record/plan.h"

// Which storage a run was on.
namespace stoker {

/// The label of the facts that name a run's folders and their mounts.
inline constexpr const char* kStorageFact = "Storage";

/// "/mnt/array (xfs, /dev/md0)"
std::string describe_mount(const Mount& mount);

/// Of a type such as "nfs4".
bool is_network_file_system(std::string_view type);

/// Whether two mounts show the same file system. A device may get another number at each boot, so it is known
/// by its UUID, or else by its mount point.
bool same_storage(const Mount& a, const Mount& b);

/// Replaces the plan's facts about its storage by those that its mounts give.
void name_storage(Plan& plan);

}  // namespace stoker
