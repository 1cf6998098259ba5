#include <algorithm>
#include <csignal>
#include <cstring>
#include <map>
#include <thread>
#include <tuple>
#include <utility>

#include "engine/base/signals.h"
#include "engine/cluster/transport.h"

namespace stoker {
namespace {

using namespace std::chrono_literals;

/// Collectives climb a tree and come down it again. Two levels reach 273 ranks.
constexpr int kFanOut = 16;
constexpr int kBeatsUntilLost = 24;
constexpr Duration kHurriedBeat = 20ms;

enum class MessageKind : uint32_t {
  gathered,
  released,
  gave_up,
  alive,
  concluded,
  dismissed,
  news,
  count,
  reached
};

struct MessageHeader {
  uint32_t job;  ///< what is left over from a job that broke must not reach the next
  MessageKind kind;
};

/// A rank's text within a larger message.
struct EntryHeader {
  uint64_t rank;
  uint64_t length;
};

template <typename Header>
std::string with_header(const Header& header, std::string_view body) {
  return std::string(reinterpret_cast<const char*>(&header), sizeof header).append(body);
}

template <typename Header>
Header take_header(std::string_view& bytes) {
  Header header{};
  if (bytes.size() < sizeof header) throw Failure("a message from another rank was cut short.");
  std::memcpy(&header, bytes.data(), sizeof header);
  bytes.remove_prefix(sizeof header);
  return header;
}

std::vector<std::string> unpack_entries(std::string_view entries, int ranks) {
  std::vector<std::string> texts(ranks);
  while (!entries.empty()) {
    const auto entry = take_header<EntryHeader>(entries);
    texts.at(entry.rank) = entries.substr(0, entry.length);
    entries = entries.substr(entry.length);
  }
  return texts;
}

/// Ranks in step meet within microseconds, and each poll's delay is lost AU; a long wait needs no hurry.
Duration poll_pause(Duration waited) { return waited < 2ms ? 20us : waited < 1s ? 100us : 1ms; }

TimePoint real_now() { return std::chrono::steady_clock::now(); }

class MessageCluster final : public Cluster {
 public:
  MessageCluster(std::unique_ptr<Transport> transport, Duration longest_silence)
      : transport_(std::move(transport)),
        longest_silence_(longest_silence),
        unanswered_(size()),
        reached_(size()) {
    for (int child = rank() * kFanOut + 1; child < size() && child <= (rank() + 1) * kFanOut; ++child) {
      children_.push_back(child);
    }
  }

  int rank() const override { return transport_->rank(); }
  int size() const override { return transport_->size(); }

  Task<void> barrier(Loop& loop) override {
    std::string nothing;
    co_await exchange(loop, nothing);
  }

  Task<std::vector<std::string>> all_gather(Loop& loop, std::string text) override {
    std::string entries = with_header(EntryHeader{static_cast<uint64_t>(rank()), text.size()}, text);
    co_await exchange(loop, entries);
    co_return unpack_entries(entries, size());
  }

  void give_up() override {
    if (std::exchange(gave_up_, true) || another_gave_up_) return;
    for (int other = 0; other < size(); ++other) {
      if (other != rank()) send(other, MessageKind::gave_up);
    }
  }

  bool another_gave_up() override {
    pump();
    return another_gave_up_;
  }

  void post_news(const std::string& text) override {
    if (!lost_any_) send(0, MessageKind::news, text);
  }

  std::vector<std::string> take_news() override { return std::exchange(news_, {}); }

  uint64_t follow_count(uint64_t count) override {
    if (rank() == 0 && count > count_) tell_others(MessageKind::count, count_ = count);
    return count_;
  }

  bool all_have_reached(uint64_t point) override {
    pump();
    if (point > reached_[rank()]) tell_others(MessageKind::reached, reached_[rank()] = point);
    return lost_any_ || std::ranges::min(reached_) >= point;
  }

  std::vector<std::string> conclude(std::string text) override {
    std::vector<std::string> texts;
    if (rank() == 0) {
      texts.push_back(std::move(text));
      for (int other = 1; other < size(); ++other) texts.push_back(block_for(other, MessageKind::concluded));
      const bool whole = !lost_any_;
      for (int other = 1; other < size(); ++other) send(other, MessageKind::dismissed, whole ? "" : "broken");
    } else {
      send(0, MessageKind::concluded, text);
      if (!block_for(0, MessageKind::dismissed).empty()) lose_a_rank();
    }
    const TimePoint deadline = real_now() + (lost_any_ ? Duration(100ms) : longest_silence_);
    while (!transport_->flushed() && real_now() < deadline) std::this_thread::sleep_for(100us);
    start_next_job();
    return texts;
  }

 private:
  using Address = std::tuple<uint32_t, MessageKind, int>;

  /// Replaces `entries` with those of all ranks.
  Task<void> exchange(Loop& loop, std::string& entries) {
    loop.throw_if_cancelled();
    const TimePoint began = loop.now();
    for (const int child : children_)
      co_await append_from(loop, child, MessageKind::gathered, began, entries);
    if (rank() != 0) {
      const int parent = (rank() - 1) / kFanOut;
      send(parent, MessageKind::gathered, entries);
      entries.clear();
      co_await append_from(loop, parent, MessageKind::released, began, entries);
    }
    for (const int child : children_) send(child, MessageKind::released, entries);
    // Nothing would move the messages on while this rank computes.
    while (!transport_->flushed()) {
      if (another_gave_up()) throw Stopped();
      co_await loop.sleep_for(20us);
    }
  }

