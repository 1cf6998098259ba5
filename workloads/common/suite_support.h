#pragma once

#include <cstdint>
#include <string_view>

#include "engine/run/request.h"

namespace stoker {

struct OfficialRun;
class OfficialScript;

/// What a suite asks of a workload beyond running it.
struct SuiteSupport {
  /// For --rehearse: makes a run or its datagen take seconds and megabytes, on the same hosts and folders.
  /// `slots` is how many units the hosts take, at least one each.
  void (*shrink)(Request& request, uint64_t slots) = nullptr;
  /// For a rehearsal on a server: keeps to that server in any division, and away from its real data.
  void (*rehearse_on_server)(Request& request) = nullptr;
  /// Removes what such a rehearsal left on the server.
  void (*end_rehearsal_on_server)(const Request& request) = nullptr;
  /// The flag that may be `auto`. Its search then gives SearchReport::official_load.
  std::string_view load_flag;
  /// For --export: adds mlpstorage's commands. Null for a workload that mlpstorage does not have.
  void (*write_official)(const OfficialRun& run, OfficialScript& script) = nullptr;
};

}  // namespace stoker
