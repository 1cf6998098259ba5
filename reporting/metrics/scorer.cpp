#include "reporting/metrics/scorer.h"

namespace stoker {

const Scorer* find_scorer(const std::string& workload, const std::string& action) {
  static const std::vector<Scorer> scorers = {};
  for (const Scorer& scorer : scorers) {
    if (scorer.workload == workload && scorer.action == action) return &scorer;
  }
  return nullptr;
}

}  // namespace stoker
