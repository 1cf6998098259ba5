#include <fmt/core.h>

#include <algorithm>

#include "engine/base/error.h"
#include "engine/base/text.h"
#include "reporting/metrics/cache_demand.h"
#include "reporting/sizing/design.h"

namespace stoker::sizing {

void apply_cache_traffic(Design& design, const std::string& path) {
  const Json document = read_json_file(path);
  const Json& asked = cache_demand::kTrace.in(lookup(document, "metrics"));
  if (!cache_demand::kPeakReadRate.number(asked) || lookup_number(document, "settings.scale") != 1)
    throw Refusal(fmt::format("{} is not the size of a trace at full scale.", printable(path)),
                  "Save what `datasize --trace FILE --json` prints, without --scale.");
  design.demand.cache_read_bytes_per_s = cache_demand::kPeakReadRate.number(asked);
  design.demand.cache_write_bytes_per_s = cache_demand::kPeakWriteRate.number(asked);
  if (std::ranges::count(design.tiers, "kv_cache", &Tier::name) == 0)
    design.tiers.push_back({.name = "kv_cache"});
  Tier& tier = *std::ranges::find(design.tiers, "kv_cache", &Tier::name);
  if (!tier.holds_bytes) tier.holds_bytes = cache_demand::kSpace.number(asked);
  if (!tier.written_bytes_per_day) tier.written_bytes_per_day = cache_demand::kDailyWrites.number(asked);
}

}  // namespace stoker::sizing
