// Vector search in a submission: its sets and its columns.

#include <fmt/core.h>

#include <algorithm>

#include "engine/base/files.h"
#include "engine/base/units.h"
#include "engine/record/reference_files.h"
#include "reporting/catalog/reference_run.h"
#include "reporting/catalog/saved_settings.h"
#include "reporting/submission/official_columns.h"
#include "reporting/validation/set_rules.h"
#include "workloads/vectordb/report/metrics.h"
#include "workloads/vectordb/report/published.h"
#include "workloads/vectordb/report/report.h"
#include "workloads/vectordb/report/score.h"

namespace stoker::vectordb {
namespace {

/// Holds one setting of a vector set against that of its load.
Ruling check_as_loaded(const SetUnderReview& review, const char* key) {
  const Result* load = preparation_before(review, Action::datagen);
  if (load == nullptr) return Ruling::not_applicable("the tree has no load to compare with.");
  const Json& loaded = lookup(load->settings, key);
  for (const Result* run : readable_runs(review.set)) {
    if (loaded.is_null() || lookup(run->settings, key).is_null())
      return Ruling::not_applicable(fmt::format("{} was not recorded.", key));
    if (lookup(run->settings, key) == loaded) continue;
    return Ruling::fail(fmt::format("{} was {} in the load, and {} in the runs.", key, dump_json(loaded),
                                    dump_json(lookup(run->settings, key))),
                        "Load the collection again, with the runs' flags.");
  }
  return Ruling::pass(fmt::format("{} is {} in the load and in the runs.", key, dump_json(loaded)));
}

Ruling check_same_dimension(const SetUnderReview& review) { return check_as_loaded(review, "dimension"); }
Ruling check_same_vectors(const SetUnderReview& review) { return check_as_loaded(review, "num_vectors"); }

Ruling check_index_built(const SetUnderReview& review) {
  if (preparation_before(review, Action::datagen) != nullptr) return check_as_loaded(review, "index_type");
  return Ruling::fail("the tree has no finished datagen from before the runs.",
                      "Run datagen with this --results-dir and --systemname first; `stoker suite` does.");
}

std::vector<SetRule> vector_set_rules() {
  constexpr const char* kOneCollection = "Give it in the entry itself, not under `datagen` or `run`.";
  return {{"5.1.2", "vectordb", "The dimension is that of the load", check_same_dimension, kOneCollection},
          {"5.2.1", "vectordb", "Every vector was inserted", check_same_vectors, kOneCollection},
          {"5.2.2", "vectordb", "The index was fully built", check_index_built},
          {"5.3.1", "vectordb", "Five like query runs", check_whole_set, kOneEntryFix}};
}

std::vector<OfficialBlock> vector_blocks(const SetFigures& set) {
  const auto recall = [](const Result&, const Json& summary) { return summary_recall(summary); };
  const auto iops = [](const Result& run, const Json&) {
    const auto qps = metric::kQps.number(run.metrics);
    const auto reads = metric::kReadsPerQuery.number(run.metrics);
    return qps && reads ? std::optional(*qps * *reads) : std::nullopt;
  };
  Json columns = {{kClientNodesColumn, set.client_nodes()},
                  {"Vector Count", set.fact({"num_vectors", "ground_truth_vectors"})},
                  {"Vector Dimension", set.fact({"dimension"})},
                  {"Index Type", set.fact({"index_type"})},
                  {"Queries per Sec", set.of_summary("throughput_qps")},
                  {"Query Latency (ms)", set.of_summary_if_positive("p99_latency_ms", 1, Over::worst)},
                  {"Recall Percentage", set.combine(recall, 100)},
                  {"Storage IOPs", set.combine(iops)},
                  {"Read B/W (GiB/s)", set.of_metric(metric::kReadRate, 1.0 / kGiB)}};
  return {OfficialBlock{.name = "VDB", .columns = std::move(columns)}};
}

/// The flags of the last load that began no later than this run, which may be that load itself.
Json arguments_of_load(const std::string& run_folder) {
  const std::string loads = join_path(parent_path(parent_path(absolute_path(run_folder))), "datagen");
  Json arguments;
  for (const std::string& stamp : list_folder(loads)) {
    const auto metadata = find_reference_metadata(join_path(loads, stamp));
    if (metadata && stamp <= file_name(run_folder)) arguments = lookup(read_companion(*metadata), "args");
  }
  return arguments;
}

/// Only the flags are saved in every release. What they leave to a configuration file stays unknown.
bool read_vector_settings(const SavedSettings& saved, Plan& plan) {
  const Json& flags = saved.arguments;
  if (lookup(flags, "vdb_index").is_null()) return false;
  const Json load = arguments_of_load(saved.folder);
  const Json inserted = lookup(read_companion(join_path(saved.folder, "summary.json")), "inserted_vectors");
  plan.settings = {
      {"vdb_engine", lookup(flags, "vdb_engine")},
      {"index_type", first_known({lookup(saved.summary, "index_type"), lookup(flags, "vdb_index")})},
      {"num_vectors",
       first_known({inserted, lookup(saved.summary, "num_vectors"), lookup(load, "num_vectors")})},
      {"dimension", first_known({lookup(saved.summary, "dimension"), lookup(flags, "vector_dim"),
                                 lookup(flags, "dimension")})},
      {"distribution", lookup(load, "distribution")},
      {"metric_type", lookup(load, "metric_type")},
      {"seed", lookup(flags, "seed")},
      {"search_limit", lookup(flags, "search_limit")},
      {"num_query_vectors", lookup(flags, "num_query_vectors")}};
  if (const Json& list = lookup(flags, "search_ef"); !list.is_null())
    plan.settings["search_ef"] = Json::array({list});
  if (lookup(flags, "recall_k") != lookup(flags, "search_limit"))
    plan.settings["recall_k"] = lookup(flags, "recall_k");
  const uint64_t ranks = std::max<uint64_t>(lookup(flags, "hosts").size(), 1) *
                         std::max<uint64_t>(count_at(flags, "npernode"), 1);
  plan.units = {ranks * count_at(flags, "num_query_processes")};
  plan.tunables = {{"storage_root", first_known({lookup(flags, "storage_root"),
                                                 lookup(saved.parameters, "storage.storage_root")})},
                   {"num_query_processes", plan.units[0]},
                   {"batch_size", lookup(flags, "batch_size")},
                   {"runtime", lookup(flags, "runtime")},
                   {"queries", lookup(flags, "queries")}};
  const bool uses_objects = store_named(lookup_text(flags, "data_access_protocol")).has_objects;
  plan.configuration = {{"storage_type", uses_objects ? Json("s3") : lookup(flags, "storage_type")},
                        {"can_name_storage_root", flags.contains("storage_root")}};
  return true;
}

}  // namespace

const SubmissionSpec& submission() {
  static const SubmissionSpec spec = {
      .folder = "vector_database",
      .model_has_two_levels = true,
      .protocol = {.runs = 5},
      .set_rules = vector_set_rules,
      .separation_rule = "5.4.2",
      // Whatever the engine's storage is, Stoker reaches a vector database in one way.
      .shares_storage_api = false,
      .official_blocks = vector_blocks,
      .rate_remark = at_recall,
      .read_summary = read_published_summary,
      .rebuild_summary = summary_from_statistics,
      .read_settings = read_vector_settings,
      .plan_figures = {{.kind = PlanFigure::Kind::read_latency,
                        .metric = metric::kQueryLatency.at(Percentile::p99),
                        .divisor = metric::kRoundsPerQuery}}};
  return spec;
}

}  // namespace stoker::vectordb
