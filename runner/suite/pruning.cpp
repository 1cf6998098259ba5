#include "runner/suite/pruning.h"

#include <algorithm>
#include <filesystem>
#include <set>

#include "engine/base/error.h"
#include "engine/base/files.h"
#include "engine/base/log.h"
#include "engine/base/private_text.h"
#include "engine/record/tree.h"
#include "reporting/catalog/provenance.h"
#include "reporting/regress/judgement.h"

namespace stoker::suite {
namespace {

using Command = std::vector<std::string>;

/// A label may name each night's build, and the tree and the meter's log may have moved.
Command without_incidentals(Command words) {
  static const RunFlags flags;
  words = strip_commands(
      words_without(std::move(words), {&flags.label, &flags.results_dir, &flags.power, &flags.probe}));
  std::ranges::sort(words);
  return words;
}

std::set<Command> commands_of(const Suite& suite) {
  std::set<Command> commands;
  for (const Entry& entry : suite.entries) {
    for (const StepGroup& group : entry.groups) {
      for (const Step& step : group.steps) commands.insert(without_incidentals(step.arguments));
    }
  }
  return commands;
}

uint64_t prune_run(const std::string& folder, Action action) {
  const bool goes_whole = action == Action::datasize || action == Action::datagen;
  uint64_t bytes = 0;
  std::error_code ignored;
  for (const std::string& name : check_run_files(folder).intact) {
    if (name == kResultFile) continue;
    const std::string path = join_path(folder, name);
    const uint64_t size = std::filesystem::file_size(path, ignored);
    if (std::filesystem::remove(path, ignored)) bytes += size;
    // Only an empty folder can go.
    for (std::string above = parent_path(path); above.size() > folder.size(); above = parent_path(above))
      std::filesystem::remove(above, ignored);
  }
  if (goes_whole && list_folder(folder).size() == 2) remove_run(folder);
  return bytes;
}

}  // namespace

Pruned prune_evidence(const Suite& suite, double now) {
  Pruned pruned;
  if (!suite.keep_evidence_s || !is_folder(suite.system_folder())) return pruned;
  const std::string tree = absolute_path(suite.system_folder());
  const std::set<Command> commands = commands_of(suite);
  std::set<std::string> baselines;
  for (const std::string& folder : regress::baseline_run_folders(tree))
    baselines.insert(absolute_path(folder));

  const double oldest_kept = now - *suite.keep_evidence_s;
  for (const std::string& folder : find_run_folders(tree)) {
    if (!path_exists(join_path(folder, kEvidenceFile)) || baselines.contains(folder)) continue;
    try {
      const RunIdentity run = load_result(folder).run;
      if (run.started >= oldest_kept || !commands.contains(without_incidentals(run.command))) continue;
      pruned.bytes += prune_run(folder, run.action);
      ++pruned.runs;
    } catch (const Refusal& refusal) {
      log::debug(std::string("Not pruned: ") + refusal.what());
    }
  }
  return pruned;
}

}  // namespace stoker::suite
