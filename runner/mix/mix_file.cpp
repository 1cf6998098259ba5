#include "runner/mix/mix_file.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <filesystem>

#include "engine/base/builtin.h"
#include "engine/base/files.h"
#include "engine/base/text.h"
#include "engine/base/units.h"
#include "engine/base/yaml.h"
#include "runner/file_entry.h"
#include "runner/mix/schedule.h"
#include "workloads/registry.h"

namespace stoker::mix {
namespace {

constexpr int64_t kMixFormat = 1;

/// Asks for enough work to last until the conductor ends it.
void make_last(const Workload& workload, Request& run, const Value& pause, double duration_s) {
  if (pause && !workload.pauses) {
    std::vector<std::string> pausing;
    for (const Workload& other : all_workloads()) {
      if (other.pauses) pausing.push_back(other.name);
    }
    pause.refuse(fmt::format("is only for {}.", join(pausing, " and ")), "Remove it.");
  }
  if (workload.last_for == nullptr) return;
  const Options typed = run.options;
  workload.last_for(run, {duration_s, pause ? std::optional(read_time(pause, 0)) : std::nullopt});
  for (const OptionSpec& spec : workload.options) {
    const Value given = typed[spec.name];
    if (given && !spec.takes_many() && given.text() != run.options[spec.name].text_or(""))
      given.refuse("is for the mix to say.",
                   "Remove it: the mix's duration says how long each workload runs.");
  }
}

class MixReader {
 public:
  MixReader(Value keys, const Surroundings& surroundings, Mix& mix)
      : defaults_{"mix", mix.folder, std::move(keys), surroundings.defaults}, mix_(mix) {
    defaults_.own_levels += surroundings.own_levels;
  }

  void read() {
    Options& shared = defaults_.options;
    read_flags(shared, keys_,
               flags_without(common_options(), {&common_.model, &common_.config_file, &common_.params,
                                                &common_.loops, &common_.sweep, &common_.dry_run}),
               {"format_version", "name", "duration", "window", "alone", "storage_dir", "store", "clean",
                "check_writes", "environment", "workloads", "events"},
               mix_.folder);
    for (const AnySetting* row : whole_mix_flags()) mix_.options.set(row->name(), shared[row->name()]);
    shared.erase(common_.label.name()).erase(common_.power.name()).erase(common_.probe.name());
    mix_.name = keys_["name"].text_or(mix_.name);
    if (trim(mix_.name).empty()) keys_["name"].refuse("is empty.", "Name the mix, or leave the key out.");
    mix_.duration_s = read_time(keys_["duration"], 1);
    mix_.window_s = read_window();
    mix_.checks_writes = keys_["check_writes"].boolean_or(true);
    mix_.clean = keys_["clean"].boolean_or(false);
    mix_.events = read_events(keys_["events"], mix_.duration_s);
    mix_.storage_folders = defaults_.storage_folders = read_storage_folders(keys_, mix_.name, mix_.folder);
    read_members(keys_["workloads"]);
    check_environment();
  }

 private:
  /// The flags of the mix as a whole, which no workload has for itself.
  FlagRows whole_mix_flags() const {
    return {&common_.results_dir, &common_.system, &common_.label, &common_.power, &common_.probe};
  }

  double read_window() const {
    constexpr double kUsualWindowS = 10;
    const Value window = keys_["window"];
    if (!window) return std::min(kUsualWindowS, std::floor(mix_.duration_s));
    const double window_s = read_time(window, 1);
    if (window_s != std::floor(window_s) || window_s > mix_.duration_s)
      window.refuse("must be whole seconds, and no longer than the run.", "Write such as 10s.");
    return window_s;
  }

  void check_environment() const {
    for (const Value& name : keys_["environment"].items()) {
      const char* value = std::getenv(name.text().c_str());
      if (value != nullptr && !trim(value).empty()) continue;
      name.refuse(fmt::format("asks for the variable {}, which is not set.", printable(name.text())),
                  "Export it: the events' commands use it.");
    }
  }

  void read_members(const Value& list) {
    constexpr size_t kMostMembers = 32;
    if (list.items().size() > kMostMembers)
      list.refuse("has more than 32 entries.", "Give each more load instead.");
    for (const Value& entry : entries_of(list)) {
      Member member = read_member(entry);
      if (std::ranges::any_of(mix_.members,
                              [&](const Member& other) { return same_name(other.name, member.name); }))
        entry.refuse(fmt::format("is a second '{}'.", member.name), "Give it a `name:` of its own.");
      mix_.members.push_back(std::move(member));
    }
  }

