#pragma once

#include <cstdint>

#include "engine/async/task.h"

namespace stoker {

/// Something that all accelerators stand still for between two steps, such as a checkpoint.
class Interlude {
 public:
  virtual ~Interlude() = default;
  /// Whether one is due after this step, counted from 1. All accelerators must get the same answer.
  virtual bool follows(uint64_t step) const = 0;
  virtual Task<void> run() = 0;
};

}  // namespace stoker
