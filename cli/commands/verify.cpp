#include "runner/verify.h"

#include <fmt/core.h>

#include "cli/commands/command.h"
#include "engine/base/files.h"
#include "engine/base/text.h"
#include "engine/base/units.h"
#include "engine/record/tree.h"
#include "engine/run/promise_watch.h"
#include "reporting/metrics/promises.h"
#include "reporting/text/figures.h"

namespace stoker {
namespace {

const FindingKind kNothingChecked{"nothing_checked", Effect::informs,
                                  "`verify` read nothing back, so it proves nothing of the storage."};

struct VerifyFlags : SettingTable {
  Text data_dir{this,
                {.flag = "--data-dir",
                 .alias = "-dd",
                 .argument = "DIR",
                 .help = "Where this host has the run's data, if at another path; it may be a list"}};
};

/// Only a run that wrote nothing has nothing to prove.
void refuse_without_record(const std::string& run_dir) {
  if (!is_folder(run_dir)) {
    throw Refusal(fmt::format("there is no folder {}.", printable(run_dir)),
                  "Name one run's folder, as `stoker runs list --paths` shows it.");
  }
  if (!path_exists(join_path(run_dir, kEvidenceFile))) {
    throw Refusal(
        fmt::format("{} holds no record of a run's writes.", printable(run_dir)),
        fmt::format("Name one run's folder, as `stoker runs list --paths` shows it. If it was killed on "
                    "hosts that cannot see the results, copy their {}/stoker-promises-*/* into its "
                    "folder `{}`.",
                    kSpareRecordFolder, kPromisesFolder));
  }
  const Evidence evidence = load_evidence(run_dir);
  if (!evidence.run.store_kind().keeps_data || evidence.ranks.empty()) return;
  if (!evidence.plan.writes && evidence.written_bytes() == 0) return;
  throw Refusal(fmt::format("the run in {} has no record of its writes.", printable(run_dir)),
                "It is from an older Stoker, or its record was removed. Run it again.");
}

Verdict verdict_on(const Verification& found) {
  if (found.check.losses() > 0) return Verdict::fail;
  if (found.check.unreadable > 0) return Verdict::error;
  if (!found.strange_folders.empty()) return Verdict::refused;
  const bool is_empty = found.check.promised + found.check.superseded == 0;
  return is_empty && has_finding(found.findings, kRecordCutShort) ? Verdict::invalid : Verdict::pass;
}

/// A mix checks what it is about to overwrite, so a loss that it found may have left no trace.
std::optional<Finding> loss_found_by_run(const std::string& run_dir) {
  if (!path_exists(join_path(run_dir, kResultFile))) return std::nullopt;
  const Result result = load_result(run_dir);
  const Finding* const loss = find_finding(result.findings, kDataLost);
  return loss == nullptr ? std::nullopt : std::optional(loss->prefixed("During the run: "));
}

Outcome run_verify(const Invocation& invocation) {
  constexpr size_t kMostShown = 20;
  const std::string& run_dir = invocation.operands.front();
  const auto flags = flags_of<VerifyFlags>(invocation.options);
  const VerifyOptions options{.places = split(flags.data_dir.value_or(""), ",")};
  const Verification found = verify_promises(join_path(run_dir, kPromisesFolder), options);
  if (found.records == 0) refuse_without_record(run_dir);
  const std::string strange = join(found.strange_folders, "; ") + ".";
  constexpr const char* kFix =
      "Mount the storage, or say where it is with --data-dir. If it is there, the data was removed from "
      "another host or by hand, or the storage has lost the whole folder.";
  if (found.folders_found == 0 && !found.strange_folders.empty()) throw Refusal(strange, kFix);

  Outcome outcome{.findings = found.findings};
  Json metrics = Json::object();
  assess_promises(found.check, metrics, outcome.findings);
  if (!found.strange_folders.empty()) outcome.findings.push_back({kUnverified, strange + "\n" + kFix});
  outcome.verdict = verdict_on(found);
  const auto earlier_loss = outcome.verdict == Verdict::pass ? loss_found_by_run(run_dir) : std::nullopt;
  if (earlier_loss) {
    outcome.verdict = Verdict::fail;
    outcome.findings.insert(outcome.findings.begin(), *earlier_loss);
  }
  const bool proves_nothing = outcome.verdict == Verdict::pass && found.check.promised == 0;
  if (proves_nothing && found.check.superseded == 0) {
    outcome.findings.insert(
        outcome.findings.begin(),
        {kNothingChecked,
         "This proves nothing of the storage. A write is acknowledged once its flush has returned, so `io` "
         "needs --sync. Data that the run only read is in the record of the run that wrote it."});
  }
  outcome.document = {{"run_dir", run_dir}, {"metrics", metrics}, {"broken", found.check.broken}};
  outcome.text = fmt::format("{}  {}{}.\n{}", proves_nothing ? "DONE" : verdict_badge(outcome.verdict),
                             earlier_loss ? "The run found a loss. Of what is there now, " : "",
                             describe_promises(metrics), describe_broken(found.check, kMostShown));
  if (found.check.losses() > kMostShown)
    outcome.text +=
        fmt::format("  and {} more, which --json lists\n", format_count(found.check.losses() - kMostShown));
  outcome.text += findings_text(outcome.findings);
  return outcome;
}

}  // namespace

Command verify_command() {
  return {.name = "verify",
          .summary = "Read back the writes that storage acknowledged to a run, and name any that it lost",
          .operands = "RUN_DIR",
          .options = VerifyFlags().flags(),
          .examples = "stoker verify \"$run\"\nstoker verify \"$run\" --data-dir /mnt/standby",
          .run = run_verify};
}

}  // namespace stoker
