#include "workloads/kvcache/model.h"

#include <algorithm>

#include "engine/base/builtin.h"
#include "engine/base/text.h"
#include "engine/base/units.h"
#include "engine/base/yaml.h"
#include "workloads/kvcache/report/metrics.h"
#include "workloads/models/model_config.h"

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

Model plain_model(const std::string& name, double bytes, const Value& source) {
  if (bytes > kLargestToken)
    source.refuse("gives " + format_bytes(bytes) + " a token, which no model has.", "Check its dimensions.");
  return {name, std::max<uint64_t>(1, static_cast<uint64_t>(bytes))};
}

/// For a model that does not say: a dense transformer has about 12 × width² parameters a layer.
Model::Compute guessed_compute(int64_t layers, int64_t width) {
  return {static_cast<uint64_t>(12 * layers * width * width), static_cast<uint64_t>(layers),
          static_cast<uint64_t>(width), true};
}

Model::Compute compute_of(const models::ModelConfig& config) {
  Model::Compute compute = guessed_compute(std::ssize(config.layers), static_cast<int64_t>(config.hidden()));
  compute.attention_layers =
      std::ranges::count(config.layers, models::Attention::full, &models::Layer::attention);
  if (const std::optional<double> counted = models::active_parameters(config)) {
    compute.active_parameters = static_cast<uint64_t>(*counted);
    compute.guessed = false;
  }
  return compute;
}

}  // namespace

uint64_t Model::bytes_of(uint64_t tokens) const {
  return tokens * bytes_per_token - (tokens - std::min(tokens, window_tokens)) * window_bytes_per_token +
         state_bytes;
}

double Model::mean_bytes_of(uint64_t least, uint64_t most) const {
  // 1 + 2 + ... for the lengths up to `tokens` that pass the window.
  const auto dropped_up_to = [&](uint64_t tokens) {
    const auto past = static_cast<double>(tokens - std::min(tokens, window_tokens));
    return past * (past + 1) / 2;
  };
  const double dropped =
      (dropped_up_to(most) - dropped_up_to(least - 1)) / static_cast<double>(most - least + 1);
  return static_cast<double>(least + most) / 2 * static_cast<double>(bytes_per_token) -
         dropped * static_cast<double>(window_bytes_per_token) + static_cast<double>(state_bytes);
}

Json Model::further_sizes() const {
  Json sizes = Json::object();
  if (window_tokens > 0)
    sizes = metrics_of(
        {{metric::kWindowBytesPerToken, window_bytes_per_token}, {metric::kWindowTokens, window_tokens}});
  if (state_bytes > 0) metric::kStateBytes.slot(sizes) = state_bytes;
  return sizes;
}

Model read_reference_model(const Value& entry) {
  entry.allow_keys({"name", "num_layers", "hidden_dim", "num_heads", "kv_heads", "kv_dim_per_head",
                    "attention_type", "kv_lora_rank", "qk_rope_head_dim", "dtype"});
  const auto size = [&](const char* key) { return entry[key].integer(1, kLargestDimension); };
  const Value attention = entry["attention_type"];
  const bool latent = attention && attention.one_of({"mha", "gqa", "mla"}) == "mla";
  const int64_t values = latent ? size("kv_lora_rank") + size("qk_rope_head_dim")
                                : 2 * size("kv_heads") *
                                      (entry["kv_dim_per_head"] ? size("kv_dim_per_head")
                                                                : size("hidden_dim") / size("num_heads"));
  const std::string type =
      entry["dtype"] ? entry["dtype"].one_of({"float32", "float16", "bfloat16", "int8"}) : "float16";
  const int64_t value_bytes = type == "float32" ? 4 : type == "int8" ? 1 : 2;
  Model model = plain_model(printable(entry.key()),
                            static_cast<double>(size("num_layers") * values * value_bytes), entry);
  model.kv_heads = latent ? 1 : size("kv_heads");
  model.compute = find_builtin(kModelFolder, entry.key())
                      ? load_model(entry.key()).compute
                      : guessed_compute(size("num_layers"),
                                        entry["hidden_dim"].integer_or(2 * values, 1, kLargestDimension));
  return model;
}

Model load_model(const std::string& name_or_path) {
  if (const auto config = models::read_model_config(name_or_path)) {
    const models::CacheSize size = models::cache_size(*config);
    if (size.state_bytes > 64 * kLargestToken)
      config->file.refuse("gives " + format_bytes(size.state_bytes) + " of state, which no model has.",
                          "Check its dimensions.");
    Model model = plain_model(config->name, size.bytes_per_token, config->file);
    model.window_bytes_per_token = static_cast<uint64_t>(size.window_bytes_per_token);
    model.window_tokens = model.window_bytes_per_token > 0 ? config->window_tokens : 0;
    model.state_bytes = static_cast<uint64_t>(size.state_bytes);
    model.kv_heads = config->text["kv_lora_rank"] || size.bytes_per_token == 0
                         ? 1
                         : static_cast<uint64_t>(config->kv_heads());
    model.compute = compute_of(*config);
    return model;
  }
  const Value file = load_config(kModelFolder, name_or_path, "KV-cache model");
  file.allow_keys({"name", "layers", "kv_heads", "head_dim", "latent_dim", "bytes_per_value", "width",
                   "active_parameters", "full_attention_layers"});
  const std::string name = read_model_name(file["name"]);
  const int64_t layers = file["layers"].integer(1, kLargestDimension);
  const double bytes =
      static_cast<double>(layers * values_per_layer(file)) * file["bytes_per_value"].number_or(2, 0.125, 8);
  Model model = plain_model(name, bytes, file);
  model.kv_heads = file["kv_heads"].integer_or(1);
  // Four query heads for each KV head is usual.
  const int64_t usual_width = std::min(2 * values_per_layer(file), kLargestDimension);
  model.compute = guessed_compute(layers, file["width"].integer_or(usual_width, 1, kLargestDimension));
  model.compute.attention_layers = file["full_attention_layers"].integer_or(layers, 0, layers);
  if (const Value parameters = file["active_parameters"]) {
    model.compute.active_parameters = static_cast<uint64_t>(parameters.number(1e6, 1e14));
    model.compute.guessed = false;
  }
  return model;
}

}  // namespace stoker::kvcache
