#pragma once

#include <cstdint>
#include <string>

#include "engine/base/json.h"
#include "engine/base/value.h"

namespace stoker::kvcache {

inline constexpr const char* kModelFolder = "workloads/kvcache";

struct Model {
  std::string name;
  uint64_t bytes_per_token = 0;  ///< over all layers that keep keys and values
  /// The part of that in layers which keep only the last `window_tokens`.
  uint64_t window_bytes_per_token = 0;
  uint64_t window_tokens = 0;
  uint64_t state_bytes = 0;  ///< of recurrent layers, whatever the context's length

  uint64_t kv_heads = 1;  ///< among which tensor parallelism splits the cache

  /// What prefill depends on.
  struct Compute {
    uint64_t active_parameters = 0;
    uint64_t attention_layers = 0;  ///< those that see the whole context
    uint64_t width = 0;
    bool guessed = false;
  };
  Compute compute;

  bool has_window_or_state() const { return window_tokens > 0 || state_bytes > 0; }
  /// What a server needs to go on after so many tokens.
  uint64_t bytes_of(uint64_t tokens) const;
  /// The mean of that from `least` to `most` tokens.
  double mean_bytes_of(uint64_t least, uint64_t most) const;
  /// The window and the state as settings; empty for a model with neither.
  Json further_sizes() const;
};

/// A built-in model, the user's own YAML file, or a Hugging Face config.json.
Model load_model(const std::string& name_or_path);

/// An entry of the reference's `model_configs`.
Model read_reference_model(const Value& entry);

}  // namespace stoker::kvcache
