#include "reporting/sizing/measured.h"

#include <fmt/core.h>

#include <map>
#include <utility>

#include "engine/base/error.h"
#include "engine/base/files.h"
#include "engine/base/text.h"
#include "reporting/catalog/catalog.h"
#include "reporting/catalog/copies.h"
#include "reporting/catalog/submission_spec.h"
#include "reporting/judge/flaw.h"
#include "reporting/metrics/qualifiers.h"
#include "reporting/metrics/workload_report.h"

namespace stoker::sizing {
namespace {

const FindingKind kMeasurementSkipped{"measurement_skipped", Effect::informs,
                                      "`plan` did not use some of the runs."};
const FindingKind kFigureMeasured{"measured", Effect::informs, "`plan` took a figure from a run."};
const FindingKind kMeasuredLowerBound{"measured_lower_bound", Effect::informs,
                                      "`plan` took a figure from a run that got all it asked for."};

/// The figure of the system that a run's metric stands in for.
struct SystemFigure {
  std::optional<Figure> System::*member;
  std::string_view label;
};

SystemFigure system_figure(PlanFigure::Kind kind) {
  if (kind == PlanFigure::Kind::read_rate) return {&System::read_bytes_per_s, "read rate"};
  if (kind == PlanFigure::Kind::write_rate) return {&System::write_bytes_per_s, "write rate"};
  return {&System::read_p99_s, "read latency"};
}

/// "a, b or c"
std::string workloads_with_plan_figures() {
  std::vector<std::string> names;
  for (const WorkloadReport* report : workload_reports()) {
    if (!submission_of(report->workload).plan_figures.empty()) names.emplace_back(report->workload);
  }
  const std::string last = names.back();
  names.pop_back();
  return fmt::format("{} or {}", join(names, ", "), last);
}

class Measurements {
 public:
  explicit Measurements(System& system) : system_(system) {}

  /// Returns whether the run had any figure to offer.
  bool take(const Result& result) {
    // A copy in a later folder must not bring an old run back as the newest.
    const std::string fingerprint = fingerprint_of(result);
    if (fingerprint.empty()) return take_figures(result);
    const auto [known, is_new] = offered_by_.try_emplace(fingerprint);
    if (is_new) known->second = take_figures(result);
    return known->second;
  }

  std::string skipped() const {
    if (skipped_.empty()) return {};
    return skipped_.front() +
           (skipped_.size() > 1 ? fmt::format(", and {} more were left out.", skipped_.size() - 1) : ".");
  }

  std::vector<Finding> findings() const {
    std::vector<Finding> findings;
    for (const auto& [label, finding] : used_) findings.push_back(finding);
    if (!skipped_.empty()) findings.push_back({kMeasurementSkipped, "Not used: " + skipped()});
    return findings;
  }

 private:
  bool take_figures(const Result& result) {
    const std::string folder = result.run_dir.value_or("");
    std::string reason;
    if (is_broken(result) || is_from_reference(result)) {
      reason = "has no readable result.json";
    } else if (const Flaw flaw = flaw_of(result); flaw != Flaw::none) {
      reason = describe_flaw(flaw);
    }
    if (!reason.empty()) {
      skipped_.push_back(fmt::format("{} {}", printable(folder), reason));
      return false;
    }
    bool offered = false;
    for (const PlanFigure& taken : submission_of(result.run.workload).plan_figures) {
      const double divisor = taken.divisor ? taken.divisor->number(result.metrics).value_or(0) : 1;
      const auto figure = taken.value != nullptr ? taken.value(result) : taken.metric.number(result.metrics);
      const double value = ratio(figure.value_or(0), divisor).value_or(0);
      if (value <= 0) continue;
      require_one_system(result.run.system, folder);
      offered = true;
      offer(taken, value, result, folder);
    }
    return offered;
  }

  /// The best figures of several systems describe none of them.
  void require_one_system(const std::string& name, const std::string& folder) {
    if (!system_name_) system_name_ = name;
    if (name == system_name_) return;
    throw Refusal(fmt::format("{} is a run on {}, but others are on {}.", printable(folder), printable(name),
                              printable(system_name_.value_or(""))),
                  "Name the folder of one system.");
  }

  void offer(const PlanFigure& taken, double value, const Result& result, const std::string& folder) {
    const auto [member, label] = system_figure(taken.kind);
    std::optional<Figure>& figure = system_.*member;
    const bool is_rate = taken.kind != PlanFigure::Kind::read_latency;
    if (is_rate && figure && figure->source == Source::measured && figure->value >= value) return;
    figure = Figure{value, taken.divisor ? Source::calculated_from_measured : Source::measured};
    const bool is_bound =
        taken.is_paced && result.run.action == Action::run && result.verdict == Verdict::pass;
    // The title has the size of the data, without which a cache's rate would pass for the drives'.
    std::string message = fmt::format("The {} is from {} ({}).", label, printable(folder),
                                      printable(qualified_title(result, workload_title)));
    if (is_bound) {
      message += fmt::format(
          " That run got all it asked for, so the storage may give more: `{} search` finds its limit.",
          result.run.workload);
    }
    used_[label] = {is_bound ? kMeasuredLowerBound : kFigureMeasured, message};
  }

  System& system_;
  std::optional<std::string> system_name_;
  std::map<std::string_view, Finding> used_;
  std::vector<std::string> skipped_;
  std::map<std::string, bool> offered_by_;  ///< by fingerprint
};

}  // namespace

std::vector<Finding> apply_measurements(System& system, const std::vector<std::string>& folders) {
  Measurements measurements(system);
  std::vector<CopiedRun> copies;
  for (const std::string& folder : folders) {
    if (!is_folder(folder)) {
      throw Refusal(fmt::format("{} is not a folder.", printable(folder)),
                    "Name a run's folder, or a folder of runs.");
    }
    bool any = false;
    std::vector<Result> runs = load_runs({folder});
    for (CopiedRun& copy : remove_copies(runs)) copies.push_back(std::move(copy));
    for (const Result& run : runs) any = measurements.take(run) || any;
    if (any) continue;
    throw Refusal(std::string(trim(fmt::format("no run in {} gives a figure for the plan. {}",
                                               printable(folder), measurements.skipped()))),
                  fmt::format("Name {} runs that measured the storage.", workloads_with_plan_figures()));
  }
  std::vector<Finding> findings = measurements.findings();
  if (auto copied = describe_copies(copies)) findings.push_back(std::move(*copied));
  return findings;
}

}  // namespace stoker::sizing
