#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "engine/base/error.h"
#include "engine/base/text.h"
#include "workloads/models/model_config.h"

namespace stoker::models {
namespace {

bool is_on(const Value& flag) { return flag.boolean_or(false); }

void add_latent_attention(const ModelConfig& model, Parameters& count) {
  const double hidden = model.hidden();
  const double latent = model.size({"kv_lora_rank"});
  const double rotary = model.size({"qk_rope_head_dim"});
  const double plain = model.size({"qk_nope_head_dim"});
  const double value = model.size({"v_head_dim"});
  const double rank = model.size_or("q_lora_rank", 0);
  const double queries = model.heads() * (plain + rotary);
  count.attention += (rank > 0 ? rank * (hidden + queries) : hidden * queries) + hidden * (latent + rotary) +
                     model.heads() * (latent * (plain + value) + value * hidden);
  count.small += rank + latent;
}

void add_attention(const ModelConfig& model, Parameters& count) {
  if (model.text["kv_lora_rank"]) return add_latent_attention(model, count);
  const double queries = model.heads() * model.head_size();
  const double keys = model.kv_heads() * model.head_size();
  const double inputs = (is_on(model.layout["gated_queries"]) ? 2 : 1) * queries + 2 * keys;
  count.attention += model.hidden() * (inputs + queries);
  const bool biased = is_on(model.text["attention_bias"]);
  if (biased || is_on(model.text["qkv_bias"])) count.small += inputs;
  if (biased && !is_on(model.layout["no_output_bias"])) count.small += model.hidden();
  // Llama 4 has this switch too, for a norm without weights.
  const bool switched = model.type == "glm4_moe" && is_on(model.text["use_qk_norm"]);
  const std::string norm = model.layout["qk_norm"].text_or(switched ? "head" : "");
  if (!norm.empty()) count.small += norm == "head" ? 2 * model.head_size() : queries + keys;
  if (is_on(model.layout["sinks"])) count.small += model.heads();
}

void add_delta_net(const ModelConfig& model, Parameters& count) {
  const double heads = model.size({"linear_num_value_heads"});
  const double values = heads * model.size({"linear_value_head_dim"});
  const double channels =
      2 * model.size({"linear_num_key_heads"}) * model.size({"linear_key_head_dim"}) + values;
  count.attention += model.hidden() * (channels + 2 * values);
  count.small +=
      2 * heads * (model.hidden() + 1) + channels * model.size({"linear_conv_kernel_dim"}) + values / heads;
}

Value expert_count(const ModelConfig& model) {
  return model.first_of({"num_local_experts", "num_experts", "n_routed_experts"});
}

bool has_experts(const ModelConfig& model, int64_t index) {
  const Value& text = model.text;
  const auto lists = [&](const Value& list) {
    return std::ranges::any_of(list.items(), [&](const Value& item) { return item.integer() == index; });
  };
  if (expert_count(model).integer_or(0) == 0) return false;
  if (text["moe_layers"]) return lists(text["moe_layers"]);
  const int64_t step = model.first_of({"decoder_sparse_step", "interleave_moe_layer_step"}).integer_or(1, 1);
  return index >= text["first_k_dense_replace"].integer_or(0) && (index + 1) % step == 0 &&
         index % text["moe_layer_freq"].integer_or(1, 1) == 0 && !lists(text["mlp_only_layers"]);
}

/// Each is gated, and so has three matrices.
void add_feed_forward(const ModelConfig& model, int64_t index, Parameters& count) {
  const double hidden = model.hidden();
  if (!has_experts(model, index)) {
    const double width = model.size({"intermediate_size_mlp", "intermediate_size"});
    count.dense += 3 * hidden * width;
    if (is_on(model.text["mlp_bias"])) count.small += 2 * width + hidden;
    return;
  }
  const auto experts = static_cast<double>(expert_count(model).integer(1, 1 << 20));
  const double width = model.size({"moe_intermediate_size", "intermediate_size"});
  const double gated_shared = model.size_or("shared_expert_intermediate_size", 0);
  count.experts += experts * 3 * hidden * width;
  count.dense += 3 * hidden * (gated_shared + model.size_or("n_shared_experts", 0) * width);
  count.small += hidden * (experts + (gated_shared > 0 ? 1 : 0));
  if (is_on(model.layout["expert_bias"])) count.small += experts * (2 * width + hidden + 1);
}

/// The image encoder, and its projection into the language model.
double vision_parameters(const ModelConfig& model, const std::string& fix) {
  const Value vision = model.file["vision_config"];
  const std::string outer = model.file["model_type"].text_or("");
  const auto size = [&](const char* key) { return static_cast<double>(vision[key].integer(1, 1 << 20)); };
  for (const Value& entry : model.file.entries()) {
    const bool counted = entry.key() == "vision_config" && (outer == "gemma3" || outer == "llama4" ||
                                                            outer == "mistral3" || outer == "qwen2_5_vl");
    const bool encodes = entry.key().starts_with("vis") || entry.key().starts_with("audio");
    if (entry.kind() == Value::Kind::map && encodes && !counted) {
      entry.refuse(fmt::format("adds an encoder to '{}' that Stoker cannot count.", printable(outer)),
                   "Remove it to size the language model alone. " + fix);
    }
  }
  if (!vision) return 0;
  const double width = size("hidden_size");
  const double inner = size("intermediate_size");
  const double patch = 3 * size("patch_size") * size("patch_size") * width;
  const double text = model.hidden();
  if (outer == "qwen2_5_vl") {
    const double merged = width * std::pow(size("spatial_merge_size"), 2);
    return patch * size("temporal_patch_size") +
           size("depth") * (width * (4 * width + 3 * inner + 7) + 2 * inner) + width +
           (merged + 1) * (merged + text);
  }
  const double layers = size("num_hidden_layers");
  if (outer == "mistral3") {
    const double merged = width * std::pow(model.file["spatial_merge_size"].number_or(2, 1, 64), 2);
    return patch + layers * width * (4 * width + 3 * inner + 2) + width * (2 + merged + text) + text * text;
  }
  const double positions = std::pow(std::floor(size("image_size") / size("patch_size")), 2);
  const double encoder = patch + positions * width + layers * (width * (4 * width + 2 * inner + 9) + inner);
  if (outer == "gemma3") return encoder + width * (4 + text);
  return encoder + 6 * width + inner * size("projector_input_dim") +
         std::pow(size("projector_output_dim"), 2) + size("vision_output_dim") * text;
}

/// Of one quantised value, with its share of the scales and zero points.
double quantised_bytes(const Value& scheme, const std::string& method, const std::string& fix) {
  const auto per_group = [](const Value& group, double bytes) {
    const int64_t values = group.integer_or(0, -1);
    return values > 0 ? bytes / static_cast<double>(values) : 0;
  };
  if (method == "mxfp4") return 0.5 + 1.0 / 32;
  if (method == "fp8" || method == "fbgemm_fp8") {
    const std::vector<Value> block = scheme["weight_block_size"].items();
    return 1 + (block.size() == 2 ? per_group(block[0], per_group(block[1], 4)) : 0);
  }
  if (method == "awq" || method == "gptq") {
    const double bytes = (scheme["w_bit"] ? scheme["w_bit"] : scheme["bits"]).number(2, 8) / 8;
    return bytes +
           per_group(scheme["q_group_size"] ? scheme["q_group_size"] : scheme["group_size"], 2 + bytes);
  }
  if (method == "bitsandbytes") {
    if (!is_on(scheme["load_in_4bit"])) return 1;
    return 0.5 + (is_on(scheme["bnb_4bit_use_double_quant"]) ? 1 + 4.0 / 256 : 4) / 64;
  }
  const std::vector<Value> groups = scheme["config_groups"].entries();
  const bool sparse = scheme["sparsity_config"]["format"].text_or("dense") != "dense";
  if (method != "compressed-tensors" || groups.size() != 1 || sparse ||
      groups[0]["targets"].items().size() != 1 || groups[0]["targets"].items()[0].text() != "Linear")
    scheme.refuse(fmt::format("is a form of '{}' that Stoker cannot size.", printable(method)), fix);
  const Value weights = groups[0]["weights"];
  const double bytes = weights["num_bits"].number(2, 16) / 8;
  const double scale = weights["type"].text_or("") == "float" && bytes < 1 ? 1 : 2;
  return bytes +
         per_group(weights["group_size"], scale + (weights["symmetric"].boolean_or(true) ? 0 : bytes));
}

/// Refuses a scheme that leaves out other parts than Stoker does: embeddings, norms, routers and encoders.
void check_exceptions(const Value& scheme, bool only_experts, bool has_vision, const std::string& fix) {
  const std::vector<std::string> usual =
      split("lm_head embed norm router e_score conv1d in_proj_a in_proj_b mtp projector merger", " ");
  bool spares_vision = false;
  for (const char* key : {"modules_to_not_convert", "ignore", "ignored_layers", "llm_int8_skip_modules"}) {
    for (const Value& item : scheme[key].items()) {
      const std::string name = replace_all(item.text(), "$", "");
      const auto has = [&](const std::string& part) { return name.find(part) != std::string::npos; };
      spares_vision = spares_vision || has("vis");
      if (!has("vis") && !name.ends_with("gate") && std::ranges::none_of(usual, has) &&
          !(only_experts && has("self_attn")))
        item.refuse(fmt::format("leaves {} unquantised, which Stoker cannot size.", printable(name)), fix);
    }
  }
  const bool mixed = is_on(scheme["lm_head"]) || !scheme["dynamic"].entries().empty() ||
                     scheme["modules_in_block_to_quantize"];
  if (mixed || (has_vision && !spares_vision))
    scheme.refuse("quantises other parts than the language model's layers, which Stoker cannot size.", fix);
}

}  // namespace

Parameters count_parameters(const ModelConfig& model, const std::string& fix) {
  if (!model.known || !model.layout["counted"].boolean_or(true)) {
    model.file["model_type"].refuse(
        fmt::format("is '{}', whose parameters Stoker cannot count from this file.", model.type), fix);
  }
  Parameters count{.embedding = model.size({"vocab_size"}) * model.hidden(), .small = model.hidden()};
  if (!is_on(model.text["tie_word_embeddings"])) count.head = count.embedding;
  for (int64_t index = 0; index < std::ssize(model.layers); ++index) {
    if (model.layers[index].recurrent) {
      add_delta_net(model, count);
    } else {
      add_attention(model, count);
    }
    add_feed_forward(model, index, count);
    count.small += model.layout["norms"].number_or(2) * model.hidden();
  }
  count.vision = vision_parameters(model, fix);
  if (count.total() > 1e14)
    model.file.refuse(fmt::format("gives {:.3g} parameters, which no model has.", count.total()),
                      "Check its sizes.");
  return count;
}

std::optional<double> active_parameters(const ModelConfig& model) {
  try {
    const Parameters count = count_parameters(model, "");
    const double chosen = count.experts == 0 ? 0
                                             : model.size({"num_experts_per_tok", "experts_per_token"}) /
                                                   expert_count(model).number(1);
    return count.total() - count.vision - count.experts * (1 - chosen);
  } catch (const Refusal&) {
    return std::nullopt;
  }
}

uint64_t weight_bytes(const ModelConfig& model, const std::string& fix) {
  const Parameters count = count_parameters(model, fix);
  Value scheme = model.file["quantization_config"];
  for (const Value& other :
       {model.text["quantization_config"], model.file["quantization"], model.file["compression_config"]}) {
    if (!scheme) scheme = other;
  }
  double bytes = count.total() * model.value_bytes();
  if (scheme) {
    const std::string method = lower(scheme["quant_method"].text_or("no quant_method"));
    const bool only_experts = method == "mxfp4";
    const double each = quantised_bytes(scheme, method, fix);
    check_exceptions(scheme, only_experts, count.vision > 0, fix);
    bytes -=
        (count.experts + (only_experts ? 0 : count.attention + count.dense)) * (model.value_bytes() - each);
  }
  return static_cast<uint64_t>(std::llround(bytes));
}

}  // namespace stoker::models
