#pragma once

#include "workloads/checkpoint/transfer.h"

// Checkpoints as torch.distributed.checkpoint keeps them: a file for each process, which holds a small zip
// archive for each of its tensors, and .metadata, which process 0 renames into place once all are flushed.
namespace stoker::checkpoint::dcp {

inline constexpr const char* kMetadata = ".metadata";
inline constexpr const char* kDraftSuffix = ".tmp";

/// Process 0 has the metadata too, as its last.
std::vector<FileSpec> files_of(const Layout& layout, uint64_t process);

/// Refuses what torch cannot do.
void check_plan(const Layout& layout, const IoPattern& pattern,
                const std::vector<std::vector<std::string>>& folders);

Task<void> save_tensors(Lane& lane, const Target& target, uint64_t process, ProcessTime& time);
/// Only once every process has saved its tensors.
Task<void> save_metadata(Storage& storage, const Target& target, ProcessTime& time);
/// The metadata, and then the process's tensors.
Task<void> load(Lane& lane, const Target& target, uint64_t process, ProcessTime& time);

}  // namespace stoker::checkpoint::dcp
