#include "workloads/training/sample_reader.h"

namespace stoker::training {

Task<void> SampleReader::read(uint64_t position, uint64_t count) {
  const Dataset& dataset = *schedule_.dataset;
  const OpenSpec how{.direct = mode_.direct};
  Loop& own_loop = lane_.loop();
  Storage& storage = lane_.storage();
  std::string path;
  TimePoint started = own_loop.now();
  for (uint64_t nth = 0; nth < count; ++nth) {
    const uint64_t file = schedule_.file_at(accelerator_, position + nth);
    dataset.path_of(file, path);
    std::unique_ptr<Content> expected;
    std::unique_ptr<Verifier> verifier;
    if (mode_.verify) {
      expected = dataset.content_of(file);
      verifier = std::make_unique<Verifier>(*expected, path);
    }
    const ReadSpec whole{.length = dataset.bytes_of(file), .sink = verifier.get()};
    co_await storage.read(path, how, whole);
    const TimePoint ended = own_loop.now();
    latency_.record(ended - started);
    lane_.meter().add_request(ended - started);
    started = ended;
  }
}

}  // namespace stoker::training
