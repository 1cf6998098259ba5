#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "engine/base/files.h"
#include "engine/base/json.h"
#include "runner/suite/suite.h"

// What a suite has done so far, kept in <results>/.suites/ and replaced all at once after every change.
namespace stoker::suite {

inline constexpr int kJournalFormat = 1;

struct GroupRecord {
  std::string definition;  ///< a hash of its steps: an edit of the suite file changes it
  /// For each step that ended, its run's path within the system's folder; empty if it leaves no run.
  std::vector<std::string> runs;
  std::optional<uint64_t> count;  ///< that its search found for `auto`
};
STOKER_JSON_CONVERSIONS(GroupRecord);

/// The step that was started and has not been seen to end.
struct StepUnderWay {
  double started = 0;
  std::vector<std::string> arguments;
};
STOKER_JSON_CONVERSIONS(StepUnderWay);

struct Journal {
  int format_version = kJournalFormat;
  bool reached_end = false;
  std::map<std::string, GroupRecord> blocks;  ///< by "<entry>/<group>"
  std::optional<StepUnderWay> under_way;
  /// The checksums of what the suite put in systems/. It replaces no file that has another.
  std::map<std::string, std::string> system_files;
};
STOKER_JSON_CONVERSIONS(Journal);

/// An empty one if the suite has never run. Refuses a damaged file.
Journal read_journal(const Suite& suite);
void write_journal(const Suite& suite, const Journal& journal);

/// The folder of a run that a record names; nothing if the name would lead out of the system's folder.
std::optional<std::string> recorded_run_folder(const Suite& suite, const std::string& recorded);

/// Keeps every other suite of this tree off the system until the descriptor closes, or refuses.
Descriptor lock_system(const Suite& suite);

}  // namespace stoker::suite
