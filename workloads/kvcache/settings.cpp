#include "workloads/kvcache/settings.h"

#include <fmt/core.h>

#include <algorithm>
#include <mutex>
#include <set>

#include "engine/base/text.h"
#include "engine/base/yaml.h"
#include "reporting/text/figures.h"
#include "workloads/common/parameters.h"
#include "workloads/kvcache/load.h"

namespace stoker::kvcache {
namespace {

constexpr std::string_view kLoadPrefix = "load.";

const Value& usual_load() {
  static const Value load = load_config("workloads/kvcache/load", "default", "load");
  return load;
}

struct LoadRow {
  std::string key;  ///< below `load`
  const AnySetting* row;
  bool differs;  ///< from its default
};

std::vector<LoadRow> load_rows(const KvSettings& settings) {
  const std::vector<const AnySetting*> rows = settings.rows();
  const std::vector<const AnySetting*> usual = KvSettings::usual().rows();
  std::vector<LoadRow> found;
  for (size_t i = 0; i < rows.size(); ++i) {
    const std::string_view key = rows[i]->field().key;
    if (key.starts_with(kLoadPrefix))
      found.push_back(
          {std::string(key.substr(kLoadPrefix.size())), rows[i], rows[i]->json() != usual[i]->json()});
  }
  return found;
}

}  // namespace

Field row_of(std::string_view section, std::string_view leaf, Range range, Role role) {
  // A Field only points at its text, so the keys are kept here.
  static std::mutex mutex;
  static std::set<std::string> keys;
  const std::scoped_lock lock(mutex);
  return {.key = *keys.insert(fmt::format("{}.{}", section, leaf)).first, .range = range, .role = role};
}

void require_order(const AnySetting& least, const AnySetting& most) {
  if (least.json() <= most.json()) return;
  if (most.given_by_user())
    most.refuse(fmt::format("must be at least {}, as {} is.", least.json().dump(), least.name()),
                "Raise it.");
  least.refuse(fmt::format("must be at most {}, as {} is.", most.json().dump(), most.name()), "Lower it.");
}

KvSettings::KvSettings(const Request& request) {
  fill_settings(*this, request, usual_load());
  finish_reference_keys();
  trace.read_preset();
  if (*autoscaling) {
    autoscaling.refuse("changes the number of users during a trial, which Stoker does not do.",
                       "Leave it out. `stoker whatif kvcache search` finds the most users.");
  }
  if (*single_turn) max_turns.set(1);
  if (*no_prefixes) {
    system_prompt_chance.set(0);
    prefix_tokens.set(0);
  }
}

const KvSettings& KvSettings::usual() {
  static const KvSettings settings = [] {
    KvSettings defaults;
    defaults.read_keys(usual_load(), AnySetting::Source::model);
    return defaults;
  }();
  return settings;
}

std::optional<std::string> KvSettings::translate(const std::string& key, const Value& value) {
  if (read_reference_key(key, value)) return std::nullopt;
  for (OptionRows& rows : options) {
    // Sizes that an earlier file gave are those of its own model.
    if (same_name(key, rows.model.field().key) && rows.model.given() && *rows.model != value.text()) {
      for (AnySetting* size : std::initializer_list<AnySetting*>{
               &rows.bytes_per_token, &rows.window_bytes_per_token, &rows.window_tokens, &rows.state_bytes,
               &rows.kv_heads, &rows.active_parameters, &rows.attention_layers, &rows.width})
        size->reset();
    }
  }
  // The load's keys may leave out `load.`.
  std::string whole = usual_load()[key.substr(0, key.find('.'))] ? std::string(kLoadPrefix) + key : key;
  if (same_name(whole, responsive_share.field().key)) responsive_threshold_ = {};
  if (read_own_persona(whole, value)) return std::nullopt;
  return whole;
}

bool KvSettings::read_own_persona(const std::string& key, const Value& value) {
  constexpr size_t kMostPersonas = 100;
  const std::vector<std::string> path = split(lower(key), ".");
  if (path.size() != 4 || path[0] != "load" || path[1] != "personas" ||
      std::ranges::count(kPersonaNames, path[2]) > 0)
    return false;
  std::shared_ptr<OwnPersona>& table = own_personas[printable(path[2])];
  const std::string section = "load.personas." + printable(path[2]);
  if (!table) table = std::make_shared<OwnPersona>(section);
  if (own_personas.size() > kMostPersonas) value.refuse("is past the limit of 100 personas.", "Join some.");
  Value entry(Value::Kind::map, {}, {});
  entry.set(section + "." + path[3], value);
  table->read_keys(entry, AnySetting::Source::user);
  return true;
}

uint64_t KvSettings::document_count() const {
  if (*documents > 0) return documents_if_enabled.given() ? *documents_if_enabled : *documents;
  return *enable_rag ? *documents_if_enabled : 0;
}

Json KvSettings::saved_load() const {
  Json load = Json::object();
  for (const auto& [key, row, differs] : load_rows(*this)) {
    if (differs || row->field().role == Role::setting) slot_at(load, key) = row->json();
  }
  for (const auto& [name, table] : own_personas) load.update(table->configuration()["load"], true);
  return load;
}

Json KvSettings::configured_load() const {
  Json load = configuration()["load"];
  load.update(saved_load(), true);
  return load;
}

std::vector<std::string> KvSettings::changed_load() const {
  std::vector<std::string> changed;
  for (const auto& [name, table] : own_personas) changed.push_back("personas." + name);
  for (const auto& [key, row, differs] : load_rows(*this)) {
    // `configview` and the reference's file repeat every default. Only a key's short name says that the user
    // means one.
    if (differs || (row->given_by_user() && same_name(row->typed().name(), key))) changed.push_back(key);
  }
  return changed;
}

}  // namespace stoker::kvcache
