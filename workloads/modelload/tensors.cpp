#include "workloads/modelload/tensors.h"

#include <algorithm>
#include <cmath>

#include "engine/base/text.h"
#include "engine/run/site.h"

namespace stoker::modelload {

Split split_of(std::string_view name, uint64_t dimensions) {
  // The matrices that end an attention or a feed-forward block.
  constexpr std::string_view kByColumns[] = {"o_proj", "out_proj", "c_proj", "down_proj",    "wo",
                                             "w2",     "fc2",      "dense",  "dense_4h_to_h"};
  if (dimensions < 2) return Split::none;
  for (const std::string& word : split(name, ".")) {
    if (std::ranges::count(kByColumns, word) > 0) return Split::columns;
  }
  return Split::rows;
}

Stripes part_of(const Tensor& tensor, uint64_t rank, uint64_t ranks) {
  if (tensor.split == Split::none)
    return {.offset = tensor.offset, .length = tensor.rows * tensor.row_bytes, .counted = rank == 0};
  if (tensor.split == Split::rows) {
    const Share rows = Share{0, tensor.rows}.part(rank, ranks);
    return {.offset = tensor.offset + rows.first * tensor.row_bytes, .length = rows.count * tensor.row_bytes};
  }
  const Share columns = Share{tensor.offset, tensor.row_bytes}.part(rank, ranks);
  return {.offset = columns.first, .length = columns.count, .stride = tensor.row_bytes, .count = tensor.rows};
}

std::vector<Tensor> llama_tensors(uint64_t shard_bytes, uint64_t model_bytes, double scale) {
  constexpr uint64_t kValueBytes = 2;
  constexpr uint64_t kKeyWidth = 1024;
  const uint64_t width = model_bytes < 30'000'000'000 ? 4096 : 8192;
  const uint64_t inner = width * 7 / 2;
  struct Matrix {
    uint64_t rows;
    uint64_t columns;
    Split split;
  };
  // In the order of their names: down, gate and up, then k, o, q and v.
  const Matrix layer[] = {{width, inner, Split::columns}, {inner, width, Split::rows},
                          {inner, width, Split::rows},    {kKeyWidth, width, Split::rows},
                          {width, width, Split::columns}, {width, width, Split::rows},
                          {kKeyWidth, width, Split::rows}};
  std::vector<Tensor> tensors;
  for (uint64_t at = 0; at < shard_bytes; at += tensors.back().rows * tensors.back().row_bytes) {
    const Matrix& matrix = layer[tensors.size() % std::size(layer)];
    const uint64_t row_bytes = matrix.columns * kValueBytes;
    const uint64_t rows = std::min(static_cast<uint64_t>(std::ceil(static_cast<double>(matrix.rows) * scale)),
                                   (shard_bytes - at) / row_bytes);
    tensors.push_back(rows > 0 ? Tensor{at, rows, row_bytes, matrix.split} : Tensor{at, 1, shard_bytes - at});
  }
  return tensors;
}

}  // namespace stoker::modelload
