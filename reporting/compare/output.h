#pragma once

#include <string>

#include "reporting/compare/comparison.h"
#include "reporting/text/table.h"

namespace stoker::compare {

/// The keys that `stoker compare --json` adds.
Json comparison_json(const Comparison& comparison);
std::string comparison_text(const Comparison& comparison);
std::string comparison_markdown(const Comparison& comparison);
/// One line for each row, with plain numbers in bytes and seconds.
std::string comparison_csv(const Comparison& comparison);

// The pieces that every form shares.
std::string format_ratio(const Row& row);
std::string format_interval(const Row& row);
/// "5 runs against 5", and the tunables that differ.
std::string describe_match(const Match& match);
Table differences_table(const Comparison& comparison, size_t side);
std::vector<std::string> omission_lines(const Comparison& comparison);
inline constexpr const char* kHowToRead =
    "A ratio is the other system's figure over the first's. The intervals hold together with 95% confidence. "
    "A figure after ≥ is a lower bound.";

}  // namespace stoker::compare
