#include "workloads/vectordb/settings.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "engine/base/files.h"
#include "engine/base/text.h"
#include "engine/base/units.h"
#include "engine/base/yaml.h"
#include "engine/run/run_flags.h"

namespace stoker::vectordb {
namespace {

/// The reference's files sort their keys under these. Only the last word of a key tells it from others.
constexpr std::string_view kSections =
    "database|dataset|index|index_params|benchmark|query|ground_truth|search|search_params|run|storage|"
    "workflow";
constexpr std::string_view kKeysWithoutEffect =
    "max_receive_message_length|max_send_message_length|truth_k|query_seed|query_noise|recall_epsilon";

bool is_among(const std::string& word, std::string_view names) {
  return std::ranges::any_of(split(names, "|"),
                             [&](const std::string& name) { return same_name(name, word); });
}

/// A file, or one of the two configurations that come with mlpstorage.
Value reference_configuration(const std::string& name) {
  const bool is_large = is_among(name, "10m|10m.yaml");
  if (!(is_large || is_among(name, "default|default.yaml")) || (path_exists(name) && !is_folder(name)))
    return read_yaml_file(name);
  return parse_yaml(
      fmt::format("{{vdb_engine: milvus, distribution: uniform, num_vectors: {}}}", is_large ? "1e7" : "1e6"),
      name);
}

/// `-p` is short for --params here, and for --port in mlpstorage. A bare number can only be a port.
Request with_port_flag(Request request) {
  RunFlags run_flags(request);
  std::vector<std::string> words = *run_flags.params;
  const auto port =
      std::ranges::find_if(words, [](const std::string& word) { return parse_integer(word).has_value(); });
  if (port == words.end()) return request;
  *port = "port=" + *port;
  run_flags.params.set(words);
  run_flags.write_to(request.options);
  return request;
}

/// Of two rows for one thing, drops the one that only a weaker source gave. The strongest source comes first.
template <typename One, typename Other>
void keep_stronger(VectorSettings& settings, const std::vector<VectorSettings>& sources,
                   One VectorSettings::*one, Other VectorSettings::*other) {
  for (const VectorSettings& source : sources) {
    if (!(source.*one).given() && !(source.*other).given()) continue;
    if (!(source.*one).given()) (settings.*one).reset();
    if (!(source.*other).given()) (settings.*other).reset();
    return;
  }
}

void drop_unused(VectorSettings& settings, AnySetting& row) {
  if (row.given()) settings.without_effect.push_back(row.name());
  row.reset();
}

/// Either name serves any index. If both are given, as the reference allows, the index takes its own.
void merge_hnsw_name(VectorSettings& settings, Count& general, Count& hnsw) {
  if (general.given() && hnsw.given()) {
    const bool is_hnsw = *settings.index == "HNSW";
    if (*general != *hnsw) {
      settings.conflicts.push_back(
          fmt::format("{} {} conflicts with {} {}: they name one setting, and {} takes {}.", hnsw.name(),
                      *hnsw, general.name(), *general, *settings.index, is_hnsw ? *hnsw : *general));
    }
    (is_hnsw ? general : hnsw).reset();
  }
  if (hnsw.given()) general.read(hnsw.typed());
}

void settle_index(const Request& request, const VectorSettings& flags, VectorSettings& settings) {
  if (!settings.index.given()) settings.index.read(settings.vdb_index.typed());
  if (!request.model.empty()) settings.index.read(Value::scalar("the index", request.model));
  for (const Text* flag : {&flags.index, &flags.vdb_index}) {
    if (flag->given() && **flag != *settings.index)
      flag->refuse(fmt::format("is not {}.", *settings.index), "Name the index once.");
  }
  merge_hnsw_name(settings, settings.max_degree, settings.hnsw_m);
  merge_hnsw_name(settings, settings.build_list, settings.ef_construction);
  if (*settings.index != "AISAQ") drop_unused(settings, settings.inline_pq);
}

void settle_engine(const Request& request, const VectorSettings& flags, VectorSettings& settings) {
  using Rows = std::vector<const AnySetting*>;
  const Rows server = {&settings.host, &settings.port, &settings.tls, &settings.tls_ca};
  if (!settings.engine.given()) {
    const bool names_server = std::ranges::any_of(server, &AnySetting::given);
    settings.engine.set(request.is_whatif() && !names_server ? "native" : "milvus");
  }
  // The reference's files all name a server, and may still describe a native run.
  const bool native = settings.is_native();
  const std::string other = native ? "milvus" : "native";
  for (const AnySetting* row : native
                                   ? Rows{&flags.host, &flags.port, &flags.tls, &flags.tls_ca}
                                   : Rows{&settings.beam_width, &settings.pq_bytes, &settings.build_memory}) {
    if (!row->given()) continue;
    row->refuse(fmt::format("is for the {} engine, not {}.", other, *settings.engine),
                fmt::format("Add --vdb-engine {}, or leave it out.", other));
  }
  if (!native) return;
  for (AnySetting* row : std::vector<AnySetting*>{&settings.host, &settings.port, &settings.tls,
                                                  &settings.tls_ca, &settings.num_shards})
    drop_unused(settings, *row);
}

/// Leaves --runtime or --queries, unless the user asks for both.
void settle_extent(const VectorSettings& flags, VectorSettings& settings) {
  const std::string mode = settings.mode.value_or("");
  if (settings.runtime.given() && settings.queries.given() && !flags.runtime.given()) {
    if (mode == "timed") drop_unused(settings, settings.queries);
    if (mode == "query_count") drop_unused(settings, settings.runtime);
  }
  if (mode == "query_count" && flags.runtime.given() && !flags.mode.given()) settings.mode.reset();
  if (settings.runtime.given() || settings.queries.given()) drop_unused(settings, settings.passes);
}

}  // namespace

Json parse_list_sizes(const Value& typed, const Field& /*field*/) {
  std::set<int64_t> sizes;
  for (const Value& item : typed.items()) {
    for (const std::string& word : split(item.text(), ", ")) {
      const Value one(Value::Kind::scalar, typed.name(), typed.place(), word);
      if (word.size() > 1 && word[0] == '0')
        one.refuse("has a number that starts with 0.", "Commas part list sizes here: write 1000.");
      sizes.insert(one.integer(1, kLongestList));
    }
  }
  if (sizes.empty()) typed.refuse("is empty.", "Give a list size, such as 100.");
  return sizes;
}

std::string VectorSettings::collection_name() const { return collection.value_or("stoker_" + lower(*index)); }

std::optional<std::string> VectorSettings::translate(const std::string& key, const Value& value) {
  const std::vector<std::string> words = split(key, ".");
  const auto is_section = [](const std::string& word) { return is_among(word, kSections); };
  if (words.empty() || value.kind() == Value::Kind::map ||
      !std::all_of(words.begin(), words.end() - 1, is_section))
    return key;
  if (same_name(key, "database.database")) return std::string(engine.field().key);
  // One is the size of an insert, and the other says what the action says here.
  const bool is_homonym = same_name(key, "dataset.batch_size") ||
                          (same_name(key, "mode") && is_among(value.text(), "load|search|both"));
  if (!is_homonym && !is_among(words.back(), kKeysWithoutEffect)) return words.back();
  without_effect.push_back(key);
  return std::nullopt;
}

VectorSettings read_settings(const Request& request) {
  const Request asked = with_port_flag(request);
  std::vector<VectorSettings> sources(3);
  const VectorSettings& flags = sources[0];
  const RunFlags run_flags(asked);
  sources[0].read_flags(asked.options);
  sources[1].read_assignments(run_flags.params.typed());
  if (run_flags.config_file.given())
    sources[2].read_keys(read_yaml_file(*run_flags.config_file), AnySetting::Source::user);

  VectorSettings settings;
  if (flags.config.given())
    settings.read_keys(reference_configuration(*flags.config), AnySetting::Source::user);
  fill_settings(settings, asked);
  keep_stronger(settings, sources, &VectorSettings::runtime, &VectorSettings::queries);
  keep_stronger(settings, sources, &VectorSettings::index, &VectorSettings::vdb_index);
  keep_stronger(settings, sources, &VectorSettings::max_degree, &VectorSettings::hnsw_m);
  keep_stronger(settings, sources, &VectorSettings::build_list, &VectorSettings::ef_construction);
  settle_index(asked, flags, settings);
  settle_engine(asked, flags, settings);
  settle_extent(flags, settings);

  if (request.action == Action::datagen) {
    // There they shape the reference's inserts. Each rank of Stoker's sends requests of one size.
    drop_unused(settings, settings.batch_size);
    drop_unused(settings, settings.npernode);
  }
  if (settings.recall_k.value_or(0) > *settings.top_k) drop_unused(settings, settings.recall_k);
  for (const AnySetting* row : settings.rows()) {
    if (row->field().help == kChangesNoIo && row->given()) settings.without_effect.push_back(row->name());
  }
  return settings;
}

}  // namespace stoker::vectordb
