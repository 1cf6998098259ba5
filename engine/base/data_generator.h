#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace stoker {

/// Fills `out` with the bytes at `offset` of the endless stream that `seed` names.
///
/// The bytes do not compress, and no aligned 16 of them repeat within a stream or between two streams.
/// They are the same on every processor, however the stream is cut into calls.
void generate_data(uint64_t seed, uint64_t offset, std::span<std::byte> out);

}  // namespace stoker
