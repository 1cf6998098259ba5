#include "workloads/vectordb/native/native_engine.h"

#include <fmt/core.h>

#include <algorithm>

#include "engine/base/text.h"
#include "engine/base/units.h"
#include "engine/record/tree.h"
#include "workloads/vectordb/native/generation.h"
#include "workloads/vectordb/native/index_folder.h"
#include "workloads/vectordb/native/searchers.h"
#include "workloads/vectordb/report/metrics.h"
#include "workloads/vectordb/settings.h"

namespace stoker::vectordb {
namespace {

std::vector<std::vector<std::string>> index_folders(const Request& request, const VectorSettings& settings,
                                                    const Site& site) {
  const std::string name = settings.collection_name();
  if (name != folder_name(name))
    settings.collection.refuse("cannot name a folder.", "Use letters, digits, '_' and '-'.");
  return place_folders(request, kFolderFlag, name, site);
}

std::optional<IndexSpec> peek_spec(const Site& site, const std::string& folder, const char* file) {
  const std::optional<std::string> text = site.peek(join_path(folder, file));
  if (!text) return std::nullopt;
  return parse_index_spec(parse_claim(folder, file, *text));
}

std::optional<Dataset> stored_native_dataset(const Request& request, const VectorSettings& settings,
                                             const Site& site) {
  const auto spec = peek_spec(site, index_folders(request, settings, site)[site.rank][0], kClaimFile);
  return spec ? std::optional(spec->dataset) : std::nullopt;
}

IndexSpec planned_spec(const ByteSize& build_memory, const JobSpec& job, const Site& site, size_t folders) {
  IndexSpec spec{.dataset = job.dataset, .folders = static_cast<uint32_t>(folders)};
  if (!job.query.lists.empty()) return spec;
  // Every rank must come to the same number of shards.
  uint64_t budget = kToEnd;
  for (const Host& host : site.hosts) {
    const auto ranks = std::count_if(site.hosts.begin(), site.hosts.end(),
                                     [&](const Host& other) { return other.name == host.name; });
    budget = std::min(budget, host.memory_bytes / 2 / ranks);
  }
  spec.shards = shards_within(spec.dataset, build_memory.value_or(budget));
  if (build_memory.given() && spec.dataset.index == "HNSW" && build_memory_bytes(spec) > *build_memory) {
    build_memory.refuse(fmt::format("is less than the {} that HNSW needs: it is one graph in memory.",
                                    format_bytes(static_cast<double>(build_memory_bytes(spec)))),
                        "Raise it, or use DISKANN or AISAQ, which are built in shards.");
  }
  return spec;
}

class NativeEngine final : public Engine {
 public:
  NativeEngine(const Request& request, const VectorSettings& settings, const JobSpec& job, const Site& site)
      : job_(job),
        rank_(site.rank),
        builds_(request.action == Action::datagen),
        folders_(index_folders(request, settings, site)),
        index_(planned_spec(settings.build_memory, job, site, folders_[rank_].size()), folders_[rank_]),
        loaded_(index_) {}

  void complete_plan(Plan& plan) override {
    plan.folders = folders_;
    plan.direct = true;
    plan.direct_unit_bytes = kSectorBytes;
    plan.direct_unit = "the 4 KiB sector of an index";
    plan.writes = builds_;
    const FolderGroups groups(plan);
    const std::vector<int>& peers = groups.peers(rank_);
    const Builders builders{
        static_cast<uint64_t>(std::find(peers.begin(), peers.end(), rank_) - peers.begin()), peers.size()};
    generation_.emplace(index_, builders, groups.count(), job_.force);

    plan.sizing.update(metrics_of({{metric::kTotalBytes, index_.bytes()},
                                   {metric::kNodeReadBytes, index_.nodes.layout.block_bytes},
                                   {metric::kSearchMemoryBytes, LoadedIndex::bytes_for(index_, false)}}));
    plan.facts.push_back(
        {"On storage",
         fmt::format("{}, with nodes of {} bytes in blocks of {}",
                     format_bytes(static_cast<double>(index_.bytes())), format_count(index_.shape.bytes()),
                     format_bytes(static_cast<double>(index_.nodes.layout.block_bytes)))});
    job_.query.lists.empty() ? plan_build(plan, groups.count()) : plan_search(plan);
  }

  Task<void> check_build(Session& session) override { return generation_->check(session); }

  Task<void> build(Session& session, const VectorSource& vectors) override {
    // A store that keeps nothing cannot give back the intermediate files of a real build.
    if (!session.storage().keeps_data()) index_.spec.dataset.distribution = "synthetic";
    return generation_->run(session, vectors);
  }

  Task<void> check_index(Session& session) override {
    if (!session.storage().keeps_data()) co_return;
    std::optional<IndexSpec> first;
    for (const std::string& folder : folders_[rank_]) {
      const IndexSpec spec = co_await read_finished_spec(session, folder);
      if (!first) first = spec;
      if (spec.folders != index_.spec.folders || spec.stamp() != first->stamp()) {
        throw Refusal(fmt::format("the index in {} was built over {}, and not over these.", printable(folder),
                                  plural(spec.folders, "folder")),
                      "Give --storage-root the folders that datagen had.");
      }
    }
    index_ = Index(first.value(), folders_[rank_]);
    co_await require_whole_index(session.storage(), index_);
  }

  bool gives_answers(Session& session) const override {
    return !job_.dataset.is_synthetic() && session.storage().keeps_data();
  }

  Task<void> load(Session& session) override {
    walks_ = !gives_answers(session);
    lanes_.resize(session.lane_count());
    return loaded_.load(session, job_.verify);
  }

