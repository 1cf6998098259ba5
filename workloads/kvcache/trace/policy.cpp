#include "workloads/kvcache/trace/policy.h"

#include <algorithm>
#include <utility>

namespace stoker::kvcache::trace {

RecencyList::Place RecencyList::place_of(uint64_t key) const {
  if (dense_keys_) return key < dense_places_.size() ? dense_places_[key] : kAbsent;
  const auto found = places_.find(key);
  return found == places_.end() ? kAbsent : found->second;
}

void RecencyList::find(std::span<const uint64_t> keys, std::vector<Place>& places) const {
  places.assign(keys.size(), kAbsent);
  if (size() == 0) return;
  if (dense_keys_) {
    for (size_t i = 0; i < keys.size(); ++i)
      places[i] = keys[i] < dense_places_.size() ? dense_places_[keys[i]] : kAbsent;
    return;
  }
  Place last = kAbsent;
  for (size_t i = 0; i < keys.size(); ++i) {
    // A prefix was last used in this same order, which spares most lookups.
    last = nodes_[last].newer;
    if (last == kAbsent || nodes_[last].key != keys[i]) last = place_of(keys[i]);
    places[i] = last;
  }
}

void RecencyList::link(Place place) {
  nodes_[place].older = nodes_[kAbsent].older;
  nodes_[place].newer = kAbsent;
  nodes_[nodes_[place].older].newer = place;
  nodes_[kAbsent].older = place;
}

void RecencyList::unlink(Place place) {
  const Node& node = nodes_[place];
  nodes_[node.older].newer = node.newer;
  nodes_[node.newer].older = node.older;
}

void RecencyList::touch(Place place) {
  unlink(place);
  link(place);
}

void RecencyList::insert(uint64_t key, uint64_t number) {
  if (unused_.empty()) {
    unused_.push_back(static_cast<Place>(nodes_.size()));
    nodes_.emplace_back();
  }
  const Place place = unused_.back();
  unused_.pop_back();
  nodes_[place] = {key, number};
  link(place);
  if (dense_keys_) {
    if (key >= dense_places_.size()) dense_places_.resize(key + 1);
    dense_places_[key] = place;
  } else {
    places_[key] = place;
  }
}

/// Reused places scatter a prompt's blocks, until each step along the list misses the processor's cache.
void RecencyList::put_in_order() {
  const std::vector<Node> scattered = std::exchange(nodes_, std::vector<Node>(1));
  nodes_.reserve(scattered.size());
  unused_.clear();
  removed_since_ordered_ = 0;
  for (Place place = scattered[kAbsent].newer; place != kAbsent; place = scattered[place].newer)
    insert(scattered[place].key, scattered[place].number);
}

RecencyList::Node RecencyList::remove_oldest() {
  constexpr uint64_t kTurnoversBetweenOrderings = 8;
  if (++removed_since_ordered_ > kTurnoversBetweenOrderings * nodes_.size()) put_in_order();
  const Place place = nodes_[kAbsent].newer;
  unlink(place);
  if (dense_keys_) {
    dense_places_[nodes_[place].key] = kAbsent;
  } else {
    places_.erase(nodes_[place].key);
  }
  unused_.push_back(place);
  return nodes_[place];
}

std::vector<uint64_t> RecencyList::numbers() const {
  std::vector<uint64_t> all;
  all.reserve(size());
  for (Place place = nodes_[kAbsent].newer; place != kAbsent; place = nodes_[place].newer)
    all.push_back(nodes_[place].number);
  std::ranges::sort(all);
  return all;
}

std::span<const uint8_t> SeenKeys::note(std::span<const uint64_t> keys) {
  constexpr size_t kRemembered = 1 << 22;
  if (recent_.size() >= kRemembered) earlier_ = std::exchange(recent_, {});
  answer_.clear();
  for (const uint64_t key : keys)
    answer_.push_back(!recent_.insert(key).second || earlier_.contains(key) ? 1 : 0);
  return answer_;
}

void Policy::count_hits(size_t blocks, Decision& decision) const {
  size_t at = 0;
  for (; at < blocks && (in_gpu_[at] | in_memory_[at]) != 0; ++at)
    decision.memory_hits += in_gpu_[at] == 0 ? 1 : 0;
  decision.hits = decision.hits_without_storage = at;
  while (at < blocks && (in_gpu_[at] | in_memory_[at] | in_storage_[at]) != 0) ++at;
  if (at - decision.hits < rules_.least_match) return;
  for (; decision.hits < at; ++decision.hits) {
    if (in_gpu_[decision.hits] != 0) continue;
    if (in_memory_[decision.hits] != 0) {
      ++decision.memory_hits;
    } else {
      decision.reads.push_back(storage_.at(in_storage_[decision.hits]).number);
    }
  }
}

void Policy::keep_in_memory(RecencyList& tier, uint64_t capacity, std::span<const uint64_t> keys,
                            const std::vector<RecencyList::Place>& places) {
  if (capacity == 0) return;
  for (size_t i = 0; i < keys.size(); ++i) places[i] != 0 ? tier.touch(places[i]) : tier.insert(keys[i], 0);
  left_memory_.clear();
  while (tier.size() > capacity) left_memory_.push_back(tier.remove_oldest().key);
}

void Policy::decide(std::span<const uint64_t> keys, Decision& decision) {
  decide(keys, rules_.admit == Admit::second_use ? seen_.note(keys) : std::span<const uint8_t>(), decision);
}

void Policy::decide(std::span<const uint64_t> keys, std::span<const uint8_t> seen, Decision& decision) {
  decision.memory_hits = 0;
  decision.reads.clear();
  decision.writes.clear();
  decision.evictions.clear();
  decision.first_write = written_;
  gpu_.find(keys, in_gpu_);
  memory_.find(keys, in_memory_);
  storage_.find(keys, in_storage_);
  count_hits(keys.size(), decision);

  keep_in_memory(gpu_, rules_.gpu, keys, in_gpu_);
  keep_in_memory(memory_, rules_.memory, keys, in_memory_);
  // Without a memory tier, every block leaves memory at once.
  const bool writes_back = rules_.admit == Admit::on_eviction && rules_.gpu + rules_.memory > 0;
  const auto write = [&](uint64_t key, uint64_t after_blocks) {
    storage_.insert(key, written_++);
    decision.writes.push_back(after_blocks);
  };
  for (size_t i = 0; i < keys.size(); ++i) {
    if (in_storage_[i] != RecencyList::kAbsent) {
      if (!rules_.oldest_first) storage_.touch(in_storage_[i]);
    } else if (!writes_back && (rules_.admit != Admit::second_use || seen[i] != 0)) {
      write(keys[i], i + 1);
    }
  }
  for (size_t i = 0; writes_back && i < left_memory_.size(); ++i) {
    if (!storage_.contains(left_memory_[i])) write(left_memory_[i], 0);
  }

  if (storage_.size() <= rules_.storage) return;
  const auto kept =
      rules_.storage - static_cast<uint64_t>(rules_.evict_share * static_cast<double>(rules_.storage));
  while (storage_.size() > kept) decision.evictions.push_back(storage_.remove_oldest().number);
}

}  // namespace stoker::kvcache::trace
