#pragma once

#include <string>
#include <vector>

#include "workloads/checkpoint/layout.h"

// Which checkpoints a run keeps in a folder, and how its claim says so.
namespace stoker::checkpoint {

inline constexpr const char* kWorkloadName = "checkpointing";
inline constexpr int64_t kMostCheckpoints = 10'000;

/// The numbers `first`, `first + stride`, and so on.
struct Sequence {
  uint64_t first = 1;
  uint64_t stride = 1;
  uint64_t count = 1;
};

/// "global_epoch1_step3"
std::string step_folder(uint64_t epoch, uint64_t step);
std::vector<std::string> step_folders(const Sequence& epochs, const Sequence& steps);

/// The details of a claim for a checkpoint at each of the steps in each of the epochs; and its files.
Json checkpoint_claim(const Layout& layout, const Sequence& epochs, const Sequence& steps);
FileSet claimed_checkpoints(const Claim& claim);

}  // namespace stoker::checkpoint
