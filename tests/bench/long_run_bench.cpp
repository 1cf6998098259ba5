// One long run on the virtual clock, so that a suite can read this process's peak memory.
#include <benchmark/benchmark.h>

#include <cstdlib>

#include "engine/base/json.h"
#include "tests/support/long_runs.h"

namespace stoker {
namespace {

void long_run(benchmark::State& state) {
  const char* workload = std::getenv("STOKER_BENCH_WORKLOAD");
  const char* hours = std::getenv("STOKER_BENCH_HOURS");
  if (workload == nullptr || hours == nullptr)
    return state.SkipWithError("STOKER_BENCH_WORKLOAD or STOKER_BENCH_HOURS is not set");
  for ([[maybe_unused]] auto turn : state) {
    const Execution run =
        simulate_for(workload, std::chrono::hours(std::stoi(hours)), std::chrono::milliseconds(20));
    if (run.result.verdict == Verdict::error) return state.SkipWithError("the run broke");
    state.counters["saved_bytes"] =
        static_cast<double>(dump_json(run.evidence, -1).size() + dump_json(run.result, -1).size());
  }
}

BENCHMARK(long_run)->Iterations(1);

}  // namespace
}  // namespace stoker
