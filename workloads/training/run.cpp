#include "workloads/training/run.h"

#include <fmt/core.h>

#include "engine/async/group.h"
#include "workloads/checkpoint/in_training.h"
#include "workloads/training/dataset_check.h"
#include "workloads/training/run_plan.h"

namespace stoker::training {
namespace {

class TrainingJob final : public Job {
 public:
  TrainingJob(const Request& request, const Config& config, const Site& site)
      : config_(config),
        dataset_(config.dataset, config.folders[site.rank]),
        run_(plan_run(request, config, dataset_, site)) {
    plan_ = run_.plan;
    if (config.get<bool>("workflow.checkpoint"))
      saves_.emplace(request, site, run_.epochs, run_.loader.step.steps, plan_);
  }

  uint64_t useful_lanes() const override { return run_.accelerators.count; }

  Task<void> preflight(Session& session) override {
    co_await check_dataset(session, dataset_, config_.files, run_.mode.direct);
    if (saves_) co_await saves_->preflight(session);
  }

  Task<void> run(Session& session) override {
    FileList files;
    files.count = dataset_.group().count(config_.files);
    files.path = [this](uint64_t nth) { return dataset_.path_of(dataset_.group().file(nth)); };
    const LaneWork work = [this](Lane& lane) { return train(lane); };
    for (uint64_t epoch = 1; epoch <= run_.epochs; ++epoch) {
      if (saves_) co_await saves_->begin_epoch(session, epoch);
      co_await session.empty_cache(files, run_.host_read_bytes);
      schedule_ = schedule_for(epoch);
      evidence_.epochs.emplace_back(run_.accelerators.count);
      const PhaseSpec phase = phase_for(epoch);
      co_await session.run_phase(phase, work);
    }
  }

  Json evidence() const override {
    RunEvidence evidence = evidence_;
    if (saves_) evidence.checkpoints = saves_->evidence();
    return evidence;
  }

 private:
  Schedule schedule_for(uint64_t epoch) const {
    Schedule schedule{.dataset = &dataset_, .samples_each = run_.samples_each};
    if (config_.keys["reader.file_shuffle"] != "off" || config_.keys["reader.sample_shuffle"] != "off") {
      const uint64_t seed =
          config_.get<uint64_t>("train.seed") + (config_.get<bool>("train.seed_change_epoch") ? epoch : 0);
      schedule.shuffle.emplace(dataset_.group().count(config_.files) * dataset_.spec().samples_per_file,
                               seed);
    }
    return schedule;
  }

  PhaseSpec phase_for(uint64_t epoch) const {
    const uint64_t accelerators = run_.accelerators.count;
    return {.name = fmt::format("epoch {} of {}", epoch, run_.epochs),
            .parties = accelerators,
            .total_work = accelerators * run_.loader.step.steps * run_.loader.step.batch_size,
            .accelerators = config_.step.computation_s > 0 ? accelerators : 0};
  }

  Task<void> train(Lane& lane) {
    const Share own = lane.share_of(run_.accelerators);
    std::vector<std::unique_ptr<Loader>> loaders;
    std::vector<std::unique_ptr<Interlude>> interludes;
    TaskGroup group(lane.loop());
    for (uint64_t accelerator = own.first; accelerator < own.end(); ++accelerator) {
      Loader& loader = *loaders.emplace_back(
          make_loader(run_.loader, SampleReader(lane, schedule_, accelerator, run_.mode)));
      const uint64_t nth = accelerator - run_.accelerators.first;
      interludes.push_back(saves_ ? saves_->interlude_for(lane, group, nth) : nullptr);
      group.spawn(
          train_epoch(lane, loader, run_.loader.step, evidence_.epochs.back()[nth], interludes.back().get()));
      group.spawn(loader.run());
    }
    co_await group.join();
  }

  Config config_;
  Dataset dataset_;
  RunPlan run_;
  Schedule schedule_;
  RunEvidence evidence_;
  std::optional<checkpoint::TrainingSaves> saves_;
};

}  // namespace

std::unique_ptr<Job> plan_training(const Request& request, const Config& config, const Site& site) {
  return std::make_unique<TrainingJob>(request, config, site);
}

}  // namespace stoker::training
