#include "engine/base/options.h"

#include "engine/base/text.h"

namespace stoker {
namespace {

void append_assignments(Value& words, const Value& map, const std::string& prefix) {
  for (const Value& entry : map.entries()) {
    const std::string key = prefix + entry.key();
    if (entry.kind() == Value::Kind::map) {
      append_assignments(words, entry, key + ".");
    } else {
      words.append({Value::Kind::scalar, words.name(), entry.place(), key + "=" + entry.text()});
    }
  }
}

}  // namespace

Value Options::operator[](std::string_view name) const { return flags_[name]; }

Options& Options::set(const std::string& name, std::string text) {
  return set(name, Value::scalar(name, std::move(text)));
}

Options& Options::set(const std::string& name, Value value) {
  flags_.set(name, std::move(value));
  return *this;
}

Options& Options::add(const std::string& name, std::string text) {
  Value words(Value::Kind::list, name, {});
  for (Value& word : flags_[name].items()) words.append(std::move(word));
  words.append(Value::scalar(name, std::move(text)));
  return set(name, std::move(words));
}

Options& Options::erase(const std::string& name) { return set(name, Value(Value::Kind::absent, name, {})); }

void Options::set_from(const Value& map, const std::vector<OptionSpec>& table) {
  std::vector<std::string> keys;
  keys.reserve(table.size());
  for (const OptionSpec& spec : table) keys.push_back(replace_all(spec.name.substr(2), "-", "_"));
  map.allow_keys(keys);
  for (size_t i = 0; i < table.size(); ++i) {
    const Value entry = map[keys[i]];
    if (!entry) continue;
    if (table[i].is_switch()) {
      set(table[i].name, entry.boolean() ? "true" : "false");
    } else if (table[i].takes_many() && entry.kind() == Value::Kind::map) {
      Value words(Value::Kind::list, entry.name(), entry.place());
      append_assignments(words, entry, "");
      set(table[i].name, std::move(words));
    } else {
      if (!table[i].takes_many()) entry.text();  // Refuses a list or a map.
      set(table[i].name, entry);
    }
  }
}

std::vector<std::string> Options::arguments() const {
  std::vector<std::string> words;
  for (const Value& flag : flags_.entries()) {
    for (const Value& item : flag.items()) words.push_back(flag.key() + "=" + item.text());
  }
  return words;
}

}  // namespace stoker
