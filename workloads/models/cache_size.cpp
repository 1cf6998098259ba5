#include <fmt/core.h>

#include <algorithm>

#include "engine/base/text.h"
#include "workloads/models/model_config.h"

namespace stoker::models {
namespace {

constexpr const char* kDescribeCache =
    "Give the cache's shape in a YAML file: see docs/reference/kv-cache.md.";

/// Parts of the names of keys that change the cache in ways that Stoker does not know.
constexpr const char* kOtherCaches =
    "index_head_dim indexer cross_attention_layers block_configs per_layer_config attn_config attn_type_list "
    "global_head_dim global_key_value swa_ compress_ratio kv_sharing use_cla heads_per_layer num_query_heads "
    "attention_layers attention_types block_types hybrid_layer attention_window";
/// Of a type whose code Stoker does not know, a key with one of these in its name may change the cache,
constexpr const char* kCacheHints =
    "attn attention sliding window kv key_value head layer group share latent sparse chunk block hybrid "
    "cache state "
    "conv "
    "recurr linear mamba ssm rwkv lru";
/// unless Stoker reads it,
constexpr const char* kUnderstoodKeys =
    "num_hidden_layers n_layer num_layers n_layers layer_types num_attention_heads n_head n_heads "
    "num_key_value_heads num_kv_heads n_head_kv n_kv_heads multi_query_attention multi_query_group_num "
    "head_dim attention_head_dim kv_channels v_head_dim kv_lora_rank qk_rope_head_dim qk_nope_head_dim "
    "qk_head_dim "
    "sliding_window sliding_window_size use_sliding_window sliding_window_pattern _sliding_window_pattern "
    "max_window_layers num_kv_shared_layers use_cache cache_implementation n_group topk_group "
    "decoder_sparse_step";
/// or its name shows that it is about weights or arithmetic.
constexpr const char* kHarmlessWords =
    "norm drop bias expert moe mlp intermediate rope softcap softmax scaling multiplier nextn output_ "
    "attn_implementation flash_att";

bool has_any_part(const std::string& key, const char* parts) {
  return std::ranges::any_of(split(parts, " "),
                             [&](const std::string& part) { return key.find(part) != std::string::npos; });
}

bool hints_at_other_cache(const std::string& key) {
  const std::vector<std::string> understood = split(kUnderstoodKeys, " ");
  return has_any_part(key, kCacheHints) && !has_any_part(key, kHarmlessWords) &&
         std::ranges::find(understood, key) == understood.end();
}

void refuse_other_caches(const ModelConfig& model) {
  for (const Value& entry : model.text.entries()) {
    const bool is_off = entry.kind() == Value::Kind::scalar ? entry.text() == "false" || entry.text() == "0"
                                                            : entry.items().empty();
    if (is_off) continue;
    const std::string key = lower(entry.key());
    if (has_any_part(key, kOtherCaches))
      entry.refuse(fmt::format("gives '{}' a cache that Stoker cannot size.", model.type), kDescribeCache);
    if (!model.known && hints_at_other_cache(key)) {
      entry.refuse(
          fmt::format("may change the cache, and Stoker does not know the model type '{}'.", model.type),
          kDescribeCache);
    }
  }
}

/// Only the code of a type says what its missing keys mean.
void require_explicit_shape(const ModelConfig& model) {
  const std::string unknown = fmt::format("Stoker does not know the model type '{}'.", model.type);
  const Value heads = model.first_of({"num_key_value_heads", "num_kv_heads", "n_head_kv", "n_kv_heads"});
  if (!heads && !model.text["multi_query_attention"].boolean_or(false))
    heads.refuse("is missing, and " + unknown,
                 "Add it, or give the cache's shape in a YAML file: see docs/reference/kv-cache.md.");
  const Value layers = model.first_of({"layer_types", "sliding_window_pattern", "_sliding_window_pattern"});
  if (model.window_tokens > 0 && !layers)
    layers.refuse("is missing, and " + unknown, "Add it, to say which layers have the window.");
}

double cached_value_bytes(const ModelConfig& model) {
  const Value scheme = model.file["quantization_config"];
  if (const Value cache = scheme["kv_cache_scheme"]; cache.kind() == Value::Kind::map)
    return static_cast<double>(cache["num_bits"].integer(2, 16)) / 8;
  for (const Value& kind : {scheme["kv_cache_scheme"], scheme["kv_cache_quant_algo"],
                            scheme["quantization"]["kv_cache_quant_algo"]}) {
    if (kind && kind.one_of({"fp8", "int8", "none"}) != "none") return 1;
  }
  return model.value_bytes();
}

/// Of one token in one layer.
double cached_values(const ModelConfig& model) {
  if (model.text["kv_lora_rank"]) return model.size({"kv_lora_rank"}) + model.size_or("qk_rope_head_dim", 0);
  return model.kv_heads() * (model.head_size() + model.size_or("v_head_dim", model.head_size()));
}

/// Of one layer: the last inputs of its convolution, and its recurrence.
double state_bytes(const ModelConfig& model) {
  const std::string kind = model.layout["recurrent"].text_or("");
  double channels = 0;
  double recurrence = 0;
  if (kind == "delta_net") {
    const double key = model.size({"linear_key_head_dim"});
    const double values = model.size({"linear_num_value_heads"}) * model.size({"linear_value_head_dim"});
    channels = 2 * model.size({"linear_num_key_heads"}) * key + values;
    recurrence = values * key;
  } else if (kind == "mamba") {
    channels = model.size({"mamba_expand"}) * model.hidden();
    recurrence = channels * model.size({"mamba_d_state"});
  } else if (kind == "mamba2") {
    const double state = model.size({"mamba_d_state", "ssm_state_size"});
    const double inner = model.text["mamba_num_heads"]
                             ? model.size({"mamba_num_heads"}) * model.size({"mamba_head_dim"})
                         : model.text["mamba_d_ssm"] ? model.size({"mamba_d_ssm"})
                                                     : model.size({"mamba_expand"}) * model.hidden();
    channels = inner + 2 * model.size({"mamba_n_groups", "n_groups"}) * state;
    recurrence = inner * state;
  } else if (kind == "convolution") {
    channels = model.hidden();
  } else {
    model.text["model_type"].refuse(
        fmt::format("is '{}', whose recurrent layers Stoker cannot size.", model.type), kDescribeCache);
  }
  const double kernel = model.size({"linear_conv_kernel_dim", "mamba_d_conv", "conv_kernel", "conv_L_cache"});
  const bool wide = model.first_of({"mamba_ssm_cache_dtype", "mamba_ssm_dtype"}).text_or("") == "float32";
  return (kernel - 1) * channels * model.value_bytes() + recurrence * (wide ? 4 : model.value_bytes());
}

}  // namespace

CacheSize cache_size(const ModelConfig& model) {
  refuse_other_caches(model);
  if (!model.known) require_explicit_shape(model);
  const double layer_bytes = cached_values(model) * cached_value_bytes(model);
  // The last layers may read the keys and values of earlier ones.
  const int64_t layers = std::ssize(model.layers);
  const int64_t own = layers - model.text["num_kv_shared_layers"].integer_or(0, 0, layers - 1);
  CacheSize size;
  for (int64_t index = 0; index < own; ++index) {
    const Layer& layer = model.layers[index];
    if (layer.attention != Attention::none) size.bytes_per_token += layer_bytes;
    if (layer.attention == Attention::windowed) size.window_bytes_per_token += layer_bytes;
    if (layer.recurrent) size.state_bytes += state_bytes(model);
  }
  if (size.bytes_per_token == 0)
    model.file.refuse("has no layer that keeps keys and values.", "Name another model.");
  return size;
}

}  // namespace stoker::models
