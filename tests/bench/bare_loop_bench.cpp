// The least that reading small files can cost: open, read and close on one thread, into one aligned buffer.
#include <benchmark/benchmark.h>
#include <fcntl.h>
#include <unistd.h>

#include <cstdlib>

#include "engine/base/files.h"
#include "engine/base/random.h"
#include "engine/base/units.h"
#include "engine/storage/buffer.h"

namespace stoker {
namespace {

/// Reads every file of $STOKER_BENCH_FOLDER once, shuffled.
void bare_loop(benchmark::State& state) {
  const char* folder = std::getenv("STOKER_BENCH_FOLDER");
  if (folder == nullptr) return state.SkipWithError("STOKER_BENCH_FOLDER is not set");
  const std::vector<std::string> names = list_folder(folder);
  const Permutation shuffle(names.size(), 1);
  std::vector<std::string> paths;
  paths.reserve(names.size());
  for (uint64_t nth = 0; nth < names.size(); ++nth) paths.push_back(join_path(folder, names[shuffle(nth)]));
  const Buffer buffer(kMiB);
  int64_t bytes = 0;
  for ([[maybe_unused]] auto turn : state) {
    for (const std::string& path : paths) {
      const Descriptor file(open(path.c_str(), O_RDONLY));
      bytes += read(file.get(), buffer.bytes().data(), buffer.size());
    }
  }
  state.SetBytesProcessed(bytes);
}

BENCHMARK(bare_loop)->Iterations(1)->MeasureProcessCPUTime();

}  // namespace
}  // namespace stoker
