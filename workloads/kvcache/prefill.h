#pragma once

#include <string>

#include "engine/base/json.h"
#include "engine/base/time.h"
#include "workloads/kvcache/model.h"

namespace stoker::kvcache {

struct KvSettings;

/// How long the accelerators take to compute a context's cache.
struct Prefill {
  // n tokens take n × token_s + n² × pair_s.
  double token_s = 0;
  double pair_s = 0;
  uint64_t accelerators = 1;  ///< that share the model
  bool measured = false;      ///< whether the user's rate stands in for the formula
  std::string assumption;     ///< where the times come from, for the reader
  Json settings;              ///< what a result keeps of it

  /// For `count` tokens that follow `cached` ones.
  double seconds(uint64_t cached, uint64_t count) const {
    const auto more = static_cast<double>(count);
    return more * (token_s + pair_s * (2 * static_cast<double>(cached) + more));
  }
};

Prefill prefill_of(const KvSettings& settings, const Model& model);

}  // namespace stoker::kvcache
