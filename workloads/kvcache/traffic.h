#pragma once

#include <memory>
#include <vector>

#include "workloads/kvcache/cache.h"

namespace stoker::kvcache {

/// What one client's users ask of its cache during one trial.
class Traffic {
 public:
  virtual ~Traffic() = default;
  /// Stores what must be there before the window opens.
  virtual Task<void> prepare() = 0;
  /// Returns once the window has closed and no transfer is left, or sooner if the users have finished.
  virtual Task<void> run() = 0;
};

std::unique_ptr<Traffic> make_reference_traffic(Trial& trial, Cache& cache);
/// For the serving and the returning mode.
std::unique_ptr<Traffic> make_serving_traffic(Trial& trial, Cache& cache);

}  // namespace stoker::kvcache
