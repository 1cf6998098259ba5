// A model's tensors, and the part of each that a tensor-parallel rank needs.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/storage/cached_file.h"

namespace stoker::modelload {

enum class Split {
  none,    ///< every rank needs all of it
  rows,    ///< a rank's part is one range
  columns  ///< a rank's part is a piece of each row
};

struct Tensor {
  uint64_t offset = 0;  ///< in its file
  uint64_t rows = 1;
  uint64_t row_bytes = 0;
  Split split = Split::none;
};

struct Shard {
  std::string path;
  uint64_t bytes = 0;
  /// They cover the file, and come in the order in which a server asks for them. A header is the first.
  std::vector<Tensor> tensors;
  std::optional<uint64_t> seed;  ///< of the file's bytes, if they are to be verified
};

/// As servers split a tensor of this name.
Split split_of(std::string_view name, uint64_t dimensions);

/// Each byte is counted for exactly one of the ranks.
Stripes part_of(const Tensor& tensor, uint64_t rank, uint64_t ranks);

/// Lays the layers of a Llama over a shard that Stoker wrote. `model_bytes` is the size before `scale`.
std::vector<Tensor> llama_tensors(uint64_t shard_bytes, uint64_t model_bytes, double scale);

}  // namespace stoker::modelload
