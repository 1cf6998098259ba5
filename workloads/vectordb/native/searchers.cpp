#include "workloads/vectordb/native/searchers.h"

#include <algorithm>

#include "engine/base/random.h"
#include "workloads/vectordb/native/candidates.h"
#include "workloads/vectordb/native/synthetic.h"

namespace stoker::vectordb {
namespace {

class BeamSearcher final : public Searcher {
 public:
  BeamSearcher(const LoadedIndex& loaded, GraphReader reader, uint32_t top_k)
      : loaded_(loaded),
        shape_(loaded.index.shape),
        measure_(measure_of(loaded.index.dataset().metric_type)),
        codes_on_storage_(loaded.index.is_aisaq()),
        reader_(std::move(reader)),
        top_k_(top_k) {}

  Task<BatchOutcome> search(const Batch& batch) override {
    BatchOutcome outcome;
    for (size_t i = 0; i < batch.size; ++i) {
      const std::span<const float> query = batch.queries.subspan(i * shape_.dimension, shape_.dimension);
      start(query, batch.list);
      while (choose_beam()) {
        co_await reader_.read_nodes(beam_, outcome);
        expand_beam(query);
        if (!unread_.empty()) co_await reader_.read_codes(unread_, outcome);
        offer_neighbours();
      }
      answer_with_nearest(expanded_, batch.answers.subspan(i * top_k_, top_k_));
    }
    co_return outcome;
  }

 private:
  void start(std::span<const float> query, uint32_t list) {
    loaded_.quantizer->tabulate(measure_, query, table_);
    candidates_.reset(list);
    seen_.clear();
    expanded_.clear();
    codes_.clear();
    for (const auto& code : loaded_.entry_codes) codes_.push_back(code.data());
    score();
    const size_t best = std::min_element(scores_.begin(), scores_.end()) - scores_.begin();
    const uint32_t entry = loaded_.index.spec.entry_points[best];
    seen_.insert(entry);
    candidates_.offer({static_cast<float>(scores_[best]), entry});
  }

  bool choose_beam() {
    beam_.clear();
    while (beam_.size() < reader_.beam_width()) {
      const auto next = candidates_.expand_next();
      if (!next) break;
      beam_.push_back(next->id);
    }
    return !beam_.empty();
  }

  /// Notes each node's exact distance, and sorts its new neighbours by whether their codes are at hand.
  void expand_beam(std::span<const float> query) {
    ids_.clear();
    codes_.clear();
    unread_.clear();
    // What a device has just written is in no cache, and the lists are needed one after another.
    for (size_t i = 0; i < beam_.size(); ++i) {
      const std::byte* list = reader_.node(i) + shape_.list_offset();
      for (size_t at = 0; at <= shape_.degree * sizeof(uint32_t); at += 64) __builtin_prefetch(list + at);
    }
    for (size_t i = 0; i < beam_.size(); ++i) {
      const std::byte* node = reader_.node(i);
      expanded_.push_back(
          {distance(measure_, query.data(), NodeShape::vector(node), query.size()), beam_[i]});
      const std::span<const uint32_t> neighbours = shape_.neighbours(node);
      for (const uint32_t place : seen_.insert(neighbours)) {
        const uint32_t id = neighbours[place];
        if (codes_on_storage_ && place >= shape_.inline_pq) {
          unread_.push_back(id);
          continue;
        }
        const std::byte* code = codes_on_storage_ ? node + shape_.code_offset(place) : loaded_.resident[id];
        for (size_t at = 0; at < shape_.pq_bytes; at += 64) __builtin_prefetch(code + at);
        ids_.push_back(id);
        codes_.push_back(reinterpret_cast<const uint8_t*>(code));
      }
    }
  }

  void offer_neighbours() {
    for (size_t i = 0; i < unread_.size(); ++i) {
      ids_.push_back(unread_[i]);
      codes_.push_back(reader_.code(i));
    }
    score();
    for (size_t i = 0; i < ids_.size(); ++i) candidates_.offer({static_cast<float>(scores_[i]), ids_[i]});
  }

  void score() {
    scores_.resize(codes_.size());
    score_codes(table_.data(), shape_.pq_bytes, codes_, scores_.data());
  }

  const LoadedIndex& loaded_;
  NodeShape shape_;
  Measure measure_;
  bool codes_on_storage_;
  GraphReader reader_;
  uint32_t top_k_;
  std::vector<uint16_t> table_;
  CandidateList candidates_;
  SeenSet seen_;
  std::vector<Neighbour> expanded_;
  std::vector<uint32_t> beam_;
  std::vector<uint32_t> unread_;
  std::vector<uint32_t> ids_;
  std::vector<const uint8_t*> codes_;
  std::vector<uint32_t> scores_;
};

class SyntheticSearcher final : public Searcher {
 public:
  SyntheticSearcher(const Index& index, GraphReader reader, bool keeps_data)
      : index_(index), shape_(index.shape), reader_(std::move(reader)), keeps_data_(keeps_data) {}

  Task<BatchOutcome> search(const Batch& batch) override {
    BatchOutcome outcome;
    for (uint64_t query = 0; query < batch.size; ++query) {
      Random random(derive_seed(batch.seed, query));
      beam_.assign(1, 0);
      for (uint64_t left = batch.list; left > 0;) {
        co_await reader_.read_nodes(beam_, outcome);
        left -= beam_.size();
        list_unread();
        if (!unread_.empty()) co_await reader_.read_codes(unread_, outcome);
        step(random, std::min<uint64_t>(left, reader_.beam_width()));
      }
    }
    co_return outcome;
  }

