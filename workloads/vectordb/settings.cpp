#include "workloads/vectordb/settings.h"

#include <fmt/core.h>

#include <utility>

#include "engine/base/text.h"

namespace stoker::vectordb {

STOKER_JSON_FIELDS(Dataset, index, num_vectors, dimension, metric_type, distribution, seed, vector_file,
                   vector_file_digest, max_degree, build_list, inline_pq, pq_bytes)

std::optional<std::string> first_difference(const Dataset& wanted, const Dataset& stored) {
  static constexpr std::pair<const char*, const char*> kNames[] = {
      {"index", "the index"},
      {"dimension", "--dimension"},
      {"metric_type", "--metric-type"},
      {"num_vectors", "--num-vectors"},
      {"distribution", "--distribution"},
      {"seed", "--seed"},
      {"vector_file_digest", "the digest of --vector-file"},
      {"max_degree", "--max-degree"},
      {"build_list", "--search-list-size"},
      {"inline_pq", "--inline-pq"},
      {"pq_bytes", "--pq-bytes"}};
  const Json ours = wanted;
  const Json theirs = stored;
  const auto show = [](const Json& value) {
    return printable(value.is_string() ? value.get<std::string>() : value.dump());
  };
  for (const auto& [key, name] : kNames) {
    if (ours[key] == theirs[key]) continue;
    return fmt::format("{} is {}, but it was built with {}", name, show(ours[key]), show(theirs[key]));
  }
  return std::nullopt;
}

}  // namespace stoker::vectordb
