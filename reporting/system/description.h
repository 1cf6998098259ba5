#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/record/verdict.h"

// The MLPerf Storage v3.0 system description, and the official columns that derive from it.
namespace stoker {

struct SystemDescription {
  std::string path;
  /// What stands under `system_under_test`, in the schema's spelling, with quoted numbers as numbers.
  /// A value that breaks the schema is null.
  Json document = Json::object();
  /// Each bad value or key (`schema`), absent field (`missing`) or broken rule between fields
  /// (`cross_field`), with the file, the line and the fix. Figures whose own inputs are sound are still
  /// given.
  std::vector<Finding> problems;
  /// What the schema wants of a storage node but an appliance may be unable to give (`undescribed`).
  std::vector<Finding> gaps;

  std::string name;             ///< submission_name
  std::string description;      ///< friendly_description
  std::string type;             ///< "Shared remote file"; empty if unknown
  std::string access_protocol;  ///< "POSIX" or "S3"; empty if unknown
  std::string availability;

  /// Every installed supply of the storage's nodes and switches. Nothing for cloud and client-local storage.
  std::optional<double> provisioned_watts;
  std::optional<double> rack_units;  ///< as declared: 0 for client-local storage
  std::optional<double> usable_tib;
  std::optional<double> integrated_client_tib;
};

/// Each throws a Refusal only if the text is not YAML or not a system description at all.
SystemDescription parse_system(std::string_view text, const std::string& source);
SystemDescription read_system(const std::string& path);

/// <division>/<org>/systems/<system>.yaml for a run under <division>/<org>/results/<system>/, if it exists.
std::optional<std::string> find_system_file(const std::string& run_folder);

/// That file, read. Nothing if there is none; if it cannot be read, one with no figures and the reason
/// among its problems, so that a broken description never hides a run.
std::optional<SystemDescription> system_of_run(const std::string& run_folder);

/// `{name, path, type, access_protocol, availability, provisioned_watts, rack_units, usable_tib, ...}`.
Json system_summary(const SystemDescription& system);

}  // namespace stoker
