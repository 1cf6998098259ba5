#include "engine/run/lane_group.h"

#include <algorithm>

#include "engine/async/group.h"

namespace stoker {

struct LaneGroup::AllFinished {
  LaneGroup* lane_group;
  bool await_ready() const noexcept { return lane_group->working_ == 0; }
  void await_suspend(std::coroutine_handle<> handle) const noexcept { lane_group->awaiting_lanes_ = handle; }
  void await_resume() const noexcept {}
};

LaneGroup::LaneGroup(int lanes, Loop& main_loop, Backend& backend, Cluster& cluster,
                     const StorageMaker& make_storage, std::function<void(const std::exception_ptr&)> failed)
    : main_loop_(main_loop), cluster_(cluster), changed_(main_loop) {
  WorkerLane::Listener listener{.failed = std::move(failed),
                                .finished = [this] { main_loop_.post([this] { lane_finished(); }); }};
  for (int index = 0; index < lanes; ++index) {
    // A crowd arrives on all lanes in one moment, and the cores would fight over the count. So each lane
    // adds its own at the end of the turn.
    listener.arrived = [this, index, uncounted = uint64_t{0}]() mutable {
      constexpr uint64_t kCrowd = 1024;
      if (parties_ < kCrowd) return party_arrived();
      if (uncounted++ > 0) return;
      lanes_[index]->loop().post([this, &uncounted] {
        arrived_ += std::exchange(uncounted, 0) - 1;
        party_arrived();
      });
    };
    lanes_.push_back(
        std::make_unique<WorkerLane>(index, lanes, main_loop, backend, timeline_, make_storage, listener));
  }
}

Task<void> LaneGroup::run(const PhaseSpec& spec, const LaneWork& work) {
  parties_ = spec.parties;
  arrived_ = 0;
  barrier_filled_ = false;
  working_ = size();
  for (const auto& lane : lanes_) lane->start(work, spec.timed);
  TaskGroup group(main_loop_);
  group.spawn(await_lanes());
  if (cluster_.size() > 1) group.spawn(relay_barriers(spec.timed));
  try {
    co_await group.join();
  } catch (const Stopped&) {
    // The session already has the cause, and reports it after it has gathered the evidence.
  }
}

Task<void> LaneGroup::await_lanes() {
  const AllFinished all_finished{this};
  co_await all_finished;
}

void LaneGroup::lane_finished() {
  if (--working_ > 0) return;
  changed_.wake_all();
  if (awaiting_lanes_) main_loop_.schedule(std::exchange(awaiting_lanes_, nullptr));
}

void LaneGroup::party_arrived() {
  if (++arrived_ < parties_) return;
  arrived_ = 0;
  if (cluster_.size() == 1) return release_barrier();
  main_loop_.post([this] {
    barrier_filled_ = true;
    changed_.wake_all();
  });
}

void LaneGroup::release_barrier() {
  for (const auto& lane : lanes_) lane->release_barrier();
}

// MPI stays on the main thread, so a full barrier is carried to the other ranks from here.
Task<void> LaneGroup::relay_barriers(bool timed) {
  while (working_ > 0) {
    if (std::exchange(barrier_filled_, false)) {
      const TimePoint arrived = main_loop_.now();
      co_await cluster_.barrier(main_loop_);
      if (timed) waits_for_ranks_.record(main_loop_.now() - arrived);
      release_barrier();
    } else {
      co_await changed_.wait();
    }
  }
}

void LaneGroup::flush_meters() {
  for (const auto& lane : lanes_) lane->loop().post([own = lane.get()] { own->meter().flush(); });
}

void LaneGroup::cancel() {
  for (const auto& lane : lanes_) {
    if (&lane->loop() == &main_loop_) continue;
    lane->loop().post([own = lane.get()] {
      // If its I/O never ends, the lane's last second would otherwise be missing from the series.
      own->meter().flush();
      own->loop().cancel();
    });
  }
}

void LaneGroup::recover() {
  for (const auto& lane : lanes_) {
    if (Loop* loop = &lane->loop(); loop != &main_loop_) loop->post([loop] { loop->recover(); });
  }
}

Meter::Totals LaneGroup::totals() const {
  Meter::Totals sum;
  for (const auto& lane : lanes_) {
    const Meter::Totals own = lane->meter().totals();
    sum = {sum.read_bytes + own.read_bytes, sum.write_bytes + own.write_bytes, sum.work + own.work,
           sum.compute + own.compute};
  }
  return sum;
}

std::optional<std::string> LaneGroup::stuck_since(TimePoint moment) const {
  for (const auto& lane : lanes_) {
    if (auto stuck = lane->meter().stuck_since(moment)) return stuck;
  }
  return std::nullopt;
}

Duration LaneGroup::busiest_time() const {
  Duration busiest{};
  for (const auto& lane : lanes_) busiest = std::max(busiest, lane->busy_time());
  return busiest;
}

std::map<std::string, Histogram> LaneGroup::latencies() const {
  std::map<std::string, Histogram> merged;
  for (const auto& lane : lanes_) {
    for (const auto& [name, histogram] : lane->meter().histograms()) merged[name].merge(histogram);
  }
  if (waits_for_ranks_.count() > 0) merged["wait_for_other_ranks"] = waits_for_ranks_;
  return merged;
}

}  // namespace stoker