  Task<void> append_from(Loop& loop, int from, MessageKind kind, TimePoint began, std::string& entries) {
    for (;;) {
      pump();
      const std::optional<std::string> body = take(from, kind);
      if (body) {
        entries += *body;
        co_return;
      }
      if (another_gave_up_) throw Stopped();
      const Duration pause = poll_pause(loop.now() - began);
      co_await loop.sleep_for(pause);
    }
  }

  /// Empty if that rank is lost.
  std::string block_for(int from, MessageKind kind) {
    for (;;) {
      pump();
      // Another rank may be waiting at a point that this one will never come to.
      if (std::ranges::max(reached_) > 0) all_have_reached(UINT64_MAX);
      if (std::optional<std::string> body = take(from, kind)) return std::move(*body);
      if (is_lost(from)) return {};
      std::this_thread::sleep_for(1ms);
    }
  }

  void send(int to, MessageKind kind, std::string_view body = {}) {
    transport_->send(to, with_header(MessageHeader{job_, kind}, body));
  }

  void tell_others(MessageKind kind, uint64_t number) {
    for (int other = 0; other < size() && !lost_any_; ++other) {
      if (other != rank()) send(other, kind, with_header(number, {}));
    }
  }

  std::optional<std::string> take(int from, MessageKind kind) {
    const Address address{job_, kind, from};
    const auto found = inbox_.lower_bound(address);
    if (found == inbox_.end() || found->first != address) return std::nullopt;
    return std::move(inbox_.extract(found).mapped());
  }

  void pump() {
    const TimePoint now = real_now();
    while (const std::optional<Packet> packet = transport_->receive()) {
      std::string_view body = packet->bytes;
      const auto header = take_header<MessageHeader>(body);
      unanswered_[packet->from] = 0;
      if (header.kind == MessageKind::alive || header.job < job_) continue;
      if (header.kind == MessageKind::news) {
        news_.emplace_back(body);
      } else if (header.kind == MessageKind::count) {
        count_ = take_header<uint64_t>(body);
      } else if (header.kind == MessageKind::reached) {
        reached_[packet->from] = take_header<uint64_t>(body);
      } else {
        inbox_.emplace(Address{header.job, header.kind, packet->from}, body);
      }
    }
    const auto first = inbox_.lower_bound({job_, MessageKind::gave_up, 0});
    if (first != inbox_.end() && first->first < Address{job_, MessageKind::alive, 0}) another_gave_up_ = true;
    // When a rank dies, mpirun sends the rest SIGTERM and kills them a second later. That is all the time
    // there is to see who is missing and to save the evidence.
    const bool hurried = stop_signal() == SIGTERM;
    const bool ending = hurried || gave_up_ || another_gave_up_;
    if (now - last_beat_ >= (ending ? kHurriedBeat : beat_period())) beat(now, hurried);
  }

  /// Rank 0 watches all the others, and they watch it.
  void beat(TimePoint now, bool hurried) {
    last_beat_ = now;
    const bool counts = hurried || now - last_count_ >= beat_period();
    if (counts) last_count_ = now;
    for (int other = rank() == 0 ? 1 : 0; other < (rank() == 0 ? size() : 1); ++other) {
      if (is_lost(other)) continue;
      send(other, MessageKind::alive);
      if (counts) ++unanswered_[other];
      if (is_lost(other)) lose_a_rank();
    }
  }

  Duration beat_period() const { return longest_silence_ / kBeatsUntilLost; }
  bool is_lost(int other) const { return unanswered_[other] > kBeatsUntilLost; }

  void lose_a_rank() {
    give_up();
    another_gave_up_ = lost_any_ = true;
    transport_->abandon();
  }

  void start_next_job() {
    ++job_;
    std::erase_if(inbox_, [this](const auto& entry) { return std::get<0>(entry.first) < job_; });
    count_ = 0;
    std::ranges::fill(reached_, 0);
    gave_up_ = false;
    another_gave_up_ = lost_any_;
  }

  std::unique_ptr<Transport> transport_;
  Duration longest_silence_;
  std::vector<int> unanswered_;  ///< beats rather than time, so that a pause of our own loses nobody
  std::vector<uint64_t> reached_;
  uint64_t count_ = 0;
  TimePoint last_beat_;
  TimePoint last_count_;
  std::vector<int> children_;
  std::multimap<Address, std::string> inbox_;
  std::vector<std::string> news_;
  uint32_t job_ = 0;
  bool gave_up_ = false;
  bool another_gave_up_ = false;
  bool lost_any_ = false;
};

}  // namespace

std::unique_ptr<Cluster> make_message_cluster(std::unique_ptr<Transport> transport,
                                              Duration longest_silence) {
  return std::make_unique<MessageCluster>(std::move(transport), longest_silence);
}

}  // namespace stoker
