#include "workloads/training/loaders.h"

#include <algorithm>

#include "engine/base/units.h"
#include "workloads/training/report/method.h"

namespace stoker::training {

const char* LoaderSpec::name() const {
  if (kind == Kind::batch) return "batch";
  if (kind == Kind::stream) return "stream";
  if (kind == Kind::shard) return "shard";
  if (slides) return kSlidingWindow;
  return kind == Kind::row_group ? "row group" : "window";
}

uint64_t LoaderSpec::in_flight() const {
  const uint64_t busy_workers = std::clamp<uint64_t>(workers, 1, step.steps);
  if (kind == Kind::batch) return busy_workers;
  if (kind == Kind::window)
    return std::min(busy_workers * std::min(window, fetchers), step.steps * step.batch_size);
  const uint64_t with_files = std::clamp<uint64_t>(workers, 1, files);
  if (kind == Kind::stream || kind == Kind::shard) return with_files;
  return std::min(with_files * std::min(window, fetchers), fetches);
}

uint64_t LoaderSpec::batches_of_a_worker() const {
  if (workers == 0) return 0;
  return prefetch_size == 0 ? 2 : divide_up(prefetch_size, workers);
}

uint64_t LoaderSpec::batches_ahead() const {
  if (kind == Kind::window) return std::max<uint64_t>(workers, 1) * divide_up(reach(), step.batch_size);
  if (kind == Kind::batch) return workers * batches_of_a_worker();
  if (kind == Kind::shard) return in_flight() * (batches_of_a_worker() + shuffle_size / step.batch_size);
  if (kind == Kind::stream) return prefetch_size + shuffle_size / step.batch_size;
  return std::min(std::clamp<uint64_t>(workers, 1, files) * reach(), fetches) * rows_in_fetch /
         step.batch_size;
}

std::unique_ptr<Loader> make_loader(const LoaderSpec& spec, const SampleReader& reader) {
  if (spec.kind == LoaderSpec::Kind::batch) return make_batch_loader(spec, reader);
  if (spec.kind == LoaderSpec::Kind::window) return make_window_loader(spec, reader);
  if (spec.kind == LoaderSpec::Kind::stream) return make_stream_loader(spec, reader);
  if (spec.kind == LoaderSpec::Kind::shard) return make_shard_loader(spec, reader);
  return make_row_group_loader(spec, reader);
}

}  // namespace stoker::training
