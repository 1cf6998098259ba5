#include "workloads/kvcache/trace/replay.h"

#include <algorithm>

#include "engine/async/offload.h"

namespace stoker::kvcache::trace {
namespace {

constexpr uint64_t kBatch = 256;
/// Past this many requests and blocks that wait, further requests wait outside, and take no memory.
constexpr uint64_t kMostBacklog = 100'000;

}  // namespace

Replay::Replay(const Spec& spec, Share copies, double span_s, Lane& lane, BlockFiles& files,
               TraceRecord& record)
    : spec_(spec),
      copies_(copies),
      span_s_(span_s),
      host_(spec, lane, files, record),
      policy_(spec.rules),
      changed_(lane.loop()) {
  for (uint64_t copy = 0; copy < copies.count; ++copy) servers_.emplace_back(host_, copy);
}

absl::flat_hash_set<uint64_t> Replay::warm_up() {
  Reader& reader = reader_.emplace(spec_.reader);
  Decision decision;
  for (upcoming_ = reader.next(); upcoming_ && upcoming_->time_s < spec_.warm_s; upcoming_ = reader.next())
    policy_.decide(upcoming_->keys, decision);

  absl::flat_hash_set<uint64_t> needed;
  if (policy_.written() == 0) return needed;
  Policy ahead = policy_;
  Reader again(spec_.reader);
  for (auto request = again.next(); request && !spec_.is_after_end(request->time_s); request = again.next()) {
    if (request->time_s < spec_.warm_s) continue;
    ahead.decide(request->keys, decision);
    for (const std::vector<uint64_t>* numbers : {&decision.reads, &decision.evictions}) {
      for (const uint64_t number : *numbers) {
        if (number < policy_.written()) needed.insert(number);
      }
    }
  }
  return needed;
}

Task<void> Replay::prepare(LanePool& pool) {
  absl::flat_hash_set<uint64_t> needed;
  const std::function<void()> warming = [&] { needed = warm_up(); };
  co_await offload(host_.lane.loop(), warming);
  for (uint64_t copy = 0; copy < copies_.count; ++copy) co_await host_.files.reserve_slots(host_.lane, copy);

  const std::vector<uint64_t> held = policy_.stored().numbers();
  host_.pool = &pool;
  for (Server& server : servers_) {
    TaskGroup writes(host_.lane.loop());
    host_.tasks = &writes;
    server.adopt(held, policy_.written(), needed);
    co_await writes.join();
  }
  host_.record = {};
  co_await read_batch();
}

Task<void> Replay::read_batch() {
  std::vector<Arrival> batch;
  const std::function<void()> reading = [&] {
    for (; reader_ && upcoming_ && !spec_.is_after_end(upcoming_->time_s) && batch.size() < kBatch;
         upcoming_ = reader_->next()) {
      Arrival& arrival =
          batch.emplace_back(Arrival{upcoming_->time_s, upcoming_->input_tokens, upcoming_->keys.size()});
      policy_.decide(upcoming_->keys, arrival.decision);
    }
  };
  co_await offload(host_.lane.loop(), reading);
  for (Arrival& arrival : batch) queue_.push_back({std::move(arrival), copies_.count});
  ended_ = batch.size() < kBatch;
  changed_.wake_all();
}

Task<void> Replay::feed() {
  while (!ended_) {
    while (dropped_ + queue_.size() >= reached_ + 2 * kBatch) co_await changed_.wait();
    co_await read_batch();
  }
}

Task<void> Replay::dispatch(uint64_t copy) {
  Loop& loop = host_.lane.loop();
  // Copies that ran in step would multiply every burst.
  const double offset_s = std::min(30.0, span_s_ / 10) * static_cast<double>(copies_.first + copy) /
                          static_cast<double>(spec_.copies);
  TimePoint held_back_until{};
  for (uint64_t next = 0;; ++next) {
    while (next == dropped_ + queue_.size() && !ended_) co_await changed_.wait();
    if (next == dropped_ + queue_.size()) break;
    Queued& queued = queue_[next - dropped_];
    const TimePoint due =
        start_ + from_seconds((queued.arrival.time_s - spec_.warm_s + offset_s) / spec_.speed);
    if (due > host_.now()) {
      co_await loop.sleep_until(due);
    } else {
      co_await loop.yield();
    }
    // Lateness that began with a full backlog is the storage's.
    if (due > held_back_until) host_.record.lateness.record(host_.now() - due);
    while (host_.backlog >= kMostBacklog) {
      co_await host_.drained.wait();
      held_back_until = host_.now();
    }
    servers_[copy].serve(queued.arrival, due);
    if (--queued.unserved == 0) {
      queue_.pop_front();
      ++dropped_;
    }
    if (next == reached_ && ++reached_ % kBatch == 0) changed_.wake_all();
  }
  servers_[copy].finish();
}

Task<void> Replay::run(LanePool& pool) {
  TaskGroup tasks(host_.lane.loop());
  host_.pool = &pool;
  host_.tasks = &tasks;
  start_ = host_.now();
  // The last copy starts up to a tenth late, and its last requests need time too.
  if (const std::optional<double> duration_s = spec_.duration_s)
    host_.give_up_at = start_ + from_seconds(*duration_s + std::min(30 / spec_.speed, *duration_s / 10) +
                                             std::clamp(*duration_s / 10, 2.0, 30.0));
  tasks.spawn(feed());
  for (uint64_t copy = 0; copy < copies_.count; ++copy) tasks.spawn(dispatch(copy));
  co_await tasks.join();
  host_.record.elapsed_s = std::max(to_seconds(host_.now() - start_), span_s_ / spec_.speed);
}

}  // namespace stoker::kvcache::trace
