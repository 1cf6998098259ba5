#include "workloads/vectordb/native/synthetic.h"

#include "engine/base/data_generator.h"
#include "engine/base/random.h"
#include "engine/base/units.h"

namespace stoker::vectordb {

uint32_t synthetic_neighbour(const Dataset& dataset, uint64_t node, uint64_t place) {
  return Random(dataset.seed + (node << 16 | place)).below(dataset.num_vectors);
}

void make_synthetic_node(const Index& index, uint64_t node, std::span<std::byte> out) {
  generate_data(derive_seed(index.dataset().seed, 0), node * round_up(out.size(), 64), out);
  auto* list = reinterpret_cast<uint32_t*>(out.data() + index.shape.list_offset());
  list[0] = index.shape.degree;
  for (uint64_t place = 0; place < index.shape.degree; ++place) {
    list[1 + place] = synthetic_neighbour(index.dataset(), node, place);
  }
}

void make_synthetic_code(const Index& index, uint64_t node, std::span<std::byte> out) {
  generate_data(derive_seed(index.dataset().seed, 1), node * round_up(out.size(), 64), out);
}

}  // namespace stoker::vectordb
