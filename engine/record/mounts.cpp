#include "engine/record/mounts.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "engine/base/text.h"
#include "engine/base/units.h"

namespace stoker {

std::string describe_mount(const Mount& mount) {
  return printable(fmt::format("{} ({}, {})", mount.mount_point, mount.type, mount.source));
}

bool is_network_file_system(std::string_view type) {
  return type.starts_with("nfs") || type == "lustre" || type == "ceph" || type == "cifs" || type == "smb3" ||
         type == "beegfs";
}

bool same_storage(const Mount& a, const Mount& b) {
  if (!a.uuid.empty() && !b.uuid.empty()) return a.uuid == b.uuid;
  if (a.type != b.type) return false;
  if (a.source.starts_with("/dev/") && b.source.starts_with("/dev/")) return a.mount_point == b.mount_point;
  // "server:/export" is the same wherever it is mounted, but "tmpfs" or "s3fs" only names a kind.
  const bool is_export = a.source.find(':') != std::string::npos || a.source.starts_with("//");
  return a.source == b.source && (is_export || a.mount_point == b.mount_point);
}

void name_storage(Plan& plan) {
  constexpr size_t kMostLines = 8;
  constexpr size_t kMostHostNames = 3;
  std::vector<std::string> places;
  std::map<std::string, std::vector<Host>> hosts_at;
  for (size_t rank = 0; rank < std::min(plan.mounts.size(), plan.hosts.size()); ++rank) {
    for (const Mount& mount : plan.mounts[rank]) {
      const bool is_opaque = mount.type == "overlay" && !mount.source.starts_with("over ");
      const std::string place =
          fmt::format("{} on {}{}", printable(mount.folder), describe_mount(mount),
                      is_opaque ? ", whose layers are out of sight and may be memory" : "");
      if (hosts_at[place].empty()) places.push_back(place);
      hosts_at[place].push_back(plan.hosts[rank]);
    }
  }
  std::erase_if(plan.facts, [](const Fact& fact) { return fact.label == kStorageFact; });
  const size_t all_hosts = distinct_hosts(plan.hosts).size();
  for (size_t i = 0; i < std::min(places.size(), kMostLines); ++i) {
    std::vector<std::string> names;
    for (const Host& host : distinct_hosts(hosts_at[places[i]])) names.push_back(host.name);
    const std::string who = names.size() > kMostHostNames ? plural(names.size(), "host") : join(names, ", ");
    plan.facts.push_back({kStorageFact, places[i] + (names.size() == all_hosts ? "" : " of " + who)});
  }
  if (places.size() > kMostLines) {
    plan.facts.push_back({kStorageFact, fmt::format("and {}, which the result lists under hosts",
                                                    plural(places.size() - kMostLines, "more folder"))});
  }
}

}  // namespace stoker
