#pragma once

#include <string>
#include <vector>

#include "reporting/compare/comparison.h"
#include "reporting/html/page.h"

namespace stoker::html {

/// A comparison in a buyer's words.
struct Decision {
  std::string question;
  std::string answer;
  std::vector<std::string> reasons;
};
Decision decision_of(const compare::Comparison& comparison);
void add_reasons(Page& page, const Decision& decision);

}  // namespace stoker::html
