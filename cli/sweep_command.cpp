#include "cli/sweep_command.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "engine/base/log.h"
#include "engine/base/text.h"
#include "engine/base/units.h"
#include "engine/record/common_findings.h"
#include "engine/run/results_dir.h"
#include "engine/run/run_flags.h"
#include "reporting/catalog/catalog.h"
#include "reporting/metrics/describe.h"
#include "reporting/metrics/qualifiers.h"
#include "reporting/metrics/verdict_word.h"
#include "reporting/submission/sweeps.h"
#include "runner/suite/launcher.h"
#include "runner/sweep.h"

namespace stoker {
namespace {

std::string point_name(const Request& point) { return printable(*RunFlags(point).sweep); }

/// Refuses if any value would be refused. Returns the order to run them in: those that make the most data go
/// first, since the others may then use a part of it.
std::vector<size_t> check_points(const std::vector<Request>& points) {
  std::vector<Plan> plans;
  for (const Request& point : points) {
    try {
      plans.push_back(suite::Launcher().plan(point).plan);
    } catch (const Refusal& refusal) {
      throw Refusal(fmt::format("with {}: {}", point_name(point), refusal.what()), refusal.fix());
    }
  }
  const RunIdentity first{.sweep = *RunFlags(points.front()).sweep};
  if (points.size() > 1 && swept_name(first).find('.') != std::string::npos &&
      std::ranges::all_of(plans, [&](const Plan& plan) { return Json(plan) == Json(plans.front()); })) {
    throw Refusal(fmt::format("{} changes nothing in this run.", printable(swept_name(first))),
                  "If a flag sets the same thing, leave that out, or sweep the flag.");
  }
  std::vector<size_t> order(points.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](size_t at) { return plans[at].needs.space_bytes; });
  return order;
}

/// Once a value has run, a refusal must neither hide it nor claim that nothing ran.
Outcome run_point(const Request& point, bool is_first, LiveFeed* live) {
  try {
    return run_request(point, live);
  } catch (const Refusal&) {
    if (is_first) throw;
    return {.verdict = Verdict::error,
            .findings = {{kBroke, "it could not start: " + describe(std::current_exception())}}};
  }
}

/// What one value's command saved: a run, or its loops.
void add_saved_runs(const Json& document, std::vector<Result>& results) {
  for (const Json& run : document.contains("runs") ? document["runs"] : Json::array({document})) {
    if (const std::string folder = lookup_text(run, "run_dir"); !folder.empty())
      results.push_back(load_run(folder));
  }
}

std::string sweep_text(const Request& request, const std::vector<Result>& results, const Outcome& whole) {
  std::string text;
  for (const Sweep& sweep : sweeps_of(results))
    text += wrap("", printable(sweep.title)) + "\n" + terminal_text({sweep_table(sweep, true)}) + "\n";
  if (whole.verdict == Verdict::error) text += findings_text({whole.findings.back()});
  if (results.empty()) return text;
  const bool only_measured = whole.verdict == Verdict::pass && std::ranges::none_of(results, has_criterion);
  const std::string tree = shell_word(results_dir_of(request.options));
  return text + fmt::format("{}  {}, saved in {}. For a chart: stoker report {} --html sweep.html\n",
                            only_measured ? verdict_badge(Result{}) : verdict_badge(whole.verdict),
                            plural(results.size(), "run"), printable(tree), printable(tree));
}

}  // namespace

Outcome run_sweep(const Request& request, LiveFeed* live) {
  const RunFlags flags(request);
  if (request.action != Action::run && request.action != Action::search)
    flags.sweep.refuse("applies only to a run or a search.", "Leave it out.");
  const std::vector<Request> points = sweep_points(request);
  Outcome whole;
  std::vector<Json> documents(points.size());
  std::vector<Result> results;
  size_t done = 0;
  for (const size_t at : check_points(points)) {
    const std::string name = point_name(points[at]);
    if (!*flags.dry_run) log::info(fmt::format("{} ({} of {})", name, done + 1, points.size()));
    const Outcome outcome = run_point(points[at], done++ == 0, live);
    whole.verdict = worse(whole.verdict, outcome.verdict);
    documents[at] = outcome.document;
    documents[at].update({{"sweep", *RunFlags(points[at]).sweep}, {"verdict", outcome.verdict}});
    add_saved_runs(outcome.document, results);
    if (*flags.dry_run) whole.text += fmt::format("With {}\n{}\n", name, outcome.text);
    for (Finding finding : outcome.findings) {
      finding.message = fmt::format("With {}: {}", name, finding.message);
      const bool ends_it = outcome.verdict == Verdict::error;
      whole.findings.push_back(std::move(finding));
      if (ends_it) break;
    }
    if (outcome.verdict == Verdict::error) break;
  }
  std::erase(documents, Json());
  whole.document = {{"sweeps", sweeps_json(sweeps_of(results))}, {"runs", documents}};
  whole.text += sweep_text(request, results, whole);
  return whole;
}

}  // namespace stoker
