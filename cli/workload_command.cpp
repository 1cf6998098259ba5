#include "cli/workload_command.h"

#include <fmt/core.h>

#include <algorithm>

#include "engine/base/log.h"
#include "engine/base/text.h"
#include "engine/base/units.h"
#include "engine/base/yaml.h"
#include "engine/record/common_findings.h"
#include "engine/run/run_flags.h"
#include "reporting/metrics/describe.h"
#include "reporting/metrics/shown_metrics.h"
#include "reporting/text/figures.h"
#include "runner/execute.h"

namespace stoker {
namespace {

const FindingKind kLoopFailed{"loop_failed", Effect::informs, "Not every run of --loops passed."};

Outcome outcome_of(const Request& request, const Execution& execution) {
  const Result& result = execution.result;
  Outcome outcome{
      .verdict = result.verdict, .findings = result.findings, .document = result_document(result)};
  if (request.action == Action::configview) {
    outcome.document["configuration"] = execution.evidence.plan.configuration;
    outcome.text = dump_yaml(execution.evidence.plan.configuration);
  } else if (*RunFlags(request).dry_run) {
    outcome.text =
        fmt::format("Dry run: {}\n\n{}", title_of(result), describe_plan(result.facts, result.needs));
  } else {
    outcome.text = describe_result(result);
  }
  return outcome;
}

/// Once some runs of --loops are done, a refusal must neither hide them nor claim that nothing ran.
Outcome run_again(const Request& request, int64_t loop, LiveFeed* live) {
  try {
    return outcome_of(request, execute(request, {.live = live}));
  } catch (const Refusal&) {
    const Result broken{.verdict = Verdict::error,
                        .findings = {{kBroke, fmt::format("run {} could not start: {}", loop,
                                                          describe(std::current_exception()))}}};
    return {.verdict = broken.verdict,
            .findings = broken.findings,
            .document = broken,
            .text = findings_text(broken.findings)};
  }
}

/// Names the runs that did not pass. Nothing if all did.
std::optional<Finding> failed_loops(const Json& runs) {
  constexpr size_t kMostNamed = 10;
  std::vector<std::string> failed;
  for (size_t i = 0; i < runs.size(); ++i) {
    const auto verdict = runs[i]["verdict"].get<Verdict>();
    if (verdict == Verdict::pass) continue;
    failed.push_back(fmt::format("run {} {}", i + 1,
                                 verdict == Verdict::fail      ? "failed"
                                 : verdict == Verdict::invalid ? "was invalid"
                                                               : "broke"));
  }
  const size_t count = failed.size();
  if (count == 0) return std::nullopt;
  failed.resize(std::min(count, kMostNamed));
  return Finding{kLoopFailed, fmt::format("{} of {} did not pass: {}{}.", count, plural(runs.size(), "run"),
                                          join(failed, ", "), count > kMostNamed ? " and more" : "")};
}

}  // namespace

Outcome run_request(const Request& request, LiveFeed* live) {
  RunFlags flags(request);
  const auto loops = static_cast<int64_t>(*flags.loops);
  Request once = request;
  flags.loops.reset();
  flags.write_to(once.options);
  Outcome outcome = outcome_of(once, execute(once, {.live = live}));
  const bool measures = request.action == Action::run || request.action == Action::search;
  if (loops == 1 || !measures || *flags.dry_run) return outcome;

  // The document is the worst run's, so that its figures and findings explain the verdict. Of runs that ended
  // alike it is the last one's.
  Json runs = Json::array();
  std::string text;
  Outcome worst = outcome;
  for (int64_t loop = 1;; ++loop) {
    Json& run = runs.emplace_back(Json::object());
    for (const char* key : {"verdict", "run_dir", "findings", "metrics", "projected"})
      run[key] = lookup(outcome.document, key);
    text += (loop > 1 ? "\n" : "") + outcome.text;
    if (worse(worst.verdict, outcome.verdict) == outcome.verdict) worst = outcome;
    if (loop == loops || worst.verdict == Verdict::error) break;
    log::info(fmt::format("run {} of {}", loop + 1, loops));
    outcome = run_again(once, loop + 1, live);
  }
  if (const std::optional<Finding> failed = failed_loops(runs)) {
    worst.findings.push_back(*failed);
    text += "\n" + verdict_badge(worst.verdict) + "  " + failed->message + "\n";
  }
  worst.text = text;
  worst.document["findings"] = worst.findings;
  worst.document["runs"] = runs;
  return worst;
}

}  // namespace stoker
