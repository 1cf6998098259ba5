#include "engine/storage/error_log.h"

#include <algorithm>
#include <utility>

namespace stoker {
namespace {

constexpr double kSpellGapS = 1;
constexpr size_t kMostSpells = 1000;

double end_of_spell(const Stall& spell) { return spell.start_s + spell.length_s; }

}  // namespace

void ErrorLog::open(TimePoint origin) {
  const std::lock_guard lock(mutex_);
  origin_ = origin;
}

void ErrorLog::close_at(TimePoint moment) {
  const std::lock_guard lock(mutex_);
  closes_at_ = std::min(closes_at_, moment);
}

bool ErrorLog::tolerates(const IoError& error, TimePoint since, TimePoint now, Duration pause) {
  const std::lock_guard lock(mutex_);
  if (!origin_ || now >= closes_at_ || now - since >= patience_) return false;
  if (errors_.first.empty()) errors_.first = error.what();
  ++errors_.by_second[static_cast<int64_t>(to_seconds(now - *origin_))];
  double from_s = to_seconds(since - *origin_);
  double to_s = to_seconds(now + pause - *origin_);
  std::vector<Stall>& spells = errors_.spells;
  for (; !spells.empty() &&
         (end_of_spell(spells.back()) + kSpellGapS >= from_s || spells.size() >= kMostSpells);
       spells.pop_back()) {
    from_s = std::min(from_s, spells.back().start_s);
    to_s = std::max(to_s, end_of_spell(spells.back()));
  }
  spells.push_back({from_s, to_s - from_s});
  return true;
}

void ErrorLog::note_wasted(uint64_t bytes, TimePoint now) {
  const std::lock_guard lock(mutex_);
  if (bytes == 0 || !origin_) return;
  wasted_by_second_[static_cast<int64_t>(to_seconds(now - *origin_))] += bytes;
  untaken_waste_ += bytes;
}

void ErrorLog::hold(Meter::Operation& operation) {
  const std::lock_guard lock(mutex_);
  held_.insert(&operation);
}

void ErrorLog::release(Meter::Operation& operation) {
  const std::lock_guard lock(mutex_);
  held_.erase(&operation);
}

void ErrorLog::keep_alive() {
  const std::lock_guard lock(mutex_);
  for (Meter::Operation* operation : held_) operation->still_working();
}

bool ErrorLog::is_failing(TimePoint now) const {
  const std::lock_guard lock(mutex_);
  if (!origin_ || errors_.spells.empty()) return false;
  const Stall& last = errors_.spells.back();
  return last.length_s >= 1 && end_of_spell(last) + kSpellGapS >= to_seconds(now - *origin_);
}

uint64_t ErrorLog::take_wasted_bytes() {
  const std::lock_guard lock(mutex_);
  return std::exchange(untaken_waste_, 0);
}

void ErrorLog::discount_waste(Series& series) const {
  const std::lock_guard lock(mutex_);
  for (auto [second, bytes] : wasted_by_second_) {
    size_t past = std::min(static_cast<size_t>(second / series.interval_s) + 1, series.intervals.size());
    for (; past > 0 && bytes > 0; --past) {
      uint64_t& written = series.intervals[past - 1].write_bytes;
      const uint64_t taken = std::min(written, bytes);
      written -= taken;
      bytes -= taken;
    }
  }
}

Json ErrorLog::evidence() const {
  const std::lock_guard lock(mutex_);
  return errors_.spells.empty() ? Json() : Json(errors_);
}

}  // namespace stoker
