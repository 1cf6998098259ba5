#include "reporting/text/figures.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>

#include "engine/base/text.h"
#include "engine/base/units.h"

namespace stoker {

std::string format_figure(std::optional<double> value, Unit unit) {
  if (!value || !std::isfinite(*value)) return "unknown";
  switch (unit) {
    case Unit::count:
      return *value >= 0 && *value < 1e18 && *value == std::floor(*value)
                 ? format_count(static_cast<uint64_t>(*value))
                 : format_number(*value);
    case Unit::percent:
      return fmt::format("{:.1f}%", *value);
    case Unit::fraction:
      return fmt::format("{:.3f}", *value);
    case Unit::bytes:
      return format_bytes(*value);
    case Unit::bytes_per_s:
      return format_rate(*value);
    case Unit::seconds:
      return format_seconds(*value);
    case Unit::per_second:
      return format_number(*value) + "/s";
  }
  return {};
}

std::string figure_at(const Json& json, std::string_view path, Unit unit) {
  return format_figure(lookup_number(json, path), unit);
}

uint64_t count_at(const Json& json, std::string_view path) {
  return static_cast<uint64_t>(std::clamp(lookup_number(json, path).value_or(0), 0.0, 1e19));
}

Json text_or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }

std::string exact_text(const Json& value) {
  return value.is_null() ? "" : value.is_string() ? value.get<std::string>() : dump_json(value, -1);
}

Table latency_table(const std::vector<LatencyRow>& rows) {
  Table table{.header = {"Latency", "count", "P50", "P95", "P99", "P99.9", "max"}};
  for (const LatencyRow& row : rows) {
    const auto count = lookup_number(row.summary, "count");
    if (count.value_or(0) == 0) continue;
    std::vector<std::string> cells = {row.label, format_figure(count, Unit::count)};
    for (const char* key : {"p50", "p95", "p99", "p999", "max"}) {
      cells.push_back(figure_at(row.summary, key, Unit::seconds));
    }
    table.add(std::move(cells));
  }
  return table;
}

std::string verdict_badge(Verdict verdict) {
  std::string word(name_of(verdict));
  std::transform(word.begin(), word.end(), word.begin(),
                 [](char c) { return static_cast<char>(c - 'a' + 'A'); });
  const char* no_color = std::getenv("NO_COLOR");
  if (isatty(STDOUT_FILENO) != 1 || (no_color != nullptr && *no_color != '\0')) return word;
  const int colour = verdict == Verdict::pass ? 32 : verdict == Verdict::invalid ? 33 : 31;
  return fmt::format("\x1b[1;{}m{}\x1b[0m", colour, word);
}

std::string wrap(const std::string& lead, const std::string& text) {
  constexpr size_t kColumns = 100;
  std::string wrapped;
  std::string line = lead;
  for (const std::string& word : split(text, " \n")) {
    if (line.size() > lead.size() && line.size() + word.size() >= kColumns) {
      wrapped += std::exchange(line, std::string(lead.size(), ' ')) + "\n";
    }
    line += (line.size() > lead.size() ? " " : "") + printable(word);
  }
  return wrapped + line + "\n";
}

std::string findings_text(const std::vector<Finding>& findings) {
  std::string text;
  for (const Finding& finding : findings) text += wrap("  ! ", finding.message);
  return text;
}

}  // namespace stoker
