#include "engine/run/phase_watch.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "engine/base/log.h"
#include "engine/base/units.h"
#include "engine/host/machine.h"

namespace stoker {
namespace {

constexpr Duration kRateWindow = std::chrono::seconds(3);
constexpr Duration kNoticeableStall = std::chrono::seconds(1);

uint64_t moved_bytes(const Meter::Totals& totals) { return totals.read_bytes + totals.write_bytes; }

}  // namespace

PhaseWatch::PhaseWatch(const PhaseSpec& spec, Loop& loop, LaneGroup& lane_group, TrafficCounter* counter,
                       bool shown, int ranks)
    : spec_(spec),
      loop_(loop),
      lane_group_(lane_group),
      counter_(counter),
      ranks_(ranks),
      counted_before_(counter != nullptr ? counter->snapshot() : TrafficCounter::Snapshot()),
      cpu_before_(process_cpu_seconds()),
      start_{loop.now(), lane_group.totals(), {}},
      recent_{start_} {
  if (!shown) return;
  line_.emplace(spec.name);
  lane_group.timeline().take_latencies();  // They belong to the phase before.
}

std::string PhaseWatch::rates_since(const Sample& earlier, const Sample& now) const {
  const double seconds = to_seconds(now.at - earlier.at);
  const uint64_t bytes = moved_bytes(now.totals) - moved_bytes(earlier.totals);
  std::string text = bytes > 0 ? format_rate(static_cast<double>(bytes) / seconds) : "";
  text += p99_;
  if (spec_.accelerators > 0) {
    const double computing = to_seconds(now.totals.compute - earlier.totals.compute) / seconds;
    text += fmt::format("  AU {:.0f}%",
                        std::min(100.0, 100 * computing / static_cast<double>(spec_.accelerators)));
  }
  return ranks_ > 1 && !text.empty() ? fmt::format("{} (1 of {} ranks)", text, ranks_) : text;
}

/// Of the workload's requests or, while none ends, of single reads and writes.
std::string PhaseWatch::recent_p99() const {
  Timeline::Latencies all;
  for (const Sample& sample : recent_) {
    all.requests.merge(sample.latencies.requests);
    all.transfers.merge(sample.latencies.transfers);
  }
  if (all.requests.count() > 0) return "  P99 " + format_seconds(all.requests.quantile_s(0.99));
  return all.transfers.count() > 0 ? "  I/O P99 " + format_seconds(all.transfers.quantile_s(0.99)) : "";
}

/// Every rank speaks for itself: one host may lose its path while the others keep theirs.
void PhaseWatch::announce_stall(Duration stall) {
  const bool stalled = stall >= kNoticeableStall;
  if (stalled == std::exchange(stall_announced_, stalled)) return;
  const char* news = stalled ? "I/O has stalled: none has finished for a second." : "I/O is finishing again.";
  line_ ? log::info(news) : log::warn(news);  // Of the other ranks, only warnings reach the user.
}

void PhaseWatch::show_progress() {
  if (loop_.is_virtual()) return;
  const Duration stall = lane_group_.timeline().current_stall(loop_.now());
  announce_stall(stall);
  if (!line_) return;
  const Sample& now = recent_.emplace_back(
      Sample{loop_.now(), lane_group_.totals(), lane_group_.timeline().take_latencies()});
  while (recent_.size() > 2 && now.at - recent_.front().at > kRateWindow) recent_.pop_front();
  if (now.latencies.requests.count() + now.latencies.transfers.count() > 0) p99_ = recent_p99();

  const auto share = [](uint64_t done, uint64_t total) {
    return static_cast<double>(done) / static_cast<double>(total);
  };
  const double done =
      spec_.total_work > 0    ? share(now.totals.work - start_.totals.work, spec_.total_work)
      : spec_.total_bytes > 0 ? share(moved_bytes(now.totals) - moved_bytes(start_.totals), spec_.total_bytes)
      : spec_.duration.count() > 0 ? share((now.at - start_.at).count(), spec_.duration.count())
                                   : 0;
  line_->update(done, stall_announced_ ? "stalled for " + format_seconds(to_seconds(stall))
                                       : rates_since(recent_.front(), now));
}

Phase PhaseWatch::finish() const {
  const Meter::Totals totals = lane_group_.totals();
  Phase phase{.name = spec_.name,
              .kind = spec_.kind,
              .start_s = to_seconds(start_.at - lane_group_.timeline().origin()),
              .duration_s = to_seconds(loop_.now() - start_.at),
              .read_bytes = totals.read_bytes - start_.totals.read_bytes,
              .write_bytes = totals.write_bytes - start_.totals.write_bytes};
  if (!loop_.is_virtual()) phase.cpu_s = process_cpu_seconds() - cpu_before_;
  if (counter_ != nullptr) counter_->account(counted_before_, phase);
  return phase;
}

}  // namespace stoker