  Task<std::unique_ptr<Searcher>> connect(Lane& lane) override {
    const QuerySettings& query = job_.query;
    if (index_.is_hnsw() && !walks_) co_return make_hnsw_searcher(loaded_, query.top_k);
    LaneFiles& files = lanes_[lane.index()];
    std::shared_ptr<OpenSet> nodes = files.nodes.lock();
    std::shared_ptr<OpenSet> codes = files.codes.lock();
    if (!nodes) nodes = co_await OpenSet::open(lane.storage(), index_.nodes, loaded_.node_sums);
    if (!codes && stored_codes_per_node() > 0)
      codes = co_await OpenSet::open(lane.storage(), index_.codes, loaded_.code_sums);
    files = {nodes, codes};
    GraphReader reader(lane.loop(), index_.shape, nodes, codes, query.beam_width);
    if (walks_) co_return make_synthetic_searcher(index_, std::move(reader), lane.storage().keeps_data());
    co_return make_beam_searcher(loaded_, std::move(reader), query.top_k);
  }

  Json evidence() const override {
    Json facts = {{"index_bytes", index_.bytes()},
                  {"node_read_bytes", index_.nodes.layout.block_bytes},
                  {"build_shards", index_.spec.shards}};
    facts.update(builds_ ? generation_->evidence()
                         : Json{{"resident_bytes", LoadedIndex::bytes_for(index_, job_.verify)}});
    return facts;
  }

 private:
  /// They close with the lane's last searcher.
  struct LaneFiles {
    std::weak_ptr<OpenSet> nodes;
    std::weak_ptr<OpenSet> codes;
  };

  uint64_t stored_codes_per_node() const {
    return index_.is_aisaq() ? index_.shape.degree - index_.shape.inline_pq : 0;
  }

  void plan_build(Plan& plan, uint64_t copies) const {
    plan.needs.files = copies * 2 * index_.files().size();
    plan.needs.space_bytes = plan.needs.write_bytes = copies * (index_.bytes() + intermediate_bytes(index_));
    plan.needs.memory_bytes = build_memory_bytes(index_.spec);
    plan.needs.in_flight =
        index_.nodes.parts.size() + (index_.dataset().is_synthetic() ? 0 : index_.spec.shards);
    plan.sizing.update(metrics_of(
        {{metric::kBuildMemoryBytes, plan.needs.memory_bytes}, {metric::kBuildShards, index_.spec.shards}}));
    if (index_.spec.shards > 1)
      plan.facts.push_back({"Build", plural(index_.spec.shards, "shard") + ", each in memory in its turn"});
  }

  void plan_search(Plan& plan) const {
    const QuerySettings& query = job_.query;
    const uint64_t clients = plan.units[rank_];
    plan.needs.memory_bytes += LoadedIndex::bytes_for(index_, job_.verify);
    plan.needs.in_flight = 8;
    if (index_.is_hnsw()) return;
    plan.settings["beam_width"] = plan.configuration["beam_width"] = query.beam_width;
    const uint64_t buffers = query.beam_width * (index_.nodes.layout.block_bytes +
                                                 stored_codes_per_node() * index_.codes.layout.block_bytes);
    const uint64_t tables =
        index_.shape.pq_bytes * kCentroids * sizeof(uint16_t) + 16 * index_.shape.degree * query.lists.back();
    plan.needs.memory_bytes += clients * (buffers + (index_.dataset().is_synthetic() ? 0 : tables));
    const uint64_t open_files =
        2 * index_.nodes.parts.size() * std::min<uint64_t>(clients, plan.hosts[rank_].cores);
    plan.needs.in_flight =
        std::max({plan.needs.in_flight, open_files,
                  clients * query.beam_width * std::max<uint64_t>(1, stored_codes_per_node())});
  }

  Task<IndexSpec> read_finished_spec(Session& session, const std::string& folder) const {
    const std::optional<Claim> claim = co_await read_claim(session.storage(), folder, kClaimFile);
    if (!claim)
      throw Refusal(fmt::format("there is no index in {}.", printable(folder)),
                    "Run datagen first, with the same index, --storage-root and --collection.");
    session.lock_folder(folder, false);
    const std::optional<Claim> manifest = co_await read_claim(session.storage(), folder, kManifestFile);
    if (!manifest)
      throw Refusal(fmt::format("the index in {} is half-built.", printable(folder)),
                    "Run the same datagen again: it resumes.");
    IndexSpec spec = parse_index_spec(*manifest);
    if (spec.entry_points.empty() || first_difference(job_.dataset, spec.dataset)) {
      throw Refusal(fmt::format("the manifest in {} is not that of this index.", printable(folder)),
                    "Run datagen with --force.");
    }
    co_return spec;
  }

  JobSpec job_;
  int rank_;
  bool builds_;
  std::vector<std::vector<std::string>> folders_;
  Index index_;
  std::optional<Generation> generation_;
  LoadedIndex loaded_;
  bool walks_ = false;
  std::vector<LaneFiles> lanes_;
};

std::unique_ptr<Engine> make_native_engine(const Request& request, const VectorSettings& settings,
                                           const JobSpec& job, const Site& site) {
  if (job.dataset.index == "HNSW" && job.dataset.is_synthetic()) {
    throw Refusal(
        "HNSW searches real vectors in memory, so it has no synthetic graph and no use for the null store.",
        "Use DISKANN or AISAQ.");
  }
  return std::make_unique<NativeEngine>(request, settings, job, site);
}

}  // namespace

EngineKind native_engine() { return {.stored_dataset = stored_native_dataset, .make = make_native_engine}; }

Task<Removed> clean_native_index(Session& session, const Claim& claim) {
  const std::string stamp = parse_index_spec(claim).stamp();
  const Removed removed =
      co_await remove_index_files(session.storage(), claim.folder, stamp, Removal::everything);
  co_return removed;
}

}  // namespace stoker::vectordb
