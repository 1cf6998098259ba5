#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <mutex>

#include "engine/async/group.h"
#include "workloads/formats/tokens.h"
#include "workloads/training/config.h"
#include "workloads/training/dataset_check.h"
#include "workloads/training/depth_meter.h"
#include "workloads/training/mapped_files.h"
#include "workloads/training/run_plan.h"
#include "workloads/training/saves.h"
#include "workloads/training/workload.h"

namespace stoker::training {
namespace {

Dataset dataset_to_read(const Config& config, const Site& site) {
  Dataset dataset(config.dataset, config.folders[site.rank], config.found);
  if (config.found) {
    dataset.use_indexes(config.indexes);
  } else if (dataset.format().index != nullptr || dataset.format().holds_tokens()) {
    dataset.compute_indexes(config.wanted_parts(), config.keys.whole_files.value_or(false));
  }
  return dataset;
}

/// A loader may read on after the last batch that is used, and those bytes count too.
Task<void> run_loader(Loop& loop, Loader& loader, EpochTimes& times) {
  const TimePoint started = loop.now();
  co_await loader.run();
  times.reading_s = std::max(times.reading_s.value_or(0), to_seconds(loop.now() - started));
}

class TrainingJob final : public Job {
 public:
  TrainingJob(const Request& request, const Config& config, const Site& site)
      : config_(config),
        dataset_(dataset_to_read(config, site)),
        run_(plan_run(request, config, dataset_, site)) {
    plan_ = run_.plan;
    if (checkpoint::TrainingSaves::are_due(config.keys, run_.epochs, run_.epoch.loader.step.steps))
      saves_.emplace(request, config.keys, site, run_.epochs, run_.epoch.loader.step.steps, plan_);
  }

  uint64_t useful_lanes() const override { return run_.accelerators.count; }

  Task<void> preflight(Session& session) override {
    co_await check_dataset(session, dataset_, config_.files, plan_.direct);
    if (saves_) co_await saves_->preflight(session);
  }

  Task<void> run(Session& session) override {
    for (uint64_t epoch = 1; epoch <= run_.epochs; ++epoch) {
      if (saves_) co_await saves_->begin_epoch(session, epoch);
      co_await run_pass(session, run_.epoch, epoch);
      if (saves_) co_await saves_->end_epoch(session);
      if (run_.evaluation && run_.evaluates_after(epoch)) co_await run_pass(session, *run_.evaluation, epoch);
    }
  }

  Json evidence() const override {
    RunEvidence evidence = evidence_;
    if (saves_) evidence.checkpoints = saves_->evidence();
    for (const auto& [lane, meter] : depth_meters_) meter.add_to(evidence.by_depth);
    std::erase_if(evidence.by_depth, [](const ReadsAtDepth& bin) { return bin.reads == 0; });
    return evidence;
  }

 private:
  /// Evicting a file opens it, so a rank leaves out those that it is sure not to read in this pass.
  FileList files_to_evict(const PassPlan& pass, const Schedule& schedule) const {
    if (dataset_.format().access == formats::Access::mapped_tokens) {
      // Each has two tables.
      return {3 * pass.files.count, [this, &pass](uint64_t nth) {
                const uint64_t file = dataset_.group().file(pass.files.first + nth / 3);
                const std::string path = dataset_.path_of(file);
                return nth % 3 == 2 ? path
                                    : formats::token_tables(path, dataset_.index_of(file))[nth % 3].path;
              }};
    }
    const LoaderSpec& loader = pass.loader;
    const bool reads_by_sample =
        loader.kind == LoaderSpec::Kind::batch || loader.kind == LoaderSpec::Kind::window;
    const uint64_t each = std::min(pass.samples_each, loader.step.steps * loader.step.batch_size);
    if (reads_by_sample && run_.accelerators.count * each < pass.files.count) {
      return {run_.accelerators.count * each, [this, &schedule, each](uint64_t nth) {
                return dataset_.path_of(schedule.at(run_.accelerators.first + nth / each, nth % each).file);
              }};
    }
    return {pass.files.count, [this, &pass](uint64_t nth) {
              return dataset_.path_of(dataset_.group().file(pass.files.first + nth));
            }};
  }

