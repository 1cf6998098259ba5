#include "workloads/vectordb/native/hnsw_graph.h"

#define NO_MANUAL_VECTORIZATION  // The distances are ours, chosen at run time.
#include <hnswlib/hnswlib.h>

#include <cstring>

#include "engine/base/random.h"

namespace stoker::vectordb {
namespace {

/// What hnswlib stores of a point is only its number, so that the vectors are not held twice.
class NumberedSpace final : public hnswlib::SpaceInterface<float> {
 public:
  explicit NumberedSpace(const Points& points) : points_(&points) {}
  size_t get_data_size() override { return sizeof(uint32_t); }
  void* get_dist_func_param() override { return this; }
  hnswlib::DISTFUNC<float> get_dist_func() override {
    return [](const void* a, const void* b, const void* space) {
      const Points& points = *static_cast<const NumberedSpace*>(space)->points_;
      return distance(Measure::squared_l2, points[*static_cast<const uint32_t*>(a)],
                      points[*static_cast<const uint32_t*>(b)], points.width());
    };
  }

 private:
  const Points* points_;
};

using Hnsw = hnswlib::HierarchicalNSW<float>;

std::vector<uint32_t> neighbours_at(const Hnsw& hnsw, uint32_t internal, int level) {
  hnswlib::linklistsizeint* list = hnsw.get_linklist_at_level(internal, level);
  std::vector<uint32_t> ids;
  for (size_t i = 0; i < hnsw.getListCount(list); ++i) ids.push_back(hnsw.getExternalLabel(list[1 + i]));
  return ids;
}

}  // namespace

HnswGraph build_hnsw(const Points& points, uint32_t m, uint32_t ef_construction, const Advance& advance) {
  NumberedSpace space(points);
  Hnsw hnsw(&space, points.count(), m, ef_construction);
  const Permutation order(points.count(), points.count());
  const auto add = [&](uint64_t position) {
    const uint32_t point = order(position);
    hnsw.addPoint(&point, point);
  };
  add(0);
  parallel_for(points.count() - 1, 128, [&](uint64_t first, uint64_t end) {
    for (uint64_t i = first; i < end; ++i) add(1 + i);
    advance(end - first);
  });

  HnswGraph graph{Graph(points.count(), 2 * m)};
  graph.lowest.entry = hnsw.getExternalLabel(hnsw.enterpoint_node_);
  for (uint32_t internal = 0; internal < points.count(); ++internal) {
    const uint32_t point = hnsw.getExternalLabel(internal);
    graph.lowest.set(point, neighbours_at(hnsw, internal, 0));
    for (int level = 1; level <= hnsw.element_levels_[internal]; ++level) {
      std::vector<uint32_t> ids = neighbours_at(hnsw, internal, level);
      graph.upper.insert(graph.upper.end(),
                         {point, static_cast<uint32_t>(level), static_cast<uint32_t>(ids.size())});
      ids.resize(m);
      graph.upper.insert(graph.upper.end(), ids.begin(), ids.end());
    }
  }
  return graph;
}

uint64_t hnsw_bytes_per_point(uint32_t dimension, Measure measure, uint32_t m) {
  constexpr uint64_t kLocksAndLabels = 160;
  return Points::width_for(dimension, measure) * sizeof(float) + 2 * (2 * m + 1) * sizeof(uint32_t) +
         kLocksAndLabels;
}

}  // namespace stoker::vectordb
