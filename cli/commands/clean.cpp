#include "runner/clean.h"

#include <fmt/core.h>

#include "cli/commands/command.h"
#include "engine/base/text.h"
#include "engine/base/units.h"
#include "reporting/text/figures.h"

namespace stoker {
namespace {

Outcome run_clean(const Invocation& invocation) {
  const bool dry_run = invocation.options.has("--dry-run");
  Outcome outcome;
  Removed total;
  Json folders = Json::array();
  for (const CleanedFolder& cleaned : clean_folder(invocation.operands[0], {.dry_run = dry_run})) {
    if (cleaned.problem) {
      outcome.verdict = Verdict::refused;
      outcome.findings.push_back({"not_cleaned", *cleaned.problem});
      continue;
    }
    const Removed& removed = cleaned.removed;
    total += removed;
    folders.push_back({{"folder", cleaned.folder}, {"workload", cleaned.workload}});
    outcome.text +=
        dry_run ? fmt::format("Would clean {} ({}).\n", printable(cleaned.folder), cleaned.workload)
                : fmt::format("Removed {} ({}) from {}.\n", plural(removed.files, "file"),
                              format_bytes(static_cast<double>(removed.bytes)), printable(cleaned.folder));
  }
  if (total.kept > 0) {
    outcome.findings.push_back(
        {"foreign_files",
         fmt::format("Kept {} under Stoker's names: their contents are not its own, or a link leads to them.",
                     plural(total.kept, "file"))});
  }
  if (folders.empty() && outcome.findings.empty()) outcome.text = "Stoker has no data there.\n";
  outcome.text += findings_text(outcome.findings);
  outcome.document = {
      {"metrics",
       {{"removed_files", total.files}, {"removed_bytes", total.bytes}, {"kept_files", total.kept}}},
      {"folders", folders}};
  return outcome;
}

}  // namespace

Command clean_command() {
  return {.name = "clean",
          .summary = "Remove the data that Stoker made under a folder, and nothing else",
          .operands = "DIR",
          .options = {{"--dry-run", "", "", "List what would be cleaned"}},
          .examples = "stoker clean /mnt/nvme\nstoker clean s3://bucket/prefix",
          .run = run_clean};
}

}  // namespace stoker
