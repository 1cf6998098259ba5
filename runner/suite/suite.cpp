#include "runner/suite/suite.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>

#include "engine/base/error.h"
#include "engine/base/files.h"
#include "engine/base/text.h"
#include "engine/base/yaml.h"
#include "engine/host/machine.h"
#include "engine/record/tree.h"
#include "runner/planning.h"
#include "runner/suite/budget.h"
#include "runner/suite/entry_kinds.h"
#include "workloads/registry.h"

namespace stoker::suite {
namespace {

constexpr int64_t kSuiteFormat = 1;

/// The common flags that mean the same to every workload.
std::vector<OptionSpec> suite_wide_flags() {
  const RunFlags flags;
  return flags_without(common_options(), {&flags.model, &flags.config_file, &flags.params, &flags.loops,
                                          &flags.sweep, &flags.dry_run, &flags.results_dir, &flags.system});
}

std::string one_path(const Value& path, const std::string& base_folder) {
  return join(resolve_paths(path, base_folder), ",");
}

std::string read_organization(const Value& named, const Suite& suite) {
  const auto owner = organization_of(suite.results_dir);
  if (!named) {
    if (!owner && !suite.is_whatif()) {
      named.refuse("is missing.", fmt::format("Name the submitter here, or run `stoker init ORG {}`.",
                                              shell_word(suite.results_dir)));
    }
    return owner.value_or(kDefaultOrganization);
  }
  if (folder_name(named.text()) != named.text())
    named.refuse("is not a name that rule 2.1 allows.", "Use letters, digits, '.', '_' and '-'.");
  if (owner && *owner != named.text()) {
    named.refuse(fmt::format("is not '{}', whose tree {} is.", printable(*owner), suite.results_dir),
                 "Use that name, or another results_dir.");
  }
  return named.text();
}

std::string read_system_name(const Value& name, const Suite& suite) {
  if (!name && suite.is_whatif()) return this_host().name;
  if (!name || trim(name.text()).empty())
    name.refuse("is missing.", "Name the system under test here, or with --systemname.");
  if (!suite.is_whatif() && folder_name(name.text()) != name.text()) {
    name.refuse("cannot name a folder.", "Use letters, digits, '.', '_' and '-'.");
  }
  return name.text();
}

std::optional<SystemDescription> read_description(const Value& file, const Suite& suite,
                                                  const std::string& base_folder) {
  const std::string in_tree =
      fmt::format("{}/systems/{}.yaml", suite.organization_folder(), folder_name(suite.system));
  const std::string path = file ? one_path(file, base_folder) : in_tree;
  if (path_exists(path)) return read_system(path);
  if (file)
    file.refuse(fmt::format("names {}, which does not exist.", path),
                "Draft it with `stoker system collect`.");
  return std::nullopt;
}

/// The keys of a suite that runs again and again into one tree.
void read_history_keys(const Value& keys, Suite& suite) {
  suite.resumes = keys["resume"].boolean_or(true);
  if (keys["keep_evidence"]) suite.keep_evidence_s = keys["keep_evidence"].seconds();
  if (suite.is_whatif() || (suite.resumes && !suite.keep_evidence_s)) return;
  keys[suite.resumes ? "keep_evidence" : "resume"].refuse(
      "is for what-if suites: a submission is one whole set of full-size runs.", "Leave it out.");
}

/// A rehearsal has its own data and its own journal, and is no part of a submission.
void make_rehearsal(Suite& suite) {
  suite.name += "-rehearsal";
  suite.archive = suite.archive && suite.is_whatif();
  suite.division = Division::whatif;
}

Entry read_entry(const Value& entry, const Defaults& defaults) {
  const bool is_map = entry.kind() == Value::Kind::map;
  if (is_map && entry["workload"])
    return entry["sweep"] ? read_sweep_entry(entry, defaults) : read_workload_entry(entry, defaults);
  if (is_map && entry["mix"]) return read_mix_entry(entry, defaults);
  entry.refuse("does not say what to run.",
               fmt::format("Start the entry with `workload:` or `mix:`, as in `- workload: {}`.",
                           all_workloads().front().name));
}

/// The entry `suite: fingerprint` stands for that suite's own entries.
std::vector<Value> with_suites_expanded(const Value& list) {
  std::vector<Value> items;
  for (const Value& item : entries_of(list)) {
    if (item.kind() != Value::Kind::map || !item["suite"]) {
      items.push_back(item);
      continue;
    }
    item.allow_keys({"suite"});
    const Value other = load_config("suites", item["suite"].one_of({"fingerprint"}), "suite");
    for (const Value& own : entries_of(other["workloads"])) items.push_back(own);
  }
  return items;
}

std::vector<Entry> read_entries(const Value& list, const Defaults& defaults) {
  std::vector<Entry> entries;
  for (const Value& item : with_suites_expanded(list)) {
    Entry entry = read_entry(item, defaults);
    if (std::ranges::find(entries, entry.name, &Entry::name) != entries.end()) {
      item.refuse(fmt::format("is a second '{}'.", printable(entry.name)), "Give it a `name:` of its own.");
    }
    entries.push_back(std::move(entry));
  }
  return entries;
}

}  // namespace

std::string Suite::organization_folder() const {
  return fmt::format("{}/{}/{}", results_dir, division, folder_name(organization));
}

std::string Suite::system_folder() const {
  return fmt::format("{}/results/{}", organization_folder(), folder_name(system));
}

Suite read_suite(const Value& file, const std::string& default_name, const std::string& base_folder,
                 const Options& overrides) {
  if (file["format_version"].integer_or(kSuiteFormat, 1) > kSuiteFormat) {
    file["format_version"].refuse("is from a later Stoker.", "Upgrade Stoker to run this suite.");
  }
  const Value keys = with_overrides(file, overrides, Overrides().flags());
  Options shared;
  read_flags(shared, keys, suite_wide_flags(),
             {"format_version", "name",           "division", "organization", "systemname", "system_file",
              "results_dir",    "storage_dir",    "store",    "clean",        "archive",    "resume",
              "budget",         "keep_evidence",  "rehearse", "before",       "after",      "keep_output",
              "hook_timeout",   "client_profile", "workloads"},
             base_folder);

  Suite suite = {.name = keys["name"].text_or(default_name),
                 .division = keys["division"] ? read_division(keys["division"]) : Division::whatif};
  const char* usual_tree = std::getenv("MLPSTORAGE_RESULTS_DIR");
  suite.results_dir = absolute_path(keys["results_dir"] ? one_path(keys["results_dir"], base_folder)
                                    : usual_tree != nullptr && *usual_tree != '\0' ? usual_tree
                                                                                   : "results");
  suite.organization = read_organization(keys["organization"], suite);
  suite.system = read_system_name(keys["systemname"], suite);
  suite.description = read_description(keys["system_file"], suite, base_folder);
  suite.archive = keys["archive"].boolean_or(!suite.is_whatif());
  suite.budget = read_budget(keys["budget"]);
  suite.hooks = read_hooks(keys, base_folder);
  read_history_keys(keys, suite);
  const Division declared = suite.division;
  const bool rehearses = keys["rehearse"].boolean_or(false);
  if (rehearses) make_rehearsal(suite);

  RunFlags placed;
  placed.results_dir.set(suite.results_dir);
  placed.system.set(suite.system);
  placed.write_to(shared);
  const Defaults defaults = {
      {"suite", base_folder, keys, shared, read_storage_folders(keys, suite.name, base_folder), declared},
      rehearses};
  suite.entries = read_entries(keys["workloads"], defaults);
  return suite;
}

}  // namespace stoker::suite
