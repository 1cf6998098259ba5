#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "engine/base/text.h"
#include "engine/base/yaml.h"
#include "workloads/common/assignments.h"
#include "workloads/vectordb/options.h"

namespace stoker::vectordb {
namespace {

/// The reference's keys whose last word is not the name of a flag. An empty flag changes nothing here.
constexpr std::pair<const char*, const char*> kRenamedKeys[] = {{"database.database", "--vdb-engine"},
                                                                {"collection_name", "--collection"},
                                                                {"M", "--max-degree"},
                                                                {"efConstruction", "--ef-construction"},
                                                                {"MaxDegree", "--max-degree"},
                                                                {"SearchListSize", "--search-list-size"},
                                                                {"mode", "--benchmark-mode"},
                                                                {"dataset.batch_size", ""},
                                                                {"max_receive_message_length", ""},
                                                                {"max_send_message_length", ""},
                                                                {"workflow.compact", ""}};
const std::vector<std::string> kSections = {"database", "dataset", "index",   "index_params",
                                            "search",   "run",     "storage", "workflow"};

std::string flag_of_key(const std::string& key, const Value& where, const std::vector<OptionSpec>& table) {
  const std::vector<std::string> words = split(key, ".");
  const auto is_section = [](const std::string& word) {
    return std::any_of(kSections.begin(), kSections.end(),
                       [&](const std::string& name) { return same_name(name, word); });
  };
  const bool in_sections = !words.empty() && std::all_of(words.begin(), words.end() - 1, is_section);
  for (const auto& [name, flag] : kRenamedKeys) {
    if (in_sections && (same_name(key, name) || same_name(words.back(), name))) return flag;
  }
  std::vector<std::string> known;
  for (const OptionSpec& spec : table) {
    known.push_back(replace_all(spec.name.substr(2), "-", "_"));
    if (in_sections && same_name(words.back(), known.back())) return spec.name;
  }
  throw Refusal(
      fmt::format("{}unknown key '{}'.", where.place().empty() ? "" : where.place() + ": ", printable(key)),
      suggest(in_sections ? words.back() : key, known));
}

void set_from_map(Options& options, const Value& map, const std::string& prefix,
                  const std::vector<OptionSpec>& table) {
  for (const Value& entry : map.entries()) {
    if (entry.kind() == Value::Kind::map) {
      set_from_map(options, entry, prefix + entry.key() + ".", table);
    } else if (entry) {
      const std::string flag = flag_of_key(prefix + entry.key(), entry, table);
      if (flag.empty()) continue;
      if (options[flag]) entry.refuse("is given twice.", "Keep one.");
      options.set(flag, entry);
    }
  }
}

}  // namespace

std::vector<OptionSpec> flag_table(const EngineKinds& engines) {
  std::vector<OptionSpec> table = {
      {"--vdb-engine", "", "native|milvus", "What searches (default: native for whatif, otherwise milvus)"},
      {kFolderFlag, "", "DIR", "Where the native index goes, or where the server keeps its data"},
      {"--collection", "", "NAME", "The name of the index or collection (default: stoker_<index>)"},
      {"--index-type", "", "INDEX", "In place of the positional name"},
      {"--num-vectors", "", "N", "Vectors to index (default: 1,000,000 for whatif, otherwise 10,000,000)"},
      {"--dimension", "", "N", "Values in a vector (default: 1536)"},
      {"--distribution", "", "clustered|uniform|synthetic",
       "Like embeddings, like the reference, or a graph without vectors"},
      {"--vector-file", "", "FILE", "Your own vectors: .fbin, .fvecs, .npy, or HDF5 of ann-benchmarks"},
      {"--metric-type", "", "COSINE|L2|IP", "What nearness means (default: COSINE)"},
      {"--seed", "", "N", "Of the vectors and the queries (default: 42)"},
      {"--max-degree", "", "N", "Neighbours of a node; HNSW's M (default: 64)"},
      {"--search-list-size", "", "N", "The list size while building (default: 200)"},
      {"--ef-construction", "", "N", "HNSW's name for --search-list-size"},
      {"--inline-pq", "", "N", "AISAQ: neighbours whose codes a node carries (default: 16)"},
      {"--num-shards", "", "N", "The server's shards (default: one for each million vectors, up to 10)"},
      {"--force", "", "", "Let datagen replace an index that Stoker made"},
      {"--num-query-processes", "", "N", "Concurrent clients, on all hosts together (default: one a rank)"},
      {"--batch-size", "", "N", "Queries that a client sends at once (default: 1)"},
      {"--search-limit", "", "K", "Neighbours to return (default: 10)"},
      {"--search-ef", "", "N[,N...]", "The list size while searching; several make a sweep (default: 200)"},
      {"--num-query-vectors", "", "N", "Distinct queries, which then repeat (default: 1000)"},
      {"--query-file", "", "FILE", "Your own queries, in the formats of --vector-file"},
      {"--query-order", "", "spread|reference", "Clients share the queries out, or each starts at the first"},
      {"--runtime", "", "SECONDS", "How long to search with each list size (default: 60)"},
      {"--queries", "", "N", "How many queries to send with each list size, in place of --runtime"},
      {"--arrival-rate", "", "QPS", "Send at this fixed rate, and count latency from when a query was due"},
      {"--benchmark-mode", "--mode", "timed|query_count|sweep",
       "The reference's; the other flags already say it"},
      {"--vector-dtype", "", "FLOAT_VECTOR", "The reference's; this is the only type"},
      {"--chunk-size", "", "N", "The reference's; no effect, since vectors are made as they are needed"},
      {"--report-count", "", "N", "The reference's; no effect"}};
  for (const EngineKind& engine : engines) {
    for (const OptionSpec& spec : engine.options) {
      const auto is_same = [&](const OptionSpec& other) { return other.name == spec.name; };
      if (std::none_of(table.begin(), table.end(), is_same)) table.push_back(spec);
    }
  }
  return table;
}

Request with_configuration(const Request& request, const std::vector<OptionSpec>& table) {
  Options configured;
  if (const Value file = request.options["--config-file"])
    set_from_map(configured, read_yaml_file(file.text()), "", table);
  for (const Value& assignment : read_assignments(request.options["--params"])) {
    const std::string flag = flag_of_key(assignment.name(), assignment, table);
    if (!flag.empty()) configured.set(flag, assignment);
  }

  Request merged = request;
  if (request.options["--runtime"] || request.options["--queries"])
    configured.erase("--runtime").erase("--queries");
  if (!request.model.empty()) configured.erase("--index-type");
  for (const OptionSpec& spec : table) {
    if (configured[spec.name] && !request.options[spec.name])
      merged.options.set(spec.name, configured[spec.name]);
  }
  return merged;
}

}  // namespace stoker::vectordb
