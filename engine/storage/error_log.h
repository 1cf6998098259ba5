#pragma once

#include <map>
#include <mutex>
#include <set>

#include "engine/record/io_errors.h"
#include "engine/storage/io_error.h"
#include "engine/storage/meter.h"

namespace stoker {

/// The I/O errors that the loops of one rank go on after. Safe from any thread.
class ErrorLog {
 public:
  /// A request that has been failing for `patience` ends the job.
  explicit ErrorLog(Duration patience) : patience_(patience) {}

  /// Only errors between these two moments are tolerated. The first is the origin of the series.
  void open(TimePoint origin);
  void close_at(TimePoint moment);

  /// Counts a failed try of a request that first failed at `since`, and is to be made again after `pause`.
  /// Returns false if it must not be.
  bool tolerates(const IoError& error, TimePoint since, TimePoint now, Duration pause);
  /// Bytes that were counted as written, and will be again.
  void note_wasted(uint64_t bytes, TimePoint now);

  /// A request is one operation through all its tries, so that it shows as a stall. Whether it hangs is for
  /// each try's own operations to say, so keep_alive() is called now and then.
  void hold(Meter::Operation& operation);
  void release(Meter::Operation& operation);
  void keep_alive();

  /// Whether requests have been failing for a second or more, and still are.
  bool is_failing(TimePoint now) const;
  /// Those since the last call.
  uint64_t take_wasted_bytes();
  /// Takes them all out of the seconds in which they were written.
  void discount_waste(Series& series) const;
  /// An IoErrors, or null if there were none.
  Json evidence() const;

 private:
  mutable std::mutex mutex_;
  Duration patience_;
  std::optional<TimePoint> origin_;
  TimePoint closes_at_ = TimePoint::max();
  IoErrors errors_;
  std::map<int64_t, uint64_t> wasted_by_second_;
  uint64_t untaken_waste_ = 0;
  std::set<Meter::Operation*> held_;
};

}  // namespace stoker
