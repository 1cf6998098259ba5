#include "engine/base/version.h"

#include <fmt/core.h>

#include "cli/commands/command.h"

namespace stoker {
namespace {

Outcome run_version(const Invocation&) {
  return {.document = {{"version", version()}, {"commit", commit()}, {"rules", "3.0"}},
          .text = fmt::format("stoker {} (commit {}), following the MLPerf Storage v3.0 rules\n", version(),
                              commit())};
}

}  // namespace

Command version_command() {
  return {
      .name = "version", .summary = "Print the version", .examples = "stoker version", .run = run_version};
}

}  // namespace stoker
