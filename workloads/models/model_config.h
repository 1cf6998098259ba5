#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <vector>

#include "engine/base/value.h"

// Sizes a language model from its Hugging Face config.json. What cannot be sized truly is refused by name.
namespace stoker::models {

enum class Attention { none, full, windowed };

struct Layer {
  Attention attention = Attention::none;
  bool recurrent = false;  ///< it keeps a state of a fixed size
};

/// Sizes are doubles: exact for any real model, and a mistyped one cannot overflow.
struct ModelConfig {
  std::string name;
  std::string type;  ///< `model_type`
  Value file;
  /// The language model's keys, over the defaults of its type.
  Value text;
  /// From configs/models/families.yaml. It may be absent for a known type.
  Value layout;
  bool known = false;
  std::vector<Layer> layers;
  uint64_t window_tokens = 0;

  /// The first of these names for one key that the model has; else the first, absent.
  Value first_of(std::initializer_list<const char*> keys) const;
  /// A dimension, which must be there.
  double size(std::initializer_list<const char*> keys) const;
  double size_or(const char* key, double fallback) const;
  double hidden() const { return size({"hidden_size", "n_embd", "d_model"}); }
  double heads() const { return size({"num_attention_heads", "n_head", "n_heads"}); }
  double kv_heads() const;
  double head_size() const;
  /// Of a value that is not quantised: "fp32", "fp16" or "bf16".
  std::string value_type() const;
  double value_bytes() const { return value_type() == "fp32" ? 4 : 2; }
};

/// Nothing unless `model` is such a file, or a folder that holds one.
std::optional<ModelConfig> read_model_config(const std::string& model);

struct CacheSize {
  double bytes_per_token = 0;
  double window_bytes_per_token = 0;  ///< the part of it in windowed layers
  double state_bytes = 0;
};
CacheSize cache_size(const ModelConfig& model);

struct Parameters {
  double embedding = 0;
  double head = 0;       ///< 0 if it shares the embedding
  double attention = 0;  ///< the matrices of the layers, which quantisation shrinks
  double dense = 0;
  double experts = 0;
  double small = 0;  ///< norms, biases and routers
  double vision = 0;

  double total() const { return embedding + head + attention + dense + experts + small + vision; }
};
/// Without the layers that only predict further tokens. `fix` says what to do if they cannot be counted.
Parameters count_parameters(const ModelConfig& model, const std::string& fix);

/// Those that compute each token: of a mixture, only the chosen experts. Nothing if they cannot be counted.
std::optional<double> active_parameters(const ModelConfig& model);
/// As they are stored, quantised or not.
uint64_t weight_bytes(const ModelConfig& model, const std::string& fix);

}  // namespace stoker::models
