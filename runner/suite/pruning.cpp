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
#include "workloads/common/suite_support.h"
#include "workloads/registry.h"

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

/// The command with `auto` in place of its count, which each night's search finds anew.
Command with_auto_count(Command words, const std::string& workload) {
  const SuiteSupport* support = find_workload(workload).suite;
  if (support == nullptr || support->load_flag.empty()) return words;
  const std::string flag = std::string(support->load_flag) + "=";
  for (std::string& word : words) {
    if (word.starts_with(flag)) word = flag + "auto";
  }
  return words;
}

/// The commands of a suite's steps, by which its runs are known among others in the tree.
class OwnCommands {
 public:
  explicit OwnCommands(const Suite& suite) {
    for (const Entry& entry : suite.entries) {
      for (const StepGroup& group : entry.groups) {
        for (const Step& step : group.steps) add(entry, step);
      }
    }
  }

  bool made(const RunIdentity& run) const {
    return commands_.contains(without_incidentals(run.command)) ||
           (with_auto_.contains(run.workload) &&
            commands_.contains(without_incidentals(with_auto_count(run.command, run.workload))));
  }

 private:
  void add(const Entry& entry, const Step& step) {
    commands_.insert(without_incidentals(step.arguments));
    if (!entry.groups_for || !step.request) return;
    with_auto_.insert(step.request->workload);
    commands_.insert(without_incidentals(with_auto_count(step.arguments, step.request->workload)));
  }

  std::set<Command> commands_;
  std::set<std::string> with_auto_;  ///< workloads
};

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
  const OwnCommands commands(suite);
  std::set<std::string> baselines;
  for (const std::string& folder : regress::baseline_run_folders(tree))
    baselines.insert(absolute_path(folder));

  const double oldest_kept = now - *suite.keep_evidence_s;
  for (const std::string& folder : find_run_folders(tree)) {
    if (!path_exists(join_path(folder, kEvidenceFile)) || baselines.contains(folder)) continue;
    try {
      const RunIdentity run = load_result(folder).run;
      if (run.started >= oldest_kept || !commands.made(run)) continue;
      pruned.bytes += prune_run(folder, run.action);
      ++pruned.runs;
    } catch (const Refusal& refusal) {
      log::debug(std::string("Not pruned: ") + refusal.what());
    }
  }
  return pruned;
}

}  // namespace stoker::suite
