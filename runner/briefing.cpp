#include "runner/briefing.h"

#include <fmt/core.h>

#include "engine/base/version.h"
#include "engine/cluster/launch.h"

namespace stoker {

STOKER_JSON_FIELDS(Briefing, build, shares_results_file_system, files, folders)

std::optional<Briefing> own_briefing() {
  const std::optional<std::string> text = launch_briefing();
  return text ? std::optional(parse_json(*text, kBriefingVariable).get<Briefing>()) : std::nullopt;
}

std::string own_build() { return fmt::format("{} (commit {})", version(), commit()); }

}  // namespace stoker
