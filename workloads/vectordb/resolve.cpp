// What a job will do, from its settings, its vector files and the stored index.
#include <fmt/core.h>

#include <algorithm>

#include "engine/base/files.h"
#include "engine/base/text.h"
#include "engine/base/units.h"
#include "engine/run/run_flags.h"
#include "workloads/vectordb/job.h"
#include "workloads/vectordb/settings.h"
#include "workloads/vectordb/vector_file.h"

namespace stoker::vectordb {
namespace {

/// For a row whose upper limit depends on other settings.
void require_at_most(const Count& row, uint64_t most) {
  if (row.given() && *row > most)
    row.refuse(fmt::format("must be at most {} here, not {}.", format_count(most), format_count(*row)),
               "Lower it.");
}

/// Takes the shape, and the metric if the file names one. Settings may only agree, or ask for fewer
/// vectors.
void adopt_vector_file(const Request& request, const VectorSettings& settings, bool stored,
                       Dataset& dataset) {
  const std::string path = absolute_path(*settings.vector_file);
  const auto file = open_vector_file(path, VectorRole::data);
  const std::string name = printable(path);
  if (settings.distribution.value_or("file") != "file")
    settings.distribution.refuse("cannot go with --vector-file.", "Leave one of them out.");
  if (settings.dimension.given() && dataset.dimension != file->dimension()) {
    settings.dimension.refuse(fmt::format("is {}, but the vectors in {} have dimension {}.",
                                          dataset.dimension, name, file->dimension()),
                              "Leave it out.");
  }
  if (settings.num_vectors.value_or(0) > file->count()) {
    settings.num_vectors.refuse(
        fmt::format("is more than the {} in {}.", plural(file->count(), "vector"), name),
        "Lower it, or leave it out.");
  }
  if (const std::string metric = file->metric_type(); !metric.empty()) {
    if (settings.metric_type.given() && dataset.metric_type != metric) {
      settings.metric_type.refuse(
          fmt::format("is {}, but {} is made for {}.", dataset.metric_type, name, metric), "Leave it out.");
    }
    dataset.metric_type = metric;
  }
  if (!stored && !settings.num_vectors.given()) dataset.num_vectors = file->count();
  dataset.dimension = file->dimension();
  dataset.distribution = "file";
  dataset.vector_file = path;
  dataset.vector_file_digest = digest_of(*file);
  if (request.action != Action::datagen || *RunFlags(request).dry_run) return;
  dataset.vector_file_time = change_time_of(path);
  dataset.vector_file_checksum = checksum_of(*file, dataset.num_vectors);
}

Dataset resolve_dataset(const Request& request, const VectorSettings& settings,
                        const std::optional<Dataset>& stored) {
  Dataset dataset = stored.value_or(Dataset{.num_vectors = request.is_whatif() ? 1'000'000U : 10'000'000U,
                                            .distribution = request.is_whatif() ? "clustered" : "uniform"});
  const auto take = [&](const auto& row, auto& value) {
    if (row.given() || (!stored && row.has_value())) value = *row;
  };
  dataset.index = *settings.index;
  take(settings.num_vectors, dataset.num_vectors);
  take(settings.dimension, dataset.dimension);
  take(settings.seed, dataset.seed);
  take(settings.metric_type, dataset.metric_type);
  take(settings.distribution, dataset.distribution);
  take(settings.max_degree, dataset.max_degree);
  take(settings.build_list, dataset.build_list);
  if (settings.vector_file.given()) adopt_vector_file(request, settings, stored.has_value(), dataset);
  if (dataset.distribution == "file" && dataset.vector_file_digest.empty())
    settings.vector_file.refuse("is missing.", "Name the file, or choose another --distribution.");
  // Nothing that is written there comes back, so no real graph can be searched.
  if (!request.store_kind().keeps_data) dataset.distribution = "synthetic";

  require_at_most(settings.inline_pq, dataset.max_degree);
  if (dataset.index == "AISAQ") take(settings.inline_pq, dataset.inline_pq);
  if (!stored) dataset.inline_pq = std::min(dataset.inline_pq, dataset.max_degree);

  const bool has_own_codes = settings.is_native() && dataset.index != "HNSW";
  if (settings.pq_bytes.given() && !has_own_codes)
    settings.pq_bytes.refuse("is for the native DISKANN and AISAQ.", "Leave it out.");
  // Milvus's budget: an eighth of the vector's bytes, up to 512.
  if (!stored && has_own_codes) dataset.pq_bytes = std::min<uint64_t>(divide_up(dataset.dimension, 2), 512);
  require_at_most(settings.pq_bytes, dataset.dimension);
  take(settings.pq_bytes, dataset.pq_bytes);
  return dataset;
}

std::vector<uint32_t> resolve_lists(const VectorSettings& settings, uint32_t top_k) {
  if (!settings.lists.given()) {
    std::vector<uint32_t> lists = {200};
    if (settings.mode.value_or("") == "sweep") lists = {25, 50, 100, 200, 400};
    std::erase_if(lists, [&](uint32_t list) { return list < top_k; });
    return lists.empty() ? std::vector{top_k} : lists;
  }
  std::vector<uint32_t> lists = *settings.lists;
  if (lists.front() < top_k) {
    settings.lists.refuse(
        fmt::format("has {}, too short a list for {}.", lists.front(), plural(top_k, "answer")),
        "Raise it, or lower --search-limit.");
  }
  return lists;
}

void resolve_query_vectors(const VectorSettings& settings, const Dataset& dataset, QuerySettings& query) {
  const Text& file = settings.query_file;
  query.query_vectors = *settings.query_vectors;
  if (dataset.is_synthetic()) {
    if (file.given()) file.refuse("needs real vectors, and a synthetic graph has none.", "Leave it out.");
    return;
  }
  if (file.given()) query.query_file = absolute_path(*file);
  if (!file.given() && is_hdf5_name(dataset.vector_file)) query.query_file = dataset.vector_file;
  if (query.query_file.empty()) return;
  const uint64_t held = open_vector_file(query.query_file, VectorRole::queries)->count();
  if (settings.query_vectors.given() && query.query_vectors > held) {
    settings.query_vectors.refuse(
        fmt::format("is more than the {} in {}.", plural(held, "vector"), printable(query.query_file)),
        "Lower it, or leave it out.");
  }
  query.query_vectors = std::min<uint64_t>(query.query_vectors, held);
}

void resolve_extent(const VectorSettings& settings, QuerySettings& query) {
  if (settings.runtime.given() && settings.queries.given())
    settings.queries.refuse("cannot go with --runtime.", "Give one of them.");
  query.queries = settings.queries.optional();
  if (settings.passes.given()) query.queries = *settings.passes * query.query_vectors;
  if (settings.mode.value_or("") == "query_count" && !query.queries)
    settings.mode.refuse("is query_count, but --queries is missing.", "Say how many queries to send.");
  if (query.queries) {
    query.queries = round_up(*query.queries, query.batch_size);
  } else {
    query.runtime_s = *settings.runtime;
  }
  query.arrival_rate = settings.arrival_rate.optional();
  if (query.arrival_rate &&
      static_cast<double>(query.queries.value_or(0)) / *query.arrival_rate > kYearSeconds)
    settings.arrival_rate.refuse("would take over a year to send the queries.",
                                 "Raise it, or lower --queries.");
}

QuerySettings resolve_queries(const Request& request, const VectorSettings& settings, const Site& site,
                              const Dataset& dataset) {
  QuerySettings query;
  query.clients = settings.clients.value_or(site.hosts.size());
  if (*settings.distributed || settings.npernode.given()) {
    const uint64_t groups = site.hosts.size() * settings.npernode.value_or(1);
    require_at_most(settings.clients, kMostClients / groups);
    query.clients = settings.clients.value_or(1) * groups;
  }
  require_at_most(settings.batch_size, kMostAtOnce);
  query.batch_size = *settings.batch_size;
  require_at_most(settings.top_k, dataset.num_vectors);
  query.top_k = std::min(*settings.top_k, dataset.num_vectors);
  query.recall_k = std::min<uint64_t>(settings.recall_k.value_or(query.top_k), query.top_k);
  query.lists = resolve_lists(settings, query.top_k);
  query.beam_width = *settings.beam_width;
  query.reference_order =
      settings.query_order.value_or(request.is_whatif() ? "spread" : "reference") == "reference";
  resolve_query_vectors(settings, dataset, query);
  resolve_extent(settings, query);
  return query;
}

}  // namespace

JobSpec resolve_spec(const Request& request, const VectorSettings& settings, const Site& site,
                     const EngineKind& engine) {
  const bool searches = request.action != Action::datagen && request.action != Action::datasize;
  JobSpec spec{.engine = *settings.engine,
               .storage_root = settings.storage_root.optional(),
               .force = *settings.force,
               .verify = *RunFlags(request).verify};
  std::optional<Dataset> stored;
  try {
    if (searches && request.action != Action::configview && engine.stored_dataset != nullptr)
      stored = engine.stored_dataset(request, settings, site);
  } catch (const Failure& failure) {
    spec.lookup_failure.emplace(failure.what(), failure.fix());
  }
  if (stored && !is_possible(*stored))
    throw Refusal("the stored description of the index is damaged.", "Run datagen with --force.");

  spec.dataset = resolve_dataset(request, settings, stored);
  if (const auto difference = stored ? first_difference(spec.dataset, *stored) : std::nullopt) {
    throw Refusal(fmt::format("the stored index is another: {}.", *difference),
                  "Leave that out, or run datagen with it and --force.");
  }
  if (searches) spec.query = resolve_queries(request, settings, site, spec.dataset);
  spec.num_shards =
      settings.num_shards.value_or(std::clamp<uint64_t>(spec.dataset.num_vectors / 1'000'000, 1, 10));
  return spec;
}

}  // namespace stoker::vectordb
