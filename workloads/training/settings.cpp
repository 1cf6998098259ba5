#include "workloads/training/settings.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <mutex>
#include <set>

#include "engine/base/error.h"
#include "engine/base/text.h"
#include "engine/base/units.h"
#include "engine/record/tree.h"
#include "workloads/common/parameters.h"
#include "workloads/formats/parquet.h"
#include "workloads/training/dlio_keys.h"

namespace stoker::training {
namespace {

constexpr double kLongestRecord = 1e12;

Json whole_if_possible(double value) {
  return value == std::floor(value) ? Json(static_cast<int64_t>(value)) : Json(value);
}

std::string choice_among(const Value& value, const std::vector<std::string>& choices) {
  constexpr const char* kUnsupported = "synthetic hdf5_opt dali native_dali custom aistore daos az gs";
  if (std::ranges::count(split(kUnsupported, " "), lower(value.text())) > 0)
    value.refuse(fmt::format("'{}' is not supported.", value.text()),
                 fmt::format("Choose one of {}.", join(choices, ", ")));
  return value.one_of(choices);
}

Json list_of(const Value& value, Json (*parse_item)(const Value&)) {
  Json items = Json::array();
  if (value.kind() == Value::Kind::scalar) {
    for (const std::string& part : split(value.text(), ","))
      items.push_back(parse_item(Value(Value::Kind::scalar, value.name(), value.place(), part)));
  } else {
    for (const Value& item : value.items()) items.push_back(parse_item(item));
  }
  return items.empty() ? Json() : items;
}

Json parse_mean_time(const Value& value, const Field& /*field*/) {
  const double seconds = value.seconds();
  if (seconds > kYearSeconds) value.refuse("is longer than a year.", "Give seconds, or a unit as in 250ms.");
  return seconds;
}

/// The row of one figure of a time. Its key is kept for as long as the program runs, as a row's must be.
Field figure_field(std::string_view time, std::string_view figure, Role role, std::string_view choices = {}) {
  static std::mutex mutex;
  static std::set<std::string> keys;
  const std::scoped_lock lock(mutex);
  return {.key = *keys.insert(fmt::format("{}_{}", time, figure)).first,
          .choices = choices,
          .range = {0, kYearSeconds},
          .role = role};
}

}  // namespace

namespace parse {

Json byte_length(const Value& value, const Field& field) {
  const bool has_unit = !parse_number(value.text()) && parse_bytes(value.text());
  const Value bytes = has_unit ? Value::scalar(value.name(), std::to_string(value.bytes())) : value;
  return whole_if_possible(bytes.number(field.range.least, kLongestRecord));
}

Json count_or_minus_one(const Value& value, const Field& /*field*/) {
  return value.integer(-1, 1'000'000'000'000);
}

Json share(const Value& value, const Field& /*field*/) {
  if (value.number() > 1) value.refuse("is a share from 0 to 1.", "Write 0.9 for 90%.");
  return value.number();
}

Json lower_case(const Value& value, const Field& /*field*/) { return lower(value.text()); }

Json path_component(const Value& value, const Field& /*field*/) {
  if (folder_name(value.text()) != value.text())
    value.refuse("is part of a path.", "Use only letters, digits, '.', '_' and '-'.");
  return value.text();
}

Json format_name(const Value& value, const Field& /*field*/) {
  if (const formats::Format* format = formats::format_of_file("." + value.text())) return format->name;
  return choice_among(value, formats::format_names());
}

Json shuffle_mode(const Value& value, const Field& /*field*/) {
  // YAML 1.1 reads a bare `off` as false, and saves it so.
  return same_name(value.text(), "false") ? "off" : value.one_of({"seed", "random", "off"});
}

Json supported_choice(const Value& value, const Field& field) {
  return choice_among(value, split(field.choices, "|"));
}

Json endpoint(const Value& value, const Field& /*field*/) {
  if (value.text().find('@') != std::string::npos)
    value.refuse("holds credentials.", "Give them in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY.");
  return value.text();
}

Json counts(const Value& value, const Field& /*field*/) {
  return list_of(value, [](const Value& item) { return Json(item.integer(1, 1'000'000'000)); });
}

Json names(const Value& value, const Field& /*field*/) {
  return list_of(value, [](const Value& item) { return Json(item.text()); });
}

Json parquet_columns(const Value& value, const Field& /*field*/) {
  Json columns = Json::array();
  std::set<std::string> names;
  bool any_is_read = false;
  for (const Value& item : value.items()) {
    item.allow_keys({"name", "dtype", "size", "read"});
    const Value name = item["name"];
    if (name.text().empty() || !names.insert(name.text()).second)
      name.refuse("is empty, or names a second column.", "Give each its own name.");
    Json column = formats::Column{name.text(),
                                  item["dtype"] ? item["dtype"].one_of(formats::column_types()) : "float32",
                                  static_cast<uint64_t>(item["size"].integer_or(1, 1, kGiB))};
    if (!item["read"].boolean_or(true)) column["read"] = false;
    any_is_read |= item["read"].boolean_or(true);
    columns.push_back(column);
  }
  if (!columns.empty() && !any_is_read)
    value.refuse("marks no column for reading.", "Give one `read: true`.");
  return columns.empty() ? Json() : columns;
}

}  // namespace parse

void WholeIfPossible::set_whole(double value) { assign(whole_if_possible(value)); }

DrawnTime::DrawnTime(SettingTable* table, std::string_view key, Role role)
    : mean(table, {.key = key, .role = role}, parse_mean_time),
      type(table, figure_field(key, "type", role, "normal|uniform|gamma|exponential|poisson")),
      stdev(table, figure_field(key, "stdev", role)),
      min(table, figure_field(key, "min", role)),
      max(table, figure_field(key, "max", role)),
      shape(table, figure_field(key, "shape", role)),
      scale(table, figure_field(key, "scale", role)),
      lam(table, figure_field(key, "lam", role)) {}

TimeLaw DrawnTime::law() const {
  using Kind = TimeLaw::Kind;
  const std::string key = mean.name();
  const std::string kind = type.value_or("");
  const auto name_of_figure = [&](const AnySetting& row) {
    return &row == &mean ? "mean" : row.name().substr(key.size() + 1);
  };
  const auto figure = [&](const Setting<double>& row) {
    if (row.has_value()) return *row;
    throw Refusal(fmt::format("{} is a {} distribution without its {}.", key, kind, name_of_figure(row)),
                  fmt::format("Add {}.{}.", key, name_of_figure(row)));
  };
  if (kind == "normal") return {Kind::normal, figure(mean), figure(stdev)};
  if (kind == "gamma") return {Kind::gamma, figure(shape) * figure(scale), figure(shape)};
  if (kind == "exponential") return {Kind::exponential, figure(scale)};
  if (kind == "poisson") return {Kind::poisson, figure(lam)};
  if (kind == "uniform") {
    if (figure(min) > figure(max)) throw Refusal(fmt::format("{}.min is above its max.", key), "Swap them.");
    return {Kind::uniform, (*min + *max) / 2, *max - *min};
  }
  for (const TimeSpan* row : {&min, &max, &shape, &scale, &lam}) {
    if (!row->has_value()) continue;
    throw Refusal(fmt::format("{} has a {}, but no type.", key, name_of_figure(*row)),
                  fmt::format("Set {}.type to uniform, gamma, exponential or poisson.", key));
  }
  if (!mean.has_value()) return {};
  const double deviation = stdev.value_or(0);
  return {deviation > 0 ? Kind::normal : Kind::fixed, *mean, deviation};
}

void TrainingSettings::lay_over(const TrainingSettings& later) {
  for (size_t nth = 0; nth < times().size(); ++nth) {
    if (!later.times()[nth]->mean.given() && !later.times()[nth]->type.given()) continue;
    DrawnTime& time = *times()[nth];
    time.type.reset();
    for (TimeSpan* row : {&time.stdev, &time.min, &time.max, &time.shape, &time.scale, &time.lam})
      row->reset();
  }
  if (later.record_bytes.given()) record_dims.reset();
  const std::vector<const AnySetting*> own = rows();
  const std::vector<const AnySetting*> theirs = later.rows();
  for (size_t nth = 0; nth < own.size(); ++nth) {
    // The rows are this table's own members, and it is not constant.
    if (theirs[nth]->given()) *const_cast<AnySetting*>(own[nth]) = *theirs[nth];
  }
  dropped.insert(dropped.end(), later.dropped.begin(), later.dropped.end());
}

void TrainingSettings::settle() {
  for (DrawnTime* time : times()) {
    if (time->type.value_or("normal") != "normal") time->mean.set(time->law().mean);
  }
  // Only the size of a record matters to storage, so its dimensions become a length.
  if (record_dims.given()) {
    const std::string type = element_type.value_or("uint8");
    double bytes =
        static_cast<double>(parse_integer(type.substr(type.find_first_of("0123456789"))).value_or(8)) / 8;
    for (const uint64_t extent : *record_dims) bytes *= static_cast<double>(extent);
    if (bytes > kLongestRecord) refuse_value(record_dims, "over 1 TB a record", "Check it.");
    record_bytes.set_whole(bytes);
    record_stdev.set_whole(0);
  }
  if (chunked.value_or(false) && !chunk_dims.given()) {
    const auto side = static_cast<uint64_t>(std::sqrt(chunk_bytes.value_or(0)));
    if (side > 0) chunk_dims.set({1, side, side});
  }
  // The two ways in which the reference saves its --o-direct.
  if (uri_scheme.json() == "direct" || library.json() == "direct") storage_type.set("direct_fs");
}

std::optional<std::string> TrainingSettings::translate(const std::string& typed_key, const Value& value) {
  const bool is_map = value.kind() == Value::Kind::map;
  std::string key = replace_all(lower(typed_key), "-", "_");
  // Older files give the model as a bare name.
  if (key == "model" && !is_map) return model_name.name();
  if (key.starts_with("data_reader.")) key.erase(0, key.find('_') + 1);
  for (const DrawnTime* time : times()) {
    const std::string name = time->mean.name();
    // No row has this name, so the map's entries are read one by one.
    if (key == name && is_map) return name + "_";
    if (key.starts_with(name + "_.")) key.erase(name.size(), 1);
    if (key == name + ".mean") key = name;
    if (key.starts_with(name + ".")) key[name.size()] = '_';
  }
  if (changes_no_io(key, value)) {
    dropped.push_back(key);
    return std::nullopt;
  }
  if (value.kind() == Value::Kind::scalar && value.text().find("${") != std::string::npos) {
    value.refuse("refers to another value, and Stoker does not resolve Hydra's ${...}.",
                 "Write the value itself.");
  }
  return key;
}

void refuse_value(const AnySetting& row, std::string_view problem, const std::string& fix) {
  const Json& value = row.json();
  throw Refusal(
      fmt::format("{} is {}, {}.", row.name(),
                  printable(value.is_string() ? value.get<std::string>() : dump_json(value, -1)), problem),
      fix);
}

}  // namespace stoker::training
