#include "workloads/vectordb/milvus/milvus.h"

#include <fmt/format.h>

#include <algorithm>

#include "engine/async/offload.h"
#include "engine/base/log.h"
#include "engine/base/signals.h"
#include "engine/base/text.h"
#include "engine/base/units.h"
#include "workloads/vectordb/milvus/collection.h"
#include "workloads/vectordb/milvus/searcher.h"
#include "workloads/vectordb/native/index.h"
#include "workloads/vectordb/report/metrics.h"

namespace stoker::milvus {
namespace {

using vectordb::Dataset;

const FindingKind kIndexBuildUnknown{
    "index_build_unknown", Effect::informs,
    "The server may have built the index with its own degree and list, and does not say."};
const FindingKind kIndexNotUsed{
    "index_not_used", Effect::voids,
    "The server compared queries with over a tenth of the vectors directly, without the index."};

/// Milvus replaces DISKANN's degree and list by those of its milvus.yaml, yet repeats the client's if asked.
bool builds_as_asked(const Dataset& dataset) { return dataset.index != "DISKANN"; }

/// Well under the 64 MB that a server takes in one request.
constexpr uint64_t kInsertBytes = 4 * kMiB;

/// The vectors, and one copy of the graph's nodes. What else a server keeps depends on its configuration.
uint64_t least_stored_bytes(const Dataset& dataset) {
  const vectordb::NodeShape shape(dataset);
  const vectordb::RecordLayout on_disk(shape.bytes());
  const uint64_t graph = dataset.index == "HNSW"
                             ? dataset.num_vectors * shape.bytes()
                             : on_disk.blocks_for(dataset.num_vectors) * on_disk.block_bytes;
  return dataset.num_vectors * dataset.dimension * sizeof(float) + graph;
}

class MilvusEngine final : public vectordb::Engine {
 public:
  MilvusEngine(const Request& request, const vectordb::VectorSettings& settings, vectordb::JobSpec spec)
      : server_(read_server(request, settings)),
        name_(read_collection_name(settings)),
        spec_(std::move(spec)),
        builds_(request.action == Action::datagen),
        collection_(server_, name_, [this] { return session_ != nullptr && session_->stopping(); }) {}

  void complete_plan(Plan& plan) override {
    plan.facts.push_back({"Server", fmt::format("{}{}, collection {}", server_.address(),
                                                server_.tls ? " with TLS" : "", name_)});
    if (!builds_as_asked(dataset())) {
      for (auto& [label, text] : plan.facts) {
        if (label == "Index")
          text =
              dataset().index + " on the milvus engine, with the degree and list of the server's milvus.yaml";
      }
    }
    const uint64_t stored = least_stored_bytes(dataset());
    vectordb::metric::kLeastSpaceBytes.slot(plan.sizing) = stored;
    plan.facts.push_back(
        {"On storage",
         fmt::format("at least {} for the vectors and the graph; the server keeps further copies",
                     format_bytes(static_cast<double>(stored)))});
    plan.needs.memory_bytes += builds_ ? 8 * kInsertBytes : spec_.query.clients * 512 * kKiB;
    if (!builds_) plan.needs.in_flight = std::max(plan.needs.in_flight, spec_.query.clients);
  }

  Task<void> check_build(Session& session) override { return check(session, &MilvusEngine::plan_build); }
  Task<void> check_index(Session& session) override { return check(session, &MilvusEngine::require_whole); }

  Task<void> build(Session& session, const vectordb::VectorSource& vectors) override {
    Cluster& cluster = session.cluster();
    const bool leads = cluster.rank() == 0;
    // Every rank has seen the collection as it was before the first one changes it.
    co_await cluster.barrier(session.loop());
    if (leads && !filled_) co_await off_loop(session.loop(), &MilvusEngine::start_afresh);
    co_await cluster.barrier(session.loop());

    const Share mine = Share{0, filled_ ? 0 : vectors.count()}.part(cluster.rank(), cluster.size());
    const PhaseSpec inserting{.name = "insert", .total_work = mine.count};
    const LaneWork insert = [this, &vectors, mine](Lane& lane) {
      return insert_share(lane, vectors, lane.index() == 0 ? mine : Share());
    };
    co_await session.run_phase(inserting, insert);
    co_await cluster.barrier(session.loop());

    const PhaseSpec indexing{.name = "index", .total_work = leads ? vectors.count() : 0};
    const LaneWork index = [this, leads](Lane& lane) {
      return finish_index(lane, leads && lane.index() == 0);
    };
    co_await session.run_phase(indexing, index);
    co_await cluster.barrier(session.loop());
  }

  Task<void> load(Session& session) override {
    log::info(fmt::format("Loading {}.", collection_.title()));
    return off_loop(session.loop(), &MilvusEngine::load_collection);
  }

  Task<std::unique_ptr<vectordb::Searcher>> connect(Lane& lane) override {
    return connect_searcher(*session_, lane, server_, name_, spec_);
  }

