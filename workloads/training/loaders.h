#pragma once

#include <memory>

#include "accelerators/accelerator.h"
#include "workloads/training/sample_reader.h"

// The reference's loaders. They decide how much I/O is in flight, and so must match it exactly.
// They pass counts to each other, never data.
namespace stoker::training {

struct LoaderSpec {
  enum class Kind { batch, window };
  Kind kind = Kind::batch;
  StepSpec step;
  uint64_t workers = 1;        ///< reader.read_threads
  uint64_t prefetch_size = 2;  ///< reader.prefetch_size
  uint64_t window = 256;       ///< storage.storage_options.prefetch_window

  /// The most files that one accelerator has open at once.
  uint64_t in_flight() const;
  /// The batches that can be read before the first step ends, and so before AU's clock starts.
  uint64_t batches_ahead() const;
};

/// Whole batches go round-robin to workers, each of which reads one file at a time.
std::unique_ptr<Loader> make_batch_loader(const LoaderSpec& spec, const SampleReader& reader);

/// Each worker fetches a window of its files at a time, up to 64 of them at once.
std::unique_ptr<Loader> make_window_loader(const LoaderSpec& spec, const SampleReader& reader);

std::unique_ptr<Loader> make_loader(const LoaderSpec& spec, const SampleReader& reader);

inline constexpr uint64_t kMostFetchesOfAWorker = 64;

}  // namespace stoker::training
