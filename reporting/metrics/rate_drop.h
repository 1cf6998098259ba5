#pragma once

#include <cstddef>
#include <optional>
#include <span>

namespace stoker {

/// The fewest rates that can show a drop.
inline constexpr size_t kFewestRatesForDrop = 8;

/// Where a series of rates steps down for good: the index of the first lower one.
/// Noise, a passing stall, and a fall of less than a fifth are no drop.
std::optional<size_t> find_rate_drop(std::span<const double> rates);

}  // namespace stoker
