#pragma once

#include <string>
#include <vector>

#include "engine/base/error.h"
#include "engine/record/result.h"

// The rules that one run can meet or break. The preflight and the validator read this one table.
namespace stoker {

struct Ruling {
  enum class Status { pass, fail, not_applicable };
  Status status = Status::not_applicable;
  std::string detail;  ///< the figures, as a sentence without the rule's number
  std::string fix;
  bool warns = false;  ///< it passes, but a reviewer may ask

  static Ruling pass(std::string detail) { return {Status::pass, std::move(detail), {}}; }
  static Ruling warning(const std::string& detail) { return {Status::pass, "warning: " + detail, {}, true}; }
  static Ruling fail(std::string detail, std::string fix) {
    return {Status::fail, std::move(detail), std::move(fix)};
  }
  static Ruling not_applicable(std::string detail) { return {Status::not_applicable, std::move(detail), {}}; }
};

/// Rules bind closed and open runs, never what-if ones. Each has one of the two checks.
struct Rule {
  std::string id;  ///< its number in the MLPerf Storage v3.0 rules, such as "3.1.2"
  std::string workload;
  std::string title;
  /// Judged before any I/O, for every action, and again by the validator.
  Ruling (*check_plan)(const RunIdentity& run, const Plan& plan) = nullptr;
  /// Judged by the validator, for runs.
  Ruling (*check_result)(const Evidence& evidence, const Result& result) = nullptr;
  /// In place of that for a run of the reference's, which has no evidence. Null if its files cannot tell.
  Ruling (*check_reference)(const Plan& plan, const Result& result) = nullptr;
};

const std::vector<Rule>& run_rules();

/// A plan that breaks rules. A suite's dry run gives each its line.
class RulesBroken : public Refusal {
 public:
  using Breaches = std::vector<std::pair<const Rule*, Ruling>>;
  explicit RulesBroken(Breaches breaches);
  const Breaches& breaches() const { return breaches_; }

 private:
  Breaches breaches_;
};

/// Throws RulesBroken, naming every rule that the plan breaks.
void enforce_rules(const RunIdentity& run, const Plan& plan);

}  // namespace stoker
