#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/record/result.h"
#include "reporting/metrics/metric.h"

namespace stoker {

// See saved_settings.h, reporting/validation/set_rules.h and reporting/submission/official_columns.h.
struct SavedSettings;
struct SetRule;
struct OfficialBlock;
class SetFigures;

/// How often the rules want a workload run.
struct Protocol {
  int runs = 1;  ///< that are reported
  bool warm_up = false;
  bool consecutive = false;  ///< each gap shorter than a run

  int total() const { return runs + (warm_up ? 1 : 0); }
};

/// A metric that `plan --measured` takes as a figure of the system.
struct PlanFigure {
  enum class Kind { read_rate, write_rate, read_latency };
  Kind kind;
  Metric metric;
  std::optional<Metric> divisor;
  /// A run that passed took only what it needed, so the storage may give more.
  bool is_paced = false;
  /// In place of `metric`, where only some runs have the figure.
  std::optional<double> (*value)(const Result& run) = nullptr;
};

/// A figure whose highest, over all of a system's runs, goes in the summary of its performance envelope.
struct PeakFigure {
  const char* key;
  const char* label;
  Unit unit;
  std::optional<double> (*value)(const Result& run);  ///< nothing if the run does not show it
};

/// A workload's place in a results tree, in the rules and in the results table. Every member has a default
/// that suits a workload which the rules do not know.
struct SubmissionSpec {
  std::string_view folder;            ///< its name in the rules' tree; without one, the workload's name
  bool model_has_two_levels = false;  ///< as <engine>/<index> has
  bool has_run_folder = true;         ///< whether runs lie in <model>/run/ rather than in <model>/

  Protocol protocol;
  /// Whether these runs are the parts of one, and so make a whole set.
  bool (*is_split_run)(const std::vector<const Result*>& runs) = nullptr;
  std::vector<SetRule> (*set_rules)() = nullptr;
  std::string_view separation_rule;  ///< the number of the rule that keeps its data and results apart
  /// Whether its runs must use the same store as the system's other runs (rule 2.1.9).
  bool shares_storage_api = true;

  /// Its columns of the results table. An empty set gives them without values.
  std::vector<OfficialBlock> (*official_blocks)(const SetFigures& set) = nullptr;
  /// For a block that is one part's: whether that part ran the load that the block's headers name.
  bool (*is_reference_part)(const Result& run, const OfficialBlock& block) = nullptr;
  /// The reference's models, each with its name in the table.
  std::map<std::string, std::string> model_labels;
  /// What a set's rates must be read with: "at recall 0.950".
  std::string (*rate_remark)(const Json& metrics) = nullptr;

  /// Fills in a run of the reference's from its summary. False if that has no figure of this workload.
  bool (*read_summary)(const Json& summary, Result& run) = nullptr;
  /// For a run that the reference left without a summary.json: what its other files give. Null if nothing.
  Json (*rebuild_summary)(const std::string& run_folder) = nullptr;
  /// Fills in the plan from what the reference saved, with all its units as one number. The plan has its
  /// model, its hosts and, among the tunables, its accelerator. False if the settings are not there.
  bool (*read_settings)(const SavedSettings& saved, Plan& plan) = nullptr;
  /// The rate below which a run of this plan cannot pass. Nothing if it passes at any.
  std::optional<double> (*least_bytes_per_s)(const Plan& plan) = nullptr;

  std::vector<PlanFigure> plan_figures;
  std::vector<PeakFigure> peak_figures;
};

/// The defaults, for a workload that has none of its own and for a name that no workload has.
const SubmissionSpec& submission_of(std::string_view workload);

}  // namespace stoker
