#include "cli/commands/builtin_file.h"

#include <fmt/core.h>

#include "engine/base/builtin.h"
#include "engine/base/error.h"
#include "engine/base/text.h"

namespace stoker {

Outcome print_builtin(const std::string& folder, const std::string& name, const std::string& what) {
  const auto builtin = find_builtin(folder, name);
  if (!builtin)
    throw Refusal(fmt::format("'{}' is no built-in {}.", printable(name), what),
                  suggest(name, builtin_names(folder)));
  return {.document = {{"yaml", builtin->text}}, .text = std::string(builtin->text)};
}

}  // namespace stoker
