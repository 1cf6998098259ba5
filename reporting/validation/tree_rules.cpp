#include "reporting/validation/tree_rules.h"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <set>

#include "engine/base/error.h"
#include "engine/base/files.h"
#include "engine/base/text.h"
#include "engine/base/units.h"
#include "engine/base/yaml.h"
#include "engine/record/tree.h"
#include "reporting/catalog/catalog.h"
#include "reporting/catalog/provenance.h"
#include "reporting/catalog/submission_spec.h"
#include "reporting/catalog/tree_path.h"
#include "reporting/submission/tree_index.h"

namespace stoker {
namespace {

std::string path_in_tree(const OrganizationTree& tree, const Result& run) {
  return std::filesystem::path(run.run_dir.value_or("")).lexically_relative(tree.folder).string();
}

Ruling check_run_in_its_place(const OrganizationTree& tree, const Result& result) {
  const RunIdentity place = identity_from_path(result.run_dir.value_or(""));
  const RunIdentity& run = result.run;
  if (place.division == run.division && place.organization == folder_name(run.organization) &&
      place.system == folder_name(run.system) && place.workload == run.workload &&
      place.action == run.action &&
      // The rules draw a model of two levels without its first.
      (place.model == run.model || place.model == folder_name(run.model) ||
       place.model == file_name(run.model))) {
    return Ruling::pass(fmt::format("{} in place{}.", plural(tree.runs.size(), "run"),
                                    tree.official ? "" : ", and nothing else"));
  }
  return Ruling::fail(
      fmt::format("{} holds a foreign run: {} {} {} {} of {} on {}.", path_in_tree(tree, result),
                  run.division, run.workload, run.model, run.action, run.organization, run.system),
      "Move it back to where it was made, or out of the tree.");
}

std::vector<Ruling> check_layout(const OrganizationTree& tree) {
  std::vector<Ruling> rulings;
  std::set<std::string> run_folders;
  std::set<std::string> allowed = {kSubmissionFile};
  for (const Result& run : tree.runs) {
    if (!is_broken(run)) rulings.push_back(check_run_in_its_place(tree, run));
    run_folders.insert(path_in_tree(tree, run));
    allowed.insert(join_path(parent_path(path_in_tree(tree, run)), kSetResultsFile));
  }
  if (tree.official) return rulings;  // Which other files belong there changes with mlpstorage's release.
  for (const std::string& copy : tree.copies)
    run_folders.insert(std::filesystem::path(copy).lexically_relative(tree.folder).string());
  for (const std::string& file : list_files_below(tree.folder)) {
    bool in_run = false;
    for (std::string folder = parent_path(file); folder != "."; folder = parent_path(folder))
      in_run |= run_folders.contains(folder);

    if (in_run || is_hidden_path(file) || allowed.contains(file) || file.starts_with("systems/")) continue;
    rulings.push_back(Ruling::fail(fmt::format("{} is foreign to the tree.", file), "Move it out."));
  }
  return rulings;
}

std::vector<Ruling> check_manifest(const OrganizationTree& tree) {
  constexpr const char* kFix = "Run `stoker reports reportgen` on the tree.";
  if (tree.official) return {Ruling::not_applicable("`mlpstorage validate` checks its own manifest.")};
  const std::string path = join_path(tree.folder, kSubmissionFile);
  if (!path_exists(path)) return {Ruling::fail(fmt::format("there is no {}.", kSubmissionFile), kFix)};
  std::set<std::string> listed;
  try {
    for (const Value& run : read_yaml_file(path)["runs"].items()) listed.insert(run["path"].text());
  } catch (const Refusal& refusal) {
    return {Ruling::fail(refusal.what(), kFix)};
  }
  std::vector<Ruling> rulings = {
      Ruling::pass(fmt::format("{} lists the tree's {}.", kSubmissionFile, plural(tree.runs.size(), "run")))};
  for (const Result& run : tree.runs) {
    if (listed.erase(path_in_tree(tree, run)) == 0) {
      rulings.push_back(
          Ruling::fail(fmt::format("{} does not list {}.", kSubmissionFile, path_in_tree(tree, run)), kFix));
    }
  }
  for (const std::string& gone : listed) {
    rulings.push_back(
        Ruling::fail(fmt::format("{} is missing, though {} lists it.", gone, kSubmissionFile),
                     "Restore the run; if it was meant to go, run `stoker reports reportgen`."));
  }
  return rulings;
}

Ruling check_system_files(const std::string& systems, const std::string& name) {
  const std::string yaml = join_path(systems, name + ".yaml");
  if (!path_exists(yaml)) {
    return Ruling::fail(
        fmt::format("there is no systems/{}.yaml.", name),
        "Draft it with `stoker system collect`, complete it, and name it in the suite as system_file.");
  }
  if (!try_read_file(join_path(systems, name + ".pdf")).value_or("").starts_with("%PDF")) {
    return Ruling::fail(
        fmt::format("systems/{}.pdf is missing, or is no PDF.", name),
        "Add one, as from `stoker system show --pdf`. In Stoker's own tree, the suite writes it.");
  }
  try {
    return check_system_description(read_system(yaml));
  } catch (const Refusal& refusal) {
    return Ruling::fail(refusal.what(), refusal.fix());
  }
}

std::vector<Ruling> check_systems_folder(const OrganizationTree& tree) {
  const std::string systems = join_path(tree.folder, "systems");
  std::set<std::string> names;
  for (const Result& run : tree.runs) names.insert(identity_from_path(run.run_dir.value_or("")).system);
  std::vector<Ruling> rulings;
  rulings.reserve(names.size());
  for (const std::string& name : names) rulings.push_back(check_system_files(systems, name));
  for (const std::string& file : list_folder(systems)) {
    const bool describes = (file.ends_with(".yaml") || file.ends_with(".pdf")) &&
                           names.contains(file.substr(0, file.rfind('.')));
    if (describes || file.starts_with('.') || file.ends_with(".md")) continue;
    rulings.push_back(
        Ruling::fail(fmt::format("systems/{} belongs to no system with results.", file), "Move it out."));
  }
  return rulings;
}

/// What is known of a system's configuration from all of its runs so far, by host and dotted key.
class KnownConfiguration {
 public:
  /// Adds what the run saw, and returns the first thing that contradicts an earlier run.
  std::optional<std::string> add(const Result& run) {
    run_ = file_name(run.run_dir.value_or(""));
    change_.reset();
    if (submission_of(run.run.workload).shares_storage_api && run.run.store_kind().is_real)
      note("the storage API", run.run.store);
    for (const Json& host : run.hosts) note(lookup_text(host, "name") + "'s ", lookup(host, "inventory"));
    return change_;
  }

