#include "workloads/vectordb/job.h"

#include <fmt/core.h>

#include <algorithm>
#include <limits>

#include "engine/async/offload.h"
#include "engine/base/files.h"
#include "engine/base/log.h"
#include "engine/base/signals.h"
#include "engine/base/units.h"
#include "engine/run/results_dir.h"
#include "workloads/vectordb/ground_truth.h"
#include "workloads/vectordb/query_driver.h"
#include "workloads/vectordb/vector_file.h"

namespace stoker::vectordb {
namespace {

/// Recall is settled long before this many answers, and the ground truth and the evidence stay bounded.
constexpr uint64_t kMostScoredIds = 100'000;
constexpr const char* kGroundTruthFolder = ".ground-truth";

class EngineJob : public Job {
 public:
  EngineJob(const Request& request, const VectorSettings& settings, const Site& site, const EngineKind& kind)
      : spec_(resolve_spec(request, settings, site, kind)),
        engine_(kind.make(request, settings, spec_, site)) {
    plan_ = make_plan(request, site, spec_);
    engine_->complete_plan(plan_);
  }

 protected:
  JobSpec spec_;
  std::unique_ptr<Engine> engine_;
};

class DatagenJob final : public EngineJob {
 public:
  using EngineJob::EngineJob;

  /// Real vectors keep all cores busy from one lane.
  uint64_t useful_lanes() const override { return spec_.dataset.is_synthetic() ? plan_.needs.in_flight : 1; }

  Task<void> preflight(Session& session) override {
    vectors_ = open_vectors(spec_.dataset);
    co_await engine_->check_build(session);
    if (spec_.dataset.distribution != "file") co_return;
    const std::string& path = spec_.dataset.vector_file;
    if (const std::string caveat = open_vector_file(path, VectorRole::data)->caveat(); !caveat.empty())
      log::warn(caveat);
    // A NaN is better found now than hours into the build.
    const std::function<void(const Advance&)> read_all = [this](const Advance& advance) {
      parallel_for(vectors_->count(), divide_up(256 * kKiB, vectors_->dimension()),
                   [&](uint64_t first, uint64_t end) {
                     std::vector<float> some((end - first) * vectors_->dimension());
                     vectors_->read(first, some);
                     advance(end - first);
                   });
    };
    const std::string label = "check the vectors";
    co_await compute(session, label, vectors_->count(), read_all);
  }

  Task<void> run(Session& session) override {
    co_await engine_->build(session, *vectors_);
    indexed_vectors_ = vectors_->count();
  }

  Json evidence() const override {
    return VectorEvidence{.engine = engine_->evidence(), .indexed_vectors = indexed_vectors_};
  }

 private:
  std::unique_ptr<VectorSource> vectors_;
  uint64_t indexed_vectors_ = 0;
};

class QueryJob final : public EngineJob {
 public:
  QueryJob(const Request& request, const VectorSettings& settings, const Site& site, const EngineKind& kind)
      : EngineJob(request, settings, site, kind),
        clients_(share_of(plan_, site.rank)),
        truth_folder_(absolute_path(join_path(results_dir_of(request.options), kGroundTruthFolder))),
        driver_(spec_, queries_, clients_) {}

  uint64_t useful_lanes() const override { return clients_.count; }

  Task<void> preflight(Session& session) override {
    if (spec_.lookup_failure) throw Refusal(*spec_.lookup_failure);
    co_await engine_->check_index(session);
    if (!engine_->gives_answers(session)) co_return;
    const std::function<void()> load = [this] { load_query_set(); };
    co_await offload(session.loop(), load);
  }

  Task<void> run(Session& session) override {
    if (queries_.scored > 0 && session.cluster().rank() == 0) {
      const auto scored =
          std::span<const float>(queries_.vectors).first(queries_.scored * spec_.dataset.dimension);
      truth_ =
          co_await obtain_ground_truth(session, spec_.dataset, scored, spec_.query.recall_k, truth_folder_);
    }
    co_await engine_->load(session);
    co_await driver_.connect(session, *engine_);
    for (const uint32_t list : spec_.query.lists) co_await driver_.measure(session, list);
  }

