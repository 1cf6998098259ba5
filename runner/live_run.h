#pragma once

#include <deque>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "engine/base/time.h"
#include "engine/record/evidence.h"
#include "engine/record/live_second.h"

// From the ranks' seconds to whoever watches a command.
namespace stoker {

/// One second of one run, on all of its hosts.
struct LiveLine {
  RunIdentity run;   ///< in a mix, its `workload` is the name that the mix gives it
  TimePoint origin;  ///< when its first phase began, on this host's clock
  int64_t second = 0;
  Interval total;
  std::vector<LiveSecond> ranks;
  std::vector<std::string> hosts;  ///< by rank
};

/// Where a command's live figures go. It is called from any thread, and must never wait. This one drops them.
class LiveFeed {
 public:
  virtual ~LiveFeed() = default;
  virtual void show(const LiveLine& /*line*/) {}
  virtual void show_probe(const std::string& /*name*/, std::optional<double> /*value*/) {}
};

/// Gathers the seconds of one run's ranks into lines. Safe from any thread.
class LiveRun {
 public:
  /// `feed` may be null. `name` replaces that of the workload.
  explicit LiveRun(LiveFeed* feed, std::string name = {});
  LiveRun(const LiveRun&) = delete;
  ~LiveRun() { finish(); }

  void begin(const Evidence& planned);
  SecondListener listener();
  /// Shows the seconds that some host never told.
  void finish();

  /// The last few seconds together.
  struct Recent {
    double bytes_per_s = 0;
    Histogram latency;
  };
  Recent recent() const;

 private:
  void take(const std::string& text);
  void show_oldest();

  LiveFeed* feed_;
  std::string name_;
  mutable std::mutex mutex_;  ///< guards what follows
  LiveLine blank_;
  bool has_origin_ = false;
  std::map<int64_t, LiveLine> waiting_;
  int64_t next_second_ = 0;
  std::deque<Interval> recent_;
};

}  // namespace stoker