 private:
  void note(const std::string& key, const Json& value) {
    if (value.is_object()) {
      for (const auto& [name, entry] : value.items()) {
        if (name != "volatile" && name != "format_version")
          note(key + (key.ends_with(' ') ? "" : ".") + name, entry);
      }
    } else if (!value.is_null()) {
      const std::string text = dump_json(value, -1);
      const auto& [first_text, first_run] = seen_.try_emplace(key, text, run_).first->second;
      if (first_text != text && !change_)
        change_ = fmt::format("{} was {} in run {}, but {} later.", key, first_text, first_run, text);
    }
  }

  std::map<std::string, std::pair<std::string, std::string>> seen_;
  std::string run_;
  std::optional<std::string> change_;
};

std::vector<Ruling> check_one_configuration(const OrganizationTree& tree) {
  std::map<std::string, KnownConfiguration> systems;
  std::vector<Ruling> rulings;
  for (const Result& run : tree.runs) {
    if (run.run.action != Action::run || is_broken(run)) continue;
    const auto change = systems[run.run.system].add(run);
    rulings.push_back(
        change ? Ruling::fail(fmt::format("on {}, {}", run.run.system, *change),
                              "Give the changed system a name of its own, or repeat the earlier runs.")
               : Ruling::pass(tree.official
                                  ? "the storage API and the clients' processors stayed the same."
                                  : "the clients' hardware, software, mounts and drives stayed the same."));
  }
  return rulings;
}

}  // namespace

Ruling check_system_description(const SystemDescription& system) {
  if (system.problems.empty())
    return Ruling::pass(fmt::format("{} follows the schema.", file_name(system.path)));
  return Ruling::fail(system.problems.front().message,
                      fmt::format("`stoker system show {}` lists {}.", shell_word(system.path),
                                  plural(system.problems.size(), "problem")));
}

const std::vector<TreeRule>& tree_rules() {
  static const std::vector<TreeRule> rules = {
      {"2.1", "The tree's layout", check_layout},
      {"2.1.6", "The submission's manifest", check_manifest},
      {"2.1.7", "A description and a PDF for each system", check_systems_folder},
      {"2.1.9", "One configuration for each system name", check_one_configuration},
  };
  return rules;
}

}  // namespace stoker
