#pragma once

#include <algorithm>

#include "engine/base/data_generator.h"
#include "engine/base/random.h"
#include "engine/storage/storage.h"

namespace stoker {

/// New bytes with each rewrite, but for the first and last page, by which the file is known as Stoker's.
class Rewrite final : public Content {
 public:
  Rewrite(uint64_t seed, uint64_t generation, uint64_t size)
      : seed_(seed), body_seed_(derive_seed(seed, generation)), size_(size) {}
  uint64_t size() const override { return size_; }

  void fill(uint64_t offset, std::span<std::byte> out) override {
    generate_data(body_seed_, offset, out);
    for (const uint64_t page : {uint64_t{0}, size_ - kDirectAlignment}) {
      const uint64_t from = std::max(page, offset);
      const uint64_t to = std::min(page + kDirectAlignment, offset + out.size());
      if (from < to) generate_data(seed_, from, out.subspan(from - offset, to - from));
    }
  }

 private:
  uint64_t seed_;
  uint64_t body_seed_;
  uint64_t size_;
};

}  // namespace stoker
