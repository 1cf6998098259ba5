#include "runner/suite/launcher.h"

#include <fmt/core.h>

#include <set>

#include "engine/base/files.h"
#include "engine/base/log.h"
#include "engine/base/units.h"
#include "runner/clean.h"

namespace stoker::suite {

Evidence Launcher::plan(const Request& request) { return plan_request(request); }

Result Launcher::run(const Request& request) { return execute(request).result; }

Result Launcher::clean(const Request& request) {
  std::set<std::string> folders;
  for (const auto& of_rank : plan(request).plan.folders) folders.insert(of_rank.begin(), of_rank.end());
  Result result;
  Removed removed;
  for (const std::string& folder : folders) {
    if (!folder.starts_with("s3://") && !is_folder(folder)) continue;
    for (const CleanedFolder& cleaned : clean_folder(folder)) {
      removed += cleaned.removed;
      if (!cleaned.problem) continue;
      result.verdict = Verdict::error;
      result.findings.push_back({"not_cleaned", *cleaned.problem});
    }
  }
  log::info(fmt::format("Removed {} of {}", plural(removed.files, "file"),
                        format_bytes(static_cast<double>(removed.bytes))));
  return result;
}

}  // namespace stoker::suite
