#pragma once

#include <cstdlib>
#include <string>

#include "engine/base/error.h"
#include "workloads/formats/format.h"
#include "workloads/formats/tokens.h"

namespace stoker::formats {

/// Every range that a run would read must lie within the file.
inline void require_sound(const FileIndex& index, uint64_t file_bytes) {
  if (index.samples == 0) return;
  std::vector<ByteRange> ranges = {index.metadata};
  for (const uint64_t sample : {uint64_t{0}, index.samples / 2, index.samples - 1})
    index.ranges_of(sample, ranges);
  for (const ByteRange& range : ranges) {
    if (range.offset > file_bytes || range.length > file_bytes - range.offset) std::abort();
  }
}

/// As Megatron's index if the bytes begin like one, and otherwise as DLIO's offsets and then its sizes.
inline void parse_tables(const std::string& bytes, bool every_sample) {
  RandomContent tokens(0, 4096);
  TextContent whole(bytes);
  TextContent front(bytes.substr(0, bytes.size() / 2));
  TextContent back(bytes.substr(bytes.size() / 2));
  const ContentSource file("bad.bin", tokens);
  ContentSource megatron("bad.idx", whole);
  ContentSource offsets("bad.bin.off.idx", front);
  ContentSource sizes("bad.bin.sz.idx", back);
  require_sound(is_megatron_index(megatron) ? index_tokens(file, megatron, megatron, every_sample)
                                            : index_tokens(file, offsets, sizes, every_sample),
                tokens.size());
}

/// Puts the bytes through all that Stoker has for the format. Returns why they were rejected, or nothing.
inline std::string parse_file(const Format& format, const std::string& bytes, size_t piece = 1000) {
  const std::string path = "bad." + format.name;
  try {
    if (format.index != nullptr) {
      TextContent content(bytes);
      ContentSource source(path, content);
      require_sound(format.index(source, {}), bytes.size());
    }
    if (format.holds_tokens()) parse_tables(bytes, format.access == Access::tokens);
    std::unique_ptr<Checker> checker = format.checker != nullptr ? format.checker(path) : nullptr;
    if (format.counter != nullptr) checker = format.counter(path);
    for (size_t at = 0; checker && at < bytes.size(); at += piece)
      checker->take(at, std::as_bytes(std::span(std::string_view(bytes).substr(at, piece))));
    if (checker) checker->finish();
  } catch (const Failure& failure) {
    return failure.what();
  }
  return {};
}

}  // namespace stoker::formats
