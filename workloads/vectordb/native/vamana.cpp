#include "workloads/vectordb/native/vamana.h"

#include <algorithm>
#include <cmath>
#include <mutex>

#include "engine/base/random.h"
#include "engine/base/units.h"
#include "workloads/vectordb/native/candidates.h"

namespace stoker::vectordb {
namespace {

constexpr float kPruningFactor = 1.2F;

/// Lists may overflow by this much before they are pruned, so that most new edges cost no pruning.
uint32_t slack_degree(uint32_t max_degree) { return max_degree + max_degree * 3 / 10 + 1; }

uint32_t find_medoid(const Points& points) {
  std::vector<float> centre(points.width());
  for (uint32_t point = 0; point < points.count(); ++point) {
    add_scaled(centre, points[point], 1 / static_cast<float>(points.count()));
  }
  Neighbour best{INFINITY, 0};
  for (uint32_t point = 0; point < points.count(); ++point) {
    best =
        std::min(best, {distance(Measure::squared_l2, centre.data(), points[point], points.width()), point});
  }
  return best.id;
}

/// One thread's means of adding points to a graph that others are adding to.
class Linker {
 public:
  Linker(const Points& points, Graph& graph, std::span<std::mutex> locks, uint32_t max_degree)
      : points_(points), graph_(graph), locks_(locks), max_degree_(max_degree) {}

  void insert(uint32_t point, uint32_t list) {
    search_for(point, list);
    prune_into(point);
    const std::vector<uint32_t> chosen = kept_;
    for (const uint32_t neighbour : chosen) link_back(neighbour, point);
  }

  /// Cuts an overflowing list down to the degree.
  void trim(uint32_t point) {
    if (graph_.neighbours(point).size() <= max_degree_) return;
    copy_neighbours(point);
    measure_from(point);
    pool_ = measured_;
    prune_into(point);
  }

 private:
  std::mutex& lock_of(uint32_t point) { return locks_[point % locks_.size()]; }

  void copy_neighbours(uint32_t point) {
    const std::lock_guard lock(lock_of(point));
    const auto neighbours = graph_.neighbours(point);
    ids_.assign(neighbours.begin(), neighbours.end());
  }

  /// From the point to each of ids_, into measured_.
  void measure_from(uint32_t point) {
    rows_.clear();
    for (const uint32_t id : ids_) {
      rows_.push_back(points_[id]);
      for (size_t at = 0; at < std::min<size_t>(points_.width(), 128); at += 16)
        __builtin_prefetch(rows_.back() + at);
    }
    distances_.resize(ids_.size());
    distances(Measure::squared_l2, points_[point], rows_, points_.width(), distances_.data());
    measured_.clear();
    for (size_t i = 0; i < ids_.size(); ++i) measured_.push_back({distances_[i], ids_[i]});
  }

  /// Leaves in pool_ every node that a search for the point expands.
  void search_for(uint32_t point, uint32_t list) {
    candidates_.reset(list);
    seen_.clear();
    pool_.clear();
    ids_ = {graph_.entry};
    for (;;) {
      size_t fresh = 0;
      for (const uint32_t place : seen_.insert(ids_)) ids_[fresh++] = ids_[place];
      ids_.resize(fresh);
      measure_from(point);
      for (const Neighbour& candidate : measured_) candidates_.offer(candidate);
      const auto next = candidates_.expand_next();
      if (!next) return;
      if (next->id != point) pool_.push_back(*next);
      copy_neighbours(next->id);
    }
  }

  /// Whether a nearer neighbour that is already kept leads to the candidate well enough.
  bool is_covered(size_t candidate, float factor) {
    Cover& cover = covers_[candidate];
    const Neighbour& far = pool_[candidate];
    for (; cover.nearest * factor >= far.distance && cover.compared < kept_.size(); ++cover.compared) {
      if (kept_places_[cover.compared] > candidate) continue;
      const float* near = points_[kept_[cover.compared]];
      cover.nearest =
          std::min(cover.nearest, distance(Measure::squared_l2, near, points_[far.id], points_.width()));
    }
    // Copies of one vector would otherwise fill each other's lists, and cut themselves off.
    return cover.nearest * factor < far.distance || cover.nearest == 0;
  }

