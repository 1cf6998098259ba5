#include "engine/run/promise_watch.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>

#include "engine/async/group.h"
#include "engine/async/offload.h"
#include "engine/base/log.h"
#include "engine/base/signals.h"
#include "engine/cluster/start_gate.h"
#include "engine/host/file_system.h"
#include "engine/promises/keeper.h"

namespace stoker {
namespace {

const FindingKind kNoRecord{
    "no_record", Effect::informs,
    "The record of acknowledged writes could not be kept, so `verify` cannot check them."};

Task<void> check_in_turn(Lane& lane, const std::vector<Promise>& promises, std::atomic<size_t>& next) {
  KeptStorage& storage = *KeptStorage::of(lane.storage());
  for (size_t index = next++; index < promises.size(); index = next++) {
    co_await storage.check(promises[index]);
    lane.meter().add_work(1);
  }
}

Task<void> check_on_lane(Lane& lane, const std::vector<Promise>& promises, std::atomic<size_t>& next) {
  constexpr int kAtOnce = 8;
  KeptStorage::of(lane.storage())->close_checked_files();
  TaskGroup group(lane.loop());
  for (int task = 0; task < kAtOnce; ++task) group.spawn(check_in_turn(lane, promises, next));
  co_await group.join();
}

}  // namespace

PromiseWatch::PromiseWatch(const RunSettings& settings, const Plan& plan) : settings_(settings), plan_(plan) {
  if (!settings.record || (!plan.writes && plan.needs.write_bytes == 0)) return;
  keeper_ = std::make_shared<PromiseKeeper>();
  keeper_->has_objects = !settings.on_files;
}

PromiseWatch::~PromiseWatch() {
  std::error_code ignored;
  // The signal may be the death of the Stoker that would have saved the record.
  if (!spare_folder_.empty() && stop_signal() == 0) std::filesystem::remove_all(spare_folder_, ignored);
}

std::unique_ptr<Storage> PromiseWatch::make_storage(const StorageMaker& make, Loop& loop, Meter& meter) {
  return keeper_ ? std::make_unique<KeptStorage>(*keeper_, make, loop, meter) : make(loop, meter);
}

Task<void> PromiseWatch::open(Session& session) {
  if (!keeper_ || !session.storage().keeps_data()) co_return;
  Cluster& cluster = session.cluster();
  co_await cluster.barrier(session.loop());
  const std::string offer = cluster.rank() == 0 ? settings_.record() : "";
  const std::vector<std::string> offers = co_await cluster.all_gather(session.loop(), offer);
  if (offers.front().empty()) co_return;
  stem_ = fmt::format("{}-{}", offers.front(), cluster.rank());
  if (access(parent_path(stem_).c_str(), W_OK) != 0) {
    std::string folder = join_path(kSpareRecordFolder, "stoker-promises-XXXXXX");
    if (mkdtemp(folder.data()) != nullptr) spare_folder_ = folder;
    stem_ = join_path(folder, file_name(stem_));
  }
  const uint64_t device = file_system_of(parent_path(stem_)).device;
  on_same_storage_ =
      settings_.on_files && std::ranges::any_of(plan_.folders.at(cluster.rank()), [&](auto& folder) {
        return file_system_of(folder).device == device;
      });
  if (on_same_storage_ && cluster.rank() == 0 && !session.is_in_mix())
    log::info("The results lie on the storage under test, so its faults can take the record of writes too.");
  const PromiseRecord::Writer writer{cluster.rank(), cluster.size(), plan_.hosts.at(cluster.rank()).name,
                                     on_same_storage_};
  keeper_->record = std::make_unique<PromiseRecord>(stem_, writer);
}

void PromiseWatch::poll(Cluster& cluster, TimePoint now, bool is_timing) {
  if (!keeper_ || !keeper_->record) return;
  keeper_->is_timing = is_timing;
  if (settings_.gate != nullptr)
    keeper_->edges = EventEdges{static_cast<uint16_t>(cluster.follow_count(settings_.gate->event_edges()))};
  // On the storage under test, the syncs would disturb the measurement and save nothing.
  if (on_same_storage_ || now < next_sync_ || !keeper_->record->has_changed() || syncing_->exchange(true))
    return;
  next_sync_ = now + std::chrono::seconds(1);
  run_in_background([keeper = keeper_, syncing = syncing_] {
    keeper->record->sync();
    *syncing = false;
  });
}

Task<void> PromiseWatch::close(Session& session, bool reads_back) {
  if (!keeper_ || !keeper_->record) co_return;
  PromiseRecord& record = *keeper_->record;
  if (keeper_->blocks) record.count_forgotten(keeper_->blocks->take_forgotten());
  record.close(false);
  const bool had_events = keeper_->edges.load().count > 0;
  if (reads_back && had_events && !settings_.gate->terms().without_mpi && record.problem().empty()) {
    std::vector<Promise> promises;
    const std::function<void()> read = [&] { promises = read_record(stem_).promises; };
    co_await offload(session.loop(), read);
    std::atomic<size_t> next = 0;
    const PhaseSpec phase{.name = "reading back", .timed = false, .total_work = promises.size()};
    const LaneWork work = [&](Lane& lane) { return check_on_lane(lane, promises, next); };
    const PromiseCheck before = keeper_->checked;
    co_await session.run_phase(phase, work);
    // If the storage is still out, the mix tries again once it has undone its events.
    const bool is_done = keeper_->checked.unreadable == before.unreadable;
    if (!is_done) keeper_->checked = before;
    record.close(is_done);
  }
  const std::function<void()> sync = [&record] { record.sync(); };
  if (!on_same_storage_) co_await offload(session.loop(), sync);
}

void PromiseWatch::add_to(RankEvidence& evidence) {
  if (!keeper_ || !keeper_->record) return;
  if (const std::string problem = keeper_->record->problem(); !problem.empty()) {
    evidence.findings.push_back(
        {kNoRecord,
         fmt::format("The record of acknowledged writes could not be kept with the results: {}.", problem)});
  }
  const std::lock_guard lock(keeper_->mutex);
  if (keeper_->edges.load().count > 0) evidence.promises = keeper_->checked;
  for (const std::string_view suffix : {kRecordSuffix, kBlocksSuffix}) {
    const std::string path = stem_ + std::string(suffix);
    if (spare_folder_.empty() || !path_exists(path)) continue;
    const std::string bytes = read_file(path);
    const std::span digits(reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size());
    evidence.promises[kHandedInKey][std::string(suffix)] = fmt::format("{:02x}", fmt::join(digits, ""));
  }
}

}  // namespace stoker
