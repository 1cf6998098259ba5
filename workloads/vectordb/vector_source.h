#pragma once

#include <memory>
#include <span>
#include <vector>

#include "workloads/vectordb/settings.h"

namespace stoker::vectordb {

/// Vectors by number, made or read on demand, so that no dataset is ever held whole. A vector's number
/// is its id. Under COSINE each has unit length.
class VectorSource {
 public:
  virtual ~VectorSource() = default;
  virtual uint64_t count() const = 0;
  virtual uint32_t dimension() const = 0;
  /// Fills `out` with whole vectors, from number `first` on. It blocks, so call it off the loop; safe
  /// from several threads. Throws a Refusal for a value that is not finite.
  virtual void read(uint64_t first, std::span<float> out) const = 0;
};

std::unique_ptr<VectorSource> open_vectors(const Dataset& dataset);

/// The query vectors, one after another: from the user's file, or else drawn like the data.
std::vector<float> load_queries(const Dataset& dataset, const QuerySettings& query);

}  // namespace stoker::vectordb
