#include "reporting/regress/history.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "engine/base/digest.h"
#include "engine/base/error.h"
#include "engine/base/files.h"
#include "engine/base/text.h"
#include "engine/base/units.h"
#include "engine/record/common_findings.h"
#include "reporting/catalog/catalog.h"
#include "reporting/catalog/copies.h"
#include "reporting/catalog/side_by_side.h"
#include "reporting/judge/flaw.h"

namespace stoker::regress {
namespace {

constexpr size_t kNewestRuns = 120;
constexpr size_t kRunsForABaseline = 30;  // with room for flawed ones
/// A configuration with no run among this many of its folder's newest is long over.
constexpr size_t kLongOver = 1000;

std::string folder_of(const Result& run) { return parent_path(run.run_dir.value_or("")); }

std::string history_id(const Result& result) {
  const RunIdentity& run = result.run;
  Json key = Json::array({run.system, run.workload, run.model, run.action, run.store, result.settings_hash,
                          hash_settings("", "", result.tunables)});
  if (!run.sweep.empty()) key.push_back(run.sweep);
  return sha256_hex(dump_json(key, -1)).substr(0, 12);
}

/// The text of a result's settings hash and tunables, found without parsing, which costs fifty times as
/// much. It only picks the files that need not be parsed: one without it is always parsed.
std::string peek_configuration(const std::string& run_folder) {
  const std::string text = try_read_file(join_path(run_folder, kResultFile)).value_or("");
  const size_t from = text.find("\"settings_hash\"");
  const size_t to = text.find("\"needs\"", from);
  return to == std::string::npos || !text.ends_with('}') ? "" : text.substr(from, to - from);
}

/// From the runs of one folder, oldest first.
void choose_runs(const std::vector<std::string>& folders, const std::set<std::string>& accepted_stamps,
                 std::set<std::string>& chosen) {
  if (folders.size() <= kNewestRuns + kRunsForABaseline) return chosen.insert(folders.begin(), folders.end());
  std::map<std::string, std::vector<size_t>> configurations;
  std::vector<std::string> peeked(folders.size());
  visit_side_by_side(folders.size(), [&](size_t i) { peeked[i] = peek_configuration(folders[i]); });
  for (size_t i = 0; i < folders.size(); ++i) configurations[peeked[i]].push_back(i);
  for (const auto& [configuration, runs] : configurations) {
    const auto choose = [&, &all = runs](size_t from, size_t count) {
      for (size_t i = from; i < std::min(from + count, all.size()); ++i) chosen.insert(folders[all[i]]);
    };
    if (configuration.empty()) {
      choose(0, runs.size());
    } else if (runs.back() + kLongOver < folders.size()) {
      choose(0, 1);
      choose(runs.size() - 1, 1);
    } else {
      choose(0, kRunsForABaseline);
      choose(runs.size() - std::min(runs.size(), kNewestRuns), kNewestRuns);
      for (const std::string& stamp : accepted_stamps) {
        const auto first = std::partition_point(runs.begin(), runs.end(),
                                                [&](size_t run) { return file_name(folders[run]) < stamp; });
        choose(first - runs.begin(), kRunsForABaseline);
      }
    }
  }
}

/// Holds an unreadable run against every history in its folder that has nothing newer.
void attach_broken(Result broken, Archive& archive) {
  bool has_neighbour = false;
  for (History& history : archive.histories) {
    const Result& newest = history.newest();
    if (folder_of(newest) != folder_of(broken)) continue;
    has_neighbour = true;
    if (newest.run_dir < broken.run_dir) history.broken_after = broken.findings.front().message;
  }
  if (has_neighbour) return;
  History own{.id = history_id(broken), .broken_after = broken.findings.front().message};
  own.runs.push_back(std::move(broken));
  archive.histories.push_back(std::move(own));
}

}  // namespace

Archive make_archive(std::vector<Result> runs) {
  Archive archive;
  if (auto copied = describe_copies(remove_copies(runs))) archive.skipped.push_back(std::move(*copied));
  std::map<std::string, size_t> places;
  std::map<std::string, Result> newest_broken;
  size_t unreal = 0;
  for (Result& run : runs) {
    if (!is_measurement(run)) continue;
    if (is_broken(run)) {
      archive.skipped.push_back(run.findings.front());
      Result& slot = newest_broken[folder_of(run)];
      slot = std::move(run);
    } else if (!run.run.store_kind().is_real) {
      ++unreal;
    } else {
      const auto [place, added] = places.try_emplace(history_id(run), archive.histories.size());
      if (added) archive.histories.push_back({.id = place->first});
      archive.histories[place->second].runs.push_back(std::move(run));
    }
  }
  for (auto& [folder, broken] : newest_broken) attach_broken(std::move(broken), archive);
  if (unreal > 0) {
    archive.skipped.push_back(
        {kStorageNotReal,
         fmt::format("No history takes the {} that used no real storage.", plural(unreal, "run"))});
  }
  return archive;
}

Archive load_archive(const std::string& root, const Baselines& baselines) {
  if (!is_folder(root)) {
    throw Refusal(
        fmt::format("{} {}.", printable(root), path_exists(root) ? "is not a folder" : "does not exist"),
        "Name the --results-dir of the nightly runs.");
  }
  std::set<std::string> accepted_stamps;
  for (const auto& [id, baseline] : baselines) {
    if (baseline.since) accepted_stamps.insert(folder_stamp(*baseline.since));
  }
  std::map<std::string, std::vector<std::string>> by_parent;
  for (const std::string& folder : find_run_folders(root)) by_parent[parent_path(folder)].push_back(folder);
  std::set<std::string> chosen;
  for (const auto& [parent, folders] : by_parent) choose_runs(folders, accepted_stamps, chosen);
  return make_archive(load_runs({chosen.begin(), chosen.end()}));
}

}  // namespace stoker::regress
