#pragma once

#include <array>
#include <list>
#include <optional>
#include <unordered_map>
#include <vector>

#include "workloads/kvcache/users.h"

// The open loop of the reference's load. Arrivals are computed from the clock when someone asks, so they
// are never late, and a queue of millions takes no memory.
namespace stoker::kvcache {

/// Several users' requests in order of arrival.
class MergedTurns {
 public:
  void add(const TurnStream& stream);
  /// Duration::max() if there are no users.
  Duration next_arrival() const { return next_arrival_; }
  const Turn& front() const { return streams_[heap_.front() & kStreamMask].current(); }
  void pop();

 private:
  static constexpr int kStreamBits = 20;
  static constexpr uint64_t kStreamMask = (uint64_t{1} << kStreamBits) - 1;
  uint64_t entry_of(uint64_t stream) const;

  std::vector<TurnStream> streams_;
  std::vector<uint64_t> heap_;  ///< the microsecond of the next arrival, and below it the stream
  Duration next_arrival_ = Duration::max();
};

/// The one unbounded queue: strict priority, then order of arrival.
class Backlog {
 public:
  Backlog(const Load& load, const std::vector<User>& users, uint64_t seed);
  /// The request to serve next of those that have arrived by `now`.
  std::optional<Turn> take(Duration now);
  Duration next_arrival() const;

 private:
  std::array<MergedTurns, 3> classes_;
};

/// Follows every arrival, served or not, and remembers the most recently extended conversations.
class ConversationTable {
 public:
  ConversationTable(const Load& load, const std::vector<User>& users, uint64_t seed);
  void advance_to(Duration now);
  /// How many turns of the conversation have arrived; 0 once it is forgotten.
  uint64_t turns_of(uint64_t conversation) const;

  uint64_t arrived() const { return arrived_; }
  /// Differs if any request that has arrived does.
  uint64_t digest() const { return digest_; }

 private:
  struct Conversation {
    uint64_t id;
    uint64_t turns;
  };
  void extend(const Turn& turn);

  uint64_t capacity_;
  MergedTurns turns_;
  std::list<Conversation> recent_;  ///< the latest last
  std::unordered_map<uint64_t, std::list<Conversation>::iterator> places_;
  uint64_t arrived_ = 0;
  uint64_t digest_ = 0;
};

}  // namespace stoker::kvcache
