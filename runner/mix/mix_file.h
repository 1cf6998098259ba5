#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/base/error.h"
#include "engine/run/run_flags.h"
#include "runner/backends.h"
#include "runner/file_flags.h"

// A mix file made definite. Times are seconds from the moment that the workloads begin to run together.
namespace stoker::mix {

struct Member {
  std::string name;
  double start_s = 0;
  double duration_s = 0;
  double alone_s = 0;  ///< 0 if it does not run alone first
  std::vector<std::string> slos;
  std::optional<Request> datagen;
  /// Asks for more than `duration_s` of work: the conductor says when it ends.
  Request run;
};

/// Calls `work`, and leads the cause of any Refusal or Failure with the member's name.
template <typename Work>
decltype(auto) in_the_name_of(const Member& member, const Work& work) {
  try {
    return work();
  } catch (const Refusal& refusal) {
    throw Refusal(member.name + ": " + refusal.what(), refusal.fix());
  } catch (const Failure& failure) {
    throw Failure(member.name + ": " + failure.what(), failure.fix());
  }
}

/// One entry of the file's events, or one round of an entry that repeats.
struct Event {
  double at_s = 0;    ///< the soonest, if it waits for another
  std::string phase;  ///< that it begins; empty if none
  std::string run;    ///< for /bin/sh, like `undo` and `until`; empty if none
  std::string undo;
  std::optional<double> undo_at_s;  ///< otherwise when the mix ends; it moves with an event that is late
  double timeout_s = 0;             ///< of `run` and of `undo`
  std::string until;                ///< is tried after `run` until it succeeds
  std::optional<double> limit_s;    ///< how long after the event's start that may be
  /// The event whose commands must be over first. `after_s` counts from then, or in a later round from the
  /// start of the one before.
  std::optional<size_t> waits_for;
  double after_s = 0;
  std::optional<double> end_after_s;  ///< the mix ends this long after it begins
  int entry = 0;                      ///< as in EventRecord
  int round = 0;
};

struct Mix {
  std::string name;
  std::string folder;  ///< the file's own, in which the commands run
  double duration_s = 0;
  double window_s = 0;
  bool clean = false;
  bool checks_writes = true;         ///< after its events
  Options options;                   ///< --results-dir, --systemname, --label, --power and --probe
  std::vector<std::string> command;  ///< the words after `stoker` that run it
  std::vector<std::string> storage_folders;
  std::vector<Member> members;
  std::vector<Event> events;  ///< in time order
};

/// What surrounds a mix: the command line, or a suite.
struct Surroundings {
  Options overrides;       ///< flags of Overrides, which replace the file's top-level keys
  Options defaults;        ///< common flags, for whatever the file leaves unsaid
  int64_t own_levels = 0;  ///< how many of the last names in --storage-dir a suite has made up
};

/// Reads and checks a mix file, or the built-in mix of that name. Throws a Refusal that names the line.
Mix load_mix(const std::string& name, const Surroundings& surroundings = {});

/// The flags of `stoker mix` that stand for keys of the file.
struct Overrides : SettingTable {
  Text storage_dir{this, kStorageDirField};
  Text results_dir{this,
                   with_help(RunFlags().results_dir, "The results tree, in place of the file's results_dir")};
  Text system{this, with_help(RunFlags().system, "The system under test, in place of the file's systemname")};
  Words hosts{this, with_help(RunFlags().hosts, "The client hosts, in place of the file's hosts")};
  Text store{this, {.flag = "--store", .choices = store_choices(), .help = "In place of the file's store"}};
  Switch allow_root{this, RunFlags().allow_root.field()};
  TimeSpan duration{
      this,
      {.flag = "--duration", .help = "How long the workloads run together, in place of the file's duration"}};
  Text alone{this,
             {.flag = "--alone",
              .argument = "TIME|false",
              .help = "How long each runs alone first, in place of the file's alone"}};
  Text label{this, with_help(RunFlags().label, "A note kept with the run")};
  Words power{this,
              with_help(RunFlags().power, "A meter's CSV or another source, in place of the file's power")};
  Words probe{this, RunFlags().probe.field()};
  Switch clean{this, {.flag = "--clean", .help = "Remove the workloads' data afterwards"}};
};

}  // namespace stoker::mix
