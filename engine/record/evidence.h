#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "engine/record/action.h"
#include "engine/record/plan.h"
#include "engine/record/series.h"
#include "engine/record/store_kind.h"
#include "engine/record/verdict.h"

// What a run saw, saved as evidence.json. It holds no conclusions: reporting/ draws them, at any later time.
namespace stoker {

inline constexpr int kEvidenceFormat = 1;
/// The version of how Stoker measures. It rises when a release changes the I/O of a workload, which then
/// lists a MethodChange.
inline constexpr int kMethod = 2;

/// Which run this is.
struct RunIdentity {
  Division division = Division::unknown;
  std::string organization;
  std::string system;
  std::string workload;
  std::string model;
  Action action = Action::unknown;
  std::string store;   ///< a StoreKind's word
  std::string label;   ///< such as "warm-up"; usually empty
  double started = 0;  ///< seconds since 1970, on rank 0's wall clock
  double elapsed_s = 0;
  std::string tool = "stoker";
  std::string version;
  std::string commit;
  std::vector<std::string> command;
  /// Whether data and results share a file system; nothing if that does not apply.
  std::optional<bool> shares_results_file_system;
  std::optional<double> declared_memory_gib;  ///< --client-host-memory-in-gb
  bool cache_allowed = false;                 ///< --cache-control none
  int method = 1;                             ///< kMethod, as it was when the run was made
  std::string sweep;  ///< for one run of a sweep, the setting and its value: "block-size=4KiB"

  const StoreKind& store_kind() const { return store_named(store); }
};
STOKER_JSON_CONVERSIONS(RunIdentity);

/// What a timed phase is for. Its name is only for people.
enum class PhaseKind {
  work,        ///< what the workload is scored on
  prelude,     ///< timed before that, as when an index is loaded
  evaluation,  ///< a pass beside the work that is scored apart
};

/// One timed stretch on one rank, such as an epoch, with the proof of where its bytes came from.
struct Phase {
  std::string name;
  PhaseKind kind = PhaseKind::work;
  double start_s = 0;  ///< since the first phase began, like the series and the stalls
  double duration_s = 0;
  uint64_t read_bytes = 0;  ///< counted as they were delivered
  uint64_t write_bytes = 0;
  std::string cache_method;  ///< how the cache was emptied first; see Session::empty_cache
  std::string counter;       ///< whose counters follow: "device nvme0n1", "nfs", "network", "memory" or ""
  std::optional<uint64_t> device_read_bytes;
  std::optional<uint64_t> device_write_bytes;
  std::optional<uint64_t> device_reads;
  /// This process's own part of device_read_bytes, where the kernel keeps that.
  std::optional<uint64_t> own_device_read_bytes;
  std::string uncounted;        ///< why device_read_bytes is unknown, with what was tried and what would help
  std::optional<double> cpu_s;  ///< this process, kernel workers included
  std::optional<double> busiest_loop;  ///< the share of the time that the busiest event loop was working
  Json interference;  ///< what else went on meanwhile: an Interference, or null on the virtual clock
};
STOKER_JSON_CONVERSIONS(Phase);

struct RankEvidence {
  int rank = 0;
  Host host;
  std::string driver;
  std::string file_system;
  double origin = 0;  ///< this host's wall clock when the first phase began or, in a mix, was due
  std::vector<Phase> phases;
  /// "open", "sync", "timer_lateness" and whatever the workload named.
  std::map<std::string, Histogram> latencies;
  Series series;
  double longest_stall_s = 0;
  std::vector<Stall> stalls;  ///< the longest hundred of those over a quarter of a second, in time order
  uint64_t peak_memory_bytes = 0;
  Json workload;   ///< Job::evidence()
  Json store;      ///< Backend::statistics()
  Json inventory;  ///< hardware and software
  Json health;     ///< drive health before and after
  Json stack;      ///< what lies under the folders, and how its counters were tried: a StackEvidence
  Json telemetry;  ///< the stack and the client, second by second: a Telemetry
  Json io_errors;  ///< those that a workload of a mix went on after: an IoErrors
  Json promises;   ///< what became of its acknowledged writes: a PromiseEvidence, or null
  std::vector<Finding> findings;
  std::optional<std::string> error;  ///< why this rank broke
  int signal = 0;                    ///< the signal that interrupted it, or 0
};
STOKER_JSON_CONVERSIONS(RankEvidence);

struct Evidence {
  int format_version = kEvidenceFormat;
  RunIdentity run;
  Plan plan;
  std::vector<RankEvidence> ranks;  ///< empty before the run, and for datasize and configview
  Json power;
  Json probes;  ///< what each --probe said, second by second: a Telemetry

  /// Merged over all ranks.
  Histogram latency(const std::string& name) const;
  Series series() const;
  /// In the timed phases of all ranks.
  uint64_t written_bytes() const;
};
STOKER_JSON_CONVERSIONS(Evidence);

}  // namespace stoker
