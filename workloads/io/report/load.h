#pragma once

#include <optional>
#include <string>

#include "engine/base/json.h"

namespace stoker::io {

inline constexpr const char* kName = "io";

// The names of the latency histograms in the evidence.
inline constexpr const char* kReadTimes = "read";
inline constexpr const char* kWriteTimes = "write";
inline constexpr const char* kSendDelays = "send_delay";

/// The tunable of a run that read a block device.
inline constexpr const char* kOnDevice = "on_device";

/// What a run asks of the storage. It is the plan's `settings`, so runs compare only if all of it is equal.
struct Load {
  uint64_t data_bytes = 0;             ///< over all hosts
  std::optional<uint64_t> file_bytes;  ///< if the user chose it
  uint64_t block_bytes = 0;
  bool sequential = false;
  double read_percent = 100;
  uint64_t chain = 1;
  bool sync = false;
  bool open_each = false;
  bool buffered = false;
  // A run has one of these two, and a search neither.
  std::optional<uint64_t> depth;     ///< on each host
  std::optional<double> rate;        ///< over all hosts
  std::optional<std::string> trait;  ///< of the storage, which the run measures for a fingerprint

  bool reads() const { return read_percent > 0; }
  bool writes() const { return read_percent < 100; }
  /// "4 KiB random reads at depth 32"
  std::string describe() const;
};
STOKER_JSON_CONVERSIONS(Load);

/// "4 KiB" rather than "4.00 KiB".
std::string short_bytes(uint64_t bytes);

/// RankEvidence::workload of a run at a rate.
struct Backlog {
  uint64_t sent = 0;
  uint64_t unsent = 0;
  uint64_t most = 0;

  Backlog& operator+=(const Backlog& other);
};
STOKER_JSON_CONVERSIONS(Backlog);

}  // namespace stoker::io
