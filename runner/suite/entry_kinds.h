#pragma once

#include <string>
#include <vector>

#include "runner/file_entry.h"
#include "runner/suite/suite.h"

// The kinds of entry that a suite file's `workloads` list can hold.
namespace stoker::suite {

struct Defaults : EntryDefaults {
  bool rehearses = false;

  /// That of the suite's own runs. `division` is the file's, which a rehearsal departs from.
  Division tree_division() const { return rehearses ? Division::whatif : division; }
};

/// `workload:` sizing, generation and the rules' protocol of runs.
Entry read_workload_entry(const Value& entry, const Defaults& defaults);

/// One with `sweep:` the same for each value, and then the removals.
Entry read_sweep_entry(const Value& entry, const Defaults& defaults);
const Workload& workload_named_by(const Value& name);

/// `mix:` a mix file's generation and runs.
Entry read_mix_entry(const Value& entry, const Defaults& defaults);

/// The generation, one small run and the removal of what the request would run at full size. It has no name.
Entry rehearsal_of(const Request& run, const Defaults& defaults);

// Steps that the kinds share.

Step request_step(std::string title, const Request& request);
/// A what-if run is saved beside a submission's tree, where the suite's journal does not follow it.
Step outside_the_tree(Step step);
/// Removes the request's data, and the folders that the suite made up for it.
Step clean_step(const Request& request, const Defaults& defaults);
/// The request with its data in a subfolder of each of its folders, where nothing else's is.
Request in_own_subfolder(Request request, const std::string& name);
/// Leaves out the flags that only a search takes.
Request without_search_flags(Request request);
/// How many units the request's hosts take: their slots, or else one each.
uint64_t slots_of(const Request& request);

// A count of `auto`.

bool has_auto_count(const Request& request);
/// Generates the least dataset that the rules allow, searches on it, and removes it.
StepGroup search_group(const Request& datagen, const Request& run, const Defaults& defaults);
/// The request with this count in place of `auto`, and without what only bounds the search.
Request with_count(Request request, uint64_t count);

}  // namespace stoker::suite
