#include "reporting/submission/tree_index.h"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <set>

#include "engine/base/error.h"
#include "engine/base/files.h"
#include "engine/base/log.h"
#include "engine/base/text.h"
#include "engine/base/yaml.h"
#include "engine/record/official_tree.h"
#include "reporting/catalog/catalog.h"
#include "reporting/catalog/copies.h"
#include "reporting/catalog/tree_path.h"
#include "reporting/submission/official_columns.h"
#include "reporting/text/figures.h"

namespace stoker {
namespace {

constexpr int kTreeIndexFormat = 1;

/// Both files name their writer on their first lines, which is how Stoker knows them again.
bool write_index_file(const std::string& path, const std::string& text, std::string_view signature) {
  constexpr size_t kHead = 200;
  const std::string old = std::filesystem::is_regular_file(path) ? try_read_file(path).value_or("") : "";
  if (path_exists(path) && old.substr(0, kHead).find(signature) == std::string::npos) {
    log::warn(fmt::format("{} was not written by Stoker, so it stays as it is.", path));
    return false;
  }
  write_file(path, text);
  return true;
}

Json manifest_systems(const std::string& organization_folder, const std::vector<Result>& runs) {
  std::set<std::string> names;
  for (const Result& run : runs) names.insert(identity_from_path(run.run_dir.value_or("")).system);
  Json systems = Json::array();
  for (const std::string& name : names) {
    Json system = {{"name", name}};
    for (const char* kind : {"yaml", "pdf"}) {
      const std::string file = fmt::format("systems/{}.{}", name, kind);
      system[kind] = path_exists(join_path(organization_folder, file)) ? Json(file) : Json();
    }
    systems.push_back(std::move(system));
  }
  return systems;
}

}  // namespace

void check_organization_name(const std::string& name) {
  if (folder_name(name) == name) return;
  throw Refusal(fmt::format("'{}' cannot be an organisation's name (rule 2.1).", printable(name)),
                "Use letters, digits, '.', '_' and '-', with no dot first.");
}

bool start_tree(const std::string& results_dir, const std::string& organization) {
  check_organization_name(organization);
  if (path_exists(results_dir) && !is_folder(results_dir)) {
    throw Refusal(fmt::format("{} is not a folder.", results_dir), "Name a new or an existing folder.");
  }
  refuse_official_tree(results_dir, "Name a folder outside it.");
  const auto owner = organization_of(results_dir);
  if (owner == organization) return false;
  if (owner) {
    throw Refusal(fmt::format("{} is already the results tree of '{}'.", results_dir, printable(*owner)),
                  "Use that name, or another folder.");
  }
  try {
    make_folders(results_dir);
    const Json marker = {{"format_version", kTreeIndexFormat}, {"organization", organization}};
    write_file(join_path(results_dir, kTreeMarkerFile), dump_json(marker) + "\n");
  } catch (const Failure& failure) {
    throw Refusal(failure.what(), failure.fix());
  }
  return true;
}

Json set_results(const RunSet& set) {
  Json runs = Json::array();
  for (const Result* run : set.runs) {
    runs.push_back({{"folder", file_name(run->run_dir.value_or(""))},
                    {"verdict", run->verdict},
                    {"reported", std::ranges::find(set.reported, run) != set.reported.end()}});
  }
  const RunIdentity& run = set.identity();
  return {{"format_version", kTreeIndexFormat},
          {"tool", "stoker"},
          {"official", false},
          {"system", run.system},
          {"workload", run.workload},
          {"model", run.model},
          {"verdict", set.verdict},
          {"note", text_or_null(set.note)},
          {"runs", runs},
          {"columns", flatten_blocks(official_blocks(set))}};
}

Json submission_manifest(const std::string& organization_folder, const std::vector<Result>& runs) {
  Json listed = Json::array();
  for (const Result& run : runs) {
    const auto path = std::filesystem::absolute(run.run_dir.value_or("")).lexically_normal();
    listed.push_back({{"path", path.lexically_relative(organization_folder).string()},
                      {"system", run.run.system},
                      {"workload", run.run.workload},
                      {"model", run.run.model},
                      {"action", run.run.action},
                      {"tool_version", run.run.version},
                      {"tool_commit", run.run.commit},
                      {"settings_hash", run.settings_hash}});
  }
  return {{"format_version", kTreeIndexFormat},
          {"tool", "stoker"},
          {"official", false},
          {"rules_edition", "3.0"},
          {"division", file_name(parent_path(organization_folder))},
          {"organization", file_name(organization_folder)},
          {"systems", manifest_systems(organization_folder, runs)},
          {"runs", listed}};
}

std::vector<std::string> update_tree_index(const std::string& organization_folder) {
  const std::string division = file_name(parent_path(organization_folder));
  if ((division != "closed" && division != "open") || official_tree_of(organization_folder)) return {};
  std::vector<Result> runs = load_runs({organization_folder});
  remove_copies(runs);
  if (!runs.empty() && std::ranges::all_of(runs, is_from_reference)) return {};

  std::vector<std::string> written;
  for (const RunSet& set : group_runs(runs)) {
    const std::string path = join_path(set.folder, kSetResultsFile);
    if (write_index_file(path, dump_json(set_results(set)) + "\n", R"("tool": "stoker")"))
      written.push_back(path);
  }
  constexpr const char* kSignature = "# Written by `stoker reports reportgen`; do not edit.";
  const std::string path = join_path(organization_folder, kSubmissionFile);
  const std::string manifest = dump_yaml(submission_manifest(organization_folder, runs));
  if (write_index_file(path, fmt::format("{}\n{}", kSignature, manifest), kSignature))
    written.push_back(path);
  return written;
}

std::vector<std::string> organization_folders(const std::vector<Result>& runs) {
  std::set<std::string> folders;
  for (const Result& run : runs) folders.insert(organization_folder(run.run_dir.value_or("")));
  folders.erase("");
  return {folders.begin(), folders.end()};
}

}  // namespace stoker
