#include "workloads/replay/player.h"

#include <sys/prctl.h>

#include <algorithm>

namespace stoker::replay {
namespace {

using capture::Call;
using capture::Op;

constexpr uint64_t kHandOver = 4096;
constexpr uint64_t kMostQueued = 65'536;
/// A process that ends leaves no close in the trace.
constexpr size_t kMostOpen = 8192;

bool moves_data(Op op) { return op == Op::read || op == Op::write; }

}  // namespace

Player::Player(const std::string& trace, const capture::Survey& survey, const StandIns& stand_ins, int root)
    : reader_(trace), survey_(survey), stand_ins_(stand_ins), root_(root) {}

void Player::stop() {
  const std::lock_guard lock(mutex_);
  stopping_ = true;
  changed_.notify_all();
}

void Player::fail() {
  {
    const std::lock_guard lock(mutex_);
    if (!error_) error_ = std::current_exception();
  }
  stop();
}

void Player::collect(std::vector<Done>& calls) {
  calls.clear();
  const std::lock_guard lock(mutex_);
  calls.swap(done_);
}

Duration Player::play() {
  try {
    feed();
  } catch (...) {
    fail();
  }
  opened_.clear();
  {
    const std::lock_guard lock(mutex_);
    if (!origin_) origin_ = std::chrono::steady_clock::now() - Duration(survey_.first_call_ns);
    changed_.notify_all();
    for (Actor& actor : actors_) {
      actor.ended = true;
      actor.filled.notify_one();
    }
  }
  for (Actor& actor : actors_) {
    if (actor.thread.joinable()) actor.thread.join();
  }
  if (error_) std::rethrow_exception(error_);
  return Duration(latest_ns_ + survey_.end.duration_ns - survey_.last_call_ns);
}

void Player::feed() {
  std::vector<Actor*> ending;
  uint64_t new_threads = 0;
  for (uint64_t index = 0; index < survey_.calls && !stopping_; ++index) {
    const std::optional<Call> call = reader_.next();
    if (!call || call->thread >= survey_.last_calls.size() ||
        std::max(call->file, call->target) >= survey_.files.size())
      throw Failure("the trace changed during its replay.", "Wait until its capture has ended.");
    if (call->thread == actors_.size()) {
      actors_.emplace_back();
      ++new_threads;
    }
    stage(*call, index);
    if (survey_.last_calls[call->thread] == index) ending.push_back(&actors_[call->thread]);
    if (index % kHandOver == kHandOver - 1 || new_threads >= 64 || index + 1 == survey_.calls) {
      hand_over(ending);
      ending.clear();
      new_threads = 0;
    }
  }
}

void Player::stage(const Call& call, uint64_t index) {
  Actor& actor = actors_[call.thread];
  const auto append = [&](Step step) {
    if (actor.staged.empty()) staged_.push_back(&actor);
    actor.newest = {&actor, actor.newest.calls + 1, step.call.end_ns()};
    actor.staged.push_back(std::move(step));
  };
  const auto if_earlier = [&](const After& other) {
    return other.actor != &actor && other.end_ns <= call.start_ns ? other : After();
  };
  Step step{call};
  // A thread that starts, or that sat out a long stretch of the others' work, was waiting for them.
  const bool sat_out = index - actor.newest_index > 1000 && call.start_ns - actor.newest.end_ns > 100'000'000;
  if (actor.newest.calls == 0 || sat_out) step.after = newest_.actor != &actor ? newest_ : After();
  for (const uint32_t file : {call.file, call.target}) {
    const auto last = last_use_.find(file);
    if (last == last_use_.end() || (call.op == Op::write && last->second.second == Op::write)) continue;
    if (const After other = if_earlier(last->second.first); other.actor != nullptr) step.after = other;
  }

  const bool by_handle = call.op == Op::close || moves_data(call.op) || call.op == Op::fstat ||
                         call.op == Op::sync || call.op == Op::truncate || call.op == Op::map;
  const auto open = [&](const Call& opening) {
    const auto file = std::make_shared<OpenFile>();
    append({opening, file, {}, step.after});
    if (opened_.size() >= kMostOpen) opened_.erase(opened_.begin());
    return opened_.insert_or_assign(call.handle, Opened{file, actor.newest}).first;
  };
  if (call.op == Op::open && !call.failed()) {
    open(call);
  } else if (by_handle) {
    auto held = opened_.find(call.handle);
    // A worker may use a file that its parent has closed. That open is not one of the job's.
    const int64_t flags = capture::kFolder | (survey_.files[call.file].changes ? capture::kWrites : 0);
    if (held == opened_.end()) held = open({.start_ns = call.start_ns, .offset = flags, .file = call.file});
    step.file = held->second.file;
    if (held->second.by.actor != &actor) step.opened = held->second.by;
    if (call.op == Op::close) opened_.erase(held);
    append(std::move(step));
  } else {
    append(std::move(step));
  }
  newest_ = actor.newest;
  actor.newest_index = index;
  for (const uint32_t file : {call.file, call.target}) {
    if (survey_.files[file].changes) last_use_[file] = {actor.newest, call.op};
  }
}

void Player::hand_over(const std::vector<Actor*>& ending) {
  std::unique_lock lock(mutex_);
  for (Actor* actor : std::exchange(staged_, {})) {
    queued_ += actor->staged.size();
    actor->queue.push_back(std::exchange(actor->staged, {}));
    actor->filled.notify_one();
    if (actor->thread.joinable()) continue;
    actor->thread = std::thread([this, actor] { act(*actor); });
    ++running_;
  }
  for (Actor* actor : ending) actor->ended = true;
  for (Actor* actor : std::exchange(finished_, {})) actor->thread.join();

  // The clock starts once the first calls are ready, and at the first of them.
  const auto has_room = [&] { return (queued_ < kMostQueued && running_ <= kMostThreads) || stopping_; };
  if (!origin_ && !has_room()) {
    origin_ = std::chrono::steady_clock::now() - Duration(survey_.first_call_ns);
    changed_.notify_all();
  }
  changed_.wait(lock, has_room);
}

void Player::act(Actor& actor) {
  prctl(PR_SET_TIMERSLACK, 1000);
  Caller caller(stand_ins_, root_);
  std::optional<int64_t> clock_ns;
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return origin_.has_value(); });
  for (;;) {
    actor.filled.wait(lock, [&] { return !actor.queue.empty() || actor.ended; });
    if (actor.queue.empty()) break;
    std::vector<Step> steps = std::move(actor.queue.front());
    actor.queue.pop_front();
    lock.unlock();
    for (Step& step : steps) {
      try {
        if (!stopping_) perform(actor, caller, step, clock_ns);
      } catch (...) {
        fail();
      }
      ++actor.made;
      actor.made.notify_all();
    }
    lock.lock();
    queued_ -= steps.size();
    changed_.notify_all();
  }
  latest_ns_ = std::max(latest_ns_, clock_ns.value_or(0));
  --running_;
  finished_.push_back(&actor);
  changed_.notify_all();
}

