#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "engine/base/json.h"

// What the storage stack and the client did in each second of a run, on the timeline of its Series.
namespace stoker {

struct Evidence;
struct RankEvidence;

/// What is sampled. `about()` gives each one's key, label, unit and meaning. Bytes and counts are for each
/// second, times are in seconds, and shares run from 0 to 1.
enum class Gauge {
  // Of the devices under the run's folders together, and of each drive or path if there are several.
  device_read_bytes,
  device_write_bytes,
  device_iops,
  device_queue,          ///< the mean number of requests in flight
  device_busy,           ///< the share of the time with one or more
  device_service_time,   ///< the mean for reads and writes, with the wait in the kernel's queue
  device_request_bytes,  ///< the mean size of a read or write
  device_flush_time,     ///< the mean for flushes of the drives' cache
  other_read_bytes,      ///< what the device or mount read for others; unknown in a mix
  other_write_bytes,
  // Of the NFS mounts together. The two times are also kept for each kind of request, such as "READ".
  nfs_requests,
  nfs_round_trip,  ///< the mean, from sending a request to its reply
  nfs_queue_time,  ///< the mean wait in the client before it was sent
  nfs_retransmits,
  // Of the whole host.
  network_errors,  ///< packets that its ports dropped or found damaged
  tcp_retransmits,
  cpu_busy,      ///< of all cores
  cpu_steal,     ///< of all cores, taken by a hypervisor
  cpu_own,       ///< cores that this process used
  cpu_pressure,  ///< the share of the time in which some task waited for a core
  io_pressure,
  memory_pressure,
  drive_temperature,  ///< in °C: of the hottest drive, and of each if there are several
  probe,              ///< a --probe, whose name is the subject
};

enum class GaugeUnit { bytes_per_s, per_s, bytes, seconds, share, celsius, number };

struct GaugeInfo {
  Gauge gauge;
  std::string_view key;  ///< in JSON, CSV and Prometheus
  std::string_view label;
  GaugeUnit unit;
  /// For a mean over requests: the gauge that counts them.
  std::optional<Gauge> weight;
};
std::span<const GaugeInfo> all_gauges();
const GaugeInfo& about(Gauge gauge);

/// One value. The subject is empty for the whole host or stack, or else names a part: "nvme0c1n1", "READ".
struct GaugeReading {
  Gauge gauge = Gauge::probe;
  std::string subject;
  double value = 0;
};
STOKER_JSON_CONVERSIONS(GaugeReading);

struct GaugeSeries {
  Gauge gauge = Gauge::probe;
  std::string subject;
  /// The mean in each interval; nothing where it is unknown, as a service time is without requests.
  /// It may end before the run does, and a probe that never answered has none.
  std::vector<std::optional<double>> values;
  std::vector<float> weights;  ///< behind each value, while the record is being made
};

/// RankEvidence::telemetry and Evidence::probes. A gauge that this host does not have has no series.
/// It is bounded like a Series: past kMostIntervals, neighbours merge and the interval doubles.
struct Telemetry {
  static constexpr size_t kMostIntervals = 4096;
  static constexpr size_t kMostSeries = 256;

  int format_version = 1;
  int64_t interval_s = 1;
  std::vector<GaugeSeries> series;

  /// What was read for one second, which counts from the start of the first phase.
  void add(int64_t second, const std::vector<GaugeReading>& readings);
  /// Adds another record, which began `shift_s` after this one. What falls before the start is left out.
  void append(const Telemetry& other, double shift_s);
  /// Null if it was never known.
  const GaugeSeries* find(Gauge gauge, std::string_view subject = {}) const;
  /// Over the intervals that begin in [from_s, to_s). A mean over requests is weighted by their number.
  std::optional<double> mean(Gauge gauge, std::string_view subject = {}, double from_s = 0,
                             double to_s = 1e18) const;
};
STOKER_JSON_CONVERSIONS(Telemetry);

/// Empty on the virtual clock, and in evidence from before it was recorded.
Telemetry telemetry_of(const RankEvidence& rank);
Telemetry probes_of(const Evidence& evidence);

}  // namespace stoker
