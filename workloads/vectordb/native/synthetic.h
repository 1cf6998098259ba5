#pragma once

#include <span>

#include "workloads/vectordb/native/index.h"

// A graph of random bytes and random edges in the real layout, which is made as fast as storage takes it.
namespace stoker::vectordb {

uint32_t synthetic_neighbour(const Dataset& dataset, uint64_t node, uint64_t place);
void make_synthetic_node(const Index& index, uint64_t node, std::span<std::byte> out);
void make_synthetic_code(const Index& index, uint64_t node, std::span<std::byte> out);

}  // namespace stoker::vectordb
