#pragma once

#include <string>
#include <vector>

#include "reporting/rules/rule.h"

namespace stoker {

/// Of rule 3.6.1, which Stoker cannot meet.
inline constexpr const char* kOwnCodeTitle = "MLCommons' own code, unchanged";

/// One rule, over everything that it was held against.
struct RuleLine {
  /// `unofficial` is for the rules that only MLCommons' own code can meet. It is never a failure.
  enum class Status { pass, fail, not_applicable, unofficial };
  struct Breach {
    std::vector<std::string> places;  ///< all where it broke in just this way
    std::string detail;
    std::string fix;
  };

  std::string id;  ///< a rule's number, or the name of one of Stoker's own checks
  std::string title;
  Status status = Status::not_applicable;
  std::string detail;  ///< the figures of the first breach, or else of the last pass
  size_t checked = 0;
  std::vector<Breach> breaches;
  bool warns = false;
};

/// Gathers rulings into one line for each rule. The validator and a suite's dry run both fill one.
class Checklist {
 public:
  /// Gives the rule a line, which says `unless_judged` until something is recorded for it.
  void declare(const std::string& id, const std::string& title, const std::string& unless_judged);
  void declare_unofficial(const std::string& id, const std::string& title);
  /// One failure fails the line; otherwise one pass passes it.
  void record(const std::string& id, const std::string& place, const Ruling& ruling);

  /// Numbered rules in their order, then the named checks.
  std::vector<RuleLine> lines() const;
  std::vector<std::string> failed_ids() const;

  /// `[{id, title, status, detail, checked, breaches: [{places, detail, fix}]}]`.
  Json json() const;
  /// A line for every rule, or only for those that failed, that warn or that Stoker cannot meet.
  std::string text(bool all = true) const;
  /// "31 passed, 1 failed, 20 not applicable"
  std::string counts() const;
  /// One for each failed rule, with the rule's number as its id.
  std::vector<Finding> findings() const;

 private:
  RuleLine& line(const std::string& id);

  std::vector<RuleLine> lines_;
};

/// "pass", "fail", "not applicable" or "not met: unofficial".
std::string_view name_of(RuleLine::Status status);

/// Records every rule that a plan alone decides, as the preflight does.
void review_plan(Checklist& checklist, const std::string& place, const RunIdentity& run, const Plan& plan);

}  // namespace stoker
