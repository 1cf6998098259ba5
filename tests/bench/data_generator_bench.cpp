// Making data against copying it, on one core. A piece fits in the processor's cache; a request does not.
#include <benchmark/benchmark.h>

#include <cstring>

#include "engine/base/data_generator.h"
#include "engine/base/units.h"
#include "engine/storage/buffer.h"

namespace stoker {
namespace {

void generate_bytes(benchmark::State& state, uint64_t size) {
  const Buffer out(size);
  uint64_t offset = 0;
  for ([[maybe_unused]] auto turn : state) {
    generate_data(1, offset, out.bytes());
    offset += size;
    benchmark::ClobberMemory();
  }
  state.SetBytesProcessed(static_cast<int64_t>(offset));
}

void copy_bytes(benchmark::State& state, uint64_t size) {
  const Buffer in(size);
  const Buffer out(size);
  generate_data(1, 0, in.bytes());
  for ([[maybe_unused]] auto turn : state) {
    std::memcpy(out.bytes().data(), in.bytes().data(), size);
    benchmark::ClobberMemory();
  }
  state.SetBytesProcessed(state.iterations() * static_cast<int64_t>(size));
}

BENCHMARK_CAPTURE(generate_bytes, piece, kMiB);
BENCHMARK_CAPTURE(generate_bytes, request, 32 * kMiB);
BENCHMARK_CAPTURE(copy_bytes, piece, kMiB);
BENCHMARK_CAPTURE(copy_bytes, request, 32 * kMiB);

}  // namespace
}  // namespace stoker
