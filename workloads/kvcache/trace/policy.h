// What a server's tiers hold, request by request. It does no I/O, so sizing and replay count alike.
#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <cstdint>
#include <limits>
#include <span>
#include <vector>

namespace stoker::kvcache::trace {

inline constexpr uint64_t kNoLimit = std::numeric_limits<uint64_t>::max() / 2;

enum class Admit { always, second_use, on_eviction };

/// Capacities are in blocks.
struct TierRules {
  uint64_t gpu = 0;
  uint64_t memory = 0;
  uint64_t storage = kNoLimit;
  Admit admit = Admit::always;
  bool oldest_first = false;  ///< storage evicts in order of writing, not of use
  double evict_share = 0;     ///< of the capacity, freed at once when it is full
  uint64_t least_match = 0;   ///< a shorter prefix is not fetched from storage
  /// Keys count up from 0. That spares hashing them, but takes memory for each key, held or not.
  bool dense_keys = false;
};

/// Blocks on storage are numbered in order of writing.
struct Decision {
  uint64_t hits = 0;                  ///< its leading blocks that any tier holds
  uint64_t hits_without_storage = 0;  ///< those that the GPU and memory alone would serve
  uint64_t memory_hits = 0;
  std::vector<uint64_t> reads;
  uint64_t first_write = 0;
  /// For each block to write, how many of the request's blocks must exist before it does.
  std::vector<uint64_t> writes;
  std::vector<uint64_t> evictions;
};

/// Keys in order of use.
class RecencyList {
 public:
  using Place = uint32_t;
  static constexpr Place kAbsent = 0;
  struct Node {
    uint64_t key = 0;
    uint64_t number = 0;
    Place older = 0;
    Place newer = 0;
  };

  explicit RecencyList(bool dense_keys) : dense_keys_(dense_keys) {}

  size_t size() const { return nodes_.size() - 1 - unused_.size(); }
  const Node& at(Place place) const { return nodes_[place]; }
  bool contains(uint64_t key) const { return place_of(key) != kAbsent; }
  void find(std::span<const uint64_t> keys, std::vector<Place>& places) const;
  void touch(Place place);
  void insert(uint64_t key, uint64_t number);
  /// May move the others to new places.
  Node remove_oldest();
  /// In rising order.
  std::vector<uint64_t> numbers() const;

 private:
  Place place_of(uint64_t key) const;
  void put_in_order();
  void link(Place place);
  void unlink(Place place);

  std::vector<Node> nodes_{1};  ///< a ring, whose ends meet at kAbsent
  std::vector<Place> unused_;
  uint64_t removed_since_ordered_ = 0;
  bool dense_keys_;
  absl::flat_hash_map<uint64_t, Place> places_;
  std::vector<Place> dense_places_;
};

/// Remembers at least the last four million keys, so that memory does not grow with the trace.
class SeenKeys {
 public:
  /// For each key, whether it came before. The answer lasts until the next call.
  std::span<const uint8_t> note(std::span<const uint64_t> keys);

 private:
  absl::flat_hash_set<uint64_t> recent_, earlier_;
  std::vector<uint8_t> answer_;
};

/// A request's hits are its leading blocks that are held. Each tier then takes or touches its blocks, first
/// to last, and evicts down to its capacity. A block may be in several tiers.
class Policy {
 public:
  explicit Policy(const TierRules& rules)
      : rules_(rules), gpu_(rules.dense_keys), memory_(rules.dense_keys), storage_(rules.dense_keys) {}

  void decide(std::span<const uint64_t> keys, Decision& decision);
  /// For policies that share one SeenKeys.
  void decide(std::span<const uint64_t> keys, std::span<const uint8_t> seen, Decision& decision);

  const RecencyList& stored() const { return storage_; }
  uint64_t written() const { return written_; }
  /// Makes one that has evicted nothing yet what it would have been at this capacity.
  void set_capacity(uint64_t blocks) { rules_.storage = blocks; }

 private:
  void count_hits(size_t blocks, Decision& decision) const;
  void keep_in_memory(RecencyList& tier, uint64_t capacity, std::span<const uint64_t> keys,
                      const std::vector<RecencyList::Place>& places);

  TierRules rules_;
  RecencyList gpu_, memory_, storage_;
  uint64_t written_ = 0;
  SeenKeys seen_;
  // Of the current request:
  std::vector<RecencyList::Place> in_gpu_, in_memory_, in_storage_;
  std::vector<uint64_t> left_memory_;
};

}  // namespace stoker::kvcache::trace
