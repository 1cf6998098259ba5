#include <mutex>
#include <system_error>
#include <vector>

#include "engine/async/offload.h"
#include "engine/storage/posix/driver.h"

namespace stoker {
namespace {

class ThreadDriver final : public Driver {
 public:
  bool exchange() override {
    {
      const std::lock_guard lock(mutex_);
      delivering_.swap(finished_);
    }
    for (Call* call : delivering_) call->completion->finish_one();
    const bool any = !delivering_.empty();
    delivering_.clear();
    return any;
  }
  void wait(std::optional<TimePoint> deadline) override { clock_->wait(deadline); }
  void wake() override { clock_->wake(); }

 private:
  void enqueue(Call& call) override {
    try {
      run_in_background([this, &call] { finish(call, perform_blocking(call)); });
    } catch (const std::system_error&) {
      finish(call, -EUSERS);  // Queueing the call instead would quietly lower the load.
    }
  }

  void finish(Call& call, int result) {
    const std::lock_guard lock(mutex_);
    call.result = result;
    finished_.push_back(&call);
    clock_->wake();
  }

  std::unique_ptr<Poller> clock_ = make_clock_poller();
  std::mutex mutex_;
  std::vector<Call*> finished_;
  std::vector<Call*> delivering_;
};

}  // namespace

std::unique_ptr<Driver> make_thread_driver() { return std::make_unique<ThreadDriver>(); }

}  // namespace stoker
