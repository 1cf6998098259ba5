#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <span>
#include <utility>
#include <vector>

// The state of a best-first walk over a graph.
namespace stoker::vectordb {

struct Neighbour {
  float distance = 0;
  uint32_t id = 0;

  bool operator<(const Neighbour& other) const {
    return distance < other.distance || (distance == other.distance && id < other.id);
  }
};

/// The nearest few that a search has met, and which of them it has expanded.
class CandidateList {
 public:
  void reset(size_t capacity) {
    capacity_ = capacity;
    cursor_ = 0;
    entries_.clear();
  }

  /// Most offers are turned down, so that much is small enough to be inlined.
  void offer(Neighbour candidate) {
    if (entries_.size() < capacity_ || candidate < entries_.back().neighbour) accept(candidate);
  }

  /// The nearest that has not been expanded, which from now on has.
  std::optional<Neighbour> expand_next() {
    while (cursor_ < entries_.size() && entries_[cursor_].expanded) ++cursor_;
    if (cursor_ == entries_.size()) return std::nullopt;
    entries_[cursor_].expanded = true;
    return entries_[cursor_].neighbour;
  }

 private:
  struct Entry {
    Neighbour neighbour;
    bool expanded;
  };

  void accept(Neighbour candidate) {
    if (entries_.size() == capacity_) entries_.pop_back();
    const auto place = std::partition_point(entries_.begin(), entries_.end(),
                                            [&](const Entry& entry) { return entry.neighbour < candidate; });
    cursor_ = std::min<size_t>(cursor_, place - entries_.begin());
    entries_.insert(place, {candidate, false});
  }

  std::vector<Entry> entries_;
  size_t capacity_ = 0;
  size_t cursor_ = 0;  ///< all before it are expanded
};

/// A set of ids whose size follows the search, not the index.
class SeenSet {
 public:
  void clear() {
    std::fill(slots_.begin(), slots_.end(), kEmpty);
    size_ = 0;
  }

  /// Adds the ids, and returns the places among them of those that are new, until the next call.
  std::span<const uint32_t> insert(std::span<const uint32_t> ids) {
    while ((size_ + ids.size()) * 4 > slots_.size()) grow();
    if (places_.size() < ids.size()) places_.resize(ids.size());
    // Whether an id is new cannot be predicted, so nothing branches on it.
    size_t fresh = 0;
    for (uint32_t place = 0; place < ids.size(); ++place) {
      uint32_t& slot = slot_of(ids[place]);
      places_[fresh] = place;
      fresh += std::exchange(slot, ids[place]) == kEmpty ? 1 : 0;
    }
    size_ += fresh;
    return {places_.data(), fresh};
  }
  void insert(uint32_t id) { insert({&id, 1}); }

 private:
  static constexpr uint32_t kEmpty = 0xFFFFFFFF;

  /// The slot that holds the id, or the empty one that would.
  uint32_t& slot_of(uint32_t id) {
    const size_t mask = slots_.size() - 1;
    size_t at = (id * 0x9E3779B97F4A7C15 >> 32) & mask;
    while (std::min(slots_[at] ^ id, slots_[at] ^ kEmpty) != 0) at = (at + 1) & mask;
    return slots_[at];
  }

  void grow() {
    std::vector<uint32_t> old(std::max<size_t>(1024, slots_.size() * 2), kEmpty);
    old.swap(slots_);
    for (const uint32_t id : old) {
      if (id != kEmpty) slot_of(id) = id;
    }
  }

  std::vector<uint32_t> places_;
  std::vector<uint32_t> slots_;
  size_t size_ = 0;
};

/// Writes the ids of the nearest of `found`, as many as there is room for.
inline void answer_with_nearest(std::vector<Neighbour>& found, std::span<int64_t> answer) {
  const auto end = found.begin() + static_cast<std::ptrdiff_t>(std::min(found.size(), answer.size()));
  std::partial_sort(found.begin(), end, found.end());
  std::transform(found.begin(), end, answer.begin(), [](const Neighbour& near) { return near.id; });
}

}  // namespace stoker::vectordb
