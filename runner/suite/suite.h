#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "engine/run/client_profile_flag.h"
#include "engine/run/run_flags.h"
#include "reporting/system/description.h"
#include "runner/file_flags.h"
#include "runner/suite/hooks.h"
#include "runner/suite/launcher.h"

// A suite file made definite: entries, each a list of groups, each a list of steps. Planning, running and
// resuming know only these three, so a new kind of work is one more function that makes an Entry.
namespace stoker::suite {

struct Step {
  std::string title;  ///< "run 2 of 5"
  /// Whether its verdict is part of the suite's. A warm-up's is not, unless it broke.
  bool counts = true;
  /// The command line that does the same, by which the run is known again after a crash; empty if none does.
  std::vector<std::string> arguments;
  /// All that decides what it does, where that is more than `arguments`: a mix is what its file says.
  std::vector<std::string> definition;
  /// Touches nothing; throws a Refusal. A step with nothing to forecast has none.
  std::function<Evidence(Launcher&)> plan;
  /// The result has a `run_dir` if the step left a run in the tree. Throws a Refusal if nothing ran.
  std::function<Result(Launcher&)> run;
  /// What it runs, if that is one workload's request.
  std::optional<Request> request;
  /// For the search behind a count of `auto`: the count, from its result. Throws a Refusal if there is none.
  std::function<uint64_t(const Result&)> count_of;
};

/// Steps that are remembered together. If one group is repeated, so are those after it in its entry.
struct StepGroup {
  std::string name;  ///< unique in its entry: "datagen", "run"
  std::vector<Step> steps;
  /// After a break longer than one step, it starts again from its first.
  bool consecutive = false;
  /// It removes what the groups before it made, so that repeating any of them means repeating all.
  bool undoes_earlier = false;
};

struct Entry {
  std::string name;  ///< unique in the suite: "WORKLOAD/MODEL"
  std::vector<StepGroup> groups;
  /// Set for a count of `auto`. The first group then searches for it, and leaves no data. `groups` has the
  /// least count, and this gives them for another.
  std::function<std::vector<StepGroup>(uint64_t count)> groups_for;
  std::vector<UntriedCommand> untried;
};

/// What one invocation may spend.
struct Budget {
  std::optional<double> seconds;
  std::optional<uint64_t> write_bytes;
};

struct Suite {
  std::string name;
  Division division = Division::whatif;
  std::string organization;
  std::string system;
  std::string results_dir;
  std::optional<SystemDescription> description;
  bool archive = false;
  /// Otherwise every invocation starts from the top, and the runs of an unfinished one stay in the tree.
  bool resumes = true;
  Budget budget;
  std::optional<double> keep_evidence_s;
  Hooks hooks;
  std::vector<Entry> entries;

  bool is_whatif() const { return division == Division::whatif; }
  /// `<results>/<division>/<org>`
  std::string organization_folder() const;
  /// `<results>/<division>/<org>/results/<system>`
  std::string system_folder() const;
};

/// Reads and checks a suite file. `overrides` are flags of Overrides that replace its top-level keys.
/// Relative paths in the file start from `base_folder`. Throws a Refusal that names the line.
Suite read_suite(const Value& file, const std::string& default_name, const std::string& base_folder,
                 const Options& overrides = {});

/// The flags of `stoker suite` that stand for keys of the file.
struct Overrides : SettingTable {
  Text storage_dir{this, kStorageDirField};
  Text results_dir{this, without_variable(with_help(RunFlags().results_dir,
                                                    "The results tree, in place of the file's results_dir"))};
  Text system{this, without_variable(with_help(RunFlags().system,
                                               "The system under test, in place of the file's systemname"))};
  Text system_file{this,
                   {.flag = "--system-file",
                    .argument = "FILE",
                    .help = "Its description, in place of the file's system_file"}};
  Text organization{this,
                    {.flag = "--organization",
                     .argument = "ORG",
                     .help = "The submitter, in place of the file's organization"}};
  Words hosts{this, with_help(RunFlags().hosts, "The client hosts, in place of the file's hosts")};
  Switch allow_root{this, RunFlags().allow_root.field()};
  Words power{this,
              with_help(RunFlags().power, "A meter's CSV or another source, in place of the file's power")};
  Words probe{this, RunFlags().probe.field()};
  Text label{this, with_help(RunFlags().label, "A note kept with every run, such as a build's name")};
  Switch rehearse{
      this,
      {.flag = "--rehearse", .help = "Run every entry at a small size, to try each host, server and folder"}};
  Text client_profile{this, kClientProfileField};
  Text cache_control{this, with_help(RunFlags().cache_control, "In place of the file's cache_control")};
};

}  // namespace stoker::suite
