#include "workloads/kvcache/trace/server.h"

#include <algorithm>

#include "engine/storage/meter.h"
#include "workloads/kvcache/client.h"

namespace stoker::kvcache::trace {
namespace {

Task<void> keep_outcome(Task<bool> transfer, bool& finished) { finished = co_await transfer; }

}  // namespace

/// One request on its way to the first token, and the blocks that it leaves.
struct Server::Work {
  struct Write {
    StoredPtr stored;
    double after_s = 0;  ///< of prefill
  };

  TimePoint ready;  ///< when perfect storage would have had its blocks
  uint64_t input_tokens = 0;
  OffloadRecord::Request offload;
  std::vector<Held> reads;
  std::vector<Write> writes;
  uint64_t pieces_begun = 0;
  uint64_t pieces_read = 0;
};

Server::Server(ServerHost& host, uint64_t copy)
    : host_(host),
      spec_(host.spec),
      copy_(copy),
      readers_(host.lane.loop(), spec_.readers * spec_.pieces),
      writers_(host.lane.loop(), spec_.writers * spec_.pieces) {}

Server::Held Server::append(uint64_t number, double computed_s) {
  if (!open_)
    open_ =
        std::make_shared<Stored>(host_.lane.loop(), Placement{.id = host_.next_id++, .copy = copy_}, number);
  Held held{open_, open_->placement.blocks++, computed_s};
  ++open_->live;
  ++open_->uncomputed;
  if (open_->placement.blocks == spec_.bucket_blocks) seal();
  return held_[number] = held;
}

void Server::seal() {
  if (!open_) return;
  open_->sealed = true;
  write_if_ready(std::exchange(open_, nullptr));
}

void Server::finish() { seal(); }

void Server::write_if_ready(const StoredPtr& stored) {
  if (!stored->sealed || stored->uncomputed > 0) return;
  host_.backlog += stored->placement.blocks;
  host_.tasks->spawn(write(stored));
}

bool Server::has_room(const Stored& stored) const {
  return stored.first < spec_.rules.storage + spec_.bucket_blocks - 1 + freed_;
}

uint64_t Server::take_place() {
  if (free_places_.empty()) return next_place_++;
  const uint64_t place = free_places_.back();
  free_places_.pop_back();
  return place;
}

void Server::settle(uint64_t count) {
  host_.backlog -= count;
  host_.drained.wake_all();
}

void Server::adopt(const std::vector<uint64_t>& held, uint64_t written,
                   const absl::flat_hash_set<uint64_t>& needed) {
  freed_ = written - held.size();
  for (size_t at = 0; at < held.size(); at += spec_.bucket_blocks) {
    const auto blocks = std::span(held).subspan(at, std::min<size_t>(spec_.bucket_blocks, held.size() - at));
    if (std::ranges::none_of(blocks, [&](uint64_t number) { return needed.contains(number); })) continue;
    StoredPtr stored;
    for (const uint64_t number : blocks) stored = append(number, 0).stored;
    seal();
    stored->uncomputed = 0;
    write_if_ready(stored);
  }
}

void Server::serve(const Arrival& arrival, TimePoint due) {
  const Decision& decision = arrival.decision;
  const auto prefill_s = [&](uint64_t from_block, uint64_t to_block) {
    const uint64_t cached = std::min(arrival.input_tokens, from_block * spec_.block_tokens);
    return spec_.prefill.seconds(
        cached, std::clamp(to_block * spec_.block_tokens, cached, arrival.input_tokens) - cached);
  };
  Work work{.input_tokens = arrival.input_tokens};
  // An earlier request may still be computing a block that this one wants. That wait is not the storage's.
  double shared_s = 0;
  for (const uint64_t number : decision.reads) {
    const Held& held = work.reads.emplace_back(held_.at(number));
    ++held.stored->readers;
    shared_s = std::max(shared_s, held.computed_s - arrival.time_s);
    if (held.stored == open_) seal();
  }
  work.ready = due + from_seconds(shared_s / spec_.speed);
  const double hit_s = prefill_s(decision.hits_without_storage, decision.hits);
  const uint64_t all = divide_up(arrival.input_tokens, spec_.block_tokens);
  work.offload = {.compute_s = std::min(shared_s, hit_s) +
                               static_cast<double>(decision.memory_hits) * spec_.memory_copy_s +
                               prefill_s(decision.hits, all) + spec_.token_s,
                  .saved_compute_s = hit_s - std::min(shared_s, hit_s),
                  .loaded_bytes = decision.reads.size() * spec_.block_bytes()};

  for (size_t i = 0; i < decision.writes.size(); ++i) {
    const double after_s = prefill_s(decision.hits, decision.writes[i]);
    work.writes.push_back(
        {append(decision.first_write + i, arrival.time_s + shared_s + after_s).stored, after_s});
  }
  for (const uint64_t number : decision.evictions) {
    const StoredPtr stored = held_.extract(number).mapped().stored;
    if (--stored->live == 0) host_.tasks->spawn(retire(stored));
  }
  TraceRecord& record = host_.record;
  ++record.requests;
  record.blocks += arrival.blocks;
  record.input_tokens += arrival.input_tokens;
  record.hits += decision.hits;
  record.hit_tokens += std::min(arrival.input_tokens, decision.hits * spec_.block_tokens);
  host_.backlog += 1 + work.reads.size() + work.writes.size();
  host_.tasks->spawn(answer(std::move(work)));
}

Task<void> Server::answer(Work work) {
  Loop& loop = host_.lane.loop();
  TraceRecord& record = host_.record;
  const uint64_t pieces = work.reads.size() * spec_.pieces;
  TaskGroup readers(loop);
  for (uint64_t i = 0; i < std::min(pieces, spec_.readers * spec_.pieces); ++i)
    readers.spawn(read_remaining(work));
  co_await readers.join();
  for (const Held& held : work.reads) {
    if (--held.stored->readers == 0) held.stored->changed.wake_all();
  }
  const TimePoint loaded = host_.now();
  const Duration waited = pieces == 0 ? Duration() : std::max(Duration(), loaded - work.ready);
  work.offload.loading_s = to_seconds(waited);
  record.cache_wait.record(waited);
  record.read_blocks += work.pieces_read / spec_.pieces;
  if (work.pieces_read == pieces) {
    record.offload.add(work.offload);
    host_.lane.meter().add_work(work.input_tokens);
  } else {
    record.offload.add_unfinished(work.offload);
    ++record.unfinished_requests;
  }
  host_.lane.meter().add_request(from_seconds(work.offload.compute_s) + waited);
  settle(1 + work.reads.size());

  // A server stores each block as its prefill ends.
  for (const Work::Write& block : work.writes) {
    const TimePoint computed = std::min(loaded + from_seconds(block.after_s / spec_.speed), host_.give_up_at);
    if (computed > host_.now()) co_await loop.sleep_until(computed);
    --block.stored->uncomputed;
    write_if_ready(block.stored);
    settle(1);
  }
}

Task<void> Server::read_remaining(Work& work) {
  while (work.pieces_begun < work.reads.size() * spec_.pieces && !host_.is_over()) {
    const uint64_t piece = work.pieces_begun % spec_.pieces;
    const Held& held = work.reads[work.pieces_begun++ / spec_.pieces];
    while (!held.stored->written) co_await held.stored->changed.wait();
    co_await readers_.acquire();
    const Permit own(readers_);
    co_await host_.reads.acquire();
    const Permit shared(host_.reads);
    if (host_.is_over()) co_return;
    const TimePoint began = host_.now();
    bool whole = false;
    const LaneWork transfer = [&](Lane& lane) {
      return keep_outcome(host_.files.read(lane, held.stored->placement, held.index, piece, host_.give_up_at),
                          whole);
    };
    co_await host_.pool->run(host_.lane, spec_.piece_bytes, transfer);
    if (!whole) co_return;
    ++work.pieces_read;
    host_.record.reads.add(spec_.piece_bytes, host_.now() - began);
  }
}

Task<void> Server::write(StoredPtr stored) {
  const TimePoint asked = host_.now();
  // Room comes in order of writing, so no block waits for a later one.
  if (!has_room(*stored)) waiting_for_room_[stored->first] = stored.get();
  while (!has_room(*stored)) co_await stored->changed.wait();
  stored->placement.place = take_place();
  bool whole = true;
  TaskGroup pieces(host_.lane.loop());
  for (uint64_t piece = 0; piece < spec_.pieces; ++piece)
    pieces.spawn(write_piece(stored->placement, piece, whole));
  co_await pieces.join();
  (whole ? host_.record.written_blocks : host_.record.unwritten_blocks) += stored->placement.blocks;
  host_.record.write_wait.record(host_.now() - asked);
  stored->written = true;
  stored->changed.wake_all();
  settle(stored->placement.blocks);
}

Task<void> Server::write_piece(Placement placement, uint64_t piece, bool& whole) {
  co_await writers_.acquire();
  const Permit own(writers_);
  co_await host_.writes.acquire();
  const Permit shared(host_.writes);
  const TimePoint began = host_.now();
  const uint64_t bytes = placement.blocks * spec_.piece_bytes;
  bool finished = false;
  const LaneWork transfer = [&](Lane& lane) {
    return keep_outcome(host_.files.write(lane, placement, piece, host_.give_up_at), finished);
  };
  if (!host_.is_over()) co_await host_.pool->run(host_.lane, bytes, transfer);
  if (finished) host_.record.writes.add(bytes, host_.now() - began);
  whole = whole && finished;
}

Task<void> Server::retire(StoredPtr stored) {
  while (!stored->written || stored->readers > 0) co_await stored->changed.wait();
  co_await writers_.acquire();
  const Permit own(writers_);
  if (!host_.is_over()) {
    co_await host_.files.remove(host_.lane, stored->placement);
    host_.record.evicted_blocks += stored->placement.blocks;
  }
  free_places_.push_back(stored->placement.place);
  freed_ += stored->placement.blocks;
  for (auto next = waiting_for_room_.begin(); next != waiting_for_room_.end() && has_room(*next->second);
       next = waiting_for_room_.erase(next))
    next->second->changed.wake_all();
}

}  // namespace stoker::kvcache::trace
