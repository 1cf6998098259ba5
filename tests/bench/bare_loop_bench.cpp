// The plainest way to read small files: open, read and close, into one aligned buffer for each thread.
#include <benchmark/benchmark.h>
#include <fcntl.h>
#include <unistd.h>

#include <atomic>
#include <cstdlib>
#include <thread>

#include "engine/base/files.h"
#include "engine/base/random.h"
#include "engine/base/units.h"
#include "engine/storage/buffer.h"

namespace stoker {
namespace {

/// Reads every file of $STOKER_BENCH_FOLDER once, shuffled, on $STOKER_BENCH_THREADS threads.
void bare_loop(benchmark::State& state) {
  const char* folder = std::getenv("STOKER_BENCH_FOLDER");
  if (folder == nullptr) return state.SkipWithError("STOKER_BENCH_FOLDER is not set");
  const char* asked = std::getenv("STOKER_BENCH_THREADS");
  const int64_t threads = asked == nullptr ? 1 : parse_integer(asked).value_or(1);
  const std::vector<std::string> names = list_folder(folder);
  const Permutation shuffle(names.size(), 1);
  std::vector<std::string> paths;
  paths.reserve(names.size());
  for (uint64_t nth = 0; nth < names.size(); ++nth) paths.push_back(join_path(folder, names[shuffle(nth)]));
  std::atomic<size_t> next = 0;
  std::atomic<int64_t> bytes = 0;
  const auto read_some = [&] {
    const Buffer buffer(kMiB);
    for (size_t nth = next++; nth < paths.size(); nth = next++) {
      const Descriptor file(open(paths[nth].c_str(), O_RDONLY));
      bytes += read(file.get(), buffer.bytes().data(), buffer.size());
    }
  };
  for ([[maybe_unused]] auto turn : state) {
    std::vector<std::jthread> others;
    while (std::ssize(others) + 1 < threads) others.emplace_back(read_some);
    read_some();
  }
  state.counters["bytes"] = static_cast<double>(bytes);
}

BENCHMARK(bare_loop)->Iterations(1)->MeasureProcessCPUTime()->Unit(benchmark::kSecond);

}  // namespace
}  // namespace stoker
