#include "workloads/training/saves.h"

#include <fmt/core.h>

#include <algorithm>

#include "engine/async/sync.h"
#include "engine/base/builtin.h"
#include "engine/base/files.h"
#include "engine/base/units.h"
#include "engine/base/yaml.h"
#include "engine/run/folder_list.h"
#include "engine/run/preflight.h"
#include "workloads/checkpoint/options.h"
#include "workloads/checkpoint/settings.h"
#include "workloads/checkpoint/torch_dcp.h"
#include "workloads/training/config.h"
#include "workloads/training/found_data.h"

namespace stoker::checkpoint {
namespace {

Model model_to_save(const training::TrainingSettings& keys) {
  if (keys.save_model.given())
    return read_model(load_config(kModelsFolder, *keys.save_model, "model")["model"]);
  const Value own = parse_yaml(dump_json(keys.configuration()), "the configuration")["model"];
  if (own["transformer"] || keys.optimization_groups.has_value() || keys.layer_parameters.has_value())
    return read_model(own);
  if (const Value size = keys.save_bytes.given() ? keys.save_bytes.typed() : keys.model_size.typed()) {
    if (size.bytes() == 0 || size.bytes() > 1024 * kTiB)
      size.refuse(fmt::format("is {}.", format_bytes(size.bytes())),
                  "Give a size from 1 B to 1 PiB, with its unit.");
    return {.plain_bytes = size.bytes()};
  }
  throw Refusal("workflow.checkpoint is on, but nothing says what to save.",
                "Add model.model_size_bytes=500MB or checkpoint.model=llama3-8b to --params.");
}

}  // namespace

/// One accelerator's saves in one epoch.
class TrainingSaves::Saver final : public Interlude {
 public:
  Saver(TrainingSaves& saves, Lane& lane, TaskGroup& group, uint64_t nth)
      : saves_(saves),
        lane_(lane),
        group_(group),
        nth_(nth),
        next_(saves.first_of_epoch_),
        written_(lane.loop()) {}

  bool follows(uint64_t step) const override {
    const std::vector<Transfer>& records = saves_.evidence_.saves;
    return next_ < records.size() && std::min(records[next_].step, saves_.steps_an_epoch_) == step;
  }

  Task<void> run() override {
    Transfer& record = saves_.evidence_.saves[next_++];
    if (saves_.copy_s_ == 0) {
      co_await write(record);
      const Target target = saves_.target_of(record);
      co_await commit_save(lane_, target, process(), record.processes[nth_]);
      co_await lane_.barrier();
      co_return;
    }
    const TimePoint asked = lane_.loop().now();
    while (writing_) co_await written_.wait();
    co_await lane_.barrier();
    if (nth_ == 0) record.waited_s = to_seconds(lane_.loop().now() - asked);
    co_await lane_.loop().sleep_for(from_seconds(saves_.copy_s_));
    writing_ = true;
    group_.spawn(write(record));
    // Only the barrier above shows that every process has written the save before this one.
    if (saves_.layout_.is_torch_dcp && process() == 0 && next_ > saves_.first_of_epoch_ + 1)
      group_.spawn(commit(saves_.evidence_.saves[next_ - 2]));
  }

 private:
  uint64_t process() const { return saves_.own_.first + nth_; }

  Task<void> commit(Transfer& record) {
    const Target target = saves_.target_of(record);
    co_await dcp::save_metadata(lane_.storage(), target, record.processes[0]);
  }

  Task<void> write(Transfer& record) {
    if (nth_ == 0) record.started = unix_time();
    const Target target = saves_.target_of(record);
    co_await save_process(lane_, target, process(), lane_.loop().now(), record.processes[nth_]);
    writing_ = false;
    written_.wake_all();
  }

