#include "workloads/training/schedule.h"

#include <algorithm>

namespace stoker::training {

Schedule::Schedule(const Dataset& dataset, Share files, uint64_t samples_each, Shuffle shuffle, uint64_t seed)
    : dataset_(dataset), files_(files), samples_each_(samples_each) {
  if (shuffle == Shuffle::files) file_order_.emplace(files.count, seed);
  if (shuffle == Shuffle::samples) sample_order_.emplace(dataset.samples_in(files), seed);
  for (uint64_t slot = 0, samples = 0; dataset.has_uneven_files() && slot < files.count; ++slot)
    ends_.push_back(samples += dataset.index_of(file_in(slot)).samples);
}

Portion Schedule::at(uint64_t accelerator, uint64_t position) const {
  uint64_t sample = accelerator * samples_each_ + position;
  if (sample_order_) sample = (*sample_order_)(sample);
  if (ends_.empty()) {
    const uint64_t in_file = dataset_.spec().samples_per_file;
    return {file_in(sample / in_file), sample % in_file, in_file - sample % in_file};
  }
  const auto end = std::ranges::upper_bound(ends_, sample);
  return {file_in(end - ends_.begin()), sample - (end == ends_.begin() ? 0 : end[-1]), *end - sample};
}

std::vector<Portion> Schedule::portions(uint64_t accelerator) const {
  std::vector<Portion> run;
  for (uint64_t position = 0; position < samples_each_; position += run.back().samples) {
    Portion& portion = run.emplace_back(at(accelerator, position));
    portion.samples = std::min(portion.samples, samples_each_ - position);
  }
  return run;
}

}  // namespace stoker::training
