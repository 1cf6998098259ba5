#include "workloads/vectordb/report/rules.h"

#include <fmt/core.h>

#include "engine/base/files.h"
#include "engine/base/text.h"
#include "engine/base/units.h"
#include "reporting/catalog/reference_run.h"
#include "reporting/rules/general_rules.h"
#include "workloads/vectordb/report/metrics.h"
#include "workloads/vectordb/report/score.h"

namespace stoker::vectordb {
namespace {

Ruling scale_is_defined(const RunIdentity& /*run*/, const Plan& plan) {
  const uint64_t vectors = count_at(plan.settings, "num_vectors");
  const uint64_t dimension = count_at(plan.settings, "dimension");
  if (vectors == 0) return Ruling::not_applicable("the run does not say how many vectors there are.");
  const std::string scale =
      fmt::format("{} of dimension {}", plural(vectors, "vector"), format_count(dimension));
  if ((vectors == 10'000'000 || vectors == 1'000'000) && dimension == 1536)
    return Ruling::pass(scale + " is a defined scale.");
  return Ruling::fail(scale + " is not a defined scale.",
                      "Use 10,000,000 or 1,000,000 vectors of dimension 1536.");
}

/// A run starts only on an index whose stored description equals its own settings.
Ruling index_was_whole(const Evidence& evidence, const Result& result) {
  if (metric::kQueries.in(result.metrics).is_null()) return Ruling::not_applicable("the run did not finish.");
  return Ruling::pass(fmt::format("before the first query, a finished {} index held all {} of dimension {}.",
                                  lookup_text(evidence.plan.settings, "index_type"),
                                  plural(count_at(evidence.plan.settings, "num_vectors"), "vector"),
                                  count_at(evidence.plan.settings, "dimension")));
}

Ruling recall_is_reported(const Evidence& /*evidence*/, const Result& result) {
  const auto recall = metric::kRecall.number(result.metrics);
  if (!recall) return Ruling::fail("the run has no recall.", "Run it again, to its end.");
  if (*recall < kLeastRecall)
    return Ruling::fail(fmt::format("recall is {:.3f}, next to none.", *recall),
                        "Raise --search-ef, or build the index again.");
  return Ruling::pass(fmt::format("recall is {:.3f}, computed outside the timed loop.", *recall));
}

Ruling reference_recall_is_reported(const Plan& /*plan*/, const Result& result) {
  return recall_is_reported({}, result);
}

/// The rules name no least number of queries. mlpstorage's checker has only this least time.
Ruling lasts_long_enough(const RunIdentity& /*run*/, const Plan& plan) {
  constexpr double kLeastRuntimeS = 30;
  const auto seconds = lookup_number(plan.tunables, "runtime");
  if (!seconds) return Ruling::not_applicable("no run is ended by its time.");
  const std::string detail = fmt::format("the queries go on for {}.", format_seconds(*seconds));
  return *seconds >= kLeastRuntimeS ? Ruling::pass(detail)
                                    : Ruling::fail(detail, "Give --runtime 30, or more.");
}

Ruling has_all_figures(const Json& summary) {
  for (const Metric* figure : {&metric::kReferenceQps, &metric::kReferenceMeanMs, &metric::kReferenceP95Ms,
                               &metric::kReferenceP99Ms, &metric::kReferenceP999Ms}) {
    if (!figure->number(summary))
      return Ruling::fail(fmt::format("{} is missing.", figure->key), "Run it again, to its end.");
  }
  return Ruling::pass("the query rate and all four latencies are reported.");
}

Ruling vector_metrics_are_reported(const Evidence& /*evidence*/, const Result& result) {
  return has_all_figures(metric::kReference.in(result.metrics));
}

Ruling reference_metrics_are_reported(const Plan& /*plan*/, const Result& result) {
  return has_all_figures(summary_of_run(result));
}

Ruling covers_all_vectors(uint64_t covered, const Plan& plan) {
  const uint64_t vectors = count_at(plan.settings, "num_vectors");
  const std::string detail =
      fmt::format("the ground truth covers {} of {}.", format_count(covered), plural(vectors, "vector"));
  return covered == vectors ? Ruling::pass(detail) : Ruling::fail(detail, "Run it again, to its end.");
}

Ruling reference_truth_covers_all(const Plan& plan, const Result& result) {
  const Json verdict = read_companion(join_path(result.run_dir.value_or(""), "result_verdict.json"));
  const uint64_t covered = count_at(verdict, "flat_setup.total_vectors");
  if (covered == 0 || count_at(plan.settings, "num_vectors") == 0)
    return Ruling::not_applicable("the run does not say what its ground truth covers.");
  return covers_all_vectors(covered, plan);
}

Ruling truth_covers_all(const Evidence& evidence, const Result& /*result*/) {
  return covers_all_vectors(
      evidence.ranks.empty() ? 0 : count_at(evidence.ranks[0].workload, "truth_vectors"), evidence.plan);
}

Ruling storage_root_is_given(const RunIdentity& run, const Plan& plan) {
  if (run.action != Action::run) return Ruling::not_applicable("this is not a run.");
  if (!lookup_text(plan.tunables, "storage_root").empty()) return one_folder_a_host(run, plan);
  if (lookup(plan.configuration, "can_name_storage_root") == false)
    return Ruling::not_applicable("this release of mlpstorage has no flag for it.");
  if (lower(lookup_text(plan.configuration, "storage_type")) == "s3")
    return Ruling::not_applicable("the server keeps its data in an object store.");
  return Ruling::fail(
      "no --storage-root was given.",
      "Name the folder in which the server keeps its data. If it keeps it in an object store, "
      "give --storage-type s3.");
}

Ruling engine_is_milvus(const RunIdentity& /*run*/, const Plan& plan) {
  const std::string engine = lookup_text(plan.settings, "vdb_engine");
  if (engine == "milvus") return Ruling::pass("the database is Milvus.");
  return Ruling::fail(fmt::format("the {} engine is not a database that the rules list.", engine),
                      "Use --vdb-engine milvus.");
}

Ruling index_is_listed(const RunIdentity& /*run*/, const Plan& plan) {
  const std::string index = lookup_text(plan.settings, "index_type");
  if (index == "DISKANN" || index == "HNSW" || index == "AISAQ")
    return Ruling::pass(fmt::format("the index is {}.", index));
  return Ruling::fail(fmt::format("{} is not a listed index.", index), "Use DISKANN, HNSW or AISAQ.");
}

Ruling only_listed_parameters_change(const RunIdentity& /*run*/, const Plan& plan) {
  const Json fixed = {{"distribution", "uniform"}, {"seed", 42},
                      {"search_limit", 10},        {"recall_k", 10},
                      {"num_query_vectors", 1000}, {"query_order", "reference"}};
  for (const auto& [key, value] : fixed.items()) {
    const Json& given = lookup(plan.settings, key);
    if (!given.is_null() && given != value)
      return Ruling::fail(fmt::format("{} is {}, not {}.", key, dump_json(given), dump_json(value)),
                          "Leave it at its default.");
  }
  if (!lookup(plan.settings, "query_file").is_null())
    return Ruling::fail("the queries come from a file.", "Leave out --query-file.");
  if (!lookup(plan.tunables, "arrival_rate").is_null())
    return Ruling::fail("queries arrive at a fixed rate, not in a closed loop.", "Leave out --arrival-rate.");
  if (lookup(plan.settings, "search_ef").size() > 1)
    return Ruling::fail("the run sweeps several list sizes.", "Give --search-ef one.");
  return Ruling::pass("only listed parameters differ from the reference's.");
}

}  // namespace

std::vector<Rule> rules() {
  const std::string workload = "vectordb";
  return {
      {"5.1.1", workload, "The dataset has a defined scale", scale_is_defined},
      {"5.1.2", workload, "The dimension is that of the load", nullptr, index_was_whole},
      {"5.2.1", workload, "Every vector was inserted", nullptr, index_was_whole},
      {"5.2.2", workload, "The index was fully built", nullptr, index_was_whole},
      {"5.3.2", workload, "Recall is reported", nullptr, recall_is_reported, reference_recall_is_reported},
      {"5.3.3", workload, "A run is long enough", lasts_long_enough},
      {"5.3.4", workload, "The query rate and latencies are reported", nullptr, vector_metrics_are_reported,
       reference_metrics_are_reported},
      {"5.3.5", workload, "The ground truth covers every vector", nullptr, truth_covers_all,
       reference_truth_covers_all},
      {"5.4.1", workload, "The server's data folder is named", storage_root_is_given},
      {"5.6.2", workload, "The database is Milvus", engine_is_milvus},
      {"5.6.3", workload, "The index is DISKANN, HNSW or AISAQ", index_is_listed},
      {"5.6.4", workload, "Only listed parameters change", only_listed_parameters_change}};
}

}  // namespace stoker::vectordb
