#include "workloads/kvcache/arrivals.h"

#include <algorithm>
#include <functional>

namespace stoker::kvcache {

uint64_t MergedTurns::entry_of(uint64_t stream) const {
  return static_cast<uint64_t>(streams_[stream].current().arrival.count() / 1000) << kStreamBits | stream;
}

void MergedTurns::add(const TurnStream& stream) {
  streams_.push_back(stream);
  heap_.push_back(entry_of(streams_.size() - 1));
  std::push_heap(heap_.begin(), heap_.end(), std::greater<>());
  next_arrival_ = front().arrival;
}

void MergedTurns::pop() {
  uint64_t* const first = heap_.data();
  uint64_t* const end = first + heap_.size();
  const uint64_t stream = *first & kStreamMask;
  std::pop_heap(first, end, std::greater<>());
  streams_[stream].advance();
  end[-1] = entry_of(stream);
  std::push_heap(first, end, std::greater<>());
  next_arrival_ = front().arrival;
}

Backlog::Backlog(const Load& load, const std::vector<User>& users, uint64_t seed) {
  for (size_t i = 0; i < users.size(); ++i) classes_[users[i].service_class].add({load, users[i], seed, i});
}

std::optional<Turn> Backlog::take(Duration now) {
  for (MergedTurns& waiting : classes_) {
    if (waiting.next_arrival() > now) continue;
    const Turn turn = waiting.front();
    waiting.pop();
    return turn;
  }
  return std::nullopt;
}

Duration Backlog::next_arrival() const {
  return std::min({classes_[0].next_arrival(), classes_[1].next_arrival(), classes_[2].next_arrival()});
}

ConversationTable::ConversationTable(const Load& load, const std::vector<User>& users, uint64_t seed)
    : capacity_(load.remembered) {
  for (size_t i = 0; i < users.size(); ++i) turns_.add({load, users[i], seed, i});
}

void ConversationTable::advance_to(Duration now) {
  for (; turns_.next_arrival() <= now; turns_.pop()) {
    const Turn& turn = turns_.front();
    extend(turn);
    ++arrived_;
    digest_ +=
        scramble(scramble(turn.conversation + turn.arrival.count()) ^ (turn.context << 32 | turn.answer));
  }
}

void ConversationTable::extend(const Turn& turn) {
  const auto [place, is_new] = places_.try_emplace(turn.conversation);
  if (!is_new) {
    place->second->turns = turn.number;
    recent_.splice(recent_.end(), recent_, place->second);
    return;
  }
  place->second = recent_.insert(recent_.end(), {turn.conversation, turn.number});
  if (recent_.size() <= capacity_) return;
  places_.erase(recent_.front().id);
  recent_.pop_front();
}

uint64_t ConversationTable::turns_of(uint64_t conversation) const {
  const auto place = places_.find(conversation);
  return place == places_.end() ? 0 : place->second->turns;
}

}  // namespace stoker::kvcache
