#include "engine/storage/meter.h"

#include <fmt/core.h>

#include <algorithm>

namespace stoker {
namespace {

/// Only the loop's thread writes a total, so it needs no atomic addition.
void increase(std::atomic<uint64_t>& total, uint64_t amount) {
  total.store(total.load(std::memory_order_relaxed) + amount, std::memory_order_relaxed);
}

}  // namespace

Meter::Operation::Operation(Meter& meter, Kind kind, std::string_view path)
    : meter_(meter), kind_(kind), path_(path), started_(meter.loop_.now()), advanced_(started_) {
  const std::lock_guard lock(meter_.operations_mutex_);
  if (kind_ != Kind::check) increase(meter_.own_operations_, 1);
  next_ = std::exchange(meter_.operations_, this);
  if (next_ != nullptr) {
    next_->previous_ = this;
  } else {
    meter_.waiting_since_.store(started_, std::memory_order_relaxed);
  }
}

Meter::Operation::~Operation() {
  if (has_moved_) meter_.transfers_.record(advanced_.load() - started_);
  // Opens and closes are no progress: they can go on finishing while the data path stands still.
  if (kind_ != Kind::transfer && kind_ != Kind::close && kind_ != Kind::check &&
      meter_.timeline_.recording()) {
    const TimePoint now = meter_.loop_.now();
    if (kind_ == Kind::open) meter_.opens_.record(now - started_);
    if (kind_ == Kind::sync) meter_.syncs_.record(now - started_);
    if (kind_ != Kind::open) meter_.timeline_.note_progress(now);
  }
  // With the last of them, the time at which the waiting began is forgotten.
  if (previous_ == nullptr && next_ == nullptr && advanced_.load() == started_ &&
      meter_.timeline_.recording())
    meter_.timeline_.note_stall(meter_.loop_.now());
  const std::lock_guard lock(meter_.operations_mutex_);
  if (kind_ != Kind::check) increase(meter_.own_operations_, -1);
  (previous_ != nullptr ? previous_->next_ : meter_.operations_) = next_;
  if (next_ != nullptr) next_->previous_ = previous_;
  if (meter_.operations_ == nullptr) meter_.waiting_since_.store(TimePoint::max(), std::memory_order_relaxed);
}

void Meter::Operation::read(uint64_t bytes, uint64_t requests) { advance(bytes, 0, requests); }
void Meter::Operation::wrote(uint64_t bytes) { advance(0, bytes, 1); }

void Meter::Operation::checked() {
  still_working();
  const auto is_waiting = [](const Meter* meter) { return meter->own_operations_ > 0; };
  if (meter_.timeline_.recording() && std::ranges::none_of(meter_.timeline_.meters_, is_waiting))
    meter_.timeline_.note_progress(advanced_);
}

void Meter::Operation::advance(uint64_t read_bytes, uint64_t write_bytes, uint64_t requests) {
  const TimePoint now = meter_.loop_.now();
  const bool is_transfer = !streams_ || !std::exchange(has_moved_, true);
  if (!streams_ && meter_.interval_.latency.count() == 0)
    meter_.transfers_.record(now - advanced_.load(std::memory_order_relaxed));
  advanced_.store(now, std::memory_order_relaxed);
  if (meter_.timeline_.recording()) meter_.timeline_.note_progress(now);
  meter_.count_moved(read_bytes, write_bytes, is_transfer ? requests : 0, now);
}

void Meter::count_moved(uint64_t read_bytes, uint64_t write_bytes, uint64_t transfers, TimePoint now) {
  increase(read_bytes_, read_bytes);
  increase(write_bytes_, write_bytes);
  if (!timeline_.recording()) return;
  Interval& interval = interval_at(now);
  interval.read_bytes += read_bytes;
  interval.write_bytes += write_bytes;
  interval.transfers += transfers;
}

void Meter::add_instant_open() {
  if (timeline_.recording()) opens_.record({});
}

void Meter::add_instant_transfer(uint64_t read_bytes, uint64_t write_bytes) {
  if (interval_.latency.count() == 0) transfers_.record({});
  count_moved(read_bytes, write_bytes, 1, loop_.now());
}

Meter::Meter(Loop& loop, Timeline& timeline)
    : loop_(loop), timeline_(timeline), opens_(histogram("open")), syncs_(histogram("sync")) {
  const std::lock_guard lock(timeline_.mutex_);
  timeline_.meters_.push_back(this);
}

Interval& Meter::interval_at(TimePoint now) {
  if (second_ < 0 || now >= second_ends_) {
    flush();
    second_ = std::chrono::duration_cast<std::chrono::seconds>(now - timeline_.origin()).count();
    second_ends_ = timeline_.origin() + std::chrono::seconds(second_ + 1);
  }
  return interval_;
}

void Meter::add_request(Duration latency, TimePoint now) {
  if (timeline_.recording()) interval_at(now).latency.record(latency);
}

void Meter::add_work(uint64_t work, Duration compute) { add_work(work, compute, loop_.now()); }

void Meter::add_work(uint64_t work, Duration compute, TimePoint now) {
  increase(work_, work);
  increase(compute_ns_, compute.count());
  if (!timeline_.recording()) return;
  Interval& interval = interval_at(now);
  interval.work += work;
  // A step's compute goes to the seconds that it filled, or AU over a short window would be off by a step.
  constexpr Duration kSecond = std::chrono::seconds(1);
  const Duration inside = second_ == 0 ? compute : std::min(compute, now - (second_ends_ - kSecond));
  interval.compute_s += to_seconds(inside);
  Duration before = compute - inside;
  for (int64_t second = second_ - 1; second >= 0 && before > Duration::zero(); --second, before -= kSecond) {
    const std::lock_guard lock(timeline_.mutex_);
    timeline_.add(second, {.compute_s = to_seconds(std::min(before, kSecond))});
  }
}

void Meter::flush() {
  const std::lock_guard lock(timeline_.mutex_);
  if (timeline_.followed_) timeline_.untaken_latencies_.transfers.merge(std::exchange(transfers_, {}));
  if (second_ >= 0) timeline_.add(std::exchange(second_, -1), std::exchange(interval_, {}));
}

Meter::Totals Meter::totals() const { return {read_bytes_, write_bytes_, work_, Duration(compute_ns_)}; }

std::optional<std::string> Meter::stuck_since(TimePoint moment) const {
  constexpr const char* kNames[] = {"an open of", "a read or write of", "an fsync of",
                                    "a close of", "a request for",      "a read-back of"};
  const std::lock_guard lock(operations_mutex_);
  if (waiting_since_.load() > moment) return std::nullopt;
  for (const Operation* operation = operations_; operation != nullptr; operation = operation->next_) {
    if (operation->advanced_.load() <= moment) {
      return fmt::format("{} {}", kNames[static_cast<int>(operation->kind_)], operation->path_);
    }
  }
  return std::nullopt;
}

}  // namespace stoker
