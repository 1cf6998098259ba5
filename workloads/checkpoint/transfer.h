#pragma once

#include <string>

#include "engine/base/units.h"
#include "workloads/checkpoint/claim.h"
#include "workloads/checkpoint/layout.h"
#include "workloads/checkpoint/report/evidence.h"
#include "workloads/common/owned_folders.h"

// What one process does to save or to restore its files: the reference's I/O.
namespace stoker::checkpoint {

struct IoPattern {
  uint64_t write_request_bytes = 32 * kMiB;
  uint64_t read_request_bytes = 128 * kMiB;
  uint64_t read_streams = 4;   ///< ranges of one file that are read side by side
  uint64_t write_streams = 1;  ///< parts of one object that are uploaded side by side
  bool fsync = true;
  bool direct = false;
  bool verify = false;
  bool has_objects = false;
};

/// To and from an object store, the reference aims at 16 transfers in flight over the whole job.
uint64_t object_streams(const Layout& layout);

/// The buffers that some processes need at once.
uint64_t save_memory(const Layout& layout, const IoPattern& pattern, const Share& processes);
uint64_t load_memory(const Layout& layout, const IoPattern& pattern, const Share& processes);

/// One checkpoint on the storage.
struct Target {
  const Layout& layout;
  const IoPattern& pattern;
  const OwnedFolders& folders;
  uint64_t seed;
  std::string subfolder;

  std::string path(uint64_t process, const FileSpec& file) const;
};

/// Both go through the process's files one after another, and time that from `start`.
Task<void> save_process(Lane& lane, const Target& target, uint64_t process, TimePoint start,
                        ProcessTime& time);
Task<void> load_process(Lane& lane, const Target& target, uint64_t process, TimePoint start,
                        ProcessTime& time);
/// What a layout does once all have saved, which adds to each one's time. Every process is then a party of
/// the phase's barrier.
Task<void> commit_save(Lane& lane, const Target& target, uint64_t process, ProcessTime& time);

/// A range of a file that a RandomContent filled.
struct RangeRead {
  std::string path;
  uint64_t seed = 0;
  uint64_t offset = 0;
  uint64_t length = 0;
  /// As the reference restores: no read-ahead, and each request's pages are dropped after it.
  bool avoids_cache = false;
};
/// Opens the file, reads the range and closes it. Adds the bytes to `counted`.
Task<void> read_range(Lane& lane, RangeRead range, const IoPattern& pattern, uint64_t& counted);

/// Empties this host's cache of the files that it is about to read, and checks what is left there.
Task<void> make_cold(Session& session, const std::vector<std::string>& paths, uint64_t bytes, Transfer& load);

}  // namespace stoker::checkpoint
