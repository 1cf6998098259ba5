#pragma once

#include <memory>
#include <string>
#include <vector>

#include "engine/base/json_fwd.h"
#include "engine/power/source.h"

namespace stoker::power {

/// Follows the --power sources for one run. Each has a thread of its own, away from the event loops, so a
/// slow BMC delays neither the I/O nor the other sources.
class Recorder {
 public:
  /// Asks each source once, and throws a Refusal if one does not work. `root` stands for "/" in /sys.
  explicit Recorder(const std::vector<Source>& sources, const std::string& root = "/");
  ~Recorder();

  /// Stops, and returns Evidence::power: null without sources. A source that broke meanwhile has gaps
  /// and a `problem`; it never costs the run.
  Json finish();

 private:
  class Sampler;

  double started_;
  std::vector<Source> files_;
  std::vector<std::unique_ptr<Sampler>> samplers_;
};

}  // namespace stoker::power
