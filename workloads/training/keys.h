#pragma once

#include <map>
#include <string>
#include <vector>

#include "engine/base/json.h"
#include "engine/base/value.h"

namespace stoker::training {

/// One of DLIO's dotted configuration keys.
struct ConfigKey {
  enum class Role {
    setting,  ///< defines the workload
    tunable,  ///< changes the I/O, but a site may choose it
    inert,    ///< accepted for the reference's sake; it cannot affect the I/O
  };
  std::string name;
  Role role;
  Json (*parse)(const Value& value);
  Json fallback;  ///< null if there is none
};

const std::vector<ConfigKey>& config_keys();

/// Configuration from several sources, each laid over those before it. Values are checked as they come.
class KeyValues {
 public:
  /// A YAML tree in DLIO's layout, with or without `workload:` at its top.
  void add_tree(const Value& tree);
  /// The words of --params.
  void add_assignments(const Value& words);
  void set(const std::string& key, Json value);
  void erase(const std::string& key) { values_.erase(key); }

  bool has(const std::string& key) const { return values_.contains(key); }
  /// The value, the key's fallback, or null.
  Json operator[](const std::string& key) const;
  /// A later time replaces the whole of an earlier distribution.
  void lay_over(const KeyValues& later);

  /// The keys of these roles that have a value, nested at their dots.
  Json nested(std::initializer_list<ConfigKey::Role> roles) const;

 private:
  void add(const std::string& typed_key, const Value& value);

  std::map<std::string, Json> values_;
};

}  // namespace stoker::training
