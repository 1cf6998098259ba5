#pragma once

#include <algorithm>
#include <vector>

#include "engine/storage/content.h"

namespace stoker {

/// Content that a program writes in calls of many sizes. In a buffered write to a file, no call spans a cut.
class CutContent final : public Content {
 public:
  /// `cuts` ascend.
  CutContent(Content& whole, std::vector<uint64_t> cuts) : whole_(whole), cuts_(std::move(cuts)) {}

  /// Null for any other content.
  static const CutContent* of(const Content& content) { return dynamic_cast<const CutContent*>(&content); }

  uint64_t size() const override { return whole_.size(); }
  void fill(uint64_t offset, std::span<std::byte> out) override { whole_.fill(offset, out); }

  Content& whole() const { return whole_; }
  uint64_t cut_after(uint64_t offset) const {
    const auto cut = std::ranges::upper_bound(cuts_, offset);
    return cut == cuts_.end() ? size() : *cut;
  }

 private:
  Content& whole_;
  std::vector<uint64_t> cuts_;
};

}  // namespace stoker
