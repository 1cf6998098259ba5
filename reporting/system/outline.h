#pragma once

#include <string>
#include <vector>

#include "engine/record/plan.h"
#include "reporting/system/description.h"

namespace stoker {

struct SystemSection {
  std::string title;
  std::vector<Fact> facts;
};

/// A description as people read it; the terminal and the PDF lay out the same sections.
/// `with_settings` adds the sysctl, environment and switch settings, which can run to pages.
std::vector<SystemSection> outline_system(const SystemDescription& system, bool with_settings);

std::string describe_system(const SystemDescription& system);

}  // namespace stoker
