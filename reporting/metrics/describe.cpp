#include "reporting/metrics/describe.h"

#include <fmt/core.h>

#include "engine/base/text.h"
#include "engine/base/units.h"
#include "engine/record/mounts.h"
#include "reporting/metrics/assess.h"
#include "reporting/metrics/health.h"
#include "reporting/metrics/hosts.h"
#include "reporting/metrics/power.h"
#include "reporting/metrics/qualifiers.h"
#include "reporting/metrics/run_metrics.h"
#include "reporting/metrics/scorer.h"
#include "reporting/metrics/shown_metrics.h"
#include "reporting/metrics/unfinished.h"
#include "reporting/metrics/verdict_word.h"
#include "reporting/text/table.h"

namespace stoker {
namespace {

std::string proof_sentence(const Json& metrics) {
  const auto read = run_metric::kProofRead.number(metrics);
  const auto counted = run_metric::kDeviceRead.number(metrics);
  const std::string method = run_metric::kCacheMethod.text(metrics);
  std::vector<std::string> parts;
  if (counted && run_metric::kProofCounter.text(metrics) != "memory") {
    parts.push_back(fmt::format("{} read; {} counted {}", format_figure(read, Unit::bytes),
                                run_metric::kProofCounter.text(metrics),
                                format_figure(counted, Unit::bytes)));
  }
  if (!counted && read > 0) parts.emplace_back("device counters: unavailable");
  if (run_metric::kCacheServed.in(metrics).is_null())
    parts.emplace_back("unproven (served from cache: unknown)");
  if (run_metric::kProofStatus.in(metrics) == "cold") parts.emplace_back("proven cold");
  if (!method.empty()) parts.push_back("cache emptying: " + method);
  return join(parts, "; ");
}

std::string client_sentence(const Result& result) {
  const auto share = run_metric::kCpuShare.number(result.metrics);
  if (!share) return {};
  return fmt::format("{}; {:.0f}% of the cores, {} of memory", result.driver.value_or("unknown"),
                     100 * *share, run_metric::kPeakMemory.figure(result.metrics));
}

std::string store_sentence(const Json& counts) {
  std::vector<std::string> parts;
  for (const auto& [key, value] : counts.items()) {
    if (value.is_number())
      parts.push_back(format_figure(value.get<double>(), Unit::count) + " " + replace_all(key, "_", " "));
  }
  return join(parts, ", ");
}

Table footer_of(const Result& result, bool shows_plan) {
  Table table;
  const auto add = [&](const char* label, const std::string& text) {
    if (!text.empty()) table.add({label, text});
  };
  for (const Fact& fact : result.facts) {
    if (fact.label == kStorageFact && !shows_plan) add(kStorageFact, fact.text);
  }
  if (run_metric::kProofRead.number(result.metrics) && result.run.store_kind().has_file_system)
    add("Proof", proof_sentence(result.metrics));
  add("Client", client_sentence(result));
  add("Store", store_sentence(run_metric::kStoreCounts.in(result.metrics)));
  if (result.run.division != Division::whatif && result.run.tool == "stoker")
    add("Standing", "CLOSED-style, unofficial: not an MLPerf result");
  add("Saved in", result.run_dir.value_or(""));
  return table;
}

Table plan_table(const std::vector<Fact>& facts, const Needs& needs) {
  Table table;
  for (const Fact& fact : facts) table.add({fact.label, fact.text});
  std::vector<std::string> parts;
  const auto add_bytes = [&](uint64_t bytes, const char* what) {
    if (bytes > 0) parts.push_back(format_bytes(static_cast<double>(bytes)) + what);
  };
  add_bytes(needs.write_bytes, " written");
  add_bytes(needs.read_bytes, " read");
  add_bytes(needs.space_bytes, " of space");
  add_bytes(needs.memory_bytes, " of buffers");
  if (needs.seconds > 0) parts.push_back("at least " + format_seconds(*needs.seconds));
  if (!parts.empty()) table.add({"Takes", join(parts, ", ")});
  return table;
}

/// The figures of a workload that lays out none of its own.
Table tracked_table(const Result& result) {
  Table table;
  for (const Metric& metric : tracked_metrics(result)) {
    if (can_be_shown(metric))
      table.add({shown_label(metric), shown_figure(metric, metric.number(result.metrics)), metric.remark});
  }
  return table;
}

}  // namespace

std::string title_of(const RunIdentity& run) {
  return printable(fmt::format("{} {} {} {} on {}{}", run.division, run.workload, run.model, run.action,
                               run.system, run.label.empty() ? "" : " (" + run.label + ")"));
}

std::string title_of(const Result& result) { return printable(qualified_title(result, title_of)); }

Tables result_tables(const Result& result) {
  const Scorer* scorer = find_scorer(result.run.workload, result.run.action);
  Tables tables;
  bool shows_plan = false;
  if (result.verdict == Verdict::error) {
    tables = {{.caption = "The run did not finish, so it has no figures."}};
    if (std::string partial = describe_partial(result.metrics); !partial.empty())
      tables[0].notes = {std::move(partial)};
  } else if (scorer != nullptr && scorer->describe != nullptr && result.run.action != Action::datasize) {
    tables = scorer->describe(result);
  } else if (scorer != nullptr && scorer->tracked != nullptr) {
    tables = {tracked_table(result)};
  } else {
    tables = {plan_table(result.facts, result.needs)};
    shows_plan = true;
    if (scorer != nullptr && scorer->describe != nullptr)
      std::ranges::move(scorer->describe(result), std::back_inserter(tables));
  }
  tables.insert(tables.end(), {drives_table(result.metrics), power_table(result.metrics), hosts_table(result),
                               footer_of(result, shows_plan)});
  return tables;
}

std::string describe_result(const Result& result) {
  std::string text = fmt::format("{}  {}\n", verdict_badge(result), title_of(result));
  for (const std::string& sentence : qualifying_sentences(result)) text += wrap("  ! ", sentence);
  return text + findings_text(result.findings) + "\n" + terminal_text(result_tables(result));
}

std::string main_figures(const Result& result) {
  if (result.verdict == Verdict::error || result.verdict == Verdict::refused) {
    const auto lines = split(result.findings.empty() ? "" : result.findings[0].message, "\n");
    return lines.empty() ? "did not finish" : lines[0];
  }
  const Scorer* scorer = find_scorer(result.run.workload, result.run.action);
  if (scorer != nullptr && scorer->headline != nullptr) return scorer->headline(result);
  const Table figures = tracked_table(result);
  return figures.rows.empty() ? "done" : figures.rows[0][0] + " " + figures.rows[0][1];
}

std::string headline_of(const Result& result) { return printable(size_first(result, main_figures(result))); }

std::string describe_plan(const std::vector<Fact>& facts, const Needs& needs) {
  return plan_table(facts, needs).terminal();
}

}  // namespace stoker
