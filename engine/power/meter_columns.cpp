#include "engine/power/meter_columns.h"

#include <fmt/core.h>

#include <algorithm>

#include "engine/base/error.h"
#include "engine/base/text.h"
#include "engine/base/units.h"
#include "engine/power/watts_text.h"

namespace stoker::power {
namespace {

/// "Feed_A (kW)" gives Feed, A and kW; "ActivePowerWatts" gives Active, Power and Watts.
std::vector<std::string> heading_words(const std::string& heading) {
  std::string spaced;
  const auto is_small = [&](size_t back) {
    return spaced.size() >= back &&
           std::islower(static_cast<unsigned char>(spaced[spaced.size() - back])) != 0;
  };
  for (const char c : replace_all(heading, "\u00A0", " ")) {
    if (std::isupper(static_cast<unsigned char>(c)) != 0 && is_small(1) && is_small(2)) spaced += ' ';
    spaced += c;
  }
  return split(spaced, " _-()[]{}/.,:*");
}

bool has_word(const std::string& heading, std::initializer_list<std::string_view> wanted) {
  const std::vector<std::string> words = heading_words(heading);
  return std::any_of(words.begin(), words.end(), [&](const std::string& word) {
    return std::find(wanted.begin(), wanted.end(), lower(word)) != wanted.end();
  });
}

/// The last unit wins: "Watts (kW)" is in kilowatts.
std::optional<double> heading_unit(const std::string& heading) {
  std::optional<double> scale;
  for (const std::string& word : heading_words(heading)) {
    if (const auto unit = watts_per(word)) scale = unit;
  }
  return scale;
}

bool is_not_consumption(const std::string& heading) {
  return has_word(heading, {"factor", "pf", "apparent", "reactive", "va", "kva", "var", "energy", "wh", "kwh",
                            "h", "hours", "hour", "cap", "capacity", "limit"});
}

std::string column_label(const MeterTable& table, size_t column) {
  return table.names[column].empty() ? fmt::format("{}", column + 1)
                                     : fmt::format("'{}'", printable(table.names[column]));
}

std::string column_list(const MeterTable& table, const std::vector<size_t>& columns) {
  std::vector<std::string> labels;
  labels.reserve(columns.size());
  for (const size_t column : columns) labels.push_back(column_label(table, column));
  return join(labels, ", ");
}

/// A unit may also have a column of its own, right after the value.
std::optional<double> cell_unit(const std::vector<std::string>& row, size_t column,
                                const Quantity& quantity) {
  if (!quantity.unit.empty()) return watts_per(quantity.unit);
  return column + 1 < row.size() && row[column + 1].size() <= 2 ? watts_per(row[column + 1]) : std::nullopt;
}

char decimal_mark_of(const MeterTable& table, size_t column, std::optional<double> scale,
                     const Value& setting, const std::string& file) {
  if (setting) return setting.one_of({"point", "comma"}) == "point" ? '.' : ',';
  std::optional<size_t> open;
  for (size_t row = 0; row < table.rows.size(); ++row) {
    const std::string digits = split_quantity(table.rows[row][column]).digits;
    if (const auto mark = evident_decimal_mark(digits)) return *mark;
    if (!open && digits.find_first_of(".,") != std::string::npos) open = row;
  }
  if (!open) return '.';
  // Only values such as 1,234 are left. Files have semicolons because their decimal mark is the comma,
  // and thousands of kilowatts are no storage system's.
  const std::string& cell = table.rows[*open][column];
  const char mark = cell[cell.find_first_of(".,")];
  if (mark == (table.delimiter == ';' ? ',' : '.') || scale == 1e3) return mark;
  throw Refusal(fmt::format("{}:{}: '{}' is ambiguous: is '{}' a decimal mark, or does it group thousands?",
                            file, table.stamps[*open].line, printable(cell), mark),
                "Name the decimal mark after the file's name: ,decimal=point or ,decimal=comma.");
}

}  // namespace

size_t find_column(const MeterTable& table, const std::string& name, const Value& setting) {
  std::vector<size_t> all;
  std::vector<size_t> whole;
  std::vector<size_t> partial;
  for (size_t i = 0; i < table.names.size(); ++i) {
    all.push_back(i);
    if (same_name(table.names[i], name)) whole.push_back(i);
    if (lower(table.names[i]).find(lower(name)) != std::string::npos) partial.push_back(i);
  }
  if (whole.size() == 1) return whole[0];
  const auto number = parse_integer(name);
  if (number && *number >= 1 && *number <= static_cast<int64_t>(all.size())) return *number - 1;
  if (partial.size() == 1) return partial[0];
  setting.refuse(fmt::format("'{}' does not name exactly one column.", printable(name)),
                 fmt::format("Give a number from 1, or one of: {}.", column_list(table, all)));
}

std::vector<size_t> power_columns(const MeterTable& table, const Value& settings, const std::string& file) {
  if (const Value setting = settings["column"]) {
    std::vector<size_t> columns;
    for (const std::string& name : split(setting.text(), "+"))
      columns.push_back(find_column(table, name, setting));
    std::sort(columns.begin(), columns.end());
    if (columns.empty() || std::adjacent_find(columns.begin(), columns.end()) != columns.end()) {
      setting.refuse("must name each column once.",
                     "Write column=NAME, or column=NAME+NAME to add two feeds.");
    }
    return columns;
  }
  if (table.is_labelled) return {3};  // The first Watts is the total of the channels that follow.
  std::vector<size_t> filled;
  std::vector<size_t> named;
  for (size_t i = 0; i < table.names.size(); ++i) {
    const auto row = std::find_if(table.rows.begin(), table.rows.end(), [&](const auto& cells) {
      return !is_missing_mark(cells[i]) && !split_quantity(cells[i]).digits.empty();
    });
    if (i == table.date_column || i == table.clock_column || is_not_consumption(table.names[i])) continue;
    const bool has_figures = row != table.rows.end();
    if (has_figures) filled.push_back(i);
    // A column of watts that is empty still counts: the others may be only part of the load.
    if (heading_unit(table.names[i]) || (has_figures && (has_word(table.names[i], {"power"}) ||
                                                         cell_unit(*row, i, split_quantity((*row)[i]))))) {
      named.push_back(i);
    }
  }
  const std::vector<size_t>& candidates = named.empty() ? filled : named;
  if (candidates.size() == 1) return candidates;
  if (candidates.empty()) {
    throw Refusal(fmt::format("{}:{}: no column holds watts.", file, table.header_line),
                  "Export active power, in W or kW. Energy and apparent power are not read.");
  }
  throw Refusal(fmt::format("{}:{}: which of the columns {} holds the watts?", file, table.header_line,
                            column_list(table, candidates)),
                "Add ,column=NAME after the file's name, or ,column=NAME+NAME to add up two feeds.");
}

std::vector<std::optional<double>> column_watts(const MeterTable& table, size_t column, const Value& settings,
                                                const std::string& file) {
  std::optional<double> scale = unit_setting(settings);
  if (!scale) scale = table.is_labelled ? 1 : heading_unit(table.names[column]);
  const char mark = decimal_mark_of(table, column, scale, settings["decimal"], file);
  std::vector<std::optional<double>> watts(table.rows.size());
  for (size_t i = 0; i < table.rows.size(); ++i) {
    const std::string& cell = table.rows[i][column];
    if (is_missing_mark(cell)) continue;
    const Quantity quantity = split_quantity(cell);
    const auto number = parse_marked(quantity.digits, mark);
    const auto own_unit = cell_unit(table.rows[i], column, quantity);
    if (number && *number < 0 && table.is_labelled) continue;  // PTDaemon's mark for a failed reading.
    if (!number || *number < 0 || *number > 1e15 || (!quantity.unit.empty() && !own_unit)) {
      throw Refusal(
          fmt::format("{}:{}: '{}' in column {} is not a reading of power.", file, table.stamps[i].line,
                      printable(cell.substr(0, 80)), column_label(table, column)),
          fmt::format("Write a number such as 412{}5, or leave the cell empty.", mark));
    }
    if (!own_unit && !scale) {
      throw Refusal(fmt::format("{}:{}: column {} has no unit: is it in W or in kW?", file, table.header_line,
                                column_label(table, column)),
                    "Add ,unit=W or ,unit=kW after the file's name.");
    }
    watts[i] = *number * own_unit.value_or(scale.value_or(1));
  }
  return watts;
}

}  // namespace stoker::power
