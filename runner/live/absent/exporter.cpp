#include "runner/live/exporter.h"

namespace stoker::live {

std::unique_ptr<LiveFeed> serve_metrics(const Value& flag) {
  flag.refuse("is not in this build of Stoker.", "Build it with -DSTOKER_PROMETHEUS=ON, or use --live.");
}

}  // namespace stoker::live
