#pragma once

#include "engine/async/loop.h"
#include "engine/run/site.h"
#include "engine/storage/meter.h"
#include "engine/storage/storage.h"

namespace stoker {

/// One of a rank's event loops, on its own thread, with all that a workload needs there.
class Lane {
 public:
  virtual ~Lane() = default;
  virtual int index() const = 0;
  /// This lane's part of the rank's units. It may be empty.
  virtual Share share_of(const Share& units) const = 0;

  virtual Loop& loop() = 0;
  virtual Storage& storage() = 0;
  virtual Meter& meter() = 0;

  /// Waits for all parties on all lanes of all ranks; see PhaseSpec::parties.
  virtual Wait barrier() = 0;
  /// When the barrier last let this lane's parties go.
  virtual TimePoint barrier_opened() const = 0;
};

}  // namespace stoker
