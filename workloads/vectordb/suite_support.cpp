// How a suite rehearses this workload, and hands it over to mlpstorage.
#include "workloads/common/suite_support.h"

#include <fmt/core.h>

#include <algorithm>

#include "engine/base/digest.h"
#include "engine/base/error.h"
#include "engine/base/text.h"
#include "engine/base/yaml.h"
#include "engine/run/run_flags.h"
#include "reporting/catalog/run_set.h"
#include "workloads/common/official_script.h"
#include "workloads/vectordb/milvus/milvus.h"
#include "workloads/vectordb/settings.h"
#include "workloads/vectordb/workload.h"

namespace stoker::vectordb {
namespace {

void shrink_search(Request& request, uint64_t slots) {
  const VectorSettings given = read_settings(request);
  VectorSettings small;
  // Milvus builds no index over fewer than 1,024 vectors.
  small.num_vectors.set(std::min<uint64_t>(given.num_vectors.value_or(kMostVectors), 2048));
  if (!given.vector_file.given()) small.dimension.set(32);
  if (given.pq_bytes.given()) small.pq_bytes.set(1);
  if (!given.is_native()) small.num_shards.set(1);
  if (!given.query_file.given()) small.query_vectors.set(20);
  small.clients.set(slots);
  small.distributed.set(false);
  small.npernode.reset();
  small.arrival_rate.reset();
  small.mode.reset();
  small.runtime.reset();
  small.queries.set(20 * slots);
  small.write_to(request.options);
}

void rehearse_on_milvus(Request& request) {
  const VectorSettings given = read_settings(request);
  VectorSettings own;
  own.engine.set(*given.engine);
  own.collection.set("stoker_rehearsal_" + lower(*given.index));
  own.force.set(true);
  own.write_to(request.options);
}

void drop_rehearsed(const Request& request) { milvus::drop_own_collection(request, read_settings(request)); }

/// The closed division takes an index's parameters only from a file.
Json index_configuration(const Json& dataset, const VectorSettings& given) {
  const bool is_hnsw = *given.index == "HNSW";
  Json parameters = {{is_hnsw ? "M" : "max_degree", dataset["max_degree"]},
                     {is_hnsw ? "ef_construction" : "search_list_size", dataset["search_list_size"]}};
  if (dataset.contains("inline_pq")) parameters["inline_pq"] = dataset["inline_pq"];
  Json file = {
      {"database", {{"database", "milvus"}}},
      {"index",
       {{"index_type", *given.index}, {"metric_type", dataset["metric_type"]}, {"index_params", parameters}}},
      {"workflow", {{"compact", true}}}};
  if (given.storage_root.given()) file["storage"]["storage_root"] = *given.storage_root;
  if (given.storage_type.given()) file["storage"]["storage_type"] = *given.storage_type;
  return file;
}

ShellWords query_words(const OfficialRun& run) {
  const Json& tunables = run.plan.tunables;
  const ShellWords names = run.host_names();
  const uint64_t hosts = std::max<uint64_t>(names.size(), 1);
  const uint64_t clients = count_at(tunables, "num_query_processes");
  if (clients % hosts != 0) {
    throw Refusal(
        fmt::format("mlpstorage cannot spread {} query clients evenly over {} hosts.", clients, hosts),
        "Make num_query_processes a multiple of the hosts.");
  }
  const bool is_timed = lookup(tunables, "queries").is_null();
  ShellWords words = {"--vector-dim",
                      std::to_string(count_at(run.datagen_plan.settings, "dimension")),
                      "--search-ef",
                      lookup(run.plan.settings, "search_ef").at(0).dump(),
                      "--num-query-processes",
                      std::to_string(clients / hosts),
                      "--batch-size",
                      std::to_string(count_at(tunables, "batch_size")),
                      "--benchmark-mode",
                      is_timed ? "timed" : "query_count",
                      is_timed ? "--runtime" : "--queries",
                      std::to_string(count_at(tunables, is_timed ? "runtime" : "queries"))};
  if (names.empty()) return words;
  words = words + ShellWords{"--distributed", "--hosts"} + names;
  // Stoker's hosts run Open MPI, and this workload alone would take them to have MPICH.
  if (RunFlags(run.request).mpi_bin.given()) return words;
  return words + ShellWords{"--mpi-impl", "openmpi", "--mpi-bin", "mpirun"};
}

void write_search(const OfficialRun& run, OfficialScript& script) {
  const VectorSettings given = read_settings(run.datagen_request);
  const Json& dataset = run.datagen_plan.settings;
  if (*given.tls || given.tls_ca.given())
    script.warn("mlpstorage has no flag for TLS: give it a plain port of the server.");
  // Stoker's own collection has another shape, and stays as it is.
  const std::string name = "mlps_" + given.collection.value_or(lower(*given.index));
  // The name follows from the text, so the script need replace no file.
  const std::string text = dump_yaml(index_configuration(dataset, given));
  const std::string file = fmt::format("{}-{}.yaml", name, sha256_hex(text).substr(0, 8));
  script.line(fmt::format("[ -s {0} ] || printf %s {1} > {0}", shell_word(file), shell_word(text)));
  const bool on_objects = lower(given.storage_type.value_or("")) == "s3";
  const auto lead = [&](const char* action) {
    return ShellWords{"vectordb",
                      action,
                      std::string(std::ranges::find(all_stores(), on_objects, &StoreKind::has_objects)->word),
                      "--vdb-engine",
                      "milvus",
                      "--vdb-index",
                      *given.index,
                      "--host",
                      *given.host,
                      "--port",
                      std::to_string(*given.port),
                      "--collection",
                      name,
                      "--config",
                      file};
  };
  const uint64_t vectors = count_at(dataset, "num_vectors");
  script.command(lead("datagen") + ShellWords{"--num-vectors", std::to_string(vectors), "--dimension",
                                              std::to_string(count_at(dataset, "dimension")), "--num-shards",
                                              std::to_string(given.num_shards.value_or(vectors / 1'000'000))},
                 run.request);
  for (int nth = 0; nth < protocol_of(run.request.workload).total(); ++nth)
    script.command(lead("run") + query_words(run), run.request);
}

}  // namespace

const SuiteSupport& suite_support() {
  static const SuiteSupport support = {.shrink = shrink_search,
                                       .rehearse_on_server = rehearse_on_milvus,
                                       .end_rehearsal_on_server = drop_rehearsed,
                                       .write_official = write_search};
  return support;
}

}  // namespace stoker::vectordb
