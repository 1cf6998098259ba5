#include "workloads/kvcache/job.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "engine/base/files.h"
#include "engine/base/log.h"
#include "engine/base/units.h"
#include "workloads/common/file_set.h"
#include "workloads/common/folder_claims.h"
#include "workloads/common/teamwork.h"
#include "workloads/kvcache/cache_folder.h"
#include "workloads/kvcache/capacity.h"
#include "workloads/kvcache/planning.h"
#include "workloads/kvcache/settings.h"
#include "workloads/kvcache/trace/job.h"
#include "workloads/kvcache/traffic.h"

namespace stoker::kvcache {
namespace {

/// One client's trial, from an empty cache.
struct ClientRun {
  ClientRun(const Scenario& scenario, const Option& option, Client& client, Lane& lane)
      : trial(scenario, option, client, lane),
        cache(trial),
        traffic(scenario.mode == Mode::reference ? make_reference_traffic(trial, cache)
                                                 : make_serving_traffic(trial, cache)) {}

  Task<void> measure() {
    trial.open_window();
    co_await traffic->run();
    // Users who have all finished early are the only reason for a shorter window.
    const bool may_finish = trial.scenario.mode == Mode::returning;
    trial.record.elapsed_s =
        to_seconds((may_finish ? std::min(trial.now(), trial.end) : trial.end) - trial.start);
  }

  Trial trial;
  Cache cache;
  std::unique_ptr<Traffic> traffic;
};

class KvJob final : public Job {
 public:
  KvJob(const Request& request, const Site& site, const KvSettings& settings)
      : scenario_(scenario_of(request, settings)) {
    plan_ = make_plan(request, site, settings, scenario_);
    own_ = share_of(plan_, site.rank);
    for (uint64_t number = own_.first; number < own_.end(); ++number) {
      Client& client = clients_.emplace_back(Client{.number = number, .owner = fresh_seed()});
      for (const std::string& folder : plan_.folders[site.rank])
        client.dirs.push_back({join_path(folder, fmt::format("rank_{}", number)), std::nullopt});
    }
    std::vector<std::string> folders;
    for (const Client& client : clients_) {
      for (const CacheDir& dir : client.dirs) folders.push_back(dir.folder);
    }
    claims_.emplace(kWorkloadName, folders);
  }

  uint64_t useful_lanes() const override { return plan_.needs.in_flight; }

  Task<void> preflight(Session& session) override {
    co_await set_limits(session);
    if (session.storage().keeps_data()) co_await claims_->inspect(session);
    for (const Client& client : clients_) require_room(scenario_, client);
  }

  Task<void> run(Session& session) override {
    if (session.storage().keeps_data()) co_await claim_folders(session);
    for (const Option& option : scenario_.options) {
      if (&option != &scenario_.options.front()) co_await rest(session);
      for (int trial = 0; trial < scenario_.trials; ++trial) co_await run_trial(session, option, trial);
    }
  }

  Task<void> tidy(Session& session) override {
    keep_records();
    for (Client& client : clients_) co_await remove_files(session, client);
    co_await claims_->release(session.storage());
  }

  Json evidence() const override { return evidence_; }

 private:
  Task<void> set_limits(Session& session) {
    const std::vector<std::optional<uint64_t>> limits = co_await share_capacity(session, plan_, scenario_);
    for (Client& client : clients_) {
      for (size_t i = 0; i < limits.size(); ++i)
        client.dirs[i].limit_bytes = std::max(client.dirs[i].limit_bytes, limits[i]);
    }
  }

  Task<void> claim_folders(Session& session) {
    // Each client has as many folders as the others.
    const FolderClaims::Details owner = [this](size_t folder) {
      return owner_details(clients_[folder / clients_.front().dirs.size()]);
    };
    const ClaimRemover remover = remove_left_objects;
    co_await claims_->take(session, owner, remover);
    // What a killed run had left is free now.
    co_await session.cluster().barrier(session.loop());
    co_await set_limits(session);
  }

  Task<void> rest(Session& session) const {
    if (scenario_.option_delay == Duration::zero()) co_return;
    log::info(fmt::format("Resting for {} before the next option.",
                          format_seconds(to_seconds(scenario_.option_delay))));
    co_await session.loop().sleep_for(scenario_.option_delay);
  }

  Task<void> run_trial(Session& session, const Option& option, int trial) {
    option_ = &option;
    trial_ = trial;
    runs_.resize(clients_.size());
    const std::string name =
        fmt::format("option {}, trial {} of {}", option.number, trial + 1, scenario_.trials);
    if (scenario_.mode != Mode::reference || scenario_.documents > 0) {
      const PhaseSpec preparing{.name = "storing the context for " + name, .timed = false};
      co_await run_phase(session, preparing);
    }
    const PhaseSpec measuring{.name = name, .duration = scenario_.duration};
    co_await run_phase(session, measuring);
    keep_records();
    for (Client& client : clients_) co_await remove_files(session, client);
  }

  Task<void> run_phase(Session& session, const PhaseSpec& spec) {
    LanePool pool(session.lane_count());
    const UnitWork client = [&](Lane& lane, uint64_t number) {
      return start_client(lane, number - own_.first, pool, spec.timed);
    };
    const LaneWork work = [&](Lane& lane) { return pool.host(lane, run_share(lane, own_, client)); };
    co_await session.run_phase(spec, work);
  }

  Task<void> start_client(Lane& lane, uint64_t nth, LanePool& pool, bool timed) {
    std::unique_ptr<ClientRun>& run = runs_[nth];
    if (!run) run = std::make_unique<ClientRun>(scenario_, *option_, clients_[nth], lane);
    run->trial.pool = &pool;
    return timed ? run->measure() : run->traffic->prepare();
  }

  void keep_records() {
    for (const std::unique_ptr<ClientRun>& run : runs_) {
      if (!run) continue;
      run->cache.record_occupancy();
      TrialRecord& record = evidence_.trials.emplace_back(std::move(run->trial.record));
      record.option = option_->number;
      record.trial = trial_;
      record.client = run->trial.client.number;
    }
    runs_.clear();
  }

  const Scenario scenario_;
  Share own_;
  std::vector<Client> clients_;
  std::optional<FolderClaims> claims_;
  KvEvidence evidence_;

  // The trial under way.
  const Option* option_ = nullptr;
  int trial_ = 0;
  std::vector<std::unique_ptr<ClientRun>> runs_;
};

}  // namespace

std::unique_ptr<Job> make_job(const Request& request, const Site& site) {
  const KvSettings settings(request);
  if (settings.trace.file.given()) return trace::make_job(request, site, settings);
  return std::make_unique<KvJob>(request, site, settings);
}

}  // namespace stoker::kvcache
