#pragma once

#include <optional>
#include <string>
#include <vector>

#include "reporting/submission/official_columns.h"
#include "reporting/system/efficiency.h"
#include "reporting/text/table.h"

// Runs as `stoker report` shows them, in each of its forms.
namespace stoker {

/// Says what the results are not, wherever they are shown.
inline constexpr const char* kUnofficialNotice =
    "Stoker's results are CLOSED-style at best: unofficial, and not verified by MLCommons.";

/// One row of the results table.
struct ReportRow {
  RunSet set;
  std::optional<SystemDescription> system;
  std::vector<OfficialBlock> blocks;
  Json metrics;  ///< from set_metrics()
  std::vector<Efficiency> efficiency;
};

class Report {
 public:
  /// `system` describes every run; without it, each has the description beside it in its tree.
  /// Sizing and generation are left out if they went well and there is anything else.
  explicit Report(std::vector<Result> runs, const std::optional<SystemDescription>& system = {});
  Report(const Report&) = delete;

  const std::vector<Result>& runs() const { return runs_; }
  const std::vector<ReportRow>& rows() const { return rows_; }
  /// The description of `runs()[run]`.
  const std::optional<SystemDescription>& system_of(size_t run) const {
    return systems_[system_of_run_[run]];
  }
  /// Broken runs, lost files and faulty descriptions.
  const std::vector<Finding>& findings() const { return findings_; }

 private:
  std::vector<Result> runs_;
  std::vector<std::optional<SystemDescription>> systems_;
  std::vector<size_t> system_of_run_;
  std::vector<ReportRow> rows_;
  std::vector<Finding> findings_;
};

struct ReportSection {
  std::string title;
  Table table;
  std::vector<std::string> notes;
  bool is_wide = false;
};

/// Its verdict, "broken" or "incomplete"; or the id of the finding that spoils a what-if pass.
std::string row_status(const RunSet& set);

/// The tables that every form for people shows.
std::vector<ReportSection> report_sections(const Report& report, bool list_runs);

/// `{runs, rows, efficiency_scopes}`.
Json report_json(const Report& report);
/// The tables. With `in_full`, every run's own report comes first; otherwise the runs are listed.
std::string report_text(const Report& report, bool in_full);
std::string report_markdown(const Report& report);
/// One line for each row, always with the same columns.
std::string report_csv(const Report& report);

/// A run's whole report, whoever made it and whatever state it is in.
std::string describe_run(const Result& run, const std::optional<SystemDescription>& system);
/// The same in one line.
std::string run_headline(const Result& run);
/// Its verdict, or "broken".
std::string run_state(const Result& run);

}  // namespace stoker