  Json evidence() const override {
    Json build = build_parameters(dataset());
    for (Json& value : build) {
      if (!builds_as_asked(dataset())) value = nullptr;
    }
    if (fills_sectors_) build["inline_pq"] = nullptr;
    return {{"server_version", version_.empty() ? Json() : Json(version_)},
            {"server", server_.address()},
            {"collection", name_},
            {"tls", server_.tls},
            {"build_parameters", build},
            {"unindexed_vectors", unindexed_}};
  }

 private:
  using Step = void (MilvusEngine::*)();

  const Dataset& dataset() const { return spec_.dataset; }

  Task<void> off_loop(Loop& loop, Step step) {
    const std::function<void()> work = [this, step] { (this->*step)(); };
    co_await offload(loop, work);
  }

  /// Nothing has run yet, so whatever goes wrong is a refusal.
  Task<void> check(Session& session, Step step) {
    session_ = &session;
    try {
      co_await off_loop(session.loop(), step);
    } catch (const Failure& failure) {
      throw Refusal(failure.what(), failure.fix());
    }
    if (builds_as_asked(dataset())) co_return;
    session.note(
        {kIndexBuildUnknown, fmt::format("The index's degree and build list are unknown. Stoker asks for {} "
                                         "and {}, but Milvus takes those of common.DiskIndex in its "
                                         "milvus.yaml (56 and 100 unless changed), and does not report them.",
                                         dataset().max_degree, dataset().build_list)});
  }

  bool is_milvus_lite() const { return version_.starts_with("milvus_lite"); }

  void greet() {
    version_ = collection_.server_version();
    // It accepts any index type, and then fails to load or searches by brute force.
    if (is_milvus_lite() && dataset().index != "HNSW") {
      throw Refusal(fmt::format("the server at {} is Milvus Lite ({}), which has no {} index.",
                                server_.address(), version_, dataset().index),
                    "Use HNSW, a full Milvus, or --vdb-engine native.");
    }
    if (version_ == "v2.3.5-lite" && dataset().index == "DISKANN") {
      throw Refusal(
          fmt::format(
              "the server at {} is PyPI's Milvus {}, which was compiled without DiskANN. It would accept the "
              "index, and then fail to build it for ever, with 'bad_function_call' in its log.",
              server_.address(), version_),
          "Use HNSW, a Milvus release's own image, or --vdb-engine native.");
    }
  }

  void plan_build() {
    greet();
    const std::optional<Description> found = collection_.describe();
    if (!found) return;
    if (!found->dataset) throw collection_.foreign();
    if (spec_.force) return;
    const char* fix = "Add --force to replace it, or choose another --collection.";
    if (const auto difference = first_difference(dataset(), *found->dataset)) {
      throw Refusal(fmt::format("{} holds another dataset: {}.", collection_.title(), *difference), fix);
    }
    const uint64_t rows = collection_.row_count();
    if (rows > dataset().num_vectors) {
      throw Refusal(fmt::format("{} holds {}, more than Stoker put there.", collection_.title(),
                                plural(rows, "vector")),
                    fix);
    }
    const std::optional<IndexStatus> index = collection_.index_status();
    filled_ = rows == dataset().num_vectors && index && !fills_sectors(*index) && !difference_of(*index) &&
              !index->failed;
  }

  /// Earlier releases asked for no inline codes with 0, by which the server fills each sector with them.
  bool fills_sectors(const IndexStatus& index) const {
    return dataset().inline_pq == 0 && index.parameters.contains("inline_pq") &&
           index.parameters.at("inline_pq") == "0";
  }

  /// How an index differs from the dataset's, as after somebody built it again.
  std::optional<std::string> difference_of(const IndexStatus& index) const {
    if (index.type != dataset().index || index.metric != dataset().metric_type)
      return fmt::format("a {} index by {}, not {} by {}", index.type, index.metric, dataset().index,
                         dataset().metric_type);
    const Json wanted = build_parameters(dataset());
    for (const auto& [key, value] : wanted.items()) {
      const auto found = index.parameters.find(key);
      if (key == "inline_pq" && fills_sectors(index)) continue;
      if (found != index.parameters.end() && parse_integer(found->second) != value.get<int64_t>())
        return fmt::format("an index with {} {}, not {}", key, printable(found->second), dump_json(value));
    }
    return std::nullopt;
  }

