#include "engine/cluster/thread_cluster.h"

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <mutex>
#include <thread>
#include <utility>

namespace stoker {
namespace {

/// What all ranks brought to one collective.
struct Meeting {
  std::vector<std::string> texts;
  TimePoint latest = TimePoint::min();
  int arrived = 0;
};

class MeetingPlace {
 public:
  explicit MeetingPlace(int size) : size_(size) {}
  int size() const { return size_; }

  /// Blocks the thread, and with it the rank's virtual time. Null if a rank gave up instead.
  std::shared_ptr<const Meeting> meet(int rank, std::string text, TimePoint now) {
    std::unique_lock lock(mutex_);
    if (broken_) return nullptr;
    const std::shared_ptr<Meeting> meeting = arrive(collective_, rank, std::move(text));
    meeting->latest = std::max(meeting->latest, now);
    changed_.wait(lock, [&] { return meeting->arrived == size_ || broken_; });
    return meeting->arrived == size_ ? meeting : nullptr;
  }

  std::shared_ptr<const Meeting> conclude(int rank, std::string text) {
    std::unique_lock lock(mutex_);
    const std::shared_ptr<Meeting> meeting = arrive(conclusion_, rank, std::move(text));
    if (meeting->arrived == size_) {
      broken_ = false;
      collective_.reset();
    }
    changed_.wait(lock, [&] { return meeting->arrived == size_ || deserted_; });
    return meeting;
  }

  void give_up(bool for_good) {
    const std::lock_guard lock(mutex_);
    broken_ = true;
    deserted_ = deserted_ || for_good;
    changed_.notify_all();
  }
  bool broken() const { return broken_; }

 private:
  std::shared_ptr<Meeting> arrive(std::shared_ptr<Meeting>& open, int rank, std::string text) {
    if (!open) open = std::make_shared<Meeting>(Meeting{.texts = std::vector<std::string>(size_)});
    open->texts[rank] = std::move(text);
    if (++open->arrived < size_) return open;
    changed_.notify_all();
    return std::exchange(open, nullptr);
  }

  int size_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::shared_ptr<Meeting> collective_;
  std::shared_ptr<Meeting> conclusion_;
  std::atomic<bool> broken_ = false;
  bool deserted_ = false;  ///< a rank's thread has ended with an error
};

class ThreadCluster final : public Cluster {
 public:
  ThreadCluster(MeetingPlace& place, int rank) : place_(place), rank_(rank) {}
  int rank() const override { return rank_; }
  int size() const override { return place_.size(); }

  Task<void> barrier(Loop& loop) override {
    const TimePoint release = meet(loop, {})->latest;
    co_await loop.sleep_until(release);
  }
  Task<std::vector<std::string>> all_gather(Loop& loop, std::string text) override {
    const std::shared_ptr<const Meeting> meeting = meet(loop, std::move(text));
    co_await loop.sleep_until(meeting->latest);
    co_return meeting->texts;
  }

  void give_up() override { place_.give_up(false); }
  bool another_gave_up() override { return place_.broken(); }
  std::vector<std::string> conclude(std::string text) override {
    const std::shared_ptr<const Meeting> meeting = place_.conclude(rank_, std::move(text));
    return rank_ == 0 ? meeting->texts : std::vector<std::string>();
  }

 private:
  std::shared_ptr<const Meeting> meet(Loop& loop, std::string text) {
    loop.throw_if_cancelled();
    std::shared_ptr<const Meeting> meeting = place_.meet(rank_, std::move(text), loop.now());
    if (!meeting) throw Stopped();
    return meeting;
  }

  MeetingPlace& place_;
  int rank_;
};

}  // namespace

void run_on_thread_cluster(int ranks, const std::function<void(Cluster&)>& work) {
  MeetingPlace place(ranks);
  std::vector<std::exception_ptr> errors(ranks);
  std::vector<std::thread> threads;
  threads.reserve(ranks);
  for (int rank = 0; rank < ranks; ++rank) {
    threads.emplace_back([&, rank] {
      ThreadCluster cluster(place, rank);
      try {
        work(cluster);
      } catch (...) {
        errors[rank] = std::current_exception();
        place.give_up(true);
      }
    });
  }
  for (std::thread& thread : threads) thread.join();
  for (const std::exception_ptr& error : errors) {
    if (error) std::rethrow_exception(error);
  }
}

}  // namespace stoker
