#include "reporting/compare/comparison.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "engine/base/error.h"
#include "engine/base/files.h"
#include "engine/base/text.h"
#include "reporting/catalog/catalog.h"
#include "reporting/catalog/tree_path.h"
#include "reporting/compare/stages.h"
#include "reporting/judge/flaw.h"

namespace stoker::compare {
namespace {

/// The folder under results/ that holds this run, or the run's own outside a tree.
std::string system_folder(const Result& run) {
  const std::string folder = run.run_dir.value_or("");
  const std::string organization = organization_folder(folder);
  return organization.empty() ? folder
                              : join_path(organization, "results/" + identity_from_path(folder).system);
}

Side load_side(const std::string& folder) {
  Side side{.name = folder, .folder = folder, .runs = load_runs({folder})};
  std::erase_if(side.runs, [](const Result& run) { return !is_measurement(run); });
  side.copies = remove_copies(side.runs);
  if (side.runs.empty()) {
    throw Refusal(fmt::format("{} holds no runs to compare.", printable(folder)),
                  "Name the --results-dir of a `run` or a `search`, or one system's folder in it.");
  }
  std::map<std::string, const Result*> systems;
  for (const Result& run : side.runs) {
    if (!is_broken(run)) systems[run.run.system] = &run;
  }
  if (systems.size() > 1) {
    std::vector<std::string> folders;
    folders.reserve(systems.size());
    for (const auto& [name, run] : systems) folders.push_back(printable(shell_word(system_folder(*run))));
    throw Refusal(fmt::format("{} holds the runs of {} systems.", printable(folder), systems.size()),
                  "Name one system's folder for each: stoker compare " + join(folders, " "));
  }
  if (systems.empty()) return side;
  const auto& [name, newest] = *systems.begin();
  if (!name.empty()) side.name = name;
  side.system = system_of_run(newest->run_dir.value_or(""));
  return side;
}

Json declared_facts(const Side& side, const Result& run) {
  Json facts = Json::object();
  if (const auto fill = fill_level(run)) facts["fill_level"] = fmt::format("{:.0f}%", *fill * 100);
  facts["price"] = side.price;
  if (!side.system) return facts;
  Json summary = system_summary(*side.system);
  for (const char* key : {"name", "path", "problems"}) summary.erase(key);
  facts["system"] = summary;
  return facts;
}

/// Between the newest runs that were compared.
std::vector<Difference> side_differences(const Comparison& comparison, size_t side) {
  const Match* newest = nullptr;
  for (const Match& match : comparison.matches) {
    if (match.side != side) continue;
    if (newest == nullptr || match.other.back()->run.started > newest->other.back()->run.started)
      newest = &match;
  }
  if (newest == nullptr) return {};
  const Result& base = *newest->base.back();
  const Result& other = *newest->other.back();
  std::vector<Difference> found =
      differences(declared_facts(comparison.sides[0], base), declared_facts(comparison.sides[side], other));
  for (Difference& difference : rig_differences(base, other)) found.push_back(std::move(difference));
  return found;
}

}  // namespace

STOKER_JSON_FIELDS(Omission, system, workload, id, message, runs)

std::string name_of(Outcome outcome) {
  return outcome == Outcome::better ? "better" : outcome == Outcome::worse ? "worse" : "unclear";
}

std::vector<Side> load_sides(const std::vector<std::string>& folders) {
  std::vector<Side> sides;
  std::map<std::string, int> uses;
  for (const std::string& folder : folders) {
    sides.push_back(load_side(folder));
    ++uses[sides.back().name];
  }
  for (Side& side : sides) {
    if (uses[side.name] > 1) side.name = side.folder;
  }
  return sides;
}

Comparison compare_sides(const std::vector<Side>& sides) {
  Comparison comparison{.sides = sides};
  match_runs(comparison);
  fill_rows(comparison);
  for (size_t side = 0; side < sides.size(); ++side) {
    comparison.differences.push_back(side_differences(comparison, side));
  }
  advise(comparison);
  return comparison;
}

}  // namespace stoker::compare
