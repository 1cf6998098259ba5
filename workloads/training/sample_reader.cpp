#include "workloads/training/sample_reader.h"

#include <fmt/core.h>

#include <algorithm>

#include "engine/base/text.h"
#include "engine/base/units.h"
#include "workloads/formats/hdf5.h"
#include "workloads/formats/parquet.h"
#include "workloads/formats/tokens.h"
#include "workloads/training/depth_meter.h"
#include "workloads/training/mapped_files.h"
#include "workloads/training/object_ranges.h"

namespace stoker::training {
namespace {

constexpr size_t kUsualPathBytes = 120;

/// Python's open() and read() each examine the file. The direct readers ask for its size by its name.
OpenSpec whole_file_spec(const ReadMode& mode) {
  return {.direct = mode.direct,
          .fstats = static_cast<uint8_t>(mode.direct ? 0 : 2),
          .stat_by_path = mode.direct};
}

/// For a whole file. The reference gets an object without a Range, which a store may serve differently.
uint64_t length_to_ask(const Storage& store, const std::string& path, uint64_t length) {
  return store.keeps_data() && is_in_bucket(path) ? kToEnd : length;
}

void check_length(const std::string& path, uint64_t got, uint64_t length) {
  if (length == kToEnd || got == length) return;
  throw Failure(fmt::format("{} has {} bytes, not {}.", printable(path), got, length),
                "It was cut short or replaced. Generate it again.");
}

}  // namespace

Inspection SampleReader::inspect(uint64_t file, const std::string& path, bool whole) const {
  Inspection inspection;
  if (mode_.verify) {
    inspection.expected = dataset().content_of(file);
    inspection.verifier = std::make_unique<Verifier>(*inspection.expected, path);
  } else if (whole && dataset().is_found() && dataset().format().checker != nullptr) {
    inspection.checker = dataset().format().checker(path);
  }
  return inspection;
}

TimePoint SampleReader::record_read(TimePoint started) {
  const TimePoint ended = loop().now();
  latency_.record(ended - started);
  lane_.meter().add_request(ended - started, ended);
  return ended;
}

Task<void> SampleReader::read(uint64_t position, uint64_t count) {
  const Dataset& data = dataset();
  Storage& store = storage();
  std::string path;
  path.reserve(kUsualPathBytes);
  // Most runs only count a file's bytes, and need no second coroutine for that.
  const bool only_counts = !mode_.verify && !mode_.ranges && !data.is_found();
  const OpenSpec how = whole_file_spec(mode_);
  DepthMeter::Reader busy(mode_.depths);
  Duration overslept{};
  TimePoint started = loop().now();
  for (uint64_t nth = 0; nth < count; ++nth) {
    const Portion sample = schedule_.at(accelerator_, position + nth);
    data.path_of(sample.file, path);
    std::optional<uint64_t> whole_bytes;
    if (data.format().access == formats::Access::tokens) {
      co_await read_tokens(path, sample.file, sample.first);
    } else if (data.format().access == formats::Access::mapped_tokens) {
      co_await touch_tokens(path, sample.file, sample.first);
    } else if (data.is_read_in_parts()) {
      co_await read_ranges(path, sample.file, sample.first);
    } else if (only_counts) {
      const uint64_t length = data.length_to_read(sample.file);
      const ReadSpec whole{.length = length_to_ask(store, path, length),
                           .request_bytes = mode_.request_bytes};
      const uint64_t got = co_await store.read(path, how, whole);
      check_length(path, got, length);
      whole_bytes = got;
    } else {
      const uint64_t got = co_await read_whole(path, sample.file);
      whole_bytes = got;
    }
    const TimePoint ended = record_read(started);
    if (whole_bytes) busy.add_read(*whole_bytes, to_seconds(ended - started));
    started = ended;
    if (!preprocesses()) continue;
    co_await preprocess(overslept);
    started = loop().now();
  }
}

Task<void> SampleReader::preprocess(Duration& overslept) {
  const TimePoint due = loop().now() + mode_.preprocessing.draw(random_) - overslept;
  if (due > loop().now()) co_await loop().sleep_until(due);
  // No more than a timer's usual slack: a longer debt would hide the storage's delays.
  overslept = std::min<Duration>(loop().now() - due, std::chrono::milliseconds(1));
}

Task<uint64_t> SampleReader::read_whole(const std::string& path, uint64_t file) {
  const Inspection inspection = inspect(file, path, true);
  const uint64_t length = dataset().length_to_read(file);
  uint64_t got = 0;
  if (mode_.ranges) {
    got = co_await mode_.ranges->fetch(loop(), storage(), path, file, length, inspection.verifier.get(),
                                       inspection.checker.get());
  } else {
    const OpenSpec how = whole_file_spec(mode_);
    const ReadSpec whole{.length = length_to_ask(storage(), path, length),
                         .request_bytes = mode_.request_bytes,
                         .sink = inspection.sink()};
    got = co_await storage().read(path, how, whole);
  }
  check_length(path, got, length);
  if (inspection.checker) inspection.checker->finish();
  co_return got;
}

/// The superblock stands for the headers that the HDF5 library reads at each open.
Task<void> SampleReader::read_ranges(const std::string& path, uint64_t file, uint64_t sample) {
  const formats::FileIndex& index = dataset().index_of(file);
  const Inspection inspection = inspect(file, path, false);
  const OpenSpec how = open_spec();
  const std::unique_ptr<File> opened = co_await storage().open(path, how);
  TextSink superblock;
  const ReadSpec head{.offset = index.metadata.offset, .length = index.metadata.length, .sink = &superblock};
  co_await opened->read(head);
  if (storage().keeps_data()) formats::check_superblock(path, superblock.text, index.file_bytes);
  std::vector<formats::ByteRange> ranges;
  index.ranges_of(sample, ranges);
  for (const formats::ByteRange& range : ranges) {
    const ReadSpec part{.offset = range.offset,
                        .length = range.length,
                        .request_bytes = mode_.request_bytes,
                        .sink = inspection.sink()};
    co_await opened->read(part);
  }
  co_await opened->close();
}

/// The tables were read before the run, as a worker reads them before its first batch.
Task<void> SampleReader::read_tokens(const std::string& path, uint64_t file, uint64_t sample) {
  const formats::SampleGroup& block = dataset().index_of(file).block_of(sample);
  const uint64_t length = block.bytes / block.samples;
  const Inspection inspection = inspect(file, path, false);
  const OpenSpec how{.direct = mode_.direct, .fstats = 1};
  const ReadSpec tokens{.offset = block.offset + (sample - block.first_sample) * length,
                        .length = length,
                        .request_bytes = mode_.request_bytes,
                        .sink = inspection.sink()};
  if (length > 0) co_await storage().read(path, how, tokens);
}

/// The tables are mapped too, so the sample's two entries come first.
Task<void> SampleReader::touch_tokens(const std::string& path, uint64_t file, uint64_t sample) {
  const formats::FileIndex& index = dataset().index_of(file);
  const std::array<formats::TokenTable, 2> tables = formats::token_tables(path, index);
  std::array<TextSink, 2> entries;
  for (size_t nth = 0; nth < tables.size(); ++nth) {
    const formats::ByteRange place = tables[nth].entry(sample);
    const ReadSpec entry{.offset = place.offset, .length = place.length, .sink = &entries[nth]};
    co_await mode_.mapped->read(tables[nth].path, entry);
  }
  const uint64_t usual_bytes = index.file_bytes / index.samples;
  formats::ByteRange range{sample * usual_bytes, usual_bytes};
  if (storage().keeps_data()) {
    range = formats::token_range(path, index, sample,
                                 {tables[0].value_of(entries[0].text), tables[1].value_of(entries[1].text)});
  }
  const Inspection inspection = inspect(file, path, false);
  const ReadSpec tokens{.offset = range.offset,
                        .length = range.length,
                        .request_bytes = mode_.request_bytes,
                        .sink = inspection.sink()};
  if (range.length > 0) co_await mode_.mapped->read(path, tokens);
}

Task<void> SampleReader::read_block(uint64_t file, const formats::SampleGroup* block) {
  const TimePoint started = loop().now();
  const std::string path = dataset().path_of(file);
  if (block == nullptr) {
    co_await read_whole(path, file);
  } else {
    const Inspection inspection = inspect(file, path, false);
    const OpenSpec how = open_spec();
    const ReadSpec range{.offset = block->offset,
                         .length = block->bytes,
                         .request_bytes = mode_.request_bytes,
                         .sink = inspection.sink()};
    co_await storage().read(path, how, range);
  }
  record_read(started);
}

/// As pyarrow does: the last 64 KiB, and then whatever of the footer that missed.
Task<void> SampleReader::read_footer(uint64_t file) {
  const formats::FileIndex& index = dataset().index_of(file);
  const std::string path = dataset().path_of(file);
  const OpenSpec how = open_spec();
  const std::unique_ptr<File> opened = co_await storage().open(path, how);
  TextSink end;
  const uint64_t guess = std::min(index.file_bytes, 64 * kKiB);
  const ReadSpec tail{.offset = index.file_bytes - guess, .length = guess, .sink = &end};
  co_await opened->read(tail);
  if (storage().keeps_data() &&
      formats::find_parquet_footer(path, index.file_bytes, end.text).offset != index.metadata.offset)
    formats::reject_file(path, "does not have the footer that it should");
  if (index.metadata.offset < tail.offset) {
    const ReadSpec rest{.offset = index.metadata.offset, .length = tail.offset - index.metadata.offset};
    co_await opened->read(rest);
  }
  co_await opened->close();
}

}  // namespace stoker::training
