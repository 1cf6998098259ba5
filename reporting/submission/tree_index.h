#pragma once

#include <string>
#include <vector>

#include "reporting/catalog/run_set.h"

// The files of a results tree that belong to no single run.
namespace stoker {

/// Beside the runs of a set: which of them count, and the figures that they give.
inline constexpr const char* kSetResultsFile = "results.json";
/// In `<division>/<org>/`: its systems and runs, without figures.
inline constexpr const char* kSubmissionFile = "submission.yaml";

/// Refuses a name that rule 2.1 does not allow for an organisation.
void check_organization_name(const std::string& name);

/// Makes the folder a results tree of this organisation, and says whether it was not one already.
/// Refuses the tree of another.
bool start_tree(const std::string& results_dir, const std::string& organization);

/// What each of the two files should hold. Neither depends on where the tree lies.
Json set_results(const RunSet& set);
Json submission_manifest(const std::string& organization_folder, const std::vector<Result>& runs);

/// Writes both kinds of file afresh for the closed and open runs in `<division>/<org>/`, and returns their
/// paths. A file of the same name that Stoker did not write is left alone, with a warning.
std::vector<std::string> update_tree_index(const std::string& organization_folder);

/// The distinct `<division>/<org>/` folders of these runs.
std::vector<std::string> organization_folders(const std::vector<Result>& runs);

}  // namespace stoker