  Task<void> run_pass(Session& session, const PassPlan& pass, uint64_t epoch) {
    const auto seed = *config_.keys.seed;
    const Schedule schedule(dataset_, pass.files, pass.samples_each, pass.shuffle,
                            seed + (*config_.keys.seed_changes ? epoch : 0));
    const FileList files = files_to_evict(pass, schedule);
    co_await session.empty_cache(files, pass.host_read_bytes);
    std::vector<EpochTimes>& times = (pass.loader.step.evaluates ? evidence_.evaluations : evidence_.epochs)
                                         .emplace_back(run_.accelerators.count);
    const uint64_t times_seed = derive_seed(derive_seed(seed, epoch), dataset_.group().group);
    const LaneWork work = [&](Lane& lane) { return train(lane, pass, schedule, times, times_seed); };
    const PhaseSpec phase = phase_for(pass.loader.step, epoch);
    co_await session.run_phase(phase, work);
  }

  PhaseSpec phase_for(const StepSpec& step, uint64_t epoch) const {
    const uint64_t accelerators = run_.accelerators.count;
    return {.name = step.evaluates ? fmt::format("evaluation after epoch {}", epoch)
                                   : fmt::format("epoch {} of {}", epoch, run_.epochs),
            .kind = step.evaluates ? PhaseKind::evaluation : PhaseKind::work,
            .parties = step.evaluates ? 0 : accelerators,
            .total_work = accelerators * step.steps * step.batch_size,
            .accelerators = step.law.mean > 0 ? accelerators : 0};
  }

  DepthMeter& depth_meter_of(const Lane& lane) {
    const std::scoped_lock lock(depth_mutex_);
    const uint64_t most = run_.accelerators.count * run_.epoch.loader.in_flight();
    return depth_meters_.try_emplace(lane.index(), busy_readers_, most).first->second;
  }

  Task<void> train(Lane& lane, const PassPlan& pass, const Schedule& schedule, std::vector<EpochTimes>& times,
                   uint64_t seed) {
    const Share own = lane.share_of(run_.accelerators);
    const StepSpec& step = pass.loader.step;
    MappedFiles mapped(lane.storage());
    ReadMode mode = pass.mode;
    mode.mapped = &mapped;
    if (!step.evaluates) mode.depths = &depth_meter_of(lane);
    std::vector<std::unique_ptr<Loader>> loaders;
    std::vector<std::unique_ptr<Interlude>> interludes;
    TaskGroup group(lane.loop());
    for (uint64_t accelerator = own.first; accelerator < own.end(); ++accelerator) {
      const SampleReader reader(lane, schedule, accelerator, mode, derive_seed(seed, 2 * accelerator));
      Loader& loader = *loaders.emplace_back(make_loader(pass.loader, reader));
      const uint64_t nth = accelerator - run_.accelerators.first;
      interludes.push_back(saves_ && !step.evaluates ? saves_->interlude_for(lane, group, nth) : nullptr);
      group.spawn(train_epoch(lane, loader, step, times[nth], interludes.back().get(),
                              derive_seed(seed, 2 * accelerator + 1)));
      group.spawn(run_loader(lane.loop(), loader, times[nth]));
    }
    co_await group.join();
    co_await mapped.close();
  }

  Config config_;
  Dataset dataset_;
  RunPlan run_;
  RunEvidence evidence_;
  std::atomic<uint64_t> busy_readers_ = 0;
  std::mutex depth_mutex_;
  std::map<int, DepthMeter> depth_meters_;  ///< by lane
  std::optional<checkpoint::TrainingSaves> saves_;
};

}  // namespace

std::unique_ptr<Job> plan_training(const Request& request, const Config& config, const Site& site) {
  return std::make_unique<TrainingJob>(request, config, site);
}

}  // namespace stoker::training
