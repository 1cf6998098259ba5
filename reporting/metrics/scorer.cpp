#include "reporting/metrics/scorer.h"

#include "reporting/metrics/checkpoint_score.h"
#include "reporting/metrics/kvcache.h"
#include "reporting/metrics/mix_score.h"
#include "reporting/metrics/scratch_score.h"
#include "reporting/metrics/search.h"
#include "reporting/metrics/training_score.h"
#include "reporting/metrics/vectordb_score.h"

namespace stoker {

const Scorer* find_scorer(const std::string& workload, const std::string& action) {
  static const std::vector<Scorer> scorers = {
      checkpoint_scorer(),
      kvcache::scorer(),
      modelload_scorer(),
      scratch_scorer(),
      vectordb::datagen_scorer(),
      vectordb::run_scorer(),
      training::datagen_scorer(),
      training::run_scorer(),
      search::scorer("training"),
      search::scorer("vectordb"),
      search::scorer("kvcache"),
      precondition_scorer(),
      mix::scorer(),
  };
  for (const Scorer& scorer : scorers) {
    if (scorer.workload == workload && scorer.action == action) return &scorer;
  }
  return nullptr;
}

}  // namespace stoker
