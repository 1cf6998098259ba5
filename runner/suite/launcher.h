#pragma once

#include "engine/base/time.h"
#include "runner/execute.h"
#include "runner/mix/mix_file.h"

namespace stoker::suite {

/// How a suite reaches the world. Tests put the virtual clock behind it.
class Launcher {
 public:
  explicit Launcher(LiveFeed* live = nullptr) : live_(live) {}
  virtual ~Launcher() = default;

  /// As plan_request() and execute(), on the hosts that the request names.
  virtual Evidence plan(const Request& request);
  virtual Result run(const Request& request);
  virtual Result run_mix(const mix::Mix& mix);
  /// Removes the data that Stoker made in the request's folders.
  virtual Result clean(const Request& request);
  /// Seconds since 1970.
  virtual double now() { return unix_time(); }

 private:
  LiveFeed* live_;
  std::vector<std::string> last_announced_;
};

}  // namespace stoker::suite
