#pragma once

#include <atomic>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "engine/async/loop.h"
#include "engine/record/series.h"

namespace stoker {

class Meter;

/// What the meters of one rank share: the series and the stalls, which only make sense over all loops.
class Timeline {
 public:
  /// Both are called while no meter is in use. The series counts from the first `origin`.
  void start(TimePoint now, TimePoint origin);
  void stop() { recording_ = false; }

  bool recording() const { return recording_.load(std::memory_order_relaxed); }
  TimePoint origin() const { return origin_.value_or(TimePoint{}); }
  /// How long I/O has been waiting with none finishing; zero if none waits.
  Duration current_stall(TimePoint now) const;
  /// Keeps a stall that ends without progress, as when the run ends in it.
  void note_stall(TimePoint now);

  Series series() const;
  Duration longest_stall() const { return Duration(longest_stall_ns_.load()); }
  std::vector<Stall> stalls() const;

  /// Keeps what the meters hand over for the two calls below, until they take it.
  void follow() { followed_ = true; }
  /// What is new in the series, up to and including that second.
  Interval take_until(int64_t second);
  struct Latencies {
    Histogram requests;
    Histogram transfers;  ///< stand in for them in work that has no requests
  };
  /// Those since the last call, of untimed phases too.
  Latencies take_latencies();

 private:
  friend class Meter;
  void note_progress(TimePoint now);
  void note_wait(TimePoint progress, TimePoint now);
  Duration stall_between(TimePoint progress, TimePoint now) const;
  void note_write(TimePoint waiting_since, TimePoint now);
  void keep_stall(Duration length, TimePoint end);
  void add(int64_t second, const Interval& interval);

  std::vector<Meter*> meters_;
  std::atomic<bool> followed_ = false;
  std::atomic<bool> recording_ = false;
  std::optional<TimePoint> origin_;
  std::atomic<TimePoint> last_progress_{};
  std::atomic<TimePoint> last_write_{};
  std::atomic<int64_t> longest_stall_ns_ = 0;
  mutable std::mutex mutex_;  ///< guards what follows
  Series series_;
  std::vector<Stall> stalls_;
  std::map<int64_t, Interval> untaken_;
  Latencies untaken_latencies_;
};

/// Counts what one loop's storage and workload do. Histograms and the series are kept only during a
/// timed phase; hung operations are watched for at all times. It must outlive the timeline's use.
class Meter {
 public:
  /// `transfer` is a read or a write; `other` is a stat, a removal and the like. A `check` reads back what
  /// was promised, and is not the workload's own I/O.
  enum class Kind { open, transfer, sync, close, other, check };

  /// Stores hold one of these for as long as they wait for the storage.
  class Operation {
   public:
    Operation(Meter& meter, Kind kind, std::string_view path);
    Operation(const Operation&) = delete;
    ~Operation();
    /// Counts bytes that have moved. That is progress: the time-out starts again.
    void read(uint64_t bytes, uint64_t requests = 1);
    void wrote(uint64_t bytes);
    /// A check has moved on. That ends a stall only if the workload waits for nothing else.
    void checked();
    /// Says that the bytes to come are one request's, however many pieces they arrive in.
    void stream() { streams_ = true; }
    /// Starts the time-out again for long work of many steps. Safe from any thread.
    void still_working() { advanced_ = meter_.loop_.now(); }

   private:
    friend class Meter;
    void advance(uint64_t read_bytes, uint64_t write_bytes, uint64_t requests);

    Meter& meter_;
    Kind kind_;
    bool streams_ = false;
    bool has_moved_ = false;
    std::string_view path_;
    TimePoint started_;
    std::atomic<TimePoint> advanced_;
    Operation* previous_ = nullptr;
    Operation* next_ = nullptr;
  };

  Meter(Loop& loop, Timeline& timeline);
  Meter(const Meter&) = delete;

  /// A histogram that is saved, merged over loops, as RankEvidence::latencies[name]. Look it up once.
  Histogram& histogram(const std::string& name) { return histograms_[name]; }
  /// Puts the latency of one of the workload's own requests (a sample, an object, a query) in the series.
  void add_request(Duration latency) { add_request(latency, loop_.now()); }
  void add_request(Duration latency, TimePoint now);
  /// Puts finished samples, tokens or queries, and the compute that they stand for, in the series.
  void add_work(uint64_t work, Duration compute = {});
  void add_work(uint64_t work, Duration compute, TimePoint now);
  // In place of an Operation, for a store that answers at once: there is nothing to time, or to hang.
  void add_instant_open();
  void add_instant_transfer(uint64_t read_bytes, uint64_t write_bytes);
  /// A write has finished, and this loop has had writes waiting since then. Writes that stand still are a
  /// stall, even while reads go on.
  void note_write(TimePoint waiting_since, TimePoint now) { timeline_.note_write(waiting_since, now); }
  /// Hands the current second to the timeline.
  void flush();
  const std::map<std::string, Histogram>& histograms() const { return histograms_; }

  // These two are safe from any thread.
  struct Totals {
    uint64_t read_bytes = 0;
    uint64_t write_bytes = 0;
    uint64_t work = 0;
    Duration compute{};
  };
  Totals totals() const;
  /// Describes an operation that has made no progress since the moment, such as "a read or write of X".
  std::optional<std::string> stuck_since(TimePoint moment) const;

 private:
  friend class Timeline;
  Interval& interval_at(TimePoint now);
  void count_moved(uint64_t read_bytes, uint64_t write_bytes, uint64_t transfers, TimePoint now);

  Loop& loop_;
  Timeline& timeline_;
  std::map<std::string, Histogram> histograms_;
  Histogram& opens_;
  Histogram& syncs_;
  Interval interval_;
  Histogram transfers_;
  int64_t second_ = -1;
  TimePoint second_ends_{};

  std::atomic<uint64_t> read_bytes_ = 0;
  std::atomic<uint64_t> write_bytes_ = 0;
  std::atomic<uint64_t> work_ = 0;
  std::atomic<uint64_t> compute_ns_ = 0;
  std::atomic<TimePoint> waiting_since_ = TimePoint::max();
  std::atomic<uint64_t> own_operations_ = 0;  ///< in flight, less the checks
  mutable std::mutex operations_mutex_;
  Operation* operations_ = nullptr;
};

}  // namespace stoker
