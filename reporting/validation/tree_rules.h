#pragma once

#include <string>
#include <vector>

#include "reporting/rules/rule.h"
#include "reporting/system/description.h"

// The rules over all that one organisation has in one division.
namespace stoker {

struct OrganizationTree {
  std::string folder;  ///< <division>/<org>
  std::vector<Result> runs;
  std::vector<std::string> copies;  ///< folders that repeat a run, which another check speaks of
  bool official = false;            ///< whether the reference made it
};

struct TreeRule {
  std::string id;
  std::string title;
  /// One ruling for each thing that it looked at.
  std::vector<Ruling> (*check)(const OrganizationTree& tree) = nullptr;
};

const std::vector<TreeRule>& tree_rules();

/// The part of rule 2.1.7 that a suite can check before it starts.
Ruling check_system_description(const SystemDescription& system);

}  // namespace stoker
