#include "workloads/formats/file_index.h"

#include <fmt/core.h>

#include <algorithm>

#include "engine/base/error.h"
#include "engine/base/text.h"
#include "engine/base/units.h"

namespace stoker::formats {

namespace {

auto first_block_reaching(const std::vector<SampleGroup>& blocks, uint64_t sample) {
  return std::ranges::partition_point(
      blocks, [&](const SampleGroup& earlier) { return earlier.first_sample + earlier.samples <= sample; });
}

}  // namespace

const SampleGroup& FileIndex::block_of(uint64_t sample) const {
  return *first_block_reaching(arrays[0], sample);
}

void FileIndex::ranges_of(uint64_t sample, std::vector<ByteRange>& ranges) const {
  for (const std::vector<SampleGroup>& blocks : arrays) {
    for (auto block = first_block_reaching(blocks, sample);
         block != blocks.end() && block->first_sample <= sample; ++block) {
      const uint64_t length = block->sliced ? block->bytes / block->samples : block->bytes;
      ranges.push_back(
          {block->offset + (block->sliced ? (sample - block->first_sample) * length : 0), length});
    }
  }
}

double FileIndex::block_bytes() const {
  double bytes = 0;
  for (const std::vector<SampleGroup>& blocks : arrays) {
    for (const SampleGroup& block : blocks) bytes += static_cast<double>(block.bytes);
  }
  return bytes;
}

double FileIndex::sample_bytes() const {
  double bytes = 0;
  for (const std::vector<SampleGroup>& blocks : arrays) {
    for (const SampleGroup& block : blocks) {
      const uint64_t length = block.sliced ? block.bytes / block.samples : block.bytes;
      const uint64_t readers = std::min(block.samples, samples - block.first_sample);
      bytes += static_cast<double>(length) * static_cast<double>(readers);
    }
  }
  return bytes;
}

void ByteSource::require_within(uint64_t offset, uint64_t length, std::string_view what) const {
  if (offset <= size_ && length <= size_ - offset) return;
  reject_file(path_, fmt::format("claims {} of {} at byte {}, but holds only {}", what,
                                 plural(length, "byte"), format_count(offset), plural(size_, "byte")));
}

std::string ByteSource::read(uint64_t offset, uint64_t length) {
  require_within(offset, length, "a part");
  return length == 0 ? std::string() : fetch(offset, length);
}

std::string ContentSource::fetch(uint64_t offset, uint64_t length) {
  std::string bytes(length, '\0');
  content_.fill(offset, std::as_writable_bytes(std::span(bytes)));
  return bytes;
}

void reject_file(std::string_view path, std::string_view problem) {
  throw Failure(fmt::format("{} {}.", printable(path), problem),
                "Restore it or generate it again; if it is not part of the dataset, move it away.");
}

}  // namespace stoker::formats
