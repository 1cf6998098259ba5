#include "runner/briefing.h"

#include <fmt/core.h>

#include "engine/base/error.h"
#include "engine/base/version.h"
#include "engine/cluster/launch.h"

namespace stoker {

STOKER_JSON_FIELDS(Briefing, build, shares_results_file_system, files, model_file, client_profiles,
                   mount_points, wants_seconds, record, folders)

std::optional<Briefing> own_briefing() {
  const std::optional<std::string> text = launch_briefing();
  return text ? std::optional(parse_json(*text, kBriefingVariable).get<Briefing>()) : std::nullopt;
}

std::string own_build() { return fmt::format("{} (commit {})", version(), commit()); }

void require_same_build(const std::string& host, const std::string& build, const std::string& expected,
                        const std::string& leader) {
  if (build == expected) return;
  throw Refusal(fmt::format("{} runs Stoker {}, but {} runs {}.", host, build, leader, expected),
                "Copy the same binary to the same path on every host.");
}

}  // namespace stoker
