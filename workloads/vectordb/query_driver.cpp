#include "workloads/vectordb/query_driver.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "engine/async/group.h"
#include "engine/base/random.h"

namespace stoker::vectordb {
namespace {

constexpr uint64_t kEndless = std::numeric_limits<uint64_t>::max();
/// A failure often returns at once, and a client that retried at once would only spin.
constexpr Duration kPauseAfterFailure = std::chrono::milliseconds(10);
/// A store without delays would never let the virtual clock reach the end of the run.
constexpr Duration kLeastVirtualBatch = std::chrono::milliseconds(1);

}  // namespace

Task<void> QueryDriver::connect(Session& session, Engine& engine) {
  lanes_ = std::vector<LaneClients>(session.lane_count());
  const PhaseSpec phase{.name = "connect", .timed = false};
  const LaneWork work = [this, &engine](Lane& lane) { return connect_lane(lane, engine); };
  co_await session.run_phase(phase, work);
}

Task<void> QueryDriver::connect_lane(Lane& lane, Engine& engine) {
  LaneClients& own = lanes_[lane.index()];
  own.clients = lane.share_of(clients_);
  while (own.searchers.size() < own.clients.count) {
    std::unique_ptr<Searcher> searcher = co_await engine.connect(lane);
    own.searchers.push_back(std::move(searcher));
  }
}

Task<void> QueryDriver::disconnect(Session& session) {
  if (lanes_.empty()) co_return;
  const PhaseSpec phase{.name = "disconnect", .timed = false};
  const LaneWork work = [this](Lane& lane) { return disconnect_lane(lane); };
  co_await session.run_phase(phase, work);
}

Task<void> QueryDriver::disconnect_lane(Lane& lane) {
  lanes_[lane.index()].searchers.clear();
  co_return;
}

Task<void> QueryDriver::measure(Session& session, uint32_t list) {
  const QuerySettings& query = spec_.query;
  PhaseSpec phase{.name = fmt::format("queries with a list of {}", list),
                  .duration = from_seconds(query.runtime_s.value_or(0))};
  for (uint64_t client = clients_.first; query.queries && client < clients_.end(); ++client) {
    phase.total_work += batches_of(client) * query.batch_size;
  }
  const LaneWork work = [this, list](Lane& lane) { return run_lane(lane, list); };
  co_await session.run_phase(phase, work);
}

Task<void> QueryDriver::run_lane(Lane& lane, uint32_t list) {
  LaneClients& own = lanes_[lane.index()];
  own.points.emplace_back().list = list;
  own.points.back().answers.resize(queries_.scored);
  own.started = lane.loop().now();
  std::optional<OpenLoop> arrivals;
  if (spec_.query.arrival_rate)
    arrivals.emplace(lane.loop(), arrivals_of(own), lane.meter().histogram("send_delay"));
  TaskGroup group(lane.loop());
  for (uint64_t client = own.clients.first; client < own.clients.end(); ++client)
    group.spawn(run_client(lane, own, client, arrivals ? &*arrivals : nullptr));
  if (arrivals) group.spawn(arrivals->dispatch());
  co_await group.join();
  if (!arrivals) co_return;
  VectorPoint& point = own.points.back();
  point.unsent_queries = arrivals->unsent() * spec_.query.batch_size;
  point.elapsed_s = std::max(point.elapsed_s, to_seconds(arrivals_of(own).span));
}

uint64_t QueryDriver::batches_of(uint64_t client) const {
  const QuerySettings& query = spec_.query;
  if (!query.queries && !query.arrival_rate) return kEndless;
  const uint64_t batches =
      query.queries
          ? *query.queries / query.batch_size
          : static_cast<uint64_t>(std::ceil(*query.runtime_s * *query.arrival_rate / query.batch_size));
  return Share{0, batches}.part(client, query.clients).count;
}

OpenLoop::Spec QueryDriver::arrivals_of(const LaneClients& own) const {
  const QuerySettings& query = spec_.query;
  uint64_t batches = 0;
  for (uint64_t client = own.clients.first; client < own.clients.end(); ++client)
    batches += batches_of(client);
  return {.count = batches,
          .span = from_seconds(query.queries ? static_cast<double>(*query.queries) / *query.arrival_rate
                                             : *query.runtime_s),
          .seed = derive_seed(spec_.dataset.seed, own.clients.first),
          .serves_backlog = query.queries.has_value()};
}

Task<void> QueryDriver::run_client(Lane& lane, LaneClients& own, uint64_t client, OpenLoop* arrivals) {
  const QuerySettings& query = spec_.query;
  Loop& loop = lane.loop();
  Searcher& searcher = *own.searchers[client - own.clients.first];
  VectorPoint& point = own.points.back();
  Histogram& latencies = lane.meter().histogram(vector_latency_name(point.list, query.lists.size() > 1));
  const size_t dimension = queries_.vectors.empty() ? 0 : spec_.dataset.dimension;
  std::vector<int64_t> answers(dimension == 0 ? 0 : size_t{query.batch_size} * query.top_k);
  Batch batch{.list = point.list, .answers = answers, .size = query.batch_size};

  const bool staggers = query.reference_order && !query.arrival_rate;
  const TimePoint start =
      own.started +
      from_seconds(staggers ? static_cast<double>(client) / static_cast<double>(query.clients) : 0);
  const TimePoint end = query.runtime_s ? start + from_seconds(*query.runtime_s) : TimePoint::max();
  const uint64_t batches = batches_of(client);
  // In a closed loop a batch is due when the last one ends, so waiting for this lane counts as latency.
  TimePoint due = start;
  uint64_t sent = 0;
  for (; arrivals != nullptr || sent < batches; ++sent) {
    uint64_t number = sent * query.clients + client;
    if (arrivals != nullptr) {
      const std::optional<OpenLoop::Arrival> arrival = co_await arrivals->next();
      if (!arrival) co_return;
      due = arrival->due;
      number = arrival->number / own.clients.count * query.clients + own.clients.first +
               arrival->number % own.clients.count;
    } else if (loop.now() >= end) {
      break;
    } else if (due > loop.now()) {
      co_await loop.sleep_until(due);
    } else {
      co_await loop.yield();
    }
    const uint64_t first_query =
        (query.reference_order ? number / query.clients : number) * query.batch_size % query.query_vectors;
    batch.queries =
        std::span(queries_.vectors).subspan(first_query * dimension, query.batch_size * dimension);
    batch.seed = derive_seed(derive_seed(spec_.dataset.seed, point.list), number);
    std::fill(answers.begin(), answers.end(), kNoAnswer);
    const BatchOutcome outcome = co_await searcher.search(batch);
    if (loop.is_virtual() && loop.now() == due) co_await loop.sleep_for(kLeastVirtualBatch);

    const TimePoint done = loop.now();
    tally(point, batch, first_query, outcome);
    point.elapsed_s = std::max(point.elapsed_s, to_seconds(done - own.started));
    for (uint32_t i = 0; !outcome.error && i < batch.size; ++i) {
      latencies.record(done - due);
      lane.meter().add_request(done - due);
    }
    if (!outcome.error) lane.meter().add_work(batch.size);
    if (outcome.error) point.failed_by_second[static_cast<int64_t>(point.elapsed_s)] += batch.size;
    due = outcome.error ? done + kPauseAfterFailure : done;
  }
  if (batches != kEndless) point.unsent_queries += (batches - sent) * query.batch_size;
}

void QueryDriver::tally(VectorPoint& point, const Batch& batch, uint64_t first_query,
                        const BatchOutcome& outcome) const {
  if (outcome.error) {
    point.failed_queries += batch.size;
    if (!point.first_error) point.first_error = outcome.error;
    return;
  }
  point.queries += batch.size;
  point.node_reads += outcome.node_reads;
  point.code_reads += outcome.code_reads;
  point.read_bytes += outcome.read_bytes;
  point.rounds += outcome.rounds;
  const size_t top_k = spec_.query.top_k;
  for (uint32_t i = 0; i < batch.size; ++i) {
    const uint64_t query = (first_query + i) % spec_.query.query_vectors;
    if (query >= point.answers.size() || !point.answers[query].empty()) continue;
    const auto answer = batch.answers.subspan(i * top_k, top_k);
    point.answers[query].assign(answer.begin(), answer.end());
  }
}

std::vector<VectorPoint> QueryDriver::points() const {
  std::vector<VectorPoint> merged;
  for (const LaneClients& lane : lanes_) {
    merged.resize(std::max(merged.size(), lane.points.size()));
    for (size_t i = 0; i < lane.points.size(); ++i) merged[i].merge(lane.points[i]);
  }
  return merged;
}

}  // namespace stoker::vectordb
