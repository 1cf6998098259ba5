#include "reporting/html/opening.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "engine/base/text.h"
#include "engine/base/units.h"
#include "engine/record/mix_evidence.h"
#include "engine/record/mounts.h"
#include "reporting/judge/differences.h"
#include "reporting/judge/flaw.h"
#include "reporting/metrics/qualifiers.h"
#include "reporting/metrics/run_metrics.h"
#include "reporting/text/sentences.h"

namespace stoker::html {
namespace {

std::string without_blanks(std::vector<std::string> parts, std::string_view separator) {
  std::erase(parts, "");
  return join(parts, separator);
}

std::string described_system(const SystemDescription& system) {
  const auto figure = [](std::optional<double> value, const char* unit) {
    return value > 0 ? format_figure(value, Unit::count) + unit : "";
  };
  return without_blanks({system.description, system.type, figure(system.usable_tib, " TiB usable"),
                         figure(system.rack_units, " rack units")},
                        "; ");
}

std::string drives_of(const Json& host) {
  std::vector<std::string> kinds;
  for (const Json& mount : lookup(host, "inventory.mounts")) {
    for (const Json& disk : lookup(mount, "disks")) {
      const std::string model = lookup_text(disk, "model");
      kinds.push_back(fmt::format("{} × {} of {}", count_at(disk, "count"), model.empty() ? "disk" : model,
                                  figure_at(disk, "size_bytes", Unit::bytes)));
    }
  }
  return join(kinds, ", ");
}

std::string clients_of(const Result& run) {
  std::set<std::string> names;
  for (const Json& host : run.hosts) names.insert(lookup_text(host, "name"));
  const Json& first = run.hosts.front();
  const uint64_t cores = count_at(first, "cores");
  const std::string kernel = lookup_text(first, "inventory.kernel");
  const std::string parts = without_blanks(
      {cores > 0 ? plural(cores, "core") : "", lookup_text(first, "inventory.cpu.model"),
       count_at(first, "memory_bytes") > 0 ? figure_at(first, "memory_bytes", Unit::bytes) + " of memory"
                                           : "",
       kernel.empty() ? "" : "Linux " + kernel.substr(0, kernel.find('-'))},
      ", ");
  return plural(names.size(), "host") +
         (parts.empty() ? "" : (names.size() > 1 ? "; the first has " : ": ") + parts);
}

std::string reads_of(const Result& run) {
  const std::string status = run_metric::kProofStatus.text(run.metrics);
  return status == "cold"     ? "Proven to have come from the storage"
         : status == "cached" ? "Served by a cache"
         : status.empty()     ? ""
                              : "Not proven to have come from the storage";
}

}  // namespace

Panel rig_panel(const std::vector<const Result*>& runs, const std::optional<SystemDescription>& system) {
  constexpr std::ptrdiff_t kMostOfAKind = 4;
  Panel panel{"What it ran on"};
  const auto add = [&](const char* label, const std::string& text) {
    const auto repeats = [&](const Fact& fact) { return fact.label == label && fact.text == text; };
    if (text.empty() || std::ranges::any_of(panel.facts, repeats)) return;
    const auto known = std::ranges::count(panel.facts, label, &Fact::label);
    if (known <= kMostOfAKind) panel.facts.push_back({label, known < kMostOfAKind ? text : "and others"});
  };
  for (const Result* run : runs) add("System", run->run.system);
  if (system) add("System", described_system(*system));
  for (const Result* run : runs) {
    if (!run->run.store.empty())
      add(kStorageFact, capitalised(std::string(run->run.store_kind().why_not_real)));
    for (const Fact& fact : run->facts) {
      // Each workload has a folder of its own, so several are told by their mounts.
      const size_t on = runs.size() > 1 ? fact.text.find(" on /") : std::string::npos;
      if (fact.label == kStorageFact)
        add(kStorageFact, on == std::string::npos ? fact.text : fact.text.substr(on + 4));
    }
  }
  std::vector<const Result*> with_hosts = runs;
  std::erase_if(with_hosts, [](const Result* run) { return !run->hosts.is_array() || run->hosts.empty(); });
  for (const Result* run : with_hosts) add("Drives", drives_of(run->hosts.front()));
  for (const Result* run : with_hosts) add("Clients", clients_of(*run));
  if (runs.size() != 1) return panel;
  if (const auto fill = fill_level(*runs[0])) add("Fill level", fmt::format("{:.0f}%", *fill * 100));
  add("Reads", reads_of(*runs[0]));
  return panel;
}

Panel assumptions_panel(const Result& run, const Answer& answer) {
  Panel panel{"What was assumed", answer.assumptions};
  for (const Fact& fact : run.facts) {
    // A mix's facts quote the user's own commands.
    const bool is_verbatim = run.run.workload == mix::kWorkloadName;
    if (fact.label != kStorageFact)
      panel.facts.push_back({fact.label, is_verbatim ? fact.text : without_flag_advice(fact.text)});
  }
  // A title has room for only the first few.
  std::vector<std::string> changes;
  for (const Qualifier& qualifier : qualifiers_of(run)) {
    if (qualifier.kind == Qualifier::Kind::other_load) changes.push_back(plain_settings(qualifier.label));
  }
  if (!changes.empty()) panel.facts.push_back({"This load", join(changes, ", ")});
  return panel;
}

Panel sources_panel(const Answer& answer) {
  // A withdrawn run's details still show what was projected and predicted from it.
  const std::string nothing = answer.is_withdrawn ? answer.measured : "Nothing.";
  const auto or_nothing = [&](const std::string& text) { return text.empty() ? nothing : text; };
  return {"Which figures are which",
          {{"Measured", or_nothing(answer.measured)},
           {"Projected", or_nothing(answer.projected)},
           {"Predicted", or_nothing(answer.predicted)}}};
}

std::string plain_title(const Result& run, const std::string& terminal_title) {
  const std::string usual = qualified_title(run, workload_title);
  return terminal_title.starts_with(usual)
             ? stoker::plain_title(run) + plain_settings(terminal_title.substr(usual.size()))
             : plain_settings(terminal_title);
}

std::string system_name(const Result& run) {
  return run.run.system.empty() ? "an unnamed system" : run.run.system;
}

}  // namespace stoker::html
