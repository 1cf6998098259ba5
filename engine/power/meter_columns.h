#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/power/meter_table.h"

namespace stoker::power {

/// The column with this heading or number. Throws a Refusal, about `setting`, that lists the headings.
size_t find_column(const MeterTable& table, const std::string& name, const Value& setting);

/// The columns that the setting `column` names, or else the only one that holds power. Throws a Refusal.
std::vector<size_t> power_columns(const MeterTable& table, const Value& settings, const std::string& file);

/// Each row's watts in one column. Throws a Refusal that asks, rather than guess a unit or a decimal mark.
std::vector<std::optional<double>> column_watts(const MeterTable& table, size_t column, const Value& settings,
                                                const std::string& file);

}  // namespace stoker::power
