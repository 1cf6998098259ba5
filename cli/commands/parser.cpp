#include "cli/commands/parser.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>

#include "cli/commands/live.h"
#include "engine/base/error.h"
#include "engine/base/text.h"
#include "engine/base/units.h"
#include "engine/run/run_flags.h"
#include "runner/file_flags.h"
#include "workloads/common/reference_flags.h"
#include "workloads/registry.h"

namespace stoker {
namespace {

[[noreturn]] void refuse_flag(const std::vector<OptionSpec>& table, const std::string& word,
                              const std::string& command) {
  std::vector<std::string> names;
  names.reserve(table.size());
  for (const OptionSpec& spec : table) names.push_back(spec.name);
  const std::string name = word.substr(0, word.find('='));
  throw Refusal(fmt::format("`stoker {}` has no flag {}.", command, printable(name)),
                fmt::format("{} See `stoker {} --help`.", suggest(name, names), command));
}

void fill_from_environment(const std::vector<OptionSpec>& table, Options& options) {
  for (const OptionSpec& spec : table) {
    const char* text = spec.environment.empty() ? nullptr : std::getenv(spec.environment.c_str());
    if (text != nullptr && *text != '\0' && !options[spec.name])
      options.set(spec.name, Value::scalar(spec.environment, text));
  }
}

bool is_one_of(const std::vector<std::string>& names, const std::string& word) {
  return std::ranges::any_of(names, [&](const std::string& name) { return same_name(name, word); });
}

void read_operands(const Workload& workload, const std::vector<std::string>& operands, Request& request) {
  const std::string usage = "Usage: " + usage_of(workload);
  size_t at = 0;
  const bool lone_model = operands.size() == 1 && is_one_of(workload.models, operands[0]);
  if (lone_model || (operands.size() > 1 && !is_one_of(names_of(workload.actions), operands[0])))
    request.model = operands[at++];
  if (at == operands.size()) throw Refusal(fmt::format("{} needs an action.", workload.name), usage);
  request.action = read_action(Value::scalar("the action", operands[at++]), workload.actions);
  if (at < operands.size())
    request.store = Value::scalar("the store", operands[at++]).one_of(workload.stores);
  if (at < operands.size())
    throw Refusal(fmt::format("'{}' is one word too many.", printable(operands[at])), usage);

  RunFlags flags(request);
  if (!flags.model.given()) return;
  if (!request.model.empty() && !same_name(*flags.model, request.model))
    flags.model.refuse(fmt::format("contradicts '{}'.", printable(request.model)), "Name the model once.");
  request.model = *flags.model;
  flags.model.reset();
  flags.write_to(request.options);
}

bool names_config_file(const OptionSpec& spec) {
  return spec.name == "--config-file" || spec.name == "-c" || spec.name == "--config";
}

/// The last of a repeated flag counts, which here would drop a whole file. A workload may have a --config
/// of its own beside --config-file.
void refuse_second_config(const Options& options, const OptionSpec& spec, const std::string& path) {
  Value earlier = options[spec.name];
  if (!earlier && spec.name != "--config")
    earlier = options[std::string(spec.name == "-c" ? "--config-file" : "-c")];
  if (!earlier || earlier.text() == path) return;
  throw Refusal(fmt::format("{} takes one file, but {} and {} are given.", spec.name,
                            printable(earlier.text()), printable(path)),
                "Put the keys of both in one file, or give some with --params.");
}

}  // namespace

Invocation parse_arguments(std::span<const std::string> words, std::vector<OptionSpec> table,
                           const std::vector<std::string>& keywords, const std::string& command) {
  table.insert(table.end(), output_options().begin(), output_options().end());
  const auto is_keyword = [&](const std::string& word) {
    return std::count(keywords.begin(), keywords.end(), word) > 0;
  };
  Invocation invocation;
  bool only_operands = false;
  for (size_t at = 0; at < words.size(); ++at) {
    const std::string& word = words[at];
    if (only_operands || !looks_like_flag(word)) {
      invocation.operands.push_back(word);
      continue;
    }
    only_operands = word == "--";
    if (only_operands) continue;
    const OptionSpec* spec = option_named(table, word);
    if (spec == nullptr) refuse_flag(table, word, command);

    // Its value may begin with a flag.
    const bool sweeps = spec->name == RunFlags().sweep.name();
    if (sweeps && invocation.options[spec->name])
      throw Refusal(fmt::format("{} takes one setting.", spec->name),
                    "For several, write a suite with an entry for each.");
    const size_t equals = word.find('=');
    std::string text = equals == std::string::npos ? "true" : word.substr(equals + 1);
    if (equals == std::string::npos && !spec->is_switch()) {
      if (at + 1 == words.size() || (option_named(table, words[at + 1]) != nullptr && !sweeps)) {
        throw Refusal(fmt::format("{} needs a value.", spec->name),
                      fmt::format("Write {} {}.", spec->name, spec->argument));
      }
      text = words[++at];
    }
    if (spec->is_switch()) Value::scalar(spec->name, text).boolean();
    // As in mlpstorage, each --mpi-params adds to those before it.
    if (const Value earlier = invocation.options[spec->name];
        earlier && spec->name == RunFlags().mpi_params.name())
      text.insert(0, earlier.text() + " ");
    if (names_config_file(*spec)) refuse_second_config(invocation.options, *spec, text);
    if (!spec->takes_many()) {
      invocation.options.set(spec->name, text);
      continue;
    }
    invocation.options.add(spec->name, text);
    while (equals == std::string::npos && at + 1 < words.size() && !looks_like_flag(words[at + 1]) &&
           !is_keyword(words[at + 1])) {
      invocation.options.add(spec->name, words[++at]);
    }
  }
  fill_from_environment(table, invocation.options);
  return invocation;
}

Request parse_request(std::span<const std::string> words) {
  const Division division = division_named(words[0]);
  if (words.size() < 2) throw Refusal(fmt::format("{} needs a workload.", division), "See `stoker --help`.");
  const Workload& workload = find_workload(words[1]);
  std::vector<std::string> keywords = names_of(workload.actions);
  keywords.insert(keywords.end(), workload.stores.begin(), workload.stores.end());
  const std::vector<OptionSpec> table =
      joined_flags(joined_flags(workload.options, workload_flags()), reference_flags());
  Invocation invocation =
      parse_arguments(words.subspan(2), table, keywords, name_of(division) + " " + workload.name);

  Request request{.division = division, .workload = workload.name, .options = invocation.options};
  apply_reference_flags(workload.options, invocation.operands, request);
  for (const OptionSpec& spec : output_options()) request.options.erase(spec.name);
  read_operands(workload, invocation.operands, request);
  return request;
}

OutputSwitches read_output_switches(std::span<const std::string> words) {
  Options options;
  for (const std::string& word : words) {
    if (word == "--") break;
    const OptionSpec* spec = option_named(output_options(), word);
    if (spec == nullptr) continue;
    const size_t equals = word.find('=');
    const bool on = equals == std::string::npos || parse_boolean(word.substr(equals + 1)).value_or(true);
    options.set(spec->name, on ? "true" : "false");
  }
  return flags_of<OutputSwitches>(options);
}

void check_operands(const Command& command, const Invocation& invocation) {
  const std::vector<std::string> pattern = split(command.operands, " ");
  const auto required = static_cast<size_t>(std::count_if(
      pattern.begin(), pattern.end(), [](const std::string& word) { return !word.starts_with('['); }));
  const size_t given = invocation.operands.size();
  const std::string usage = "Usage: " + usage_of(command);
  if (given < required)
    throw Refusal(fmt::format("`stoker {}` needs {}.", command.name, command.operands), usage);
  if (given > pattern.size() && command.operands.find("...") == std::string::npos) {
    throw Refusal(fmt::format("'{}' is one word too many.", printable(invocation.operands[pattern.size()])),
                  usage);
  }
}

}  // namespace stoker
