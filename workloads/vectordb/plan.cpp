#include <fmt/format.h>

#include "engine/base/files.h"
#include "engine/base/text.h"
#include "engine/base/units.h"
#include "workloads/vectordb/job.h"
#include "workloads/vectordb/report/metrics.h"
#include "workloads/vectordb/settings.h"

namespace stoker::vectordb {
namespace {

Json dataset_settings(const JobSpec& spec) {
  const Dataset& dataset = spec.dataset;
  Json keys = {{"vdb_engine", spec.engine},
               {"index_type", dataset.index},
               {"num_vectors", dataset.num_vectors},
               {"dimension", dataset.dimension},
               {"distribution", dataset.distribution},
               {"metric_type", dataset.metric_type},
               {"seed", dataset.seed},
               {"max_degree", dataset.max_degree},
               {"search_list_size", dataset.build_list}};
  if (dataset.index == "AISAQ") keys["inline_pq"] = dataset.inline_pq;
  if (dataset.pq_bytes > 0) keys["pq_bytes"] = dataset.pq_bytes;
  return keys;
}

void describe_dataset(const JobSpec& spec, Plan& plan) {
  const Dataset& dataset = spec.dataset;
  const uint64_t raw_bytes = dataset.num_vectors * dataset.dimension * sizeof(float);
  plan.settings = dataset_settings(spec);
  plan.sizing = metrics_of({{metric::kNumVectors, dataset.num_vectors},
                            {metric::kDimension, dataset.dimension},
                            {metric::kVectorBytes, raw_bytes},
                            {metric::kTotalBytes, nullptr}});
  const std::string kind =
      dataset.distribution == "file" ? "from " + printable(dataset.vector_file) : dataset.distribution;
  plan.facts.push_back({"Vectors", fmt::format("{} × {}, {}, {} ({})", format_count(dataset.num_vectors),
                                               format_count(dataset.dimension), kind, dataset.metric_type,
                                               format_bytes(static_cast<double>(raw_bytes)))});
  plan.facts.push_back(
      {"Index", fmt::format("{} on the {} engine, degree {}, built with a list of {}", dataset.index,
                            spec.engine, dataset.max_degree, dataset.build_list)});
}

void describe_queries(const JobSpec& spec, Plan& plan) {
  const QuerySettings& query = spec.query;
  plan.settings.update({{"search_limit", query.top_k},
                        {"search_ef", query.lists},
                        {"num_query_vectors", query.query_vectors},
                        {"query_order", query.reference_order ? "reference" : "spread"}});
  if (query.recall_k != query.top_k) plan.settings["recall_k"] = query.recall_k;
  plan.tunables.update({{"num_query_processes", query.clients},
                        {"batch_size", query.batch_size},
                        {"runtime", query.runtime_s},
                        {"queries", query.queries},
                        {"arrival_rate", query.arrival_rate}});
  plan.facts.push_back({"Queries", fmt::format("the nearest {} with a list of {}; {}", query.top_k,
                                               fmt::join(query.lists, ", then "),
                                               query.queries ? format_count(*query.queries) + " of them"
                                                             : "for " + format_seconds(*query.runtime_s))});
  plan.facts.push_back(
      {"Load", fmt::format("{}, batches of {}, {}", plural(query.clients, "client"), query.batch_size,
                           query.arrival_rate ? format_number(*query.arrival_rate) + " queries a second"
                                              : "closed loop")});
  const auto points = static_cast<double>(query.lists.size());
  if (query.runtime_s) plan.needs.seconds = points * *query.runtime_s;
  if (query.queries && query.arrival_rate)
    plan.needs.seconds = points * static_cast<double>(*query.queries) / *query.arrival_rate;
  if (!spec.dataset.is_synthetic()) {
    plan.needs.memory_bytes +=
        (uint64_t{query.query_vectors} + query.batch_size) * spec.dataset.dimension * sizeof(float);
  }
}

/// Keys that --config-file takes back.
Json configuration_of(const JobSpec& spec, const Plan& plan) {
  Json keys = plan.settings;
  for (const auto& [key, value] : plan.tunables.items()) {
    if (!value.is_null()) keys[key] = value;
  }
  if (!spec.dataset.vector_file.empty()) keys["vector_file"] = spec.dataset.vector_file;
  if (!spec.query.query_file.empty()) keys["query_file"] = spec.query.query_file;
  return keys;
}

}  // namespace

Plan make_plan(const Request& request, const Site& site, const JobSpec& spec) {
  const bool searches = !spec.query.lists.empty();
  Plan plan;
  plan.model = spec.engine + "/" + spec.dataset.index;
  plan.hosts = site.hosts;
  plan.units = searches ? place_units(spec.query.clients, site, "client")
                        : std::vector<uint64_t>(site.hosts.size(), 1);
  plan.folders.resize(site.hosts.size());
  if (spec.storage_root) plan.folders = place_folders(request, kFolderFlag, "", site);
  plan.needs.memory_bytes = 32 * kMiB;
  describe_dataset(spec, plan);
  plan.tunables["storage_root"] = spec.storage_root;
  if (searches) describe_queries(spec, plan);
  plan.configuration = configuration_of(spec, plan);
  // Rule 5.4.1 asks for no folder of a server that keeps its data in an object store.
  if (const auto type = read_settings(request).storage_type.optional())
    plan.configuration["storage_type"] = *type;
  if (!spec.dataset.vector_file.empty())
    plan.settings["vector_file_digest"] = spec.dataset.vector_file_digest;
  if (!spec.query.query_file.empty()) plan.settings["query_file"] = file_name(spec.query.query_file);
  if (searches && !request.is_whatif())
    plan.facts.push_back({"Runs", "rule 5.3.1 asks for five, which --loops 5 makes"});
  return plan;
}

}  // namespace stoker::vectordb
