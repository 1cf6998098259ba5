#pragma once

#include <mutex>
#include <string>
#include <string_view>

#include "engine/base/time.h"

namespace stoker {

/// A bar with the time left on a terminal; a plain line every ten seconds elsewhere. Safe from any thread.
class ProgressLine {
 public:
  explicit ProgressLine(std::string label);
  ProgressLine(const ProgressLine&) = delete;
  ~ProgressLine();

  /// Cheap to call often. `done` runs from 0 to 1; `detail` is such as "5.90 GiB/s".
  void update(double done, std::string_view detail = {});

 private:
  std::mutex mutex_;
  std::string label_;
  TimePoint started_;
  TimePoint shown_;
  bool live_;
};

}  // namespace stoker
