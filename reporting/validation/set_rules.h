#pragma once

#include <string>
#include <vector>

#include "reporting/catalog/run_set.h"
#include "reporting/rules/rule.h"

// The rules over the runs of one workload and model on one system.
namespace stoker {

struct SetUnderReview {
  const RunSet& set;
  std::vector<const Result*> preparation;  ///< its sizing and generation, oldest first
};

struct SetRule {
  std::string id;
  std::string workload;
  std::string title;
  Ruling (*check)(const SetUnderReview& review) = nullptr;
  /// For a rule that the plans of a suite already decide: what to change in the suite file if it fails.
  std::string fix_in_advance;
};

const std::vector<SetRule>& set_rules();

/// The folder that holds the set with its sizing and generation.
std::string model_folder_of(const RunSet& set);
std::vector<const Result*> preparation_of(const RunSet& set, const std::vector<Result>& runs);

}  // namespace stoker
