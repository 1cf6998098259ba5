#pragma once

#include <cstdint>
#include <initializer_list>
#include <limits>
#include <string>
#include <string_view>
#include <vector>

namespace stoker {

/// Something that a user typed: a flag's argument, or a scalar, list or map of a YAML file.
///
/// It knows where it came from. Every accessor returns a checked value or throws a Refusal that gives
/// the place, the cause and the fix. Keys and choices ignore letter case, and numbers may be quoted.
class Value {
 public:
  enum class Kind { absent, scalar, list, map };
  static constexpr int64_t kLargest = std::numeric_limits<int64_t>::max();

  Value() = default;
  /// `name` is a flag or a dotted key; `place` is "suite.yaml:12", or empty on the command line.
  Value(Kind kind, std::string name, std::string place, std::string text = {});
  static Value scalar(std::string name, std::string text) {
    return {Kind::scalar, std::move(name), {}, std::move(text)};
  }

  /// False for a missing key and for YAML's null.
  explicit operator bool() const { return kind_ != Kind::absent; }
  Kind kind() const { return kind_; }
  const std::string& name() const { return name_; }
  const std::string& place() const { return place_; }
  /// This entry's key in its map, as it was typed.
  const std::string& key() const { return key_; }

  // Each of these refuses an absent value; the _or forms return the fallback for one instead.
  std::string text() const;
  bool boolean() const;
  int64_t integer(int64_t least = 0, int64_t most = kLargest) const;
  double number(double least = 0, double most = 1e300) const;
  double positive_number() const;
  uint64_t bytes() const;
  double seconds() const;
  /// The choice that the text names, in the choice's own spelling.
  std::string one_of(const std::vector<std::string>& choices) const;

  std::string text_or(std::string_view fallback) const { return *this ? text() : std::string(fallback); }
  bool boolean_or(bool fallback) const { return *this ? boolean() : fallback; }
  int64_t integer_or(int64_t fallback, int64_t least = 0, int64_t most = kLargest) const {
    return *this ? integer(least, most) : fallback;
  }
  double number_or(double fallback, double least = 0, double most = 1e300) const {
    return *this ? number(least, most) : fallback;
  }
  uint64_t bytes_or(uint64_t fallback) const { return *this ? bytes() : fallback; }
  double seconds_or(double fallback) const { return *this ? seconds() : fallback; }

  /// A copy of a map's entry. A missing one is absent, and still knows its name and place.
  Value operator[](std::string_view key) const;
  /// A map's entries in their order; none if absent.
  std::vector<Value> entries() const;
  /// A list's items. A scalar or map is a list of one; absent is a list of none.
  std::vector<Value> items() const;
  /// Refuses any other key, suggesting the nearest.
  void allow_keys(const std::vector<std::string>& keys) const;

  /// Throws "suite.yaml:12: runs.loops <problem>" with the fix.
  [[noreturn]] void refuse(std::string_view problem, std::string fix) const;

  /// Adds or replaces a map's entry.
  void set(std::string key, Value entry);
  /// Adds to a list.
  void append(Value item);

 private:
  [[noreturn]] void refuse_text(std::string_view wanted, std::string fix) const;
  void require_map() const;

  Kind kind_ = Kind::absent;
  std::string name_;
  std::string place_;
  std::string key_;
  std::string text_;
  std::vector<Value> children_;
};

}  // namespace stoker
