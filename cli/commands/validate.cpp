#include "reporting/validation/validate.h"

#include "cli/commands/results_option.h"

namespace stoker {
namespace {

struct ValidateFlags : TreeFlags {
  Switch all{this, {.flag = "--all", .help = "List every rule, and not only those that fail"}};
};

Outcome run_validate(const Invocation& invocation) {
  const Validation validation = validate_tree(folders_to_read(invocation).front());
  return {.verdict = validation.verdict,
          .findings = validation.findings,
          .document = {{"official", false},
                       {"runs_checked", validation.runs},
                       {"rules", validation.checklist.json()}},
          .text = describe_validation(validation, *flags_of<ValidateFlags>(invocation.options).all)};
}

}  // namespace

Command validate_command() {
  return {.name = "validate",
          .summary = "Hold a results tree, Stoker's or mlpstorage's, against the v3.0 rules",
          .operands = "[DIR]",
          .options = ValidateFlags().flags(),
          .examples = "stoker validate results",
          .run = run_validate};
}

}  // namespace stoker
