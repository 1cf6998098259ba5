// For libFuzzer; scripts/fuzz runs it. STOKER_FUZZ_FORMAT names the format.
#include "tests/workloads/formats/parse_file.h"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  using namespace stoker::formats;
  static const char* const name = std::getenv("STOKER_FUZZ_FORMAT");
  static const Format& format = find_format(name != nullptr ? name : "parquet");
  const std::string bytes(data, size);
  // The verdict may not depend on the size of the reads.
  if (const std::string verdict = parse_file(format, bytes);
      format.index == nullptr && verdict != parse_file(format, bytes, 1 + size % 61))
    std::abort();
  return 0;
}
