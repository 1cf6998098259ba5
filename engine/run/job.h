#pragma once

#include <memory>

#include "engine/run/session.h"
#include "engine/run/site.h"

namespace stoker {

/// One planned action of a workload on one rank. Making it reads at most a manifest and changes nothing.
/// A job for `datasize` or `configview` has only a plan.
class Job {
 public:
  virtual ~Job() = default;
  const Plan& plan() const { return plan_; }

  /// The most lanes that it can use; it gets no more than there are cores.
  virtual uint64_t useful_lanes() const { return 1; }

  /// Seconds of checks that change nothing: the dataset, space, others' files. Throws a Refusal.
  /// Memory, descriptors, direct I/O for jobs that write, and the division's rules are checked already.
  virtual Task<void> preflight(Session&) { co_return; }
  virtual Task<void> run(Session&) { co_return; }
  /// Follows run() whether that ended well or not, with the loops working again. It must not wait for
  /// other ranks.
  virtual Task<void> tidy(Session&) { co_return; }

  /// What this rank saw, also after an error. It becomes RankEvidence::workload.
  virtual Json evidence() const { return {}; }

 protected:
  Plan plan_;
};

}  // namespace stoker
