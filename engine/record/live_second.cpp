#include "engine/record/live_second.h"

namespace stoker {

STOKER_JSON_FIELDS(LiveSecond, rank, second, told_s, phase, timed_s, accelerators, stalled_s, interval,
                   readings)

}  // namespace stoker
