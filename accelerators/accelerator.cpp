#include "accelerators/accelerator.h"

#include <algorithm>

namespace stoker {

Task<void> train_epoch(Lane& lane, Loader& loader, const StepSpec& spec, EpochTimes& times,
                       Interlude* interlude, uint64_t seed) {
  Random random(seed);
  Loop& loop = lane.loop();
  Histogram& step_waits = lane.meter().histogram(spec.evaluates ? "evaluation_wait" : "step_wait");
  const TimePoint started = loop.now();
  TimePoint asked = started;
  for (uint64_t step = 0; step < spec.steps; ++step) {
    const Duration compute_time =
        spec.law.kind == TimeLaw::Kind::fixed ? spec.compute_time : spec.law.draw(random);
    const TimePoint read = co_await loader.next_batch();
    times.reading_s = std::max(times.reading_s.value_or(0), to_seconds(read - started));
    // Real accelerators start side by side, so the wait for a turn on this loop does not delay a step.
    const TimePoint fed = std::max(asked, read);
    if (compute_time > Duration::zero()) co_await loop.sleep_punctually_until(fed + compute_time);
    const TimePoint woke = loop.now();
    lane.meter().add_work(spec.batch_size, compute_time, woke);
    if (!spec.evaluates) co_await lane.barrier();
    const TimePoint released = spec.evaluates ? woke : lane.barrier_opened();

    if (step == 0) {
      times.first_step_s = to_seconds(woke - asked);
      times.first_barrier_s = to_seconds(released - woke);
    } else {
      step_waits.record(fed - asked);
      times.data_wait_s += to_seconds(fed - asked);
      times.compute_s += to_seconds(compute_time);
      // Oversleep is the client's delay. Counted as compute, it would raise AU.
      times.lateness_s += to_seconds(woke - fed - compute_time);
      times.barrier_wait_s += to_seconds(released - woke);
    }
    times.steps = step + 1;
    asked = released;
    if (interlude != nullptr && interlude->follows(step + 1)) {
      co_await interlude->run();
      asked = loop.now();
      times.checkpoint_s += to_seconds(asked - released);
    }
  }
}

}  // namespace stoker
