#include "engine/base/progress.h"

#include <fmt/core.h>

#include <algorithm>

#include "engine/base/log.h"
#include "engine/base/units.h"

namespace stoker {

ProgressLine::ProgressLine(std::string label)
    : label_(std::move(label)),
      started_(std::chrono::steady_clock::now()),
      shown_(started_),
      live_(log::status_is_live()) {}

ProgressLine::~ProgressLine() { log::status(""); }

void ProgressLine::update(double done, std::string_view detail) {
  const std::lock_guard lock(mutex_);
  const TimePoint now = std::chrono::steady_clock::now();
  if (to_seconds(now - shown_) < (live_ ? 0.15 : 10.0)) return;
  shown_ = now;
  done = std::clamp(done, 0.0, 1.0);

  std::string line = label_ + " ";
  if (live_) {
    constexpr int kCells = 16;
    for (int cell = 0; cell < kCells; ++cell) line += cell < done * kCells - 0.5 ? "█" : "░";
  }
  line += fmt::format("{:4.0f}%", std::floor(100 * done));
  if (!detail.empty()) line += fmt::format("  {}", detail);
  if (done > 0 && done < 1) {
    const double left = std::ceil(to_seconds(now - started_) * (1 - done) / done);
    line += fmt::format("  {} left", left < 120 ? fmt::format("{:.0f} s", left) : format_seconds(left));
  }
  log::status(line);
}

}  // namespace stoker
