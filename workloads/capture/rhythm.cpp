#include "workloads/capture/rhythm.h"

#include <algorithm>
#include <cmath>
#include <optional>

#include "engine/base/statistics.h"

namespace stoker::capture {
namespace {

constexpr double kShortestPause = 100e-6;

/// From the end of one long pause to the end of the next.
struct Cycle {
  double progress = 0;
  double length_s = 0;
  double calls_s = 0;
  double pause_s = 0;
};

std::vector<Cycle> cycles_of(const std::vector<const ReaderTrack*>& readers, double least_pause_s) {
  std::vector<Cycle> cycles;
  for (const ReaderTrack* reader : readers) {
    const ReaderTrack::Pause* last = nullptr;
    for (const ReaderTrack::Pause& pause : reader->pauses) {
      if (pause.length_s < least_pause_s || (last != nullptr && pause.progress == last->progress)) continue;
      if (last != nullptr)
        cycles.push_back({pause.progress - last->progress, pause.end_s - last->end_s,
                          pause.calls_s - last->calls_s, pause.length_s});
      last = &pause;
    }
  }
  return cycles;
}

/// The pause after each reader's first batch. With read-ahead it is only the work of finishing a batch.
double first_pause_s(const std::vector<const ReaderTrack*>& readers, double batch, double tolerance) {
  std::vector<double> firsts;
  for (const ReaderTrack* reader : readers) {
    double longest = 0;
    for (const ReaderTrack::Pause& pause : reader->pauses) {
      if (std::abs(pause.progress - batch) <= tolerance) longest = std::max(longest, pause.length_s);
    }
    firsts.push_back(longest);
  }
  return median(firsts);
}

std::optional<Rhythm> rhythm_at(const std::vector<const ReaderTrack*>& readers, double least_pause_s,
                                double all_progress) {
  const std::vector<Cycle> cycles = cycles_of(readers, least_pause_s);
  if (cycles.size() < 2) return std::nullopt;
  std::vector<double> distances;
  distances.reserve(cycles.size());
  for (const Cycle& cycle : cycles) distances.push_back(cycle.progress);
  const double usual = median(distances);
  // Counts of files are exact, and counts of bytes vary with the samples.
  const double tolerance = usual < 4096 ? 0.01 : 0.25 * usual;
  Cycle sum;
  double regular = 0;
  for (const Cycle& cycle : cycles) {
    if (std::abs(cycle.progress - usual) > tolerance) continue;
    ++regular;
    sum = {sum.progress + cycle.progress, sum.length_s + cycle.length_s, sum.calls_s + cycle.calls_s,
           sum.pause_s + cycle.pause_s};
  }
  if (regular < 0.7 * static_cast<double>(cycles.size()) || sum.progress < 0.2 * all_progress)
    return std::nullopt;

  const double batch = sum.progress / regular;
  const double pause_s = sum.pause_s / regular;
  const double finishing_s = std::min(pause_s, first_pause_s(readers, batch, tolerance));
  return Rhythm{.batch = batch,
                .period_s = sum.length_s / sum.progress,
                .working_s = (sum.length_s - sum.calls_s - sum.pause_s) / sum.progress + finishing_s / batch,
                .waiting_s = (pause_s - finishing_s) / batch,
                .reads_ahead = finishing_s < pause_s / 2,
                .first_wait_s = finishing_s / batch};
}

}  // namespace

void ReaderTrack::add(const Call& call, double more_progress) {
  const double start_s = static_cast<double>(call.start_ns) / 1e9;
  if (first_s < 0) first_s = last_s = start_s;
  if (start_s - last_s >= kShortestPause) pauses.push_back({start_s - last_s, progress, start_s, calls_s});
  // The calls of several threads overlap.
  const double from_s = std::max(start_s, last_s);
  last_s = std::max(from_s, static_cast<double>(call.end_ns()) / 1e9);
  calls_s += last_s - from_s;
  progress += more_progress;
}

Rhythm find_rhythm(const std::vector<const ReaderTrack*>& readers) {
  double longest_s = 0;
  Cycle all;
  for (const ReaderTrack* reader : readers) {
    for (const ReaderTrack::Pause& pause : reader->pauses) longest_s = std::max(longest_s, pause.length_s);
    all = {all.progress + reader->progress, all.length_s + reader->last_s - reader->first_s,
           all.calls_s + reader->calls_s};
  }
  // Of the thresholds that find the same batch, the lowest misses the fewest waits.
  std::optional<Rhythm> best;
  for (int halvings = 1; longest_s * std::exp2(-halvings / 2.0) >= kShortestPause; ++halvings) {
    const std::optional<Rhythm> found =
        rhythm_at(readers, longest_s * std::exp2(-halvings / 2.0), all.progress);
    if (best && (!found || found->batch < 0.9 * best->batch)) break;
    if (found) best = found;
  }
  const double units = std::max(1.0, all.progress);
  return best.value_or(
      Rhythm{.period_s = all.length_s / units, .working_s = (all.length_s - all.calls_s) / units});
}

}  // namespace stoker::capture
