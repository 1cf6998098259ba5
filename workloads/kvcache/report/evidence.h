#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "engine/record/evidence.h"
#include "workloads/kvcache/report/offload.h"

// What a KV-cache run records. Everything counts only what finished inside the timed window.
namespace stoker::kvcache {

inline constexpr int kKvEvidenceFormat = 1;

/// In order of priority.
inline constexpr std::array<const char*, 3> kClassNames = {"interactive", "responsive", "batch"};
inline constexpr std::array<const char*, 3> kTierNames = {"gpu", "cpu", "storage"};
enum Tier : size_t { kGpu, kCpu, kStorage };

/// Whole objects that went one way. Bytes leave out the files' headers.
struct Transfers {
  uint64_t bytes = 0;
  uint64_t smallest = 0;
  uint64_t largest = 0;
  Histogram latency;

  uint64_t count() const { return latency.count(); }
  void add(uint64_t size, Duration took);
  void merge(const Transfers& other);
};
STOKER_JSON_CONVERSIONS(Transfers);

struct TierRecord {
  Transfers reads;
  Transfers writes;  ///< demotions into the tier included
  uint64_t peak_bytes = 0;
  std::optional<uint64_t> limit_bytes;

  void merge(const TierRecord& other);
};
STOKER_JSON_CONVERSIONS(TierRecord);

/// One service class. Waits count from a request's scheduled arrival.
struct ClassRecord {
  uint64_t users = 0;
  Histogram queue_wait;
  Histogram end_to_end;   ///< one sample for each finished request
  Histogram first_token;  ///< these two only where users wait for their answer
  Histogram cache_wait;   ///< the part of first_token that a perfect cache would save

  void merge(const ClassRecord& other);
};
STOKER_JSON_CONVERSIONS(ClassRecord);

/// Lookups of one kind of object.
struct Lookups {
  uint64_t hits = 0;
  uint64_t misses = 0;

  void merge(const Lookups& other);
};
STOKER_JSON_CONVERSIONS(Lookups);

/// One client in one trial of one option.
struct TrialRecord {
  int option = 0;
  int trial = 0;
  uint64_t client = 0;
  double elapsed_s = 0;
  uint64_t offered = 0;                 ///< requests that arrived
  std::optional<uint64_t> load_digest;  ///< of those requests, where they do not depend on the storage
  uint64_t tokens = 0;

  std::array<TierRecord, 3> tiers;
  std::array<ClassRecord, 3> classes;
  Lookups history;
  Lookups prefixes;
  Lookups documents;
  uint64_t shared_reads = 0;  ///< hits that another request's read of the same object served

  Histogram device_read;   ///< from the last open to the close
  Histogram device_write;  ///< the fsync and the close
  Histogram host_read;     ///< the rest of each read
  Histogram host_write;    ///< the create and the writes
  Histogram request_io;    ///< each finished request's reads and writes, summed over all tiers
  Histogram write_wait;    ///< from asking to store an object until its write starts
  Histogram room_wait;     ///< of writes that found the storage full of objects in use
  Transfers demotions;
  Transfers evictions;
  uint64_t stored_objects = 0;  ///< on storage when the window closed
  /// What had moved of the objects in flight when the window closed.
  uint64_t unfinished_read_bytes = 0;
  uint64_t unfinished_write_bytes = 0;

  OffloadRecord offload;

  uint64_t requests() const { return request_io.count(); }
  uint64_t misses() const { return history.misses + prefixes.misses + documents.misses; }
  bool reached_storage() const { return tiers[kStorage].reads.count() + tiers[kStorage].writes.count() > 0; }
  /// Adds the counts and samples. Peaks and limits keep the larger; the identity and time stay.
  void merge(const TrialRecord& other);
};
STOKER_JSON_CONVERSIONS(TrialRecord);

/// RankEvidence::workload
struct KvEvidence {
  int format_version = kKvEvidenceFormat;
  std::vector<TrialRecord> trials;
};
STOKER_JSON_CONVERSIONS(KvEvidence);

/// Those of every rank.
std::vector<TrialRecord> trials_of(const Evidence& evidence);

}  // namespace stoker::kvcache
