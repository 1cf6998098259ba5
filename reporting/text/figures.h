#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/record/verdict.h"
#include "reporting/text/table.h"

// The pieces that every terminal report is made of.
namespace stoker {

enum class Unit { count, percent, fraction, bytes, bytes_per_s, seconds, per_second };

/// "5.90 GiB/s", "95.8%"; "unknown" for nothing.
std::string format_figure(std::optional<double> value, Unit unit);
/// The same of the number at a dotted path.
std::string figure_at(const Json& json, std::string_view path, Unit unit);

/// The whole number at a dotted path; 0 if there is none.
uint64_t count_at(const Json& json, std::string_view path);

/// In JSON, what is unknown is null rather than an empty text.
Json text_or_null(const std::string& text);

/// For a CSV: a number with all its digits, and nothing for null.
std::string exact_text(const Json& value);

struct LatencyRow {
  std::string label;
  Json summary;  ///< from latency_summary()
};
/// Count, P50, P95, P99, P99.9 and max for each row that has samples.
Table latency_table(const std::vector<LatencyRow>& rows);

/// "PASS", in colour if standard output is a terminal and NO_COLOR is unset.
std::string verdict_badge(Verdict verdict);

/// Breaks text into lines of about 100 columns; lines after the first are indented as far as `lead`.
std::string wrap(const std::string& lead, const std::string& text);
/// One wrapped paragraph for each.
std::string findings_text(const std::vector<Finding>& findings);

}  // namespace stoker
