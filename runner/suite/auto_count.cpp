#include <fmt/core.h>

#include <algorithm>

#include "engine/base/error.h"
#include "engine/base/text.h"
#include "engine/base/units.h"
#include "reporting/judge/flaw.h"
#include "reporting/metrics/search.h"
#include "runner/hosts.h"
#include "runner/suite/entry_kinds.h"
#include "workloads/common/suite_support.h"
#include "workloads/registry.h"

namespace stoker::suite {
namespace {

std::string load_flag_of(const Request& request) {
  const SuiteSupport* support = find_workload(request.workload).suite;
  return support != nullptr ? std::string(support->load_flag) : "";
}

/// The rules want as many on every host.
uint64_t official_count(const Result& search, uint64_t hosts) {
  if (search.verdict == Verdict::invalid && flaw_of(search) == Flaw::cache_served) {
    throw Refusal("a cache served the search, so its count is not the storage's.",
                  "See the search's report, or write a number in place of `auto`.");
  }
  const SearchReport& report = search_report_of(search);
  const auto predicted = report.official_load->number(search.metrics);
  const auto count = static_cast<uint64_t>(predicted.value_or(0)) / hosts * hosts;
  if (count > 0) return count;
  throw Refusal(predicted ? fmt::format("the reference is predicted to pass with {}, and the hosts need {}.",
                                        plural(static_cast<uint64_t>(*predicted), report.load), hosts)
                          : "the search gave no prediction of the official figure.",
                "See the search's report, or write a number in place of `auto`.");
}

}  // namespace

bool has_auto_count(const Request& request) {
  const std::string flag = load_flag_of(request);
  return request.action == Action::run && !flag.empty() && lower(request.options[flag].text_or("")) == "auto";
}

Request with_count(Request request, uint64_t count) {
  request.options.set(load_flag_of(request), std::to_string(count));
  request.options.erase(std::string(search_report_of(request.workload, Json()).ceiling_flag));
  return without_search_flags(std::move(request));
}

StepGroup search_group(const Request& datagen, const Request& run, const Defaults& defaults) {
  const uint64_t hosts = std::max<uint64_t>(requested_hosts(run).size(), 1);
  Request least = in_own_subfolder(with_count(datagen, hosts), "search");
  Request search = in_own_subfolder(run, "search");
  // A closed search would try no more than its dataset has 500 steps for.
  least.division = search.division = Division::whatif;
  search.action = Action::search;
  search.options.erase(load_flag_of(search));

  StepGroup group = {.name = "search"};
  const auto add = [&](const char* title, const Request& request) {
    Step step = request_step(title, request);
    step.request.reset();
    if (defaults.tree_division() != Division::whatif) {
      step.definition = step.arguments;
      step = outside_the_tree(std::move(step));
    }
    group.steps.push_back(std::move(step));
  };
  const bool keeps_data = run.store_kind().keeps_data;
  if (keeps_data) add("search's datagen", least);
  add("search", search);
  group.steps.back().count_of = [hosts](const Result& result) { return official_count(result, hosts); };
  if (keeps_data) group.steps.push_back(clean_step(least, defaults));
  return group;
}

}  // namespace stoker::suite
