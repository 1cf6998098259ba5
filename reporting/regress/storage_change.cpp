#include "reporting/regress/storage_change.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>
#include <span>

#include "engine/base/text.h"
#include "engine/record/mounts.h"
#include "reporting/judge/flaw.h"
#include "reporting/metrics/assess.h"

namespace stoker::regress {
namespace {

const FindingKind kStorageChanged{"storage_changed", Effect::voids,
                                  "The newest run was on other storage than its history."};

using MountsByHost = std::map<std::string, std::vector<Mount>>;

bool records_mounts(const Result& run) {
  return std::ranges::any_of(run.hosts, [](const Json& host) { return !lookup(host, "mounts").empty(); });
}

/// Older results have their mounts only in the inventory, and without a UUID.
MountsByHost mounts_by_host(const Result& run, bool from_inventory) {
  MountsByHost all;
  const auto add = [&](const Json& host, const std::string& point, const std::string& type,
                       const Json& mount) {
    all[lookup_text(host, "name")].push_back({.mount_point = point,
                                              .type = type,
                                              .source = lookup_text(mount, "source"),
                                              .uuid = lookup_text(mount, "uuid")});
  };
  for (const Json& host : run.hosts) {
    const Json& listed = lookup(host, from_inventory ? "inventory.volatile.mounts" : "mounts");
    const Json& lasting = lookup(host, "inventory.mounts");
    for (const auto& [point, mount] : listed.items()) {
      if (!from_inventory) {
        add(host, lookup_text(mount, "mount_point"), lookup_text(mount, "type"), mount);
      } else if (lasting.contains(point)) {
        add(host, point, lookup_text(lasting.at(point), "type"), mount);
      }
    }
  }
  return all;
}

/// The mounts of `these` that `others` lack. A scheduler may give each night other clients, so a host that
/// only one side has is held against all of the other's, and its own drive may be another one.
std::set<std::string> unmatched_mounts(const MountsByHost& these, const MountsByHost& others) {
  std::set<std::string> unmatched;
  for (const auto& [host, mounts] : these) {
    const auto same_host = others.find(host);
    for (Mount mount : mounts) {
      const auto has_it = [&](const auto& other) {
        return std::ranges::any_of(other.second, [&](const Mount& one) { return same_storage(mount, one); });
      };
      if (same_host == others.end()) mount.uuid.clear();
      if (!(same_host != others.end() ? has_it(*same_host) : std::ranges::any_of(others, has_it)))
        unmatched.insert(describe_mount(mount) +
                         (mount.uuid.empty() ? "" : " with UUID " + printable(mount.uuid)));
    }
  }
  return unmatched;
}

struct StorageDifference {
  std::set<std::string> gone;
  std::set<std::string> added;
};

std::optional<StorageDifference> storage_difference(const Result& before, const Result& after) {
  const bool from_inventory = !records_mounts(before) || !records_mounts(after);
  const MountsByHost was = mounts_by_host(before, from_inventory);
  const MountsByHost is = mounts_by_host(after, from_inventory);
  if (was.empty() || is.empty()) return std::nullopt;
  StorageDifference difference{unmatched_mounts(was, is), unmatched_mounts(is, was)};
  if (difference.gone.empty() && difference.added.empty()) return std::nullopt;
  return difference;
}

std::string list_of_mounts(const std::set<std::string>& mounts) {
  constexpr size_t kMostMounts = 3;
  std::vector<std::string> named(mounts.begin(), mounts.end());
  named.resize(std::min(named.size(), kMostMounts));
  return join(named, ", ") +
         (mounts.size() > named.size() ? fmt::format(" and {} more", mounts.size() - named.size()) : "");
}

}  // namespace

ExpectedStorage::ExpectedStorage(const History& history, const Baseline& baseline)
    : since_(baseline.since.value_or(0)) {
  std::vector<const Result*> older;
  std::vector<const Result*> newer;
  for (const Result& run : history.runs) {
    // A run that the client held back was on the right storage all the same.
    const bool counts = flaw_of(run) == Flaw::none || flaw_of(run) == Flaw::client_limited;
    if (run.run.started >= since_ && counts) (records_mounts(run) ? newer : older).push_back(&run);
  }
  // No release objected while the older runs were made, so the storage that most of their last week had
  // stands.
  constexpr size_t kWeek = 7;
  const std::span<const Result*> week = std::span(older).last(std::min(older.size(), kWeek));
  std::ptrdiff_t most = 0;
  for (const Result* run : week) {
    const auto alike =
        std::ranges::count_if(week, [&](const Result* other) { return !storage_difference(*run, *other); });
    if (alike >= most) example_ = run;
    most = std::max(most, alike);
  }
  const auto first = std::ranges::find_if(newer, [&](const Result* run) { return was_used_by(*run); });
  if (first != newer.end()) example_ = *first;
}

bool ExpectedStorage::was_used_by(const Result& run) const {
  return example_ == nullptr || run.run.started < since_ || !storage_difference(*example_, run);
}

std::optional<Finding> ExpectedStorage::objection_to(const Result& run) const {
  if (was_used_by(run)) return std::nullopt;
  const auto [gone, added] = storage_difference(*example_, run).value_or(StorageDifference());
  std::vector<std::string> parts;
  if (!added.empty()) parts.push_back("was on " + list_of_mounts(added));
  if (!gone.empty()) parts.push_back("was not on " + list_of_mounts(gone) + ", as its history was");
  return Finding{kStorageChanged,
                 fmt::format("Its newest run {}. Mount the storage as it was. If the change was meant, run "
                             "`regress` once with --accept.",
                             join(parts, ", and "))};
}

std::optional<Baseline> baseline_on_new_storage(const Case& one) {
  const Result& newest = one.history->newest();
  if (one.reason != kStorageChanged.id || flaw_of(newest) != Flaw::none) return std::nullopt;
  std::vector<const Result*> runs;
  for (auto run = one.history->runs.rbegin(); run != one.history->runs.rend(); ++run) {
    if (storage_difference(*run, newest) || runs.size() == kBaselineRuns) break;
    if (flaw_of(*run) == Flaw::none) runs.insert(runs.begin(), &*run);
  }
  Baseline baseline{.system = one.system(),
                    .title = one.title,
                    .since = runs.front()->run.started,
                    .through = newest.run.started};
  for (const Metric& metric : tracked_metrics(newest)) {
    for (const Result* run : runs) {
      if (const auto value = lookup_number(run->metrics, metric.key))
        baseline.values[metric.key].push_back(*value);
    }
  }
  return baseline;
}

}  // namespace stoker::regress
