#pragma once

#include <string>
#include <vector>

#include "runner/suite/journal.h"

// Which of a suite's earlier work still stands. Nothing here changes a file.
namespace stoker::suite {

/// What one invocation of a suite is asked to do.
struct Selection {
  bool restart = false;           ///< repeat everything
  std::vector<std::string> only;  ///< names of entries or of workloads; empty for all
  bool searches_only = false;     ///< find the counts that are `auto`, and run nothing else
};

/// Refuses a name that matches none.
std::vector<const Entry*> chosen_entries(const Suite& suite, const Selection& selection);

/// The journal as this sitting finds it. A what-if suite that reached its end starts a new round, beside
/// the old one's runs; a closed or open one has nothing left to run.
Journal journal_for(const Suite& suite, const Selection& selection);

std::string group_key(const Entry& entry, const StepGroup& group);
/// A digest of its steps, for the journal. If they hold a command of the user's, it is a password's.
std::string group_definition(const StepGroup& group);

/// What the entry's search found for `auto`, unless the entry has been edited since.
std::optional<uint64_t> found_count(const Entry& entry, const Journal& journal);
/// The entry with that count, if there is one.
Entry with_found_count(Entry entry, const Journal& journal);

/// Whether the group can go on from this result. In closed and open, one run that falls short spoils its set.
bool can_build_on(const Suite& suite, const Step& step, const Result& result);

struct GroupProgress {
  std::vector<Result> kept;  ///< of its first steps
  std::string why_repeated;  ///< why recorded steps beyond those do not stand; empty if there are none
};

/// For each group of the entry, if it went on at `now`.
std::vector<GroupProgress> progress_of(const Suite& suite, const Entry& entry, const Journal& journal,
                                       double now);
bool is_finished(const Suite& suite, const Entry& entry, const Journal& journal, double now);

/// Whether the suite made the run in this folder, which is a path under Suite::system_folder().
bool is_recorded(const Suite& suite, const Journal& journal, const std::string& folder);

/// The run that the step under way left behind when the suite was killed, if it left one.
std::optional<std::string> run_left_behind(const Suite& suite, const Journal& journal);

}  // namespace stoker::suite
