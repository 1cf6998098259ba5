#include "workloads/training/loaders.h"

#include <algorithm>

#include "engine/base/units.h"

namespace stoker::training {

uint64_t LoaderSpec::in_flight() const {
  const uint64_t busy_workers = std::clamp<uint64_t>(workers, 1, step.steps);
  if (kind == Kind::batch) return busy_workers;
  return std::min(busy_workers * std::min(window, kMostFetchesOfAWorker), step.steps * step.batch_size);
}

uint64_t LoaderSpec::batches_ahead() const {
  if (kind == Kind::window) return std::max<uint64_t>(workers, 1) * divide_up(window, step.batch_size);
  return workers == 0 ? 0 : workers * (prefetch_size == 0 ? 2 : divide_up(prefetch_size, workers));
}

std::unique_ptr<Loader> make_loader(const LoaderSpec& spec, const SampleReader& reader) {
  return spec.kind == LoaderSpec::Kind::batch ? make_batch_loader(spec, reader)
                                              : make_window_loader(spec, reader);
}

}  // namespace stoker::training
