#include "cli/commands/command.h"
#include "cli/commands/output_files.h"
#include "reporting/explain/output.h"
#include "reporting/explain/pairing.h"
#include "reporting/html/explain_page.h"

namespace stoker {
namespace {

struct ExplainFlags : SettingTable {
  OutputFlag html{this,
                  {.flag = "--html", .help = "Write a page with the two timelines laid over each other"},
                  OutputKind::html};
  Switch force{this, kForceFlag};
};

Outcome run_explain(const Invocation& invocation) {
  const auto flags = flags_of<ExplainFlags>(invocation.options);
  const OutputFiles outputs({&flags.html}, *flags.force);
  const explain::Operand good = explain::load_operand(invocation.operands[0]);
  const explain::Operand bad = explain::load_operand(invocation.operands[1]);
  const std::vector<explain::Pair> pairs = explain::pair_up(good, bad);
  const explain::Explanation explanation =
      pairs.empty() ? explain::Explanation{.sentence = "Nothing is slower: both sides are the same runs."}
                    : explain::explain_pairs(pairs);
  outputs.write(flags.html, [&] { return html::explain_page(explanation); });
  return {.document = {{"metrics", explain::explanation_json(explanation)}},
          .text = explain::explanation_text(explanation)};
}

}  // namespace

Command explain_command() {
  return {.name = "explain",
          .summary = "Say why one run, night or system is slower than another",
          .operands = "GOOD BAD",
          .options = ExplainFlags().flags(),
          .examples =
              "stoker explain gen5 gen4 --html why.html\n"
              "stoker explain results@2026-07-20 results@2026-07-21",
          .run = run_explain};
}

}  // namespace stoker
