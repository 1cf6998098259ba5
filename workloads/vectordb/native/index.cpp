#include "workloads/vectordb/native/index.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "engine/base/digest.h"
#include "engine/base/text.h"
#include "engine/base/units.h"
#include "workloads/vectordb/kernels.h"
#include "workloads/vectordb/native/partition.h"

namespace stoker::vectordb {
namespace {

/// Parts are written side by side and resumed one by one. A million nodes of 8 KiB are still one file.
constexpr uint64_t kPartBytes = 8 * kGiB;
constexpr uint64_t kMostParts = 256;

bool is_possible(const IndexSpec& spec) {
  const auto is_vector = [&](uint32_t id) { return id < spec.dataset.num_vectors; };
  return is_possible(spec.dataset) && (spec.dataset.pq_bytes > 0 || spec.dataset.index == "HNSW") &&
         spec.folders >= 1 && spec.folders <= kMostParts && spec.shards >= 1 &&
         spec.upper_lists <= 64 * spec.dataset.num_vectors &&
         std::all_of(spec.entry_points.begin(), spec.entry_points.end(), is_vector);
}

}  // namespace

STOKER_JSON_FIELDS(IndexSpec, index_format, dataset, folders, shards, entry_points, upper_lists)

std::string IndexSpec::stamp() const {
  const Dataset& d = dataset;
  const std::string identity =
      fmt::format("{} {} {} {} {} {} {} {} {} {} {} {} {}", d.index, d.num_vectors, d.dimension,
                  d.metric_type, d.distribution, d.seed, d.vector_file_digest, d.max_degree, d.build_list,
                  d.inline_pq, d.pq_bytes, folders, shards);
  return fmt::format("stoker vector index {} {}\n", index_format, sha256_hex(identity).substr(0, 16));
}

IndexSpec parse_index_spec(const Claim& claim) {
  const std::string folder = printable(claim.folder);
  if (claim.workload != "vectordb") {
    throw Refusal(
        fmt::format("{} holds the data of {}, not a vector index.", folder, printable(claim.workload)),
        "Choose another --storage-root or --collection.");
  }
  if (lookup_number(claim.details, "index_format").value_or(0) > kIndexFormat) {
    throw Refusal(fmt::format("the index in {} is from a later Stoker.", folder),
                  "Upgrade Stoker to use it.");
  }
  try {
    if (auto spec = claim.details.get<IndexSpec>(); is_possible(spec)) return spec;
  } catch (const Json::exception&) {
    // A wrong type is as damaged as a wrong value.
  }
  throw Refusal(fmt::format("the description of the index in {} is damaged.", folder),
                "Restore its JSON files, or remove the folder and run datagen again.");
}

NodeShape::NodeShape(const Dataset& dataset)
    : num_vectors(dataset.num_vectors),
      dimension(dataset.dimension),
      degree(dataset.index == "HNSW" ? 2 * dataset.max_degree : dataset.max_degree),
      inline_pq(dataset.inline_pq),
      pq_bytes(dataset.pq_bytes) {}

uint64_t NodeShape::bytes() const { return round_up(code_offset(inline_pq), sizeof(float)); }

std::span<const uint32_t> NodeShape::neighbours(const std::byte* node) const {
  const auto* list = reinterpret_cast<const uint32_t*>(node + list_offset());
  uint32_t largest = 0;
  for (uint64_t i = 0; i < std::min<uint64_t>(list[0], degree); ++i) largest = std::max(largest, list[1 + i]);
  if (list[0] > degree || largest >= num_vectors)
    throw_damaged("the index", "a node names neighbours that do not exist");
  return {list + 1, list[0]};
}

void NodeShape::set_neighbours(std::span<std::byte> node, std::span<const uint32_t> neighbours) const {
  auto* list = reinterpret_cast<uint32_t*>(node.data() + list_offset());
  list[0] = neighbours.size();
  std::copy(neighbours.begin(), neighbours.end(), list + 1);
}

Index::Index(IndexSpec index_spec, std::vector<std::string> index_folders)
    : spec(std::move(index_spec)),
      folders(std::move(index_folders)),
      shape(spec.dataset),
      nodes(split("nodes", shape.bytes())),
      codes(is_hnsw() ? RecordSet{RecordLayout(1)} : split("codes", shape.pq_bytes)) {}

RecordFile Index::file_at(size_t folder, const std::string& name, uint64_t record_bytes, uint64_t first,
                          uint64_t count) const {
  const std::string path = folders.empty() ? name : join_path(folders[folder % folders.size()], name);
  return {path + ".bin", spec.stamp(), RecordLayout(record_bytes), first, count};
}

RecordSet Index::split(const std::string& kind, uint64_t record_bytes) const {
  const uint64_t count = dataset().num_vectors;
  const RecordLayout node_layout(shape.bytes());
  const uint64_t parts =
      std::min(divide_up(node_layout.blocks_for(count) * node_layout.block_bytes, kPartBytes), kMostParts);
  RecordSet set{RecordLayout(record_bytes), divide_up(count, round_up(parts, spec.folders))};
  for (uint64_t first = 0; first < count; first += set.per_part) {
    const size_t part = set.parts.size();
    set.parts.push_back(file_at(part, fmt::format("{}-{}", kind, part), record_bytes, first,
                                std::min(set.per_part, count - first)));
  }
  return set;
}

RecordFile Index::pivots() const {
  return file_at(0, "pivots", kCentroids * sizeof(float), 0, shape.dimension);
}

RecordFile Index::layers() const {
  return file_at(0, "layers", (3 + dataset().max_degree) * sizeof(uint32_t), 0, spec.upper_lists);
}

RecordFile Index::partition() const {
  return file_at(0, "partition", sizeof(ShardPair), 0, shape.num_vectors);
}

RecordFile Index::shard(uint32_t number, uint64_t members) const {
  return file_at(number, fmt::format("shard-{}", number), (1 + shard_degree()) * sizeof(uint32_t), 0,
                 1 + members);
}

uint32_t Index::shard_degree() const {
  // As in DiskANN: a node's two lists overlap, so that two thirds each about fill it.
  return spec.shards == 1 ? shape.degree : std::max<uint32_t>(2, shape.degree * 2 / 3);
}

std::vector<RecordFile> Index::files() const {
  std::vector<RecordFile> all = nodes.parts;
  all.insert(all.end(), codes.parts.begin(), codes.parts.end());
  if (!dataset().is_synthetic()) all.push_back(is_hnsw() ? layers() : pivots());
  return all;
}

uint64_t Index::bytes() const {
  uint64_t total = 0;
  for (const RecordFile& file : files()) total += file.bytes() + file.sums_bytes();
  return total;
}

}  // namespace stoker::vectordb