  Task<void> tidy(Session& session) override {
    co_await driver_.disconnect(session);
    if (queries_.scored == 0 || stop_signal() != 0) co_return;
    const std::function<void()> measure = [this] { measure_answers(); };
    co_await offload(session.loop(), measure);
  }

  Json evidence() const override {
    VectorEvidence evidence{.engine = engine_->evidence(),
                            .points = measured_.empty() ? driver_.points() : measured_,
                            .truth = true_neighbours(),
                            .tie_distances = tie_distances_};
    if (!truth_.ids.empty()) evidence.truth_vectors = spec_.dataset.num_vectors;
    if (!truth_.queries_file.empty()) evidence.queries_file = truth_.queries_file;
    return evidence;
  }

 private:
  std::vector<std::vector<int64_t>> true_neighbours() const {
    std::vector<std::vector<int64_t>> rows;
    const auto length = static_cast<std::ptrdiff_t>(spec_.query.recall_k);
    for (auto row = truth_.ids.begin(); row != truth_.ids.end(); row += length)
      rows.emplace_back(row, row + length);
    return rows;
  }

  /// Distances come from the vectors themselves, since an engine may report approximate ones.
  void measure_answers() {
    std::vector<VectorPoint> points = driver_.points();
    if (points.empty()) return;
    const Dataset& dataset = spec_.dataset;
    try {
      const auto vectors = open_vectors(dataset);
      const auto distances_of = [&](const std::vector<std::vector<int64_t>>& ids) {
        return distances_to(*vectors, measure_of(dataset.metric_type), queries_.vectors, ids,
                            spec_.query.recall_k);
      };
      for (VectorPoint& point : points) point.distances = distances_of(point.answers);
      for (const std::vector<float>& row : distances_of(true_neighbours())) {
        // A neighbour that does not exist is infinitely far, and must not make every answer a tie.
        const float last = std::ranges::max(row);
        tie_distances_.push_back(last < std::numeric_limits<float>::max()
                                     ? tie_distance(last, dataset.metric_type)
                                     : std::numeric_limits<float>::lowest());
      }
      measured_ = std::move(points);
    } catch (const Refusal& refusal) {
      // Only the first rank must have the user's file.
      log::warn(fmt::format("recall may be too low, because this host cannot find ties: {}", refusal.what()));
    }
  }

  void load_query_set() {
    const QuerySettings& query = spec_.query;
    std::vector<float>& vectors = queries_.vectors;
    vectors = load_queries(spec_.dataset, query);
    const size_t distinct = vectors.size();
    vectors.resize(distinct + size_t{query.batch_size - 1} * spec_.dataset.dimension);
    for (size_t i = distinct; i < vectors.size(); ++i) vectors[i] = vectors[i - distinct];
    queries_.scored =
        std::min<uint64_t>(query.query_vectors, std::max<uint64_t>(kMostScoredIds / query.top_k, 1000));
    queries_.scored = std::min(queries_.scored, query.queries.value_or(queries_.scored));
  }

  Share clients_;
  std::string truth_folder_;
  QuerySet queries_;
  GroundTruth truth_;
  std::vector<float> tie_distances_;
  std::vector<VectorPoint> measured_;  ///< the driver's, with their distances
  QueryDriver driver_;
};

}  // namespace

std::unique_ptr<Job> make_job(const Request& request, const VectorSettings& settings, const Site& site,
                              const EngineKind& kind) {
  if (request.action == Action::datagen) return std::make_unique<DatagenJob>(request, settings, site, kind);
  if (request.action == Action::datasize) return std::make_unique<EngineJob>(request, settings, site, kind);
  return std::make_unique<QueryJob>(request, settings, site, kind);
}

}  // namespace stoker::vectordb