 private:
  uint32_t neighbour(size_t in_beam, uint64_t place) const {
    if (!keeps_data_) return synthetic_neighbour(index_.dataset(), beam_[in_beam], place);
    const uint32_t id =
        reinterpret_cast<const uint32_t*>(reader_.node(in_beam) + shape_.list_offset())[1 + place];
    if (id >= shape_.num_vectors) throw_damaged("the index", "a node names neighbours that do not exist");
    return id;
  }

  void list_unread() {
    unread_.clear();
    for (size_t i = 0; reader_.has_codes() && i < beam_.size(); ++i) {
      for (uint64_t place = shape_.inline_pq; place < shape_.degree; ++place)
        unread_.push_back(neighbour(i, place));
    }
  }

  /// The next beam is known only from the bytes of this one.
  void step(Random& random, uint64_t width) {
    next_.clear();
    const uint64_t first_place = random.below(shape_.degree);
    for (uint64_t i = 0; i < width; ++i)
      next_.push_back(neighbour(i % beam_.size(), (first_place + i) % shape_.degree));
    beam_.swap(next_);
  }

  const Index& index_;
  NodeShape shape_;
  GraphReader reader_;
  bool keeps_data_;
  std::vector<uint32_t> beam_;
  std::vector<uint32_t> next_;
  std::vector<uint32_t> unread_;
};

class HnswSearcher final : public Searcher {
 public:
  HnswSearcher(const LoadedIndex& loaded, uint32_t top_k)
      : loaded_(loaded),
        shape_(loaded.index.shape),
        measure_(measure_of(loaded.index.dataset().metric_type)),
        top_k_(top_k) {}

  Task<BatchOutcome> search(const Batch& batch) override {
    for (size_t i = 0; i < batch.size; ++i) {
      query_ = &batch.queries[i * shape_.dimension];
      search_lowest(descend(), batch.list);
      answer_with_nearest(expanded_, batch.answers.subspan(i * top_k_, top_k_));
    }
    co_return BatchOutcome();
  }

 private:
  void measure(std::span<const uint32_t> ids) {
    rows_.clear();
    for (const uint32_t id : ids) {
      rows_.push_back(NodeShape::vector(loaded_.resident[id]));
      __builtin_prefetch(rows_.back());
    }
    distances_.resize(ids.size());
    distances(measure_, query_, rows_, shape_.dimension, distances_.data());
  }

  Neighbour descend() {
    const std::span<const uint32_t> entry = std::span(loaded_.index.spec.entry_points).first(1);
    measure(entry);
    Neighbour best{distances_[0], entry[0]};
    for (uint32_t level = loaded_.top_level; level > 0;) {
      const uint32_t from = best.id;
      const std::span<const uint32_t> ids = loaded_.upper_neighbours(from, level);
      measure(ids);
      for (size_t i = 0; i < ids.size(); ++i) best = std::min(best, {distances_[i], ids[i]});
      if (best.id == from) --level;
    }
    return best;
  }

  void search_lowest(Neighbour entry, uint32_t list) {
    candidates_.reset(list);
    seen_.clear();
    expanded_.clear();
    seen_.insert(entry.id);
    candidates_.offer(entry);
    while (const auto next = candidates_.expand_next()) {
      expanded_.push_back(*next);
      ids_.clear();
      const std::span<const uint32_t> neighbours = shape_.neighbours(loaded_.resident[next->id]);
      for (const uint32_t place : seen_.insert(neighbours)) ids_.push_back(neighbours[place]);
      measure(ids_);
      for (size_t i = 0; i < ids_.size(); ++i) candidates_.offer({distances_[i], ids_[i]});
    }
  }

  const LoadedIndex& loaded_;
  NodeShape shape_;
  Measure measure_;
  uint32_t top_k_;
  const float* query_ = nullptr;
  CandidateList candidates_;
  SeenSet seen_;
  std::vector<Neighbour> expanded_;
  std::vector<uint32_t> ids_;
  std::vector<const float*> rows_;
  std::vector<float> distances_;
};

}  // namespace

GraphReader::GraphReader(Loop& loop, const NodeShape& shape, std::shared_ptr<OpenSet> open_nodes,
                         std::shared_ptr<OpenSet> open_codes, uint32_t beam_width)
    : beam_width_(beam_width),
      nodes_(loop, std::move(open_nodes), beam_width, RecordFetcher::Sharing::never) {
  if (!open_codes) return;
  codes_.emplace(loop, std::move(open_codes), beam_width * (shape.degree - shape.inline_pq),
                 RecordFetcher::Sharing::by_block);
}

Task<void> GraphReader::read_nodes(std::span<const uint32_t> ids, BatchOutcome& outcome) {
  const uint64_t reads = co_await nodes_.fetch(ids);
  outcome.node_reads += reads;
  outcome.read_bytes += reads * nodes_.read_bytes();
  ++outcome.rounds;
}

Task<void> GraphReader::read_codes(std::span<const uint32_t> ids, BatchOutcome& outcome) {
  const uint64_t reads = co_await codes_->fetch(ids);
  outcome.code_reads += reads;
  outcome.read_bytes += reads * codes_->read_bytes();
  ++outcome.rounds;
}

std::unique_ptr<Searcher> make_beam_searcher(const LoadedIndex& loaded, GraphReader reader, uint32_t top_k) {
  return std::make_unique<BeamSearcher>(loaded, std::move(reader), top_k);
}

std::unique_ptr<Searcher> make_synthetic_searcher(const Index& index, GraphReader reader, bool keeps_data) {
  return std::make_unique<SyntheticSearcher>(index, std::move(reader), keeps_data);
}

std::unique_ptr<Searcher> make_hnsw_searcher(const LoadedIndex& loaded, uint32_t top_k) {
  return std::make_unique<HnswSearcher>(loaded, top_k);
}

}  // namespace stoker::vectordb
