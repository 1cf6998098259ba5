#pragma once

#include <optional>
#include <string>
#include <vector>

#include "reporting/submission/official_columns.h"
#include "reporting/submission/row_words.h"
#include "reporting/submission/sweeps.h"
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
  std::string distinction;  ///< ", read_threads=8", if another row would otherwise read the same
};

class Report {
 public:
  /// `system` describes every run; without it, each has the description beside it in its tree.
  /// Sizing and generation are left out if they went well and there is anything else.
  explicit Report(std::vector<Result> runs, const std::optional<SystemDescription>& system = {});
  Report(const Report&) = delete;

  const std::vector<Result>& runs() const { return runs_; }
  const std::vector<ReportRow>& rows() const { return rows_; }
  /// A row for each search, and each other measurement that is no `run`.
  const std::vector<ReportRow>& searches() const { return searches_; }
  const std::vector<Sweep>& sweeps() const { return sweeps_; }
  /// The description of `runs()[run]`.
  const std::optional<SystemDescription>& system_of(size_t run) const {
    return systems_[system_of_run_[run]];
  }
  /// Broken runs, lost files and faulty descriptions.
  const std::vector<Finding>& findings() const { return findings_; }

 private:
  ReportRow make_row(RunSet set) const;

  std::vector<Result> runs_;
  std::vector<std::optional<SystemDescription>> systems_;
  std::vector<size_t> system_of_run_;
  std::vector<ReportRow> rows_;
  std::vector<ReportRow> searches_;
  std::vector<Sweep> sweeps_;
  std::vector<Finding> findings_;
};

struct ReportSection {
  std::string title;
  Table table;
  std::vector<std::string> notes;
  bool is_wide = false;
  bool sums_up = false;          ///< many runs, so a page puts it first
  const Sweep* sweep = nullptr;  ///< if it is one's table
  bool stands_alone = false;     ///< no run's own report comes before it
};

/// Equal for runs that differ in nothing but their labels.
std::string unlabelled_configuration(const Result& result);
/// The runs of each configuration that its newest command made, oldest first.
std::vector<std::vector<const Result*>> newest_loops(const std::vector<Result>& runs);

/// Without the rates that scaling has made meaningless.
std::vector<Efficiency> shown_efficiency(std::vector<Efficiency> rates);

/// The tables that every form for people shows.
std::vector<ReportSection> report_sections(const Report& report, bool list_runs);

/// `{runs, rows, sweeps, envelopes, efficiency_scopes}`.
Json report_json(const Report& report);
/// The tables. With `in_full`, every run's own report comes first; otherwise the runs are listed.
std::string report_text(const Report& report, bool in_full);
std::string report_markdown(const Report& report);
/// One line for each row, search and workload of a mix, always with the same columns.
std::string report_csv(const Report& report);

/// A run's whole report, whoever made it and whatever state it is in.
std::string describe_run(const Result& run, const std::optional<SystemDescription>& system);
/// Its main figures in one line. It belongs under a title that gives the run's size.
std::string run_figures(const Result& run);
/// The same, after the size of a scaled or subset run.
std::string run_headline(const Result& run);

}  // namespace stoker
