// The files that stand in for a job's. They are named by numbers alone, so no path of a trace is ever used.
#pragma once

#include "engine/run/session.h"
#include "workloads/capture/survey.h"
#include "workloads/common/ownership.h"

namespace stoker::replay {

class StandIns {
 public:
  /// `owner` is the claim's.
  StandIns(const std::vector<capture::FileUse>& files, const std::string& folder, const std::string& owner);

  const std::string& root() const { return root_; }
  /// Relative to the root.
  std::string name(uint32_t file) const;
  uint64_t seed(uint32_t file) const;
  /// Those that hold data at the start.
  std::vector<uint32_t> existing(bool changing) const;

  /// Makes the folders, and of the files that exist at the start, those that the job changes or the others.
  Task<void> make(Session& session, bool changing) const;

 private:
  Task<void> write_remaining(Lane& lane, const std::vector<uint32_t>& numbers,
                             std::atomic<size_t>& next) const;

  const std::vector<capture::FileUse>& files_;
  std::string root_;
  uint64_t seed_;
};

/// Removes the files that the job changes or makes, and unless `only_changing`, the others that still hold
/// what Stoker wrote.
Task<Removed> remove_stand_ins(Session& session, const Claim& claim, bool only_changing);

}  // namespace stoker::replay