  TrainingSaves& saves_;
  Lane& lane_;
  TaskGroup& group_;
  uint64_t nth_;
  size_t next_;
  bool writing_ = false;
  WaitList written_;
};

bool TrainingSaves::are_due(const training::TrainingSettings& keys, uint64_t epochs, uint64_t steps) {
  if (!*keys.saves) return false;
  const int64_t steps_between = keys.steps_between_saves.value_or(-1);
  const bool by_steps = steps_between > 0;
  if (by_steps ? static_cast<uint64_t>(steps_between) <= steps : keys.first_saved_epoch.value_or(1) <= epochs)
    return true;
  const AnySetting& schedule =
      by_steps ? static_cast<const AnySetting&>(keys.steps_between_saves) : keys.first_saved_epoch;
  if (schedule.given_by_user()) return true;
  training::warn_once(
      fmt::format("The run ends before {} is reached, so it saves no checkpoint.", schedule.name()));
  return false;
}

TrainingSaves::TrainingSaves(const Request& request, const training::TrainingSettings& keys, const Site& site,
                             uint64_t epochs, uint64_t steps, Plan& plan)
    : run_epochs_(epochs),
      steps_an_epoch_(steps),
      rank_(site.rank),
      own_(share_of(plan, site.rank)),
      on_files_(request.store_kind().has_file_system) {
  layout_.model = model_to_save(keys);
  layout_.job_processes = layout_.processes = share_of(plan, static_cast<int>(plan.units.size()) - 1).end();
  layout_.scale = keys.save_scale.value_or(1);
  layout_.is_torch_dcp = keys.save_layout.json() == kTorchDcp;
  check_layout(layout_);
  pattern_.fsync = keys.save_fsync.value_or(true);
  pattern_.direct = plan.direct;
  pattern_.has_objects = request.store_kind().has_objects;
  if (pattern_.has_objects) pattern_.write_streams = object_streams(layout_);
  if (keys.save_async.value_or(false))
    copy_s_ = layout_.largest_process_bytes() /
              static_cast<double>(keys.copy_rate.value_or(*CheckpointSettings().copy_rate));
  read_schedule(keys, epochs);

  const bool beside_data = !keys.save_folder.given() && keys.data_dir.given();
  const Text& place = beside_data ? keys.data_dir : keys.save_folder;
  const std::string folder = place.value_or("");
  const auto [named, own] = beside_data ? std::pair(folder, std::string()) : split_model_folder(folder);
  // A name of its own, so that the checkpoints can share a folder with the dataset.
  placement_.folders = training::place_folders_of(place, own.empty() ? folder : named,
                                                  join_path(own, plan.model + "-checkpoints"), request, site);
  dcp::check_plan(layout_, pattern_, placement_.folders);
  folders_.emplace(kWorkloadName, claimed_checkpoints, placement_.folders, rank_);
  evidence_.first_process = own_.first;
  add_to(plan);
}

void TrainingSaves::read_schedule(const training::TrainingSettings& keys, uint64_t epochs) {
  const int64_t steps_between = keys.steps_between_saves.value_or(-1);
  if (steps_between > 0) {
    const auto stride = static_cast<uint64_t>(steps_between);
    epochs_ = {.count = epochs};
    steps_ = {stride, stride, steps_an_epoch_ / stride};
  } else {
    if (copy_s_ > 0) {
      throw Refusal("an asynchronous save at the end of an epoch would overlap no training.",
                    "Set checkpoint.steps_between_checkpoints.");
    }
    epochs_.first = keys.first_saved_epoch.value_or(1);
    epochs_.stride = keys.epochs_between_saves.value_or(1);
    epochs_.count = epochs_.first > epochs ? 0 : (epochs - epochs_.first) / epochs_.stride + 1;
    steps_.first = steps_an_epoch_ + 1;  // The reference names these after the step that would come next.
  }
  if (epochs_.count * steps_.count == 0) refuse_schedule();
}

void TrainingSaves::refuse_schedule() const {
  throw Refusal(
      fmt::format("{} of {} would save {}, and a run takes 1 to {}.", plural(run_epochs_, "epoch"),
                  plural(steps_an_epoch_, "step"), plural(epochs_.count * steps_.count, "checkpoint"),
                  format_count(kMostCheckpoints)),
      "Change checkpoint.steps_between_checkpoints or checkpoint.checkpoint_after_epoch.");
}

void TrainingSaves::add_to(Plan& plan) const {
  const uint64_t count = epochs_.count * steps_.count;
  const uint64_t bytes = layout_.total_bytes();
  const bool by_steps = steps_.first <= steps_an_epoch_;

  plan.settings["checkpoint"] = {
      {"model", model_section(layout_.model)},
      {"scale", layout_.scale},
      {"every", plural(by_steps ? steps_.stride : epochs_.stride, by_steps ? "step" : "epoch")},
      {"first_epoch", epochs_.first},
      {"fsync", pattern_.fsync},
      {"async", copy_s_ > 0}};
  if (layout_.is_torch_dcp) plan.settings["checkpoint"]["layout"] = kTorchDcp;
  plan.needs.write_bytes += count * bytes;
  plan.needs.space_bytes += count * bytes;
  plan.needs.memory_bytes += save_memory(layout_, pattern_, own_);
  plan.needs.in_flight += own_.count * pattern_.write_streams;
  plan.facts.push_back({"Checkpoints", fmt::format("{} of {}, {}every {}", count, format_bytes(bytes),
                                                   copy_s_ > 0 ? "asynchronous, " : "",
                                                   lookup_text(plan.settings, "checkpoint.every"))});
}

Task<void> TrainingSaves::preflight(Session& session) {
  // Not while planning: a search plans a whole epoch on one accelerator, and never runs it.
  if (epochs_.count * steps_.count > kMostCheckpoints) refuse_schedule();
  const std::vector<std::string> subfolders = step_folders(epochs_, steps_);
  const uint64_t freed = co_await folders_->inspect(session, subfolders);
  if (!on_files_ || !session.storage().keeps_data()) co_return;
  const uint64_t bytes = subfolders.size() * layout_.total_bytes();
  check_space(
      placement_, rank_, bytes - std::min(freed, bytes), subfolders.size() * layout_.all_files().size(),
      fmt::format("keeping {} takes {}", plural(subfolders.size(), "checkpoint"), format_bytes(bytes)),
      "Save less often, or set checkpoint.scale.");
}

Task<void> TrainingSaves::begin_epoch(Session& session, uint64_t epoch) {
  if (epoch == 1) {
    const Json claim = checkpoint_claim(layout_, epochs_, steps_);
    seed_ = co_await folders_->take_over(session, claim);
  }
  first_of_epoch_ = evidence_.saves.size();
  if (epoch < epochs_.first || (epoch - epochs_.first) % epochs_.stride != 0) co_return;
  for (uint64_t i = 0; i < steps_.count; ++i) {
    Transfer& record = evidence_.saves.emplace_back();
    record.epoch = epoch;
    record.step = steps_.first + i * steps_.stride;
    record.copy_s = copy_s_;
    record.processes.resize(own_.count);
    const std::string subfolder = step_folder(epoch, record.step);
    co_await folders_->make_subfolder(session, subfolder);
  }
}

Task<void> TrainingSaves::end_epoch(Session& session) {
  if (!layout_.is_torch_dcp || copy_s_ == 0 || evidence_.saves.size() == first_of_epoch_) co_return;
  co_await session.cluster().barrier(session.loop());
  const Target target = target_of(evidence_.saves.back());
  if (own_.first == 0)
    co_await dcp::save_metadata(session.storage(), target, evidence_.saves.back().processes[0]);
}

Target TrainingSaves::target_of(const Transfer& save) const {
  return {layout_, pattern_, *folders_, seed_, step_folder(save.epoch, save.step)};
}

std::unique_ptr<Interlude> TrainingSaves::interlude_for(Lane& lane, TaskGroup& group, uint64_t nth) {
  return std::make_unique<Saver>(*this, lane, group, nth);
}

}  // namespace stoker::checkpoint
