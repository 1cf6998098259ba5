#pragma once

#include <condition_variable>
#include <deque>
#include <list>
#include <map>
#include <mutex>
#include <thread>

#include "workloads/replay/calls.h"

namespace stoker::replay {

/// Repeats a trace with a thread for each of the job's. A thread's call is due when its last one ended, plus
/// the job's pause between the two. That clock is the job's own, so a late replay does not move it.
class Player {
 public:
  static constexpr uint64_t kMostThreads = 2000;

  struct Done {
    Made made;
    Duration late{};
  };

  /// `root` is the stand-ins' folder, or -1 to make no calls.
  Player(const std::string& trace, const capture::Survey& survey, const StandIns& stand_ins, int root);

  /// Blocks until all calls are made, or stop() was called. Returns how long the job would take.
  Duration play();

  // Safe from any thread:
  void stop();
  /// The calls that were made since the last time.
  void collect(std::vector<Done>& calls);
  bool is_calling() const { return calling_ > 0; }

 private:
  struct Actor;
  /// A point in another thread's calls.
  struct After {
    Actor* actor = nullptr;
    uint64_t calls = 0;
    int64_t end_ns = 0;  ///< in the trace
  };
  struct Step {
    capture::Call call;
    std::shared_ptr<OpenFile> file;
    After opened;  ///< its file, by another thread
    After after;
  };
  /// One of the job's threads.
  struct Actor {
    std::thread thread;
    std::list<std::vector<Step>> queue;  ///< these two under the mutex
    bool ended = false;
    std::condition_variable filled;
    std::atomic<uint64_t> made = 0;
    std::atomic<int64_t> lag_ns = 0;  ///< of its clock behind the trace's, after its newest call
    // The feeder's own:
    std::vector<Step> staged;
    After newest;
    uint64_t newest_index = 0;
  };
  struct Opened {
    std::shared_ptr<OpenFile> file;
    After by;
  };

  void feed();
  void stage(const capture::Call& call, uint64_t index);
  void hand_over(const std::vector<Actor*>& ending);
  void act(Actor& actor);
  void perform(Actor& actor, Caller& caller, Step& step, std::optional<int64_t>& clock_ns);
  void fail();

  capture::TraceReader reader_;
  const capture::Survey& survey_;
  const StandIns& stand_ins_;
  int root_;

  // The feeder's own:
  std::deque<Actor> actors_;
  std::vector<Actor*> staged_;
  std::map<uint64_t, Opened> opened_;
  std::unordered_map<uint32_t, std::pair<After, capture::Op>> last_use_;  ///< of the files that change
  After newest_;

  std::mutex mutex_;  ///< guards what follows
  std::condition_variable changed_;
  uint64_t queued_ = 0;
  uint64_t running_ = 0;
  std::vector<Actor*> finished_;
  std::optional<TimePoint> origin_;  ///< of the trace's clock
  int64_t latest_ns_ = 0;
  std::vector<Done> done_;
  std::exception_ptr error_;
  std::atomic<bool> stopping_ = false;
  std::atomic<int> calling_ = 0;
};

}  // namespace stoker::replay
