#pragma once

#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <string_view>

#include "engine/base/json_fwd.h"

/// An empty optional is JSON's null: what is unknown is never written as 0.
template <typename T>
struct nlohmann::adl_serializer<std::optional<T>> {
  static void to_json(stoker::Json& json, const std::optional<T>& value) {
    json = value ? stoker::Json(*value) : stoker::Json();
  }
  static void from_json(const stoker::Json& json, std::optional<T>& value) {
    value = json.is_null() ? std::nullopt : std::optional<T>(json.get<T>());
  }
};

// NOLINTBEGIN(bugprone-macro-parentheses)
#define STOKER_JSON_READ_FIELD(field) \
  if (const auto found = json.find(#field); found != json.end()) found->get_to(value.field);
#define STOKER_JSON_WRITE_FIELD(field) json[#field] = value.field;

/// In a header, after a struct: declares its conversions to and from Json.
#define STOKER_JSON_CONVERSIONS(Type)          \
  void to_json(Json& json, const Type& value); \
  void from_json(const Json& json, Type& value)

/// In a source file: defines them by field name. A missing key keeps its default, so old files still open.
#define STOKER_JSON_FIELDS(Type, ...)                                               \
  void to_json(Json& json, const Type& value) {                                     \
    NLOHMANN_JSON_EXPAND(NLOHMANN_JSON_PASTE(STOKER_JSON_WRITE_FIELD, __VA_ARGS__)) \
  }                                                                                 \
  void from_json(const Json& json, Type& value) {                                   \
    NLOHMANN_JSON_EXPAND(NLOHMANN_JSON_PASTE(STOKER_JSON_READ_FIELD, __VA_ARGS__))  \
  }
// NOLINTEND(bugprone-macro-parentheses)

namespace stoker {

/// Throws a Refusal that names `source` if the text is not JSON or nests deeper than 64 levels.
Json parse_json(std::string_view text, std::string_view source);
Json read_json_file(const std::string& path);

/// Never throws on text that is not UTF-8. An indent of -1 gives one line.
std::string dump_json(const Json& json, int indent = 2);

/// The value at a dotted path such as "latency_s.query.p99", or null if any step is missing.
const Json& lookup(const Json& json, std::string_view dotted_path);
std::optional<double> lookup_number(const Json& json, std::string_view dotted_path);
/// Empty unless the value is a string.
std::string lookup_text(const Json& json, std::string_view dotted_path);
/// The place at a dotted path, which is made if it is missing.
Json& slot_at(Json& json, std::string_view path);

/// numerator ÷ denominator, or nothing if the denominator is not positive.
std::optional<double> ratio(double numerator, double denominator);

}  // namespace stoker
