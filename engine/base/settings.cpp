#include "engine/base/settings.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "engine/base/text.h"
#include "engine/base/units.h"
#include "engine/base/yaml.h"

namespace stoker {
namespace {

double within_range(double figure, const Value& typed, const Range& range, std::string (*format)(double)) {
  const auto refuse = [&](const char* bound, double limit, const char* fix) {
    typed.refuse(
        fmt::format("must be {} {}, not '{}'.", bound, format(limit), printable(typed.text().substr(0, 80))),
        fix);
  };
  if (range.open && figure <= range.least) refuse("above", range.least, "Raise it.");
  if (figure < range.least) refuse("at least", range.least, "Raise it.");
  if (figure > range.most) refuse("at most", range.most, "Lower it.");
  return figure;
}

std::string plain_number(double number) { return fmt::format("{:g}", number); }

Json parse_switch(const Value& typed, const Field& /*field*/) { return typed.boolean(); }

Json parse_count(const Value& typed, const Field& field) {
  const Range& range = field.range;
  const int64_t most = range.most < 0x1p63 ? static_cast<int64_t>(range.most) : Value::kLargest;
  return static_cast<uint64_t>(typed.integer(static_cast<int64_t>(range.least) + (range.open ? 1 : 0), most));
}

Json parse_figure(const Value& typed, const Field& field) {
  if (const std::string text(trim(typed.text())); field.argument == "PERCENT" && text.ends_with('%')) {
    if (const std::optional<double> percent = parse_number(trim(text.substr(0, text.size() - 1))))
      return within_range(*percent, typed, field.range, plain_number);
  }
  return within_range(typed.number(-1e300), typed, field.range, plain_number);
}

Json parse_size(const Value& typed, const Field& field) {
  within_range(static_cast<double>(typed.bytes()), typed, field.range, format_bytes);
  return typed.bytes();
}

Json parse_time(const Value& typed, const Field& field) {
  return within_range(typed.seconds(), typed, field.range, format_seconds);
}

Json parse_word(const Value& typed, const Field& field) {
  return field.choices.empty() ? typed.text() : typed.one_of(split(field.choices, "|"));
}

Json parse_words(const Value& typed, const Field& /*field*/) {
  Json words = Json::array();
  for (const Value& word : typed.items()) words.push_back(word.text());
  return words;
}

/// Text that the value's own parser reads back exactly.
std::string as_typed(const Json& value) {
  return value.is_string() ? value.get<std::string>() : value.dump();
}

std::string shown_count(const Json& value) { return format_count(value.get<uint64_t>()); }
std::string shown_number(const Json& value) { return plain_number(value.get<double>()); }

std::string shown_size(const Json& value) {
  auto size = value.get<uint64_t>();
  for (const char* unit : {"B", "KiB", "MiB", "GiB"}) {
    if (size == 0 || size % 1024 != 0) return fmt::format("{}{}", size, unit);
    size /= 1024;
  }
  return fmt::format("{}TiB", size);
}

std::string shown_time(const Json& value) {
  const auto seconds = value.get<double>();
  return seconds > 120 && std::fmod(seconds, 60) == 0 ? plain_number(seconds / 60) + "min"
                                                      : plain_number(seconds) + "s";
}

}  // namespace

AnySetting::AnySetting(SettingTable* table, const Field& field, const Type& type, Json fallback)
    : field_(field), type_(type), fallback_(std::move(fallback)), value_(fallback_) {
  table->offsets_.push_back(reinterpret_cast<char*>(this) - reinterpret_cast<char*>(table));
}

void AnySetting::refuse(std::string_view problem, std::string fix) const {
  (typed_ ? typed_ : Value(Value::Kind::absent, name(), {})).refuse(problem, std::move(fix));
}

void AnySetting::read(const Value& typed, Source source) {
  if (!typed) return;
  Json value = type_.parse(typed, field_);
  if (value.is_null()) return;
  value_ = std::move(value);
  typed_ = typed;
  source_ = source;
}

void AnySetting::assign(Json value) {
  value_ = std::move(value);
  source_ = Source::program;
  rewritten_ = true;
}

void AnySetting::reset() {
  value_ = fallback_;
  typed_ = {};
  source_ = Source::fallback;
  rewritten_ = true;
}

const Json& AnySetting::required() const {
  if (!has_value()) refuse("is missing.", "Give it a value.");
  return value_;
}

Switch::Switch(SettingTable* table, const Field& field, std::optional<bool> fallback)
    : Setting(table, field, {parse_switch, ""}, fallback) {}
Count::Count(SettingTable* table, const Field& field, std::optional<uint64_t> fallback)
    : Setting(table, field, {parse_count, "N", shown_count}, fallback) {}
Number::Number(SettingTable* table, const Field& field, std::optional<double> fallback)
    : Setting(table, field, {parse_figure, "NUMBER", shown_number}, fallback) {}
ByteSize::ByteSize(SettingTable* table, const Field& field, std::optional<uint64_t> fallback)
    : Setting(table, field, {parse_size, "BYTES", shown_size}, fallback) {}
TimeSpan::TimeSpan(SettingTable* table, const Field& field, std::optional<double> fallback)
    : Setting(table, field, {parse_time, "TIME", shown_time}, fallback) {}
Text::Text(SettingTable* table, const Field& field, const char* fallback)
    : Setting(table, field, {parse_word, field.choices.empty() ? "TEXT" : field.choices, as_typed},
              fallback != nullptr ? Json(fallback) : Json()) {}
Words::Words(SettingTable* table, const Field& field)
    : Setting(table, field, {parse_words, "WORD..."}, Json::array()) {}

AnySetting& SettingTable::row_at(std::ptrdiff_t offset) {
  return *reinterpret_cast<AnySetting*>(reinterpret_cast<char*>(this) + offset);
}

std::vector<const AnySetting*> SettingTable::rows() const {
  std::vector<const AnySetting*> all;
  for (const std::ptrdiff_t offset : offsets_)
    all.push_back(reinterpret_cast<const AnySetting*>(reinterpret_cast<const char*>(this) + offset));
  return all;
}

std::vector<OptionSpec> SettingTable::flags() const {
  std::vector<OptionSpec> specs;
  for (const AnySetting* row : rows()) {
    const Field& field = row->field_;
    if (field.flag.empty()) continue;
    std::string help(field.help);
    if (row->type_.format != nullptr && !row->fallback_.is_null())
      help += fmt::format(" (default: {})", row->type_.format(row->fallback_));
    specs.push_back({std::string(field.flag), std::string(field.alias),
                     std::string(field.argument.empty() ? row->type_.argument : field.argument), help,
                     std::string(field.environment), field.search_only});
  }
  return specs;
}

void SettingTable::read_flags(const Options& options) {
  for (const std::ptrdiff_t offset : offsets_) {
    AnySetting& row = row_at(offset);
    if (!row.field_.flag.empty()) row.read(options[row.field_.flag]);
  }
}

AnySetting* SettingTable::row_of_key(std::string_view key) {
  const auto is_key = [&](std::string_view name) { return !name.empty() && same_name(name, key); };
  for (const std::ptrdiff_t offset : offsets_) {
    AnySetting& row = row_at(offset);
    const std::string_view others = row.field_.other_keys;
    if (is_key(row.field_.key) || (!others.empty() && std::ranges::any_of(split(others, "|"), is_key)))
      return &row;
  }
  return nullptr;
}

void SettingTable::read_key(const std::string& typed_key, const Value& value, AnySetting::Source source) {
  const std::optional<std::string> key = value ? translate(typed_key, value) : std::nullopt;
  if (!key) return;
  if (AnySetting* row = row_of_key(*key)) {
    row->read(value, source);
  } else if (value.kind() == Value::Kind::map) {
    for (const Value& entry : value.entries()) read_key(*key + "." + entry.key(), entry, source);
  } else {
    std::vector<std::string> keys;
    for (const AnySetting* row : rows()) {
      if (!row->field_.key.empty()) keys.emplace_back(row->field_.key);
    }
    value.refuse("is not a known key.",
                 std::string(trim(suggest(*key, keys) + " `configview` shows the keys.")));
  }
}

void SettingTable::read_keys(const Value& tree, AnySetting::Source source) {
  for (const Value& entry : tree.entries()) {
    // Hydra saves a resolved configuration below `workload:`.
    if (same_name(entry.key(), "workload") && entry.kind() == Value::Kind::map) {
      read_keys(entry, source);
    } else {
      read_key(entry.key(), entry, source);
    }
  }
}

void SettingTable::read_assignments(const Value& words) {
  constexpr size_t kDeepestKey = 8;
  for (const Value& word : words.items()) {
    const std::string text = word.text();
    const size_t equals = text.find('=');
    // Hydra's overrides are written ++workload.KEY=VALUE.
    std::string key(trim(text.substr(0, equals)));
    key.erase(0, key.find_first_not_of('+'));
    if (lower(key).starts_with("workload.")) key.erase(0, key.find('.') + 1);
    const size_t depth = split(key, ".").size();
    if (equals == std::string::npos || depth == 0 || depth > kDeepestKey) {
      word.refuse(fmt::format("takes KEY=VALUE, not '{}'.", printable(text)),
                  "Write no spaces around the '='. `configview` shows the keys.");
    }
    const std::string value = text.substr(equals + 1);
    const bool is_yaml = (value.starts_with('[') && value.ends_with(']')) ||
                         (value.starts_with('{') && value.find(':') != std::string::npos);
    read_key(key,
             is_yaml ? parse_yaml(fmt::format("{}: {}", key, value), word.name())[key]
                     : Value(Value::Kind::scalar, key, word.place(), value),
             AnySetting::Source::user);
  }
}

void SettingTable::write_to(Options& options) const {
  for (const AnySetting* row : rows()) {
    if (!row->rewritten_) continue;
    const std::string flag(row->field_.flag);
    if (!flag.empty()) options.erase(flag);
    if (!row->given()) continue;
    if (flag.empty()) {
      options.add(std::string(kParamsFlag), fmt::format("{}={}", row->field_.key, as_typed(row->value_)));
    } else if (row->type_.parse == parse_words) {
      for (const Json& word : row->value_) options.add(flag, as_typed(word));
    } else if (row->value_.is_array()) {
      std::vector<std::string> items;
      for (const Json& item : row->value_) items.push_back(as_typed(item));
      options.set(flag, join(items, ","));
    } else {
      options.set(flag, as_typed(row->value_));
    }
  }
}

Json SettingTable::saved(Role role) const {
  Json tree = Json::object();
  for (const AnySetting* row : rows()) {
    const Field& field = row->field_;
    if (field.role == role && row->has_value())
      slot_at(tree, field.saved_as.empty() ? field.key : field.saved_as) = row->value_;
  }
  return tree;
}

Json SettingTable::configuration() const {
  Json tree = Json::object();
  for (const AnySetting* row : rows()) {
    if (!row->field_.key.empty() && row->has_value()) slot_at(tree, row->field_.key) = row->value_;
  }
  return tree;
}

}  // namespace stoker
