#pragma once

#include <memory>
#include <vector>

#include "engine/async/open_loop.h"
#include "workloads/vectordb/engine.h"
#include "workloads/vectordb/report/evidence.h"

namespace stoker::vectordb {

/// What the clients ask.
struct QuerySet {
  /// The distinct queries, and then the first again for the length of a batch, so that every batch is
  /// contiguous. Empty if the engine gives no answers.
  std::vector<float> vectors;
  uint64_t scored = 0;  ///< how many of them, from the first on, have their answers kept
};

/// One rank's clients. Batch number n of the whole job belongs to client n modulo the number of clients, so
/// neither ranks nor lanes change the work. At a rate, any free client of that lane takes it.
class QueryDriver {
 public:
  QueryDriver(const JobSpec& spec, const QuerySet& queries, Share clients)
      : spec_(spec), queries_(queries), clients_(clients) {}

  Task<void> connect(Session& session, Engine& engine);
  /// One timed phase.
  Task<void> measure(Session& session, uint32_t list);
  Task<void> disconnect(Session& session);

  /// Also of a phase that broke.
  std::vector<VectorPoint> points() const;

 private:
  struct LaneClients {
    Share clients;
    std::vector<std::unique_ptr<Searcher>> searchers;
    std::vector<VectorPoint> points;
    TimePoint started{};
  };

  Task<void> connect_lane(Lane& lane, Engine& engine);
  Task<void> disconnect_lane(Lane& lane);
  Task<void> run_lane(Lane& lane, uint32_t list);
  /// Without `arrivals`, a closed loop.
  Task<void> run_client(Lane& lane, LaneClients& own, uint64_t client, OpenLoop* arrivals);
  /// How many batches the client sends if it keeps up; in a timed closed loop, without end.
  uint64_t batches_of(uint64_t client) const;
  OpenLoop::Spec arrivals_of(const LaneClients& own) const;
  void tally(VectorPoint& point, const Batch& batch, uint64_t first_query, const BatchOutcome& outcome) const;

  const JobSpec& spec_;
  const QuerySet& queries_;
  Share clients_;
  std::vector<LaneClients> lanes_;
};

}  // namespace stoker::vectordb
