#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/record/result.h"

// The settings that the reference saves beside a run, as the plan that Stoker would have made of them.
namespace stoker {

struct SavedSettings {
  std::string folder;
  Division division = Division::unknown;
  Json arguments;   ///< mlpstorage's flags, with underscores
  Json parameters;  ///< DLIO's configuration, with numbers and switches that were saved as text restored
  std::vector<std::string> overridden;  ///< the keys that --params, or mlpstorage itself, set
  Json summary;                         ///< null for sizing and generation
};

/// What a run's folder holds of them. `metadata` is its *_metadata.json, or null.
SavedSettings read_saved_settings(const std::string& run_folder, const Json& metadata);

/// Nothing if the run saved no settings, or if its workload cannot read them.
std::optional<Plan> saved_plan(const Result& run, const Json& metadata, const Json& summary);
std::optional<Plan> saved_plan(const Result& run);

/// Gives the run the plan's settings, tunables and hosts.
void adopt_saved_plan(const Plan& plan, const Json& metadata, Result& run);
/// Whether that was done. Any other run of the reference's has only the settings that a summary shows.
bool has_saved_settings(const Result& run);

// For the workloads' readers.

/// Removes a key of a section, and returns its value or else `fallback`.
Json take_key(Json& section, const std::string& key, const Json& fallback = {});
/// The first that is not null.
Json first_known(std::initializer_list<Json> values);
/// Adds to Plan::changed the keys of `usual` that the plan's settings have otherwise.
void note_changed_keys(const Json& usual, Plan& plan);

}  // namespace stoker
