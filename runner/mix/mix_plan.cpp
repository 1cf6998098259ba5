#include "runner/mix/mix_plan.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "engine/base/files.h"
#include "engine/base/log.h"
#include "engine/base/private_text.h"
#include "engine/base/text.h"
#include "engine/base/units.h"
#include "engine/host/machine.h"
#include "engine/record/mix_evidence.h"
#include "engine/record/mounts.h"
#include "engine/run/run_flags.h"
#include "runner/credentials.h"
#include "runner/hardware_watch.h"
#include "runner/probes.h"

namespace stoker::mix {
namespace {

Evidence plan_member(const Member& member, const Request& request, const Environment& environment) {
  return in_the_name_of(member, [&] { return plan_request(request, environment); });
}

void add_member_facts(Plan& plan, const Member& member, const Evidence& own) {
  std::vector<std::string> hosts;
  for (const Host& host : distinct_hosts(own.plan.hosts)) hosts.push_back(host.name);
  const std::vector<std::string>& folders = own.plan.folders.at(0);
  plan.facts.push_back(
      {member.name,
       fmt::format(
           "{} {} from {:g} to {:g} s{}, on {}{}", own.run.workload, own.run.model, member.start_s,
           member.start_s + member.duration_s,
           member.alone_s > 0 ? fmt::format(", after {:g} s alone", member.alone_s) : "",
           hosts.size() > 4 ? plural(hosts.size(), "host") : join(hosts, ", "),
           !member.run.store_kind().keeps_data || folders.empty() ? "" : ", in " + join(folders, ", "))});
  if (!member.slos.empty()) plan.facts.push_back({member.name + " SLOs", join(member.slos, "; ")});
}

void add_member(Evidence& whole, const Member& member, const Evidence& own, const Needs& made) {
  Plan& plan = whole.plan;
  plan.settings["workloads"][member.name] = {{"workload", own.run.workload},
                                             {"model", own.run.model},
                                             {"start_s", member.start_s},
                                             {"duration_s", member.duration_s},
                                             {"settings", own.plan.settings}};
  plan.tunables[member.name] = own.plan.tunables;
  plan.configuration["workloads"][member.name] = {{"command", hide_commands(member.run.arguments())},
                                                  {"slos", member.slos}};
  add_member_facts(plan, member, own);

  plan.needs.files += std::max(made.files, own.plan.needs.files);
  plan.needs.space_bytes += made.space_bytes + own.plan.needs.space_bytes;
  plan.needs.memory_bytes += own.plan.needs.memory_bytes;
  plan.needs.seconds = plan.needs.seconds.value_or(0) + member.alone_s;
  whole.run.cache_allowed = whole.run.cache_allowed || own.run.cache_allowed;
  add_mounts(plan, own.plan);
  // If one workload has no real store, the mix measures none.
  if (whole.run.store_kind().is_real && !own.run.store_kind().has_objects) whole.run.store = own.run.store;
  for (const std::string& folder : own.plan.folders.at(0)) {
    if (own.run.store_kind().has_file_system) plan.folders[0].push_back(folder);
  }
}

/// What only some events have is left out of the others' settings, so that their hashes stay.
Json settings_of(const Event& event) {
  Json settings = {{"at_s", event.at_s}, {"phase", event.phase}, {"undo_at_s", event.undo_at_s}};
  if (!event.until.empty()) settings["until"] = true;
  if (event.waits_for) settings["after_s"] = event.after_s;
  if (event.end_after_s) settings["end_after_s"] = *event.end_after_s;
  return settings;
}

Fact fact_of(const Event& event, const std::vector<Event>& all) {
  std::vector<std::string> parts;
  if (!event.phase.empty()) parts.push_back("begins " + event.phase);
  if (!event.run.empty()) parts.push_back("runs " + event.run);
  if (!event.undo.empty()) {
    parts.push_back(fmt::format("undone at {} by {}",
                                event.undo_at_s ? fmt::format("{:g} s", *event.undo_at_s) : "the end",
                                event.undo));
  }
  if (!event.until.empty()) {
    parts.push_back(fmt::format("lasts until {} succeeds{}", event.until,
                                event.limit_s ? fmt::format(", at most {:g} s", *event.limit_s) : ""));
  }
  const auto rounds = std::ranges::count(all, event.entry, &Event::entry);
  const Event& last = *std::ranges::find(all.rbegin(), all.rend(), event.entry, &Event::entry);
  if (rounds > 1) parts.push_back(fmt::format("{} times, every {:g} s", rounds, last.after_s));
  if (last.end_after_s) parts.push_back(fmt::format("the mix ends {:g} s later", *last.end_after_s));
  return {!event.waits_for     ? fmt::format("At {:g} s", event.at_s)
          : event.after_s == 0 ? "Then"
                               : fmt::format("{:g} s later", event.after_s),
          join(parts, "; ")};
}

void add_event(Plan& plan, Event event, const std::vector<Event>& all) {
  for (std::string* command : {&event.run, &event.undo, &event.until}) *command = hide_command(*command);
  plan.settings["events"].push_back(settings_of(event));
  plan.configuration["events"].push_back({{"at_s", event.at_s},
                                          {"phase", event.phase},
                                          {"run", event.run},
                                          {"undo", event.undo},
                                          {"until", event.until}});
  if (event.round <= 1) plan.facts.push_back(fact_of(event, all));
}

}  // namespace

void add_mounts(Plan& whole, const Plan& member) {
  whole.mounts.resize(1);
  for (const std::vector<Mount>& of_rank : member.mounts) {
    for (const Mount& mount : of_rank) {
      if (std::ranges::count(whole.mounts[0], mount) == 0) whole.mounts[0].push_back(mount);
    }
  }
  name_storage(whole);
}

void warn_of_missing_scripts(const Mix& mix) {
  for (const Event& event : mix.events) {
    if (event.round > 1) continue;
    for (const auto& [key, command] :
         {std::pair("run", &event.run), {"undo", &event.undo}, {"until", &event.until}}) {
      const std::string shown = hide_command(trim(*command));
      const std::string program = shown.substr(0, shown.find(' '));
      if (!program.starts_with('/') && !program.starts_with('.')) continue;
      const std::string path = program.starts_with('/') ? program : join_path(mix.folder, program);
      if (access(path.c_str(), X_OK) == 0) continue;
      log::warn(fmt::format("the `{}` of the event at {:g} s would fail: {} {}.", key, event.at_s,
                            printable(program), path_exists(path) ? "is not executable" : "does not exist"));
    }
  }
}

Evidence plan_mix(const Mix& mix, const Environment& environment) {
  refuse_credentials(mix.options);
  const RunFlags flags(mix.options);
  check_power_flag(flags.power.typed());
  check_probe_flag(flags.probe.typed());
  Evidence whole;
  whole.plan = {.model = mix.name,
                .settings = {{"duration_s", mix.duration_s}},
                .configuration = {{"duration_s", mix.duration_s}, {"window_s", mix.window_s}},
                .needs = {.seconds = mix.duration_s},
                .writes = true,
                .hosts = {this_host()},
                .folders = std::vector<std::vector<std::string>>(1)};
  for (const Member& member : mix.members) {
    const Evidence own = plan_member(member, member.run, environment);
    if (whole.run.workload.empty()) whole.run = own.run;
    const Needs made =
        member.datagen ? plan_member(member, *member.datagen, environment).plan.needs : Needs();
    add_member(whole, member, own, made);
  }
  for (const Event& event : mix.events) add_event(whole.plan, event, mix.events);
  whole.run.workload = kWorkloadName;
  whole.run.model = mix.name;
  whole.run.system = flags.system.value_or(whole.plan.hosts[0].name);
  whole.run.label = flags.label.value_or("");
  whole.run.command = hide_commands(mix.command);
  whole.run.shares_results_file_system.reset();
  return whole;
}

}  // namespace stoker::mix
