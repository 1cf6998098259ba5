#include "workloads/kvcache/model.h"

#include <algorithm>

#include "engine/base/text.h"
#include "engine/base/units.h"
#include "engine/base/yaml.h"

namespace stoker::kvcache {
namespace {

constexpr int64_t kLargestDimension = 65536;
constexpr double kLargestToken = kGiB;

std::string read_model_name(const Value& value) {
  std::string name = printable(trim(value.text()));
  if (name.empty()) value.refuse("is empty.", "Name the model.");
  return name;
}

int64_t values_per_layer(const Value& file) {
  if (const Value latent = file["latent_dim"]) {
    if (file["kv_heads"] || file["head_dim"])
      latent.refuse("replaces kv_heads and head_dim.", "Give either it or those two.");
    return latent.integer(1, kLargestDimension);
  }
  const int64_t heads = file["kv_heads"].integer(1, kLargestDimension);
  return 2 * heads * file["head_dim"].integer(1, kLargestDimension);
}

}  // namespace

Model load_model(const std::string& name_or_path) {
  const Value file = load_config(kModelFolder, name_or_path, "KV-cache model");
  file.allow_keys({"name", "layers", "kv_heads", "head_dim", "latent_dim", "bytes_per_value"});
  const std::string name = read_model_name(file["name"]);
  const int64_t layers = file["layers"].integer(1, kLargestDimension);
  const double bytes =
      static_cast<double>(layers * values_per_layer(file)) * file["bytes_per_value"].number_or(2, 0.125, 8);
  if (bytes > kLargestToken)
    file.refuse("gives " + format_bytes(bytes) + " a token, which no model has.", "Check its dimensions.");
  return {name, std::max<uint64_t>(1, static_cast<uint64_t>(bytes))};
}

}  // namespace stoker::kvcache
