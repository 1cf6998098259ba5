#include "reporting/compare/loads.h"

#include <algorithm>
#include <set>
#include <string>
#include <string_view>
#include <utility>

#include "reporting/catalog/reference_run.h"
#include "reporting/catalog/saved_settings.h"
#include "reporting/metrics/qualifiers.h"
#include "reporting/metrics/workload_report.h"

namespace stoker::compare {
namespace {

using Bearing = Tunable::Bearing;

/// Those that any workload may have.
constexpr Tunable kCommonTunables[] = {{"probe_time_s", Bearing::none}, {"o_direct", Bearing::load, true}};

/// A mix puts each workload's name in front of the path, so only its end is matched.
Tunable tunable_at(const Result& run, const std::string& path) {
  std::string workload = run.run.workload;
  for (const Part& part : parts_of(run)) {
    if (path.starts_with(part.name + ".")) workload = part.load.run.workload;
  }
  std::vector<Tunable> known = report_of(workload).tunables;
  known.insert(known.end(), std::begin(kCommonTunables), std::end(kCommonTunables));
  for (const Tunable& tunable : known) {
    if (("." + path).ends_with("." + std::string(tunable.key))) return tunable;
  }
  return {};
}

bool is_idle_limit(const Tunable& tunable, const Repeats& runs) {
  return tunable.was_reached != nullptr &&
         std::ranges::none_of(runs, [&](const Result* run) { return tunable.was_reached(*run); });
}

/// Each host brings its own ports and its own cache. Several ranks may share a machine.
Json host_counts(const Result& run) {
  std::set<std::string> names;
  for (const Json& host : run.hosts) names.insert(lookup_text(host, "name"));
  return {{"hosts", run.hosts.size()}, {"machines", names.size()}};
}

/// Flags that no settings hold. Checking data takes the client's time, and a hook may empty or warm a cache.
/// The reference's own overheads lower its figures, so no winner is named between it and Stoker.
Json load_flags(const Result& run) {
  const auto has = [&](std::string_view start) {
    return std::ranges::any_of(run.run.command,
                               [&](const std::string& word) { return word.starts_with(start); });
  };
  return {
      {"verify", has("--verify=true")}, {"between_phases", has("--between-phases=")}, {"tool", run.run.tool}};
}

/// Leaves out what the run of the reference's does not state, if the other run is Stoker's.
std::vector<Difference> stated_by_reference(std::vector<Difference> found, const Result& a, const Result& b) {
  if (a.run.tool == b.run.tool) return found;
  std::erase_if(found, [&](const Difference& one) {
    return (has_saved_settings(a) && !one.before) || (has_saved_settings(b) && !one.after);
  });
  return found;
}

/// How a run departs from its model's real load. It shows in settings that the reference does not have.
Json departures_of(const Result& run) {
  Json labels = Json::array();
  for (const Qualifier& qualifier : qualifiers_of(run)) {
    if (qualifier.kind != Qualifier::Kind::setting) labels.push_back(qualifier.label);
  }
  return {{"load", labels}};
}

}  // namespace

std::vector<Difference> settings_differences(const Result& a, const Result& b) {
  std::vector<Difference> found = differences(a.settings, b.settings);
  if (a.run.tool == b.run.tool || has_saved_settings(a) == has_saved_settings(b)) return found;
  std::erase_if(found, [](const Difference& one) { return one.what == kReadFromKey; });
  found = stated_by_reference(found, a, b);
  return found.empty() ? differences(departures_of(a), departures_of(b)) : found;
}

std::vector<Difference> setup_differences(const Result& a, const Result& b) {
  std::vector<Difference> found;
  if (a.tunables != b.tunables) found = stated_by_reference(differences(a.tunables, b.tunables), a, b);
  for (Difference& flag : differences(load_flags(a), load_flags(b))) found.push_back(std::move(flag));
  std::vector<Difference> hosts = differences(host_counts(a), host_counts(b));
  if (!hosts.empty()) found.push_back(std::move(hosts.front()));
  return found;
}

LoadDifferences load_differences(const Repeats& a, const Repeats& b) {
  const RunIdentity& run = a.back()->run;
  LoadDifferences found{.only_searched_readers = run.action == Action::search};
  for (Difference& difference : setup_differences(*a.back(), *b.back())) {
    const Tunable tunable = tunable_at(*a.back(), difference.what);
    if (tunable.bearing == Bearing::none) continue;
    if (tunable.follows_store && run.store != b.back()->run.store) continue;
    if (is_idle_limit(tunable, a) && is_idle_limit(tunable, b)) continue;
    if (tunable.bearing != Bearing::readers) found.only_searched_readers = false;
    found.all.push_back(std::move(difference));
  }
  return found;
}

}  // namespace stoker::compare