  Member read_member(const Value& entry) const {
    std::vector<std::string> known;
    for (const Workload& workload : all_workloads()) {
      if (!workload.prepares_drives) known.push_back(workload.name);
    }
    const Workload& workload = find_workload(entry["workload"].one_of(known));
    Member member = {.name = entry["name"] ? read_plain_name(entry["name"]) : workload.name};
    member.run = request_for(entry, workload, member.name, Action::run);
    const bool generates = std::ranges::count(workload.actions, Action::datagen) > 0;
    const Value datagen = entry["datagen"];
    if (datagen && !generates)
      datagen.refuse(fmt::format("means nothing to {}.", workload.name), "Remove it.");
    if (generates && member.run.store_kind().keeps_data &&
        (datagen.kind() != Value::Kind::scalar || datagen.boolean()))
      member.datagen = request_for(entry, workload, member.name, Action::datagen);

    member.start_s = entry["start"] ? read_time(entry["start"], 0) : 0;
    const double left_s = mix_.duration_s - member.start_s;
    member.duration_s = entry["duration"] ? read_time(entry["duration"], 1) : left_s;
    if (left_s < 1 || member.duration_s > left_s + 1e-9) {
      entry[left_s < 1 ? "start" : "duration"].refuse(
          fmt::format("does not fit a run that ends at {}.", format_seconds(mix_.duration_s)),
          "Lower it, or raise the mix's duration.");
    }
    member.alone_s = read_alone(entry["alone"] ? entry["alone"] : keys_["alone"], member);
    member.slos = read_slos(entry["slos"], member, mix_);
    make_last(workload, member.run, entry["pause"], std::max(member.duration_s, member.alone_s));
    return member;
  }

  /// Unless the file says otherwise, as long as the stretch that it is compared with.
  double read_alone(const Value& alone, const Member& member) const {
    if (alone && !parse_boolean(alone.text()).has_value()) return read_time(alone, 1);
    if (!alone.boolean_or(keys_["workloads"].items().size() > 1)) return 0;
    const double calm_s = mix_.events.empty() ? 0 : mix_.events.front().at_s - member.start_s;
    return calm_s >= 1 ? std::min(calm_s, member.duration_s) : member.duration_s;
  }

  /// The action's own block of flags goes over the entry's, and those over the file's.
  Request request_for(const Value& entry, const Workload& workload, const std::string& name,
                      Action action) const {
    const Overrides of_mix;
    FlagRows taken = whole_mix_flags();
    taken.insert(taken.end(),
                 {&common_.model, &common_.loops, &common_.sweep, &common_.dry_run, &of_mix.duration});
    EntryReader reader(entry, defaults_, workload, action, taken,
                       {"workload", "model", "name", "store", "start", "duration", "alone", "pause", "slos",
                        "datagen", "run"});
    if (const Value own = entry[name_of(action)];
        own && (action == Action::run || own.kind() != Value::Kind::scalar))
      reader.overlay(own);
    return reader.finish(name);
  }

  RunFlags common_;
  EntryDefaults defaults_;
  const Value& keys_ = defaults_.keys;
  Mix& mix_;
};

}  // namespace

Mix load_mix(const std::string& name, const Surroundings& surroundings) {
  const bool is_file = path_exists(name) && !is_folder(name);
  const Value file = is_file ? read_yaml_file(name) : load_config("mixes", name, "mix");
  if (file["format_version"].integer_or(kMixFormat, 1) > kMixFormat)
    file["format_version"].refuse("is from a later Stoker.", "Upgrade Stoker to run this mix.");
  Mix mix = {.name = lower(std::filesystem::path(name).stem().string()),
             .folder = absolute_path(is_file ? parent_path(name) : ".")};
  mix.command = {"mix", name};
  // A variable that was exported for other work must not file this mix under another system or tree.
  Options overrides = surroundings.overrides;
  const std::vector<OptionSpec> table = Overrides().flags();
  for (const OptionSpec& spec : table) {
    if (overrides[spec.name].name() == spec.environment && file[key_of_flag(spec.name)])
      overrides.erase(spec.name);
  }
  for (const std::string& word : overrides.arguments()) mix.command.push_back(word);
  MixReader(with_overrides(file, overrides, table), surroundings, mix).read();
  return mix;
}

}  // namespace stoker::mix
