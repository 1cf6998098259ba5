#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "engine/base/value.h"

namespace stoker {

inline constexpr std::string_view kParamsFlag = "--params";

/// One row of a command's table of flags. The parser, --help, suite files and completion all read it.
struct OptionSpec {
  std::string name;      ///< "--data-dir"; in a YAML file, `data_dir`
  std::string alias;     ///< "-dd", or empty
  std::string argument;  ///< "DIR"; empty for a switch; ending in "..." for one or more words
  std::string help;
  std::string environment;  ///< a variable that stands in for the flag, or empty
  bool search_only = false;

  bool is_switch() const { return argument.empty(); }
  bool takes_many() const { return argument.ends_with("..."); }
};

/// The flags that were given, as text by their long names. Code reads and writes them through a SettingTable.
class Options {
 public:
  /// A flag that was not given is absent.
  Value operator[](std::string_view name) const;

  Options& set(const std::string& name, std::string text = "true");
  Options& set(const std::string& name, Value value);
  /// Adds a word to a flag that takes many.
  Options& add(const std::string& name, std::string text);
  Options& erase(const std::string& name);

  // A name that is spelt out could be misspelt.
  Value operator[](const char* name) const = delete;
  template <typename... Text>
  void set(const char* name, Text&&... text) = delete;
  void add(const char* name, std::string text) = delete;
  void erase(const char* name) = delete;

  /// Takes the entries of a YAML map whose keys are flags of the table; refuses any other key.
  /// A flag that takes many also takes a map, as `key=value` words.
  void set_from(const Value& map, const std::vector<OptionSpec>& table);

  /// The words that give these options on a command line.
  std::vector<std::string> arguments() const;

 private:
  Value flags_;
};

}  // namespace stoker