  /// Makes the point's list from pool_: first the edges that nothing covers, then the longer detours.
  void prune_into(uint32_t point) {
    std::sort(pool_.begin(), pool_.end());
    covers_.assign(pool_.size(), {});
    kept_.clear();
    kept_places_.clear();
    for (const float factor : {1.0F, kPruningFactor}) {
      for (size_t i = 0; i < pool_.size() && kept_.size() < max_degree_; ++i) {
        if (is_covered(i, factor)) continue;
        covers_[i].nearest = 0;
        kept_.push_back(pool_[i].id);
        kept_places_.push_back(i);
      }
    }
    const std::lock_guard lock(lock_of(point));
    graph_.set(point, kept_);
  }

  void link_back(uint32_t from, uint32_t to) {
    {
      const std::lock_guard lock(lock_of(from));
      const auto neighbours = graph_.neighbours(from);
      if (std::find(neighbours.begin(), neighbours.end(), to) != neighbours.end() || graph_.add(from, to))
        return;
      ids_.assign(neighbours.begin(), neighbours.end());
    }
    ids_.push_back(to);
    measure_from(from);
    pool_ = measured_;
    prune_into(from);
  }

  /// How near the kept neighbours come to one candidate, of those compared so far.
  struct Cover {
    float nearest = INFINITY;
    size_t compared = 0;
  };

  const Points& points_;
  Graph& graph_;
  std::span<std::mutex> locks_;
  uint32_t max_degree_;
  CandidateList candidates_;
  SeenSet seen_;
  std::vector<uint32_t> ids_;
  std::vector<const float*> rows_;
  std::vector<float> distances_;
  std::vector<Neighbour> measured_;
  std::vector<Neighbour> pool_;
  std::vector<Cover> covers_;
  std::vector<uint32_t> kept_;
  std::vector<size_t> kept_places_;  ///< in pool_
};

}  // namespace

size_t Points::width_for(uint32_t dimension, Measure measure) {
  return round_up(dimension + (measure == Measure::negative_dot ? 1 : 0), 16);
}

Points::Points(const VectorSource& vectors, std::span<const uint32_t> ids, Measure measure)
    : count_(ids.size()),
      width_(width_for(vectors.dimension(), measure)),
      rows_(ids.size() * width_ * sizeof(float)) {
  const size_t dimension = vectors.dimension();
  parallel_for(count_, 1024, [&](uint64_t first, uint64_t end) {
    for (uint64_t point = first; point < end; ++point) {
      float* row = (*this)[point];
      vectors.read(ids[point], {row, dimension});
      std::fill(row + dimension, row + width_, 0);
    }
  });
  if (measure != Measure::negative_dot) return;
  const auto squared_length = [&](uint32_t point) {
    return -distance(measure, (*this)[point], (*this)[point], dimension);
  };
  float longest = 0;
  for (uint32_t point = 0; point < count_; ++point) longest = std::max(longest, squared_length(point));
  for (uint32_t point = 0; point < count_; ++point)
    (*this)[point][dimension] = std::sqrt(longest - squared_length(point));
}

void Graph::set(uint32_t node, std::span<const uint32_t> neighbours) {
  uint32_t* row = &cells_[node * stride_];
  row[0] = neighbours.size();
  std::copy(neighbours.begin(), neighbours.end(), row + 1);
}

bool Graph::add(uint32_t node, uint32_t neighbour) {
  uint32_t* row = &cells_[node * stride_];
  if (row[0] + 1 == stride_) return false;
  row[++row[0]] = neighbour;
  return true;
}

Graph build_vamana(const Points& points, uint32_t max_degree, uint32_t list, const Advance& advance) {
  Graph graph(points.count(), slack_degree(max_degree));
  if (points.count() == 0) return graph;
  graph.entry = find_medoid(points);
  std::vector<std::mutex> locks(4096);
  // A file is often sorted by topic, and a graph grown in that order has few long edges.
  const Permutation order(points.count(), points.count());
  parallel_for(points.count(), 128, [&](uint64_t first, uint64_t end) {
    Linker linker(points, graph, locks, max_degree);
    for (uint64_t i = first; i < end; ++i) {
      if (const uint32_t point = order(i); point != graph.entry) linker.insert(point, list);
    }
    advance(end - first);
  });
  parallel_for(points.count(), 1024, [&](uint64_t first, uint64_t end) {
    Linker linker(points, graph, locks, max_degree);
    for (uint64_t point = first; point < end; ++point) linker.trim(point);
    advance(0);
  });
  return graph;
}

uint64_t vamana_bytes_per_point(uint32_t dimension, Measure measure, uint32_t max_degree) {
  return Points::width_for(dimension, measure) * sizeof(float) +
         (slack_degree(max_degree) + 2) * sizeof(uint32_t);
}

}  // namespace stoker::vectordb
