#include "workloads/vectordb/milvus/collection.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <set>

#include "engine/base/log.h"
#include "engine/base/text.h"
#include "engine/base/units.h"

// Field numbers are those of milvus.proto, schema.proto and common.proto.
namespace stoker::milvus {
namespace {

using namespace std::chrono_literals;

constexpr int kInt64 = 5;
constexpr int kFloatVector = 101;
/// pymilvus's default. Zero, strong, makes searches wait for a clock tick.
constexpr int kBoundedStaleness = 2;
constexpr int kIndexNotFound = 700;
constexpr Duration kLongestWait = 24h;
constexpr const char* kVectorField = "vector";

constexpr const char* kMarkKey = "stoker.dataset";
constexpr int kMarkVersion = 1;

/// It names its collection, because a user who copies the schema or renames the collection takes it along.
std::string mark_of(const vectordb::Dataset& dataset, const std::string& name) {
  return dump_json(
      {{"made_by", "stoker"}, {"collection", name}, {"format_version", kMarkVersion}, {"dataset", dataset}},
      -1);
}

std::optional<vectordb::Dataset> read_mark(const std::string& text, const std::string& name,
                                           const std::string& title) {
  Json mark;
  try {
    mark = parse_json(text, title);
    if (lookup_text(mark, "made_by") != "stoker" || lookup_text(mark, "collection") != name)
      return std::nullopt;
  } catch (const Refusal&) {
    return std::nullopt;
  }
  try {
    if (lookup_number(mark, "format_version") == kMarkVersion)
      return mark.at("dataset").get<vectordb::Dataset>();
  } catch (const Json::exception&) {
    // The same advice holds.
  }
  throw Refusal(fmt::format("{} was made by a later Stoker, or its description was edited.", title),
                "Use that release, or another --collection.");
}

/// Milvus renames `search_list` for DISKANN alone. AISAQ would ignore it, and search with a list of 16.
const char* search_list_key(const std::string& index) {
  return index == "HNSW" ? "ef" : index == "DISKANN" ? "search_list" : "search_list_size";
}

/// Some servers give them as pairs of their own, and some as JSON under `params`.
std::map<std::string, std::string> parameters_of(const Fields& index) {
  std::map<std::string, std::string> parameters;
  for (const Fields& pair : index.messages(3)) parameters[pair.bytes(1)] = pair.bytes(2);
  const Json nested = Json::parse(index.pair(3, "params"), nullptr, /*allow_exceptions=*/false);
  if (!nested.is_object()) return parameters;
  for (const auto& [key, value] : nested.items()) {
    if (value.is_primitive())
      parameters[key] = value.is_string() ? value.get<std::string>() : dump_json(value);
  }
  return parameters;
}

/// Hits come as one list of ids, and a count for each query.
bool spread_hits(const Fields& results, uint32_t top_k, std::span<int64_t> answers) {
  const std::vector<int64_t> ids = results.message(5).message(1).numbers(1);
  const std::vector<int64_t> counts = results.numbers(6);
  const auto fits = [top_k](int64_t count) { return count >= 0 && count <= top_k; };
  if (counts.size() * top_k != answers.size() || !std::ranges::all_of(counts, fits)) return false;
  if (std::reduce(counts.begin(), counts.end()) != std::ssize(ids)) return false;
  auto next = ids.begin();
  for (size_t query = 0; query < counts.size(); ++query) {
    std::copy_n(next, counts[query], answers.begin() + query * top_k);
    next += counts[query];
  }
  return true;
}

}  // namespace

Json build_parameters(const vectordb::Dataset& dataset) {
  if (dataset.index == "HNSW") return {{"M", dataset.max_degree}, {"efConstruction", dataset.build_list}};
  Json parameters = {{"max_degree", dataset.max_degree}, {"search_list_size", dataset.build_list}};
  // To the server, -1 is none, and 0 is as many as fill the node's sector.
  if (dataset.index == "AISAQ")
    parameters["inline_pq"] = dataset.inline_pq == 0 ? -1 : int64_t{dataset.inline_pq};
  return parameters;
}

std::string Collection::title() const {
  return fmt::format("the collection '{}' at {}", name_, service_.server().address());
}

Refusal Collection::foreign() const {
  return Refusal(fmt::format("{} was not made by Stoker, which leaves it alone, even with --force.", title()),
                 "Choose another name with --collection, and run datagen.");
}

std::string Collection::server_version() {
  return printable(service_.call({.name = "GetVersion", .limit = 10s}, Message()).bytes(2));
}

std::optional<Description> Collection::describe() {
  if (service_.call({"HasCollection"}, named()).number(2) == 0) return std::nullopt;
  const Fields reply = service_.call({"DescribeCollection"}, named());
  Description description{reply.number(3), read_mark(reply.pair(13, kMarkKey), name_, title())};
  if (!description.dataset) description.dataset = read_mark(reply.message(2).bytes(2), name_, title());
  return description;
}

uint64_t Collection::row_count() {
  const Fields reply = service_.call({"GetCollectionStatistics"}, named());
  const std::optional<int64_t> rows = parse_integer(reply.pair(2, "row_count"));
  if (!rows) throw Failure(fmt::format("the server does not say how many vectors {} has.", title()));
  return *rows;
}

std::optional<IndexStatus> Collection::index_status() {
  constexpr int kFinished = 3;
  constexpr int kFailed = 4;
  try {
    for (const Fields& index : service_.call({"DescribeIndex"}, named()).messages(2)) {
      if (index.bytes(4) != kVectorField) continue;
      return IndexStatus{.type = printable(index.pair(3, "index_type")),
                         .metric = printable(index.pair(3, "metric_type")),
                         .parameters = parameters_of(index),
                         .indexed_rows = static_cast<uint64_t>(index.number(5)),
                         .pending_rows = static_cast<uint64_t>(index.number(9)),
                         // Milvus 2.3 says "finished" of an index whose every row is still pending.
                         .finished = index.number(7) == kFinished && index.number(9) == 0,
                         .failed = index.number(7) == kFailed,
                         .reason = service_.quote(index.bytes(8))};
    }
  } catch (const Declined& declined) {
    if (declined.code() != kIndexNotFound) throw;
  }
  return std::nullopt;
}

void Collection::create(const vectordb::Dataset& dataset, uint32_t shards) {
  const std::string mark = mark_of(dataset, name_);
  const Pairs shape = {{"dim", std::to_string(dataset.dimension)}};
  // The mark goes in two places: Milvus Lite forgets a description, and a server may drop an unknown
  // property.
  Message schema;
  schema.bytes(1, name_).bytes(2, mark);
  schema.message(4, Message().bytes(2, "id").number(3, 1).number(5, kInt64));
  schema.message(4, Message().bytes(2, kVectorField).number(5, kFloatVector).pairs(6, shape));
  service_.call(
      {.name = "CreateCollection", .bare_status = true},
      named().message(4, schema).number(5, shards).number(6, kBoundedStaleness).pairs(7, {{kMarkKey, mark}}));
}

void Collection::drop_own() {
  const std::optional<Description> description = describe();
  if (!description) return;
  if (!description->dataset) throw foreign();
  service_.call({.name = "DropCollection", .bare_status = true}, named());
}

void Collection::create_index(const vectordb::Dataset& dataset) {
  const Pairs index = {{"index_type", dataset.index},
                       {"metric_type", dataset.metric_type},
                       {"params", dump_json(build_parameters(dataset), -1)}};
  service_.call({.name = "CreateIndex", .bare_status = true}, named().bytes(4, kVectorField).pairs(5, index));
}

void Collection::insert(uint64_t first_id, std::span<const float> vectors, uint32_t dimension) {
  std::vector<int64_t> ids(vectors.size() / dimension);
  std::iota(ids.begin(), ids.end(), first_id);
  Message id_column;
  id_column.number(1, kInt64).bytes(2, "id").message(3, Message().message(3, Message().numbers(1, ids)));
  Message vector_column;
  vector_column.number(1, kFloatVector).bytes(2, kVectorField);
  vector_column.message(4, Message().number(1, dimension).message(2, Message().floats(1, vectors)));
  const Fields reply = service_.call(
      {"Insert"}, named().message(5, id_column).message(5, vector_column).number(7, std::ssize(ids)));
  if (reply.number(6) != std::ssize(ids)) {
    throw Failure(fmt::format("{} took {} of {}.", title(), reply.number(6), plural(ids.size(), "vector")),
                  "See the server's log.");
  }
}

/// A server shows progress only as whole segments end, so it gets time to build every vector on a few cores.
Duration Collection::patience_for(const vectordb::Dataset& dataset, Duration usual) const {
  const double effort = std::max(1.0, 1.0 * dataset.max_degree * dataset.build_list / (64 * 200));
  const double build_s =
      static_cast<double>(dataset.num_vectors) * (2e-3 + 3e-6 * dataset.dimension) * effort;
  return service_.server().io_timeout.value_or(usual) +
         from_seconds(std::min(build_s, to_seconds(kLongestWait)));
}

std::string Collection::health_complaints() {
  try {
    return service_.quote(service_.call({.name = "CheckHealth", .limit = 10s}, Message()).bytes(3));
  } catch (const Failure&) {
    return {};  // The stall is the news.
  }
}

void Collection::await(const char* task, Duration silence_limit, const std::function<Progress()>& look) {
  constexpr Duration kFirstNotice = 30s;
  std::set<std::string> seen;
  auto moved = std::chrono::steady_clock::now();
  Duration notice{};
  std::string reason;
  service_.poll_until([&] {
    const Progress progress = look();
    if (progress.finished) return true;
    const auto now = std::chrono::steady_clock::now();
    if (seen.insert(progress.state).second) {
      moved = now;
      notice = std::min(kFirstNotice, silence_limit / 2);
      reason.clear();
    }
    if (!progress.reason.empty()) reason = progress.reason;
    if (now - moved < std::min(notice, silence_limit)) return false;
    notice = 2 * notice + 1s;
    const std::string why = reason.empty() ? health_complaints() : reason;
    const std::string news = fmt::format(
        "the server was asked to {} {}, and has shown no progress for {}{}. {}.", task, title(),
        format_seconds(to_seconds(now - moved)), progress.state.empty() ? "" : " (" + progress.state + ")",
        why.empty() ? "It gives clients no reason" : "Its reason: " + why);
    if (now - moved >= silence_limit) {
      throw Failure(
          news,
          "See its log: Milvus tries a failed task again without telling clients. If it is only slow or "
          "busy, run this again with a longer --io-timeout; the vectors are kept.");
    }
    log::warn(fmt::format("{} Stoker waits up to {}.", news, format_seconds(to_seconds(silence_limit))));
    return false;
  });
}

void Collection::flush(const vectordb::Dataset& dataset) {
  const Fields sealed = service_.call({"Flush"}, named());
  // Its maps have one entry each, for this collection: the segments, and the moment.
  Message question;
  question.numbers(1, sealed.message(3).message(2).numbers(1)).number(2, sealed.message(6).number(2));
  question.bytes(4, name_);
  await("flush", patience_for(dataset, kUsualLimit),
        [&] { return Progress{service_.call({"GetFlushState"}, question).number(2) != 0}; });
}

void Collection::await_index(const vectordb::Dataset& dataset,
                             const std::function<void(uint64_t)>& on_progress) {
  await("index", patience_for(dataset, 1min), [&] {
    const std::optional<IndexStatus> status = index_status();
    if (!status || status->failed) {
      const std::string reason = status ? status->reason : "the index is gone";
      throw Failure(fmt::format("the server could not index {}: {}.", title(),
                                reason.empty() ? "it gives no reason" : reason),
                    "See the server's log.");
    }
    on_progress(status->indexed_rows);
    return Progress{status->finished,
                    fmt::format("{} indexed, {} pending", plural(status->indexed_rows, "vector"),
                                format_count(status->pending_rows)),
                    status->reason};
  });
}

void Collection::compact(const vectordb::Dataset& dataset) {
  constexpr int kExecuting = 1;
  const int64_t id = describe().value_or(Description()).id;
  const int64_t job = service_.call({"ManualCompaction"}, Message().number(1, id).bytes(4, name_)).number(2);
  if (job <= 0) return;  // There was nothing to merge.
  await("compact", patience_for(dataset, kUsualLimit), [&] {
    const Fields state = service_.call({"GetCompactionState"}, Message().number(1, job));
    return Progress{state.number(2) != kExecuting, plural(state.number(3), "plan") + " running"};
  });
}

void Collection::load() {
  constexpr int kLoading = 2;
  constexpr int kLoaded = 3;
  // Milvus Lite builds its index within this call.
  service_.call({.name = "LoadCollection", .bare_status = true, .limit = kLongestWait}, named());
  await("load", kLongestWait, [&] {
    const int64_t state = service_.call({"GetLoadState"}, Message().bytes(2, name_)).number(2);
    if (state == kLoading || state == kLoaded) return Progress{state == kLoaded};
    throw Failure(fmt::format("the server gave up loading {}.", title()), "See its log: it may lack memory.");
  });
}

std::optional<uint64_t> Collection::unindexed_rows() {
  constexpr int64_t kFewestIndexedRows = 1024;
  uint64_t rows = 0;
  try {
    for (const Fields& segment : service_.call({"GetQuerySegmentInfo"}, named()).messages(2)) {
      // Older servers name no segment's index, so the size must tell too.
      if (segment.number(7) == 0 && segment.number(5) < kFewestIndexedRows) rows += segment.number(5);
    }
  } catch (const Declined&) {
    return std::nullopt;
  }
  return rows;
}

void Collection::search(const vectordb::Dataset& dataset, uint32_t top_k, const vectordb::Batch& batch) {
  const size_t count = batch.queries.size() / dataset.dimension;
  Message queries;
  queries.bytes(1, "$0").number(2, kFloatVector);
  for (size_t query = 0; query < count; ++query) {
    queries.floats(3, batch.queries.subspan(query * dataset.dimension, dataset.dimension));
  }
  const Pairs parameters = {
      {"anns_field", kVectorField},
      {"topk", std::to_string(top_k)},
      {"metric_type", dataset.metric_type},
      {"round_decimal", "-1"},
      {"params", fmt::format(R"({{"{}":{}}})", search_list_key(dataset.index), batch.list)}};
  Message request = named();
  request.message(6, Message().message(1, queries)).number(7, 1).pairs(9, parameters);
  request.number(12, static_cast<int64_t>(count)).number(15, 1);
  const Fields reply = service_.call({.name = "Search", .limit = 24h, .is_timed = true}, request);
  if (!spread_hits(reply.message(2), top_k, batch.answers)) {
    throw Failure(fmt::format("the hits from {} do not match the queries.", title()));
  }
}

}  // namespace stoker::milvus
