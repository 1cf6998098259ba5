#pragma once

#include <algorithm>
#include <array>
#include <atomic>

#include "workloads/training/report/evidence.h"

namespace stoker::training {

/// Sorts one lane's reads by how many of its rank's readers were busy meanwhile.
class DepthMeter {
 public:
  /// All lanes of a rank share `busy`, which reaches at most `most`.
  DepthMeter(std::atomic<uint64_t>& busy, uint64_t most) : busy_(busy), most_(std::max<uint64_t>(most, 1)) {}

  /// Counts a reader as busy while it lives. The meter may be null.
  class Reader {
   public:
    explicit Reader(DepthMeter* meter) : meter_(meter) {
      if (meter_ != nullptr) depth_ = meter_->busy_.fetch_add(1, std::memory_order_relaxed) + 1;
    }
    ~Reader() {
      if (meter_ != nullptr) meter_->busy_.fetch_sub(1, std::memory_order_relaxed);
    }
    Reader(const Reader&) = delete;
    Reader& operator=(const Reader&) = delete;

    void add_read(uint64_t bytes, double seconds) {
      if (meter_ == nullptr) return;
      const uint64_t before = depth_;
      depth_ = meter_->busy_.load(std::memory_order_relaxed);
      const uint64_t bin = ((before + depth_) / 2 - 1) * kBins / meter_->most_;
      meter_->bins_[std::min(bin, kBins - 1)].add({1, static_cast<double>(before + depth_) / 2,
                                                   static_cast<double>(bytes), seconds, seconds * seconds});
    }

   private:
    DepthMeter* meter_;
    uint64_t depth_ = 0;
  };

  void add_to(std::vector<ReadsAtDepth>& sums) const {
    sums.resize(kBins);
    for (size_t bin = 0; bin < kBins; ++bin) sums[bin].add(bins_[bin]);
  }

 private:
  static constexpr uint64_t kBins = 16;

  std::atomic<uint64_t>& busy_;
  uint64_t most_;
  std::array<ReadsAtDepth, kBins> bins_{};
};

}  // namespace stoker::training
