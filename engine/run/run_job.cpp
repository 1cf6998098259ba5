#include "engine/run/run_job.h"

#include "engine/host/machine.h"
#include "engine/run/rank_session.h"

namespace stoker {
namespace {

/// The kernel may yet write this session's buffers, so it lives until the process ends.
std::atomic<RankSession*> abandoned_session = nullptr;

}  // namespace

RankEvidence run_job(std::shared_ptr<Job> job, std::unique_ptr<Backend> backend, Cluster& cluster,
                     const RunSettings& settings) {
  raise_descriptor_limit();  // Each lane takes some, before the preflight counts the rest.
  auto session = std::make_unique<RankSession>(std::move(job), std::move(backend), cluster, settings);
  RankSession& conducted = *session;
  if (!conducted.conduct()) abandoned_session = session.release();
  return conducted.take_evidence();
}

bool io_was_abandoned() { return abandoned_session != nullptr; }

}  // namespace stoker
