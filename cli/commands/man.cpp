#include <fmt/core.h>

#include "cli/commands/grammar.h"
#include "cli/commands/live.h"
#include "engine/base/error.h"
#include "engine/base/text.h"
#include "engine/base/version.h"
#include "reporting/metrics/manual.h"
#include "workloads/registry.h"

namespace stoker {
namespace {

/// One line of text, in which troff finds nothing to obey and nothing to prettify.
std::string roff(std::string_view text) {
  std::string line = replace_all(std::string(text), "\\", "\\e");
  line = replace_all(line, "-", "\\-");
  line = replace_all(line, "'", "\\(aq");
  line = replace_all(line, "`", "\\(ga");
  line = replace_all(line, "\"", "\\(dq");
  return line.starts_with('.') ? "\\&" + line : line;
}

std::string roff_options(const std::vector<OptionSpec>& options) {
  std::string text;
  for (const OptionSpec& spec : options) {
    text += fmt::format(".TP\n\\fB{}\\fR", roff(spec.name));
    if (!spec.alias.empty()) text += fmt::format(", \\fB{}\\fR", roff(spec.alias));
    if (!spec.is_switch()) text += fmt::format(" \\fI{}\\fR", roff(spec.argument));
    text += "\n" + roff(spec.help) + "\n";
    if (!spec.environment.empty()) text += fmt::format("[${}]\n", spec.environment);
  }
  return text;
}

std::string roff_examples(std::string_view examples) {
  std::string text;
  for (const std::string& line : split(examples, "\n")) text += roff(line) + "\n";
  return text.empty() ? "" : ".RS 4\n.EX\n" + text + ".EE\n.RE\n";
}

/// The section of one command or workload.
template <typename Topic>
std::string roff_topic(const Topic& topic, const std::string& remark = {}) {
  return fmt::format(".SS {}\n\\fB{}\\fR\n.PP\n{}.\n{}", roff(topic.name), roff(usage_of(topic)),
                     roff(topic.summary), remark) +
         roff_options(topic.options) +
         (topic.examples.empty() ? "" : ".PP\nExamples:\n" + roff_examples(topic.examples));
}

Outcome print_list(const std::string& list) {
  if (list != "findings" && list != "metrics")
    throw Refusal(fmt::format("there is no list '{}'.", printable(list)), "Name findings or metrics.");
  const std::string text = list == "findings" ? findings_markdown() : metrics_markdown();
  return {.document = {{"markdown", text}}, .text = text};
}

Outcome run_man(const Invocation& invocation) {
  if (!invocation.operands.empty()) return print_list(invocation.operands[0]);
  std::string page = fmt::format(
      ".TH STOKER 1 \"\" \"stoker {}\" \"User Commands\"\n.nh\n.ad l\n"
      ".SH NAME\nstoker \\- {}\n"
      ".SH SYNOPSIS\n\\fB{}\\fR\n.br\n\\fB{}\\fR\n"
      ".SH DESCRIPTION\n"
      "Stoker makes the I/O of MLPerf Storage v3.0 while emulated accelerators sleep for their\n"
      "compute times. The divisions \\fBclosed\\fR and \\fBopen\\fR hold a run to the rules, and\n"
      "\\fBwhatif\\fR allows anything. Results are never official.\n"
      ".SH EXAMPLES\n{}.SH WORKLOADS\n",
      version(), kPurpose, roff(workload_usage()), roff(kCommandUsage), roff_examples(first_examples()));
  for (const Workload& workload : all_workloads()) {
    page +=
        roff_topic(workload, workload.models.empty() ? ""
                                                     : fmt::format("\\fI{}\\fR: {}.\n", workload.model_word,
                                                                   roff(join(workload.models, ", "))));
  }
  page += ".SS Flags of every workload\n" + roff_options(workload_flags()) + ".SH COMMANDS\n";
  for (const Command& command : all_commands()) page += roff_topic(command);
  page += ".SH OPTIONS\nEvery workload and command takes these.\n" + roff_options(output_options());
  page += fmt::format(
      ".SH EXIT STATUS\n{}.\n"
      ".SH SEE ALSO\nThe manual starts at \\fIREADME.md\\fR, which is installed in "
      "\\fIshare/doc/stoker\\fR.\n",
      kExitCodes);
  return {.document = {{"man_page", page}}, .text = page};
}

}  // namespace

Command man_command() {
  return {.name = "man",
          .summary = "Print the man page's source, or the list of findings or metrics",
          .operands = "[LIST]",
          .examples = "stoker man | man -l -\nstoker man findings\nstoker man metrics",
          .run = run_man};
}

}  // namespace stoker
