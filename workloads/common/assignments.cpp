#include "workloads/common/assignments.h"

#include <fmt/core.h>

#include "engine/base/text.h"

namespace stoker {

std::vector<Value> read_assignments(const Value& words) {
  constexpr size_t kDeepestKey = 8;
  std::vector<Value> assignments;
  for (const Value& word : words.items()) {
    const std::string text = word.text();
    const size_t equals = text.find('=');
    std::string key(trim(text.substr(0, equals)));
    key.erase(0, key.find_first_not_of('+'));
    if (lower(key).starts_with("workload.")) key.erase(0, key.find('.') + 1);
    const size_t depth = split(key, ".").size();
    if (equals == std::string::npos || depth == 0 || depth > kDeepestKey) {
      word.refuse(fmt::format("takes KEY=VALUE, not '{}'.", printable(text)),
                  "Write no spaces around the '='. `configview` shows the keys.");
    }
    assignments.emplace_back(Value::Kind::scalar, key, word.place(), text.substr(equals + 1));
  }
  return assignments;
}

}  // namespace stoker