void Player::perform(Actor& actor, Caller& caller, Step& step, std::optional<int64_t>& clock_ns) {
  const Call& call = step.call;
  std::optional<int64_t> due_ns;
  if (clock_ns) due_ns = std::max(*clock_ns, call.start_ns + actor.lag_ns);
  for (const After& other : {step.opened, step.after}) {
    if (other.actor == nullptr) continue;
    bool waited = false;
    for (uint64_t made = other.actor->made; made < other.calls; made = other.actor->made) {
      other.actor->made.wait(made);
      waited = true;
    }
    if (waited || !due_ns) due_ns = std::max(due_ns.value_or(0), call.start_ns + other.actor->lag_ns);
  }
  const TimePoint due = origin_.value_or(TimePoint()) + Duration(due_ns.value_or(call.start_ns));
  // A shorter sleep would overshoot by more than it lasts. The pause still counts on the job's clock.
  constexpr Duration kShortestSleep = std::chrono::microseconds(50);
  constexpr Duration kLongestSleep = std::chrono::milliseconds(100);
  TimePoint now = std::chrono::steady_clock::now();
  for (; due - now > kShortestSleep && !stopping_; now = std::chrono::steady_clock::now())
    std::this_thread::sleep_for(std::min<Duration>(due - now, kLongestSleep));

  ++calling_;
  const Made made = caller.make(call, step.file);
  --calling_;
  clock_ns = due_ns.value_or(call.start_ns) + made.took.count();
  actor.lag_ns = *clock_ns - call.end_ns();
  const std::lock_guard lock(mutex_);
  done_.push_back({made, std::max<Duration>(Duration(), now - due)});
}

}  // namespace stoker::replay
