#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <span>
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

  void offer(Neighbour candidate) {
    if (entries_.size() == capacity_) {
      if (!(candidate < entries_.back().neighbour)) return;
      entries_.pop_back();
    }
    const auto place = std::partition_point(entries_.begin(), entries_.end(),
                                            [&](const Entry& entry) { return entry.neighbour < candidate; });
    cursor_ = std::min<size_t>(cursor_, place - entries_.begin());
    entries_.insert(place, {candidate, false});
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

  /// Returns whether the id is new.
  bool insert(uint32_t id) {
    if (size_ * 4 >= slots_.size()) grow();
    const size_t mask = slots_.size() - 1;
    size_t at = (id * 0x9E3779B97F4A7C15 >> 32) & mask;
    for (; slots_[at] != kEmpty; at = (at + 1) & mask) {
      if (slots_[at] == id) return false;
    }
    slots_[at] = id;
    ++size_;
    return true;
  }

 private:
  static constexpr uint32_t kEmpty = 0xFFFFFFFF;

  void grow() {
    std::vector<uint32_t> old(std::max<size_t>(1024, slots_.size() * 2), kEmpty);
    old.swap(slots_);
    size_ = 0;
    for (const uint32_t id : old) {
      if (id != kEmpty) insert(id);
    }
  }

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
