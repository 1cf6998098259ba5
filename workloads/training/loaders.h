#pragma once

#include <memory>

#include "accelerators/accelerator.h"
#include "engine/base/units.h"
#include "workloads/training/sample_reader.h"

// The reference's loaders. They decide how much I/O is in flight, and so must match it exactly.
// They pass counts to each other, never data.
namespace stoker::training {

inline constexpr uint64_t kMostFetchesOfAWorker = 64;

struct LoaderSpec {
  /// `file_window` is the window loader on files of many samples, which it reads once for all of them.
  enum class Kind { batch, window, file_window, stream, row_group, shard };
  Kind kind = Kind::batch;
  /// Of the two window loaders: whether a file starts whenever one arrives, as in s3dlio, or a window at a
  /// time.
  bool slides = false;
  uint64_t ranges_at_once = 1;  ///< of one object, at most
  StepSpec step;
  uint64_t workers = 1;                       ///< reader.read_threads
  uint64_t prefetch_size = 2;                 ///< reader.prefetch_size
  uint64_t window = 256;                      ///< storage.storage_options.prefetch_window
  uint64_t fetchers = kMostFetchesOfAWorker;  ///< storage.storage_options.prefetch_workers
  uint64_t transfer_bytes = 256 * kKiB;       ///< reader.transfer_size, or a shard's requests
  uint64_t shuffle_size = 0;                  ///< reader.shuffle_size, if samples are shuffled
  // One accelerator's run has at most so many files, and so many row groups or whole files to fetch:
  uint64_t files = 1;
  uint64_t fetches = 1;
  uint64_t rows_in_fetch = 1;

  const char* name() const;
  /// Whether each accelerator is dealt whole files, since it cannot start within one.
  bool takes_whole_files() const {
    return kind == Kind::stream || kind == Kind::file_window || kind == Kind::shard;
  }
  /// PyTorch's prefetch_factor.
  uint64_t batches_of_a_worker() const;
  /// The most files that one accelerator has open at once.
  uint64_t in_flight() const;
  /// The files or row groups that a worker may have started and not handed out. s3dlio queues one window
  /// while it fetches another.
  uint64_t reach() const { return slides ? 2 * window : window; }
  /// The batches that can be read before the first step ends, and so before AU's clock starts.
  uint64_t batches_ahead() const;
};

/// Whole batches go round-robin to workers, each of which reads one file at a time.
std::unique_ptr<Loader> make_batch_loader(const LoaderSpec& spec, const SampleReader& reader);

/// Each worker fetches a window of its files at a time, up to 64 of them at once; or keeps a whole window
/// in flight, if that slides.
std::unique_ptr<Loader> make_window_loader(const LoaderSpec& spec, const SampleReader& reader);

/// Each worker reads one file at a time from front to back, and their records are interleaved.
std::unique_ptr<Loader> make_stream_loader(const LoaderSpec& spec, const SampleReader& reader);

/// WebDataset under PyTorch: each worker streams shards of its own, and makes whole batches of them.
std::unique_ptr<Loader> make_shard_loader(const LoaderSpec& spec, const SampleReader& reader);

/// Each worker reads the footers of its files, then slides a window over their row groups.
std::unique_ptr<Loader> make_row_group_loader(const LoaderSpec& spec, const SampleReader& reader);

std::unique_ptr<Loader> make_loader(const LoaderSpec& spec, const SampleReader& reader);

}  // namespace stoker::training
