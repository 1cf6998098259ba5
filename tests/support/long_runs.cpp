#include "tests/support/long_runs.h"

#include <fmt/core.h>

#include <map>

#include "tests/support/simulate.h"

namespace stoker {

std::vector<std::string> workloads_of_any_length() {
  return {"training", "kvcache", "vectordb", "scratch", "io"};
}

Execution simulate_for(const std::string& workload, std::chrono::hours length, Duration operation_time) {
  const int64_t seconds = std::chrono::seconds(length).count();
  // Four workers read a batch of seven files in less than a step's compute time.
  const Duration step = 4 * operation_time;
  const std::map<std::string, std::string> commands = {
      {"training", fmt::format("unet3d run --params=train.epochs=1 --params=train.computation_time={} "
                               "--params=dataset.num_files_train={}",
                               to_seconds(step), 7 * (length / step))},
      {"kvcache", fmt::format("run --option=1 --trials=1 --num-users=1 --storage-capacity-gb=100 "
                              "--max-concurrent-allocs=1 --mode=serving --duration={}",
                              seconds)},
      {"vectordb", fmt::format("DISKANN run --distribution=synthetic --runtime={}", seconds)},
      {"scratch", fmt::format("mixed run --num-processes=1 --duration={}", seconds)},
      {"io",
       fmt::format("run --size=1TiB --rate={} --max-depth=4 --duration={}", 1 / to_seconds(step), seconds)},
  };
  return simulate(fmt::format("whatif {} {}", workload, commands.at(workload)),
                  {.read_time = operation_time, .write_time = operation_time});
}

}  // namespace stoker
