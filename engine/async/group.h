#pragma once

#include <vector>

#include "engine/async/loop.h"

namespace stoker {

/// Tasks that run side by side on one loop. None outlives join(), on errors too.
///
/// The owner spawns and then joins; nothing starts before the join, so an exception in between is safe.
/// To do more at the same time, make that a member as well. Members may spawn further members.
class TaskGroup {
 public:
  explicit TaskGroup(Loop& loop) : loop_(loop) {}
  TaskGroup(const TaskGroup&) = delete;

  void spawn(Task<void> task);
  /// Waits for every member. An error in one cancels the loop, and is thrown from here.
  Task<void> join();

 private:
  struct Member;
  struct AllDone;
  Member run_member(Task<void> task);

  Loop& loop_;
  std::vector<Task<void>> unstarted_;
  bool joining_ = false;
  size_t running_ = 0;
  std::coroutine_handle<> joiner_;
  std::exception_ptr error_;
};

}  // namespace stoker