  void require_whole() {
    greet();
    const std::string title = collection_.title();
    const std::optional<Description> found = collection_.describe();
    if (!found) throw Refusal(title + " does not exist.", "Run datagen first, or give its --collection.");
    if (!found->dataset) throw collection_.foreign();
    if (const auto difference = first_difference(dataset(), *found->dataset)) {
      throw Refusal(fmt::format("{} holds another dataset: {}.", title, *difference),
                    "Leave out that flag, or run datagen with --force.");
    }
    if (const uint64_t rows = collection_.row_count(); rows != dataset().num_vectors) {
      throw Refusal(fmt::format("{} holds {} of its {}.", title, format_count(rows),
                                plural(dataset().num_vectors, "vector")),
                    "It is half-built, or was changed. Run datagen again.");
    }
    const std::optional<IndexStatus> index = collection_.index_status();
    if (const auto difference = index ? difference_of(*index) : std::nullopt)
      throw Refusal(fmt::format("{} now has {}.", title, *difference), "Run datagen again.");
    if (!index || !index->finished) {
      const std::string reason = index && !index->reason.empty() ? ": " + index->reason : "";
      throw Refusal(fmt::format("{} has no finished index{}.", title, reason), "Run datagen again.");
    }
    fills_sectors_ = fills_sectors(*index);
  }

  /// The index is declared before any vector goes in, as in the reference, so a server without it shows at
  /// once.
  void start_afresh() {
    collection_.drop_own();
    try {
      collection_.create(dataset(), spec_.num_shards);
    } catch (const Declined& declined) {
      throw Refusal(declined.what(), declined.fix());
    }
    try {
      collection_.create_index(dataset());
    } catch (const Declined& declined) {
      collection_.drop_own();
      throw Refusal(
          fmt::format("the server cannot build this {} index. {}", dataset().index, declined.what()),
          "Choose another index or other parameters. On-disk indexes need queryNode.enableDisk.");
    }
  }

  Task<void> insert_share(Lane& lane, const vectordb::VectorSource& source, Share share) {
    const uint32_t dimension = source.dimension();
    const uint64_t step = std::max<uint64_t>(kInsertBytes / (dimension * sizeof(float)), 1);
    std::vector<float> vectors;
    for (uint64_t first = share.first; first < share.end(); first += step) {
      lane.loop().throw_if_cancelled();
      vectors.resize(std::min(step, share.end() - first) * dimension);
      const std::function<void()> send = [this, &source, &vectors, first, dimension] {
        source.read(first, vectors);
        vectordb::restore_zero_vectors(dataset(), vectors);
        collection_.insert(first, vectors, dimension);
      };
      co_await offload(lane.loop(), send);
      lane.meter().add_work(vectors.size() / dimension);
    }
  }

  Task<void> finish_index(Lane& lane, bool does_it) {
    if (!does_it) co_return;
    uint64_t counted = 0;
    const std::function<void(uint64_t)> show = [&lane, &counted](uint64_t rows) {
      if (rows <= counted) return;
      lane.loop().post([&lane, fresh = rows - counted] { lane.meter().add_work(fresh); });
      counted = rows;
    };
    const std::function<void()> work = [this, &show] {
      collection_.flush(dataset());
      collection_.await_index(dataset(), show);
      collection_.compact(dataset());
      collection_.await_index(dataset(), show);
    };
    co_await offload(lane.loop(), work);
  }

  void load_collection() {
    collection_.load();
    if (!is_milvus_lite()) unindexed_ = collection_.unindexed_rows();
    if (unindexed_.value_or(0) <= dataset().num_vectors / 10) return;
    session_->note(
        {kIndexNotUsed,
         fmt::format("The server searched {} of the {} without the index or its list, because it indexes no "
                     "segment of under 1,024 rows. Use more vectors, or fewer shards.",
                     format_count(unindexed_.value_or(0)), plural(dataset().num_vectors, "vector"))});
  }

  Server server_;
  std::string name_;
  vectordb::JobSpec spec_;
  bool builds_;
  Session* session_ = nullptr;
  Collection collection_;
  std::string version_;
  std::optional<uint64_t> unindexed_;
  bool fills_sectors_ = false;
  bool filled_ = false;  ///< an earlier datagen inserted every vector
};

std::optional<Dataset> stored_dataset(const Request& request, const vectordb::VectorSettings& settings,
                                      const Site& /*site*/) {
  Collection collection(read_server(request, settings), read_collection_name(settings),
                        [] { return stop_signal() != 0; });
  collection.server_version();
  return collection.describe().value_or(Description()).dataset;
}

std::unique_ptr<vectordb::Engine> make_engine(const Request& request,
                                              const vectordb::VectorSettings& settings,
                                              const vectordb::JobSpec& spec, const Site& /*site*/) {
  if (!request.store_kind().keeps_data) {
    throw Refusal("Milvus does its own I/O, so it cannot use the null store.", "Use --vdb-engine native.");
  }
  if (spec.dataset.is_synthetic()) {
    throw Refusal("Milvus needs real vectors, and a synthetic graph has none.",
                  "Choose another --distribution, or --vdb-engine native.");
  }
  return std::make_unique<MilvusEngine>(request, settings, spec);
}

}  // namespace

vectordb::EngineKind engine_kind() { return {.stored_dataset = &stored_dataset, .make = &make_engine}; }

void drop_own_collection(const Request& request, const vectordb::VectorSettings& settings) {
  Collection collection(read_server(request, settings), read_collection_name(settings),
                        [] { return stop_signal() != 0; });
  collection.drop_own();
}

}  // namespace stoker::milvus
