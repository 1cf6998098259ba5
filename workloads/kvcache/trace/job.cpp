#include "workloads/kvcache/trace/job.h"

#include <fmt/core.h>

#include <algorithm>

#include "engine/base/files.h"
#include "engine/base/text.h"
#include "engine/base/units.h"
#include "workloads/common/file_set.h"
#include "workloads/common/folder_claims.h"
#include "workloads/common/teamwork.h"
#include "workloads/kvcache/cache_folder.h"
#include "workloads/kvcache/capacity.h"
#include "workloads/kvcache/settings.h"
#include "workloads/kvcache/trace/planning.h"
#include "workloads/kvcache/trace/replay.h"

namespace stoker::kvcache::trace {
namespace {

class TraceJob final : public Job {
 public:
  TraceJob(Planned planned, const Site& site, bool capacity_given)
      : scenario_(std::move(planned.scenario)),
        spec_(std::move(planned.spec)),
        survey_(std::move(planned.survey)),
        capacity_given_(capacity_given),
        owner_(owner_details({.owner = fresh_seed()})) {
    plan_ = std::move(planned.plan);
    own_ = share_of(plan_, site.rank);
    for (const std::string& folder : plan_.folders[site.rank])
      folders_.push_back(join_path(folder, fmt::format("rank_{}", site.rank)));
    claims_ = std::make_unique<FolderClaims>(kWorkloadName, folders_);
    if (capacity_given_) scenario_.share_of_free = 0.95;
  }

  uint64_t useful_lanes() const override { return plan_.needs.in_flight; }

  Task<void> preflight(Session& session) override {
    const Json digest = survey_.digest;
    const std::vector<Json> digests = co_await gather_json(session, digest);
    if (std::ranges::count(digests, digest) != std::ssize(digests))
      throw Refusal(fmt::format("{} differs between the hosts.", printable(spec_.reader.source.name)),
                    "Give every host the same file.");
    if (session.storage().keeps_data()) co_await claims_->inspect(session);
    const uint64_t room = co_await blocks_that_fit(session);
    const uint64_t needed = capacity_given_ ? survey_.tally.most_held : 1;
    if (room >= needed) co_return;
    throw Refusal(fmt::format("each copy needs {} for {}, but has room for {}.",
                              format_bytes(static_cast<double>(needed * spec_.footprint())),
                              plural(needed, "block"), format_count(room)),
                  "Lower --capacity-blocks or --copies, free space (`stoker clean` removes what a killed run "
                  "left), or try --scale.");
  }

  Task<void> run(Session& session) override {
    if (session.storage().keeps_data()) {
      const FolderClaims::Details details = [this](size_t) { return owner_; };
      const ClaimRemover remover = remove_left_objects;
      co_await claims_->take(session, details, remover);
      claimed_ = true;
      co_await session.cluster().barrier(session.loop());
    }
    const uint64_t room = co_await blocks_that_fit(session);
    const bool lacks_room = room < survey_.tally.most_held;
    if (lacks_room) spec_.limit_storage(std::max<uint64_t>(1, room));
    const uint64_t places = std::min(spec_.rules.storage, survey_.tally.most_held);
    files_ = std::make_unique<BlockFiles>(spec_, folders_, lookup_text(owner_, "owner"), session.lane_count(),
                                          places);
    co_await files_->make_folders(session.storage());

    const PhaseSpec preparing{.name = "warming the cache", .timed = false};
    co_await run_phase(session, preparing);
    if (spec_.warm_s > 0) {
      for (const std::string& folder : folders_) co_await session.storage().sync_folder(folder);
    }
    const PhaseSpec replaying{.name = "replaying", .duration = from_seconds(survey_.span_s / spec_.speed)};
    co_await run_phase(session, replaying);
    if (spec_.rules.storage != kNoLimit) record_.capacity_blocks = spec_.rules.storage * own_.count;
    record_.lacked_room = lacks_room;
  }

  Task<void> tidy(Session& session) override {
    const std::string owner = lookup_text(owner_, "owner");
    for (size_t i = 0; claimed_ && i < folders_.size(); ++i)
      co_await remove_blocks(session, folders_[i], owner);
    co_await claims_->release(session.storage());
  }

  Json evidence() const override { return record_; }

 private:
  /// For each copy.
  Task<uint64_t> blocks_that_fit(Session& session) const {
    Scenario free_space = scenario_;
    free_space.capacity_bytes.reset();
    const std::vector<std::optional<uint64_t>> limits = co_await share_capacity(session, plan_, free_space);
    uint64_t blocks = kNoLimit;
    for (const std::optional<uint64_t>& limit : limits) {
      if (limit) blocks = std::min(blocks, *limit / spec_.footprint() * limits.size());
    }
    co_return blocks;
  }

  Task<void> run_phase(Session& session, const PhaseSpec& phase) {
    LanePool pool(session.lane_count());
    const LaneWork work = [&](Lane& lane) { return work_on(lane, pool, phase.timed); };
    co_await session.run_phase(phase, work);
  }

  Task<void> work_on(Lane& lane, LanePool& pool, bool timed) {
    std::exception_ptr error;
    try {
      Task<void> own_work = pool.host(lane, lead(lane, pool, timed));
      co_await own_work;
    } catch (...) {
      error = std::current_exception();
    }
    // A lane's files must not outlast it.
    co_await files_->close_slots(lane);
    if (error) std::rethrow_exception(error);
  }

  Task<void> lead(Lane& lane, LanePool& pool, bool timed) {
    if (lane.index() > 0) co_return;
    if (!replay_) replay_ = std::make_unique<Replay>(spec_, own_, survey_.span_s, lane, *files_, record_);
    Task<void> part = timed ? replay_->run(pool) : replay_->prepare(pool);
    co_await part;
  }

  Scenario scenario_;
  Spec spec_;
  Survey survey_;
  bool capacity_given_;
  Json owner_;
  Share own_;
  std::vector<std::string> folders_;
  std::unique_ptr<FolderClaims> claims_;
  bool claimed_ = false;
  TraceRecord record_;
  std::unique_ptr<BlockFiles> files_;
  std::unique_ptr<Replay> replay_;
};

}  // namespace

std::unique_ptr<Job> make_job(const Request& request, const Site& site, const KvSettings& settings) {
  return std::make_unique<TraceJob>(plan_trace(request, site, settings), site,
                                    settings.trace.capacity.given());
}

}  // namespace stoker::kvcache::trace
