#include <fmt/core.h>

#include "cli/commands/command.h"
#include "cli/commands/output_files.h"
#include "reporting/compare/output.h"
#include "reporting/explain/leads.h"
#include "reporting/html/pages.h"

namespace stoker {
namespace {

struct CompareFlags : SettingTable {
  Words prices{
      this, {.flag = "--price", .argument = "PRICE...", .help = "What each system costs, in one currency"}};
  Words system_files{this,
                     {.flag = "--system-file",
                      .argument = "FILE...",
                      .help = "Each system's description, if its tree holds none"}};
  OutputFlag html{this, {.flag = "--html", .help = "Write a self-contained page"}, OutputKind::html};
  OutputFlag markdown{
      this, {.flag = "--markdown", .help = "Write the tables as Markdown"}, OutputKind::markdown};
  OutputFlag csv{this, {.flag = "--csv", .help = "Write the rows as CSV"}, OutputKind::csv};
  Switch force{this, kForceFlag};
};

/// The words of a flag that takes one for each system, or none.
std::vector<Value> one_for_each_system(const Value& flag, size_t systems) {
  std::vector<Value> items = flag.items();
  if (!items.empty() && items.size() != systems) {
    flag.refuse(fmt::format("needs {} values, and has {}.", systems, items.size()),
                "Give one for each DIR, in the same order, after the folders.");
  }
  return items;
}

Outcome run_compare(const Invocation& invocation) {
  const auto flags = flags_of<CompareFlags>(invocation.options);
  const OutputFiles outputs({&flags.csv, &flags.html, &flags.markdown}, *flags.force, *flags.system_files);
  const std::vector<Value> prices = one_for_each_system(flags.prices.typed(), invocation.operands.size());
  const std::vector<Value> files =
      one_for_each_system(flags.system_files.typed(), invocation.operands.size());
  std::vector<compare::Side> sides = compare::load_sides(invocation.operands);
  for (size_t i = 0; i < prices.size(); ++i) sides[i].price = prices[i].positive_number();
  for (size_t i = 0; i < files.size(); ++i) sides[i].system = read_system(files[i].text());

  const std::vector<std::vector<Result>> fingerprints = explain::take_fingerprints(sides);
  compare::Comparison comparison = compare::compare_sides(sides);
  const Json causes = explain::explain_leads(comparison, fingerprints);
  outputs.write(flags.html, [&] { return html::compare_page(comparison); });
  outputs.write(flags.markdown, [&] { return compare::comparison_markdown(comparison); });
  outputs.write(flags.csv, [&] { return compare::comparison_csv(comparison); });

  Outcome outcome{.verdict = comparison.matches.empty() ? Verdict::refused : Verdict::pass,
                  .document = compare::comparison_json(comparison),
                  .text = compare::comparison_text(comparison)};
  outcome.document["causes"] = causes;
  for (const compare::Omission& omission : comparison.omissions) {
    outcome.findings.push_back(Finding::named(omission.id, omission.text()));
  }
  return outcome;
}

}  // namespace

Command compare_command() {
  return {.name = "compare",
          .summary = "Compare systems with the first, like with like",
          .operands = "DIR DIR...",
          .options = CompareFlags().flags(),
          .examples =
              "stoker compare gen4-pair gen5-box\n"
              "stoker compare gen4-pair gen5-box --price 180000 150000 --html compare.html",
          .run = run_compare};
}

}  // namespace stoker
