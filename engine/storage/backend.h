#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "engine/record/verdict.h"
#include "engine/storage/meter.h"
#include "engine/storage/storage.h"

namespace stoker {

struct BackendConfig {
  std::vector<std::string> folders;  ///< this rank's
  std::string driver = "auto";       ///< --driver
  uint64_t in_flight = 1;            ///< the most operations at once on this rank
  uint64_t memory_bytes = 0;         ///< what the buffers of one loop should stay within
  int loops = 1;
  Duration io_timeout = std::chrono::seconds(600);  ///< a store that retries must do so before this
  std::vector<std::string> mount_points;            ///< of the folders, on a file system
};

/// Makes a loop's store with whatever a session lays around it.
using StorageMaker = std::function<std::unique_ptr<Storage>(Loop& loop, Meter& meter)>;

/// A kind of store, set up for one rank. It outlives the loops and Storages that it makes.
/// Its constructor throws a Refusal if the store cannot be used.
class Backend {
 public:
  virtual ~Backend() = default;
  /// For the result: "io_uring", "threads", "null", ...
  virtual std::string driver() const = 0;
  /// Both are called on the loop's own thread; the loop has a poller that this back end made.
  virtual std::unique_ptr<Poller> make_poller() { return make_clock_poller(); }
  virtual std::unique_ptr<Storage> make_storage(Loop& loop, Meter& meter) = 0;
  /// A store on files holds its mounts, so that it never writes to a disk beneath one. No I/O may be under
  /// way.
  virtual void hold_mounts(bool /*hold*/) {}
  /// Such as a fallback to threads.
  virtual std::vector<Finding> findings() const { return {}; }
  /// Counts such as requests and retries. They are summed over ranks into `metrics.store`.
  virtual Json statistics() const { return {}; }
};

}  // namespace stoker
