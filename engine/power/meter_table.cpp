#include "engine/power/meter_table.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <span>

#include "engine/base/error.h"
#include "engine/base/text.h"
#include "engine/base/units.h"
#include "engine/power/watts_text.h"

namespace stoker::power {
namespace {

using Cells = std::vector<std::string>;

struct Line {
  int number = 0;
  std::string_view text;
};

// Two months at one reading a second.
constexpr size_t kMostLogLines = 6'000'000;
constexpr size_t kMostLogCells = 30'000'000;
constexpr size_t kLongestLogLine = 20'000;

[[noreturn]] void refuse_log_size(const std::string& file) {
  throw Refusal(
      fmt::format("{} is too large: the limits are {} lines, {} values and {} bytes a line.", file,
                  format_count(kMostLogLines), format_count(kMostLogCells), format_count(kLongestLogLine)),
      "Export only the hours of the runs, and only the columns of time and power.");
}

/// A table takes many times the memory of its text, so the text is measured first.
void check_log_size(std::string_view text, const std::string& file) {
  size_t lines = 0;
  size_t cells = 0;
  size_t length = 0;
  for (const char c : text) {
    length = c == '\n' ? 0 : length + 1;
    lines += c == '\n' ? 1 : 0;
    cells += c == '\n' || c == ',' || c == ';' || c == '\t' || c == '|' ? 1 : 0;
    if (length > kLongestLogLine || lines > kMostLogLines || cells > kMostLogCells) refuse_log_size(file);
  }
}

/// A quoted cell may go on over a few lines; a quote that never closes is taken as a plain character.
std::vector<Line> lines_of(std::string_view text) {
  constexpr int kMostLinesInRow = 4;
  std::vector<Line> lines;
  for (int number = 1; !text.empty();) {
    const auto line_end = [&](size_t from) { return std::min(text.find('\n', from), text.size()); };
    const auto is_open = [&](size_t end) {
      return std::count(text.begin(), text.begin() + end, '"') % 2 != 0;
    };
    size_t end = line_end(0);
    const size_t quote = text.substr(0, end).rfind('"');
    const bool starts_cell =
        quote != std::string_view::npos &&
        (quote == 0 || std::string_view(",;\t|").find(text[quote - 1]) != std::string_view::npos);
    int taken = 1;
    for (; starts_cell && is_open(end) && taken < kMostLinesInRow; ++taken) end = line_end(end + 1);
    if (is_open(end)) end = line_end(0), taken = 1;
    if (text.substr(0, end).find_first_not_of(" \t,;|\"\x1a") != std::string_view::npos) {
      lines.push_back({number, text.substr(0, end)});
    }
    number += taken;
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  return lines;
}

Cells cells_of(std::string_view line, char delimiter) {
  Cells cells(1);
  bool quoted = false;
  for (size_t i = 0; i < line.size(); ++i) {
    if (line[i] == '"' && quoted && line.substr(i + 1).starts_with('"')) {
      cells.back() += line[i++];
    } else if (line[i] == '"' && (quoted || trim(cells.back()).empty())) {
      quoted = !quoted;
    } else if (line[i] != delimiter || quoted) {
      cells.back() += line[i] == '\n' ? ' ' : line[i];
    } else if (delimiter != ' ' || !cells.back().empty()) {
      cells.emplace_back();
    }
  }
  for (std::string& cell : cells) cell = std::string(trim(cell));
  return cells;
}

struct Layout {
  char delimiter = ',';
  size_t date_column = 0;
  size_t clock_column = 0;
  auto operator<=>(const Layout&) const = default;  // NOLINT(modernize-use-nullptr): a false alarm

  std::string time_text(const Cells& cells) const {
    if (std::max(date_column, clock_column) >= cells.size()) return {};
    return date_column == clock_column ? cells[date_column] : cells[date_column] + " " + cells[clock_column];
  }
};

std::optional<Layout> layout_of_row(const Cells& cells, char delimiter) {
  for (size_t i = 0; i < cells.size() && cells.size() > 1; ++i) {
    if (parse_stamp(cells[i])) return Layout{delimiter, i, i};
    if (cells[i].find(':') == std::string::npos) continue;
    for (const Layout& pair : {Layout{delimiter, i - 1, i}, Layout{delimiter, i + 1, i}}) {
      if (parse_stamp(pair.time_text(cells))) return pair;
    }
  }
  return std::nullopt;
}

/// The delimiter and columns by which most of the first lines have a time.
std::optional<Layout> find_layout(std::span<const Line> lines) {
  constexpr size_t kLinesSampled = 300;
  std::optional<Layout> best;
  int most = 0;
  for (const char delimiter : {'\t', ';', '|', ',', ' '}) {
    std::map<Layout, int> votes;
    for (const Line& line : lines.first(std::min(lines.size(), kLinesSampled))) {
      if (const auto layout = layout_of_row(cells_of(line.text, delimiter), delimiter)) ++votes[*layout];
    }
    for (const auto& [layout, count] : votes) {
      if (count > most) best = layout, most = count;
    }
  }
  return best;
}

bool is_figure(const std::string& cell) {
  return split_quantity(cell).digits.find_first_of("0123456789") != std::string::npos;
}

bool is_reading(const Cells& cells, const Layout& layout) {
  if (!parse_stamp(layout.time_text(cells))) return false;
  for (size_t i = 0; i < cells.size(); ++i) {
    if (i != layout.date_column && i != layout.clock_column && is_figure(cells[i])) return true;
  }
  return false;
}

bool is_row_of_units(const Cells& cells) {
  return std::any_of(cells.begin(), cells.end(), [](const std::string& cell) {
    const std::vector<std::string> words = split(cell, "()[] ");
    return words.size() == 1 && words[0].size() <= 2 && watts_per(words[0]);
  });
}

/// The header is the last line above the readings that is no reading, rule or lone remark.
void find_header(std::span<const Line> above, const Layout& layout, MeterTable& table) {
  for (auto line = above.rbegin(); line != above.rend(); ++line) {
    Cells cells = cells_of(line->text.substr(line->text.starts_with('#') ? 1 : 0), layout.delimiter);
    const bool is_rule = line->text.find_first_not_of("-=_:|+,; \t") == std::string_view::npos;
    if (cells.size() < 2 || is_rule || parse_stamp(layout.time_text(cells))) continue;
    if (!table.names.empty()) {
      const auto is_named = [](const std::string& cell) { return !cell.empty(); };
      if (cells.size() != table.names.size() || std::count_if(cells.begin(), cells.end(), is_named) < 2)
        return;
      for (size_t i = 0; i < cells.size(); ++i) cells[i] = trim(cells[i] + " " + table.names[i]);
    }
    const bool look_higher = table.names.empty() && is_row_of_units(cells);
    table.names = std::move(cells);
    table.header_line = line->number;
    if (!look_higher) return;
  }
}

void add_rows(std::span<const Line> lines, const Layout& layout, const std::string& file, MeterTable& table) {
  const size_t header_width = table.names.size();
  for (const Line& line : lines) {
    Cells cells = cells_of(line.text, layout.delimiter);
    const std::string time = layout.time_text(cells);
    auto stamp = parse_stamp(time);
    // Remarks, totals and repeated headers start with a word. They cost no reading: what is not read is a
    // gap.
    if (!stamp && !is_figure(time)) continue;
    if (!stamp) {
      throw Refusal(fmt::format("{}:{}: '{}' is not a date and time.", file, line.number,
                                printable(time.substr(0, 80))),
                    "Correct or remove the line. 2026-07-21 09:13:09 is always understood.");
    }
    while (cells.size() > header_width && cells.back().empty()) cells.pop_back();
    if (header_width > 0 && cells.size() > header_width && layout.delimiter == ',') {
      throw Refusal(fmt::format("{}:{}: there are {} values under {} headings.", file, line.number,
                                cells.size(), header_width),
                    "If numbers hold commas, quote them, or export the file with semicolons.");
    }
    stamp->line = line.number;
    table.names.resize(std::max(table.names.size(), cells.size()));
    // Every row is made as wide as the widest.
    if (table.names.size() * (table.rows.size() + 1) > kMostLogCells) refuse_log_size(file);
    table.stamps.push_back(std::move(*stamp));
    table.rows.push_back(std::move(cells));
  }
  for (Cells& row : table.rows) row.resize(table.names.size());
}

}  // namespace

bool is_missing_mark(std::string_view cell) {
  const std::string mark = lower(cell);
  for (const char* known : {"n/a", "na", "#n/a", "n.a.", "nan", "null", "none", "\\n", "?", "–", "—"}) {
    if (mark == known) return true;
  }
  return mark.find_first_not_of("- ") == std::string::npos;
}

MeterTable read_meter_table(std::string_view text, const std::string& file) {
  check_log_size(text, file);
  const std::vector<Line> lines = lines_of(text);
  const auto layout = find_layout(lines);
  if (!layout) return {};
  const auto first = std::find_if(lines.begin(), lines.end(), [&](const Line& line) {
    return is_reading(cells_of(line.text, layout->delimiter), *layout);
  });
  if (first == lines.end()) return {};
  MeterTable table{.delimiter = layout->delimiter,
                   .header_line = first->number,
                   .date_column = layout->date_column,
                   .clock_column = layout->clock_column};
  const Cells sample = cells_of(first->text, layout->delimiter);
  table.is_labelled =
      layout->date_column == 1 && sample[0] == "Time" && sample.size() > 3 && sample[2] == "Watts";
  if (!table.is_labelled) find_header({lines.begin(), first}, *layout, table);
  add_rows({first, lines.end()}, *layout, file, table);
  return table;
}

}  // namespace stoker::power
