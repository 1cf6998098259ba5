#pragma once

#include <atomic>
#include <string>
#include <string_view>
#include <utility>

#include "engine/cluster/cluster.h"

// Several jobs on one schedule. Each prepares at its own pace, waits at a gate before its first timed phase,
// and is told "start in 12.3 s", and later "end". Only lengths of time travel, so no clocks need agree.
// An order can only arrive late, so the start is told again and again, and the earliest counts.
namespace stoker {

struct GateTerms {
  bool whole_phases = false;  ///< the end waits for a phase that is under way
  bool rehearsal = false;     ///< the job ends after its preflight
  bool without_mpi = false;   ///< it is one process on the launcher's host
};

/// The launcher's side. launch_ranks() calls it twenty times a second, on the launching thread.
class GateKeeper {
 public:
  virtual ~GateKeeper() = default;
  virtual GateTerms terms() const = 0;
  /// The job has reached its gate.
  virtual void on_ready() = 0;
  /// It has passed the gate.
  virtual void on_started() = 0;
  /// Whether its I/O has stopped finishing, and whether it keeps failing, each time that either changes.
  virtual void on_trouble(bool stalled, bool failing) = 0;
  /// Takes the place of log::replay().
  virtual void on_log(std::string_view kind, const std::string& text) = 0;
  /// Some start_order(), then one end_order(), and any edges_order(); otherwise nothing.
  virtual std::string take_order() = 0;
  virtual bool wants_stop() const = 0;
};

inline constexpr const char* kGateVariable = "STOKER_LAUNCH_GATE";
/// The value of that variable.
std::string encode_terms(const GateTerms& terms);
/// Lines for rank 0's input.
std::string start_order(Duration delay);
std::string end_order();
/// How often an event has been about to start, or has ended.
std::string edges_order(uint64_t edges);

/// The ranks' side. Rank 0 keeps the time, and the others follow it.
class StartGate {
 public:
  /// Null unless a GateKeeper launched this process. A job reaches it through its Session.
  static StartGate* own();

  const GateTerms& terms() const { return terms_; }
  /// Safe from any thread.
  void take_order(const std::string& line);
  /// Waits for the start, the first time. Every rank calls it at the same point.
  Task<void> pass(Loop& loop, Cluster& cluster);
  /// When it was due to pass, which a busy host may have missed. Known once it has.
  TimePoint cue() const { return cue_; }

  /// Tells the keeper of each change.
  void report_trouble(bool stalled, bool failing);
  /// Brackets a timed phase on all ranks.
  void set_in_phase(bool in_phase) { in_phase_ = in_phase; }
  /// Only rank 0 hears of them.
  uint64_t event_edges() const { return event_edges_; }
  bool was_told_to_end() const { return told_to_end_; }
  bool time_is_up() const { return told_to_end_ && !(terms_.whole_phases && in_phase_); }

 private:
  explicit StartGate(const char* encoded_terms);
  /// Rank 0's start, on this rank's clock.
  Task<TimePoint> share_start(Loop& loop, Cluster& cluster) const;

  GateTerms terms_;
  std::atomic<TimePoint> starts_ = TimePoint::max();
  std::atomic<bool> told_to_end_ = false;
  std::atomic<uint64_t> event_edges_ = 0;
  bool passed_ = false;
  TimePoint cue_;
  bool in_phase_ = false;
  std::pair<bool, bool> trouble_;  ///< as last reported
};

}  // namespace stoker
