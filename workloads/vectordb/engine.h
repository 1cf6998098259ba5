#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "engine/run/session.h"
#include "engine/run/site.h"
#include "workloads/vectordb/spec.h"
#include "workloads/vectordb/vector_source.h"

// What the workload knows of a search engine. The workload owns the vectors, the ground truth, the clients
// and all timing; an engine builds an index and answers batches.
namespace stoker::vectordb {

struct VectorSettings;

inline constexpr int64_t kNoAnswer = -1;

struct Batch {
  std::span<const float> queries;  ///< whole vectors, one after another
  uint32_t list = 0;               ///< search_list or ef
  /// top_k ids for each query, nearest first. It arrives filled with kNoAnswer.
  std::span<int64_t> answers;
  uint32_t size = 0;  ///< the number of queries
  uint64_t seed = 0;  ///< stands in for the queries where there are no vectors; no two batches share one
};

/// What one batch cost. An engine that cannot see its own I/O leaves the counts at zero.
struct BatchOutcome {
  std::optional<std::string> error;  ///< the batch failed and earns nothing, but the run goes on
  uint64_t node_reads = 0;
  uint64_t code_reads = 0;
  uint64_t read_bytes = 0;
  uint64_t rounds = 0;  ///< waits for storage, each of which depended on the one before
};

/// One client's connection. It lives on one lane, and has one batch in flight at a time.
class Searcher {
 public:
  virtual ~Searcher() = default;
  /// Blocking work goes off the loop. An exception ends the run.
  virtual Task<BatchOutcome> search(const Batch& batch) = 0;
};

/// One rank's engine. Every rank makes the same calls in the same order, on its main loop unless a Lane is
/// given. `vectors` outlives the engine's use of it.
class Engine {
 public:
  virtual ~Engine() = default;

  /// Adds the engine's own settings, facts and needs to a plan whose other parts are filled in.
  /// `plan.folders` holds --storage-root, which may be empty for a server.
  virtual void complete_plan(Plan& plan) = 0;

  // datagen
  /// Refuses if the index cannot be built, or only by replacing what Stoker did not make.
  virtual Task<void> check_build(Session& session) = 0;
  /// Stores and indexes every vector, in one or more phases.
  virtual Task<void> build(Session& session, const VectorSource& vectors) = 0;

  // run
  /// Refuses unless a whole index of this dataset is there, with every vector in it.
  virtual Task<void> check_index(Session& session) = 0;
  /// False if there are no real vectors: batches then have neither queries nor answers.
  virtual bool gives_answers(Session&) const { return true; }
  /// Makes the index ready for queries.
  virtual Task<void> load(Session& session) = 0;
  /// Called for each client in an untimed phase. The searcher is destroyed on the same lane.
  virtual Task<std::unique_ptr<Searcher>> connect(Lane& lane) = 0;

  /// Saved as `engine` in the rank's evidence and shown as `metrics.engine`, such as a server's version.
  virtual Json evidence() const { return {}; }
};

/// One value of --vdb-engine.
struct EngineKind {
  /// The dataset that `datagen` left, from which `run` takes what its flags do not say. Nothing if
  /// there is none, and a Failure if a server does not say. It may block briefly, and may be missing.
  std::optional<Dataset> (*stored_dataset)(const Request& request, const VectorSettings& settings,
                                           const Site& site) = nullptr;
  /// Checks the engine's flags and touches nothing. Throws a Refusal.
  std::unique_ptr<Engine> (*make)(const Request& request, const VectorSettings& settings, const JobSpec& spec,
                                  const Site& site) = nullptr;
};

}  // namespace stoker::vectordb
