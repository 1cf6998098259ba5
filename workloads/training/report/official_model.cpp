#include "workloads/training/report/official_model.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "engine/base/text.h"
#include "engine/base/units.h"
#include "reporting/text/figures.h"
#include "workloads/training/report/delivery.h"

namespace stoker::training {
namespace {

bool is_batch_loader(const Plan& plan) { return lookup_text(plan.tunables, "loader") == "batch"; }

/// Each rank saw only its own readers. The barrier keeps the others in step with them.
std::vector<ReadsAtDepth> reads_of_all_ranks(const Evidence& evidence, double accelerators) {
  std::vector<ReadsAtDepth> bins;
  for (const RankEvidence& rank : evidence.ranks) {
    const size_t own = lookup(rank.workload, "epochs").empty() ? 0 : rank.workload["epochs"][0].size();
    for (const Json& saved : lookup(rank.workload, "by_depth"))
      bins.emplace_back(saved.get<ReadsAtDepth>()).depths *= accelerators / std::max<double>(own, 1);
  }
  return bins;
}

/// The C library maps a buffer of over 32 MiB afresh each time, and reuses smaller ones.
double share_in_large_files(double mean_bytes, double deviation) {
  const double above = mean_bytes + deviation * deviation / std::max(mean_bytes, 1.0) - 32.0 * kMiB;
  return std::erfc(-above / std::max(deviation, 1.0) / std::numbers::sqrt2) / 2;
}

/// The kernel's part of a read, which the reference pays as Stoker does.
double copy_cost(const Evidence& evidence) {
  constexpr double kFromMemory = 0.15e-9;
  double cpu_s = 0;
  double bytes = 0;
  for (const RankEvidence& rank : evidence.ranks) {
    for (const Phase& phase : rank.phases) {
      cpu_s += phase.cpu_s.value_or(0);
      bytes += static_cast<double>(phase.read_bytes);
    }
  }
  return std::max(evidence.plan.direct ? 0 : kFromMemory, ratio(cpu_s, bytes).value_or(0));
}

}  // namespace

std::optional<std::string> OfficialModel::why_unknown(const Evidence& evidence) {
  const Json& settings = evidence.plan.settings;
  if (lookup_number(settings, "train.computation_time").value_or(0) <= 0)
    return "without compute there is no AU";
  const std::string format = lookup_text(settings, "dataset.format");
  if (!is_predicted_format(format))
    return fmt::format("what the reference's {} reader costs has not been measured", printable(format));
  if (!is_batch_loader(evidence.plan) && count_at(settings, "dataset.num_samples_per_file") > 1)
    return "the reference's window loader has not been measured on files of many samples";
  if (evidence.ranks.empty() || lookup(evidence.ranks[0].workload, "by_depth").empty())
    return "the run has no record of its reads at each depth";
  return std::nullopt;
}

OfficialModel::OfficialModel(const Evidence& evidence, const EpochTimes& times, uint64_t accelerator_epochs) {
  const Plan& plan = evidence.plan;
  const auto setting = [&](const char* key) { return lookup_number(plan.settings, key).value_or(0); };
  if (const Json& given = lookup(plan.sizing, kClientProfileKey); given.is_object())
    client_ = given.get<ClientProfile>();
  const auto scored_steps = static_cast<double>(times.steps - accelerator_epochs);
  const double record_bytes = setting("dataset.record_length_bytes");
  run_ = {.accelerators = std::max<uint64_t>(count_at(plan.tunables, "num_accelerators"), 1),
          .readers = count_at(plan.tunables, "reader.read_threads"),
          .prefetch_size = count_at(plan.tunables, "reader.prefetch_size"),
          .batch_size = std::max<uint64_t>(count_at(plan.settings, "reader.batch_size"), 1),
          .steps = times.steps / accelerator_epochs,
          .compute_s = times.compute_s / scored_steps,
          .size_variation = ratio(setting("dataset.record_length_bytes_stdev"), record_bytes).value_or(0)};
  const auto batch = static_cast<double>(run_.batch_size);
  const auto accelerators = static_cast<double>(run_.accelerators);
  cut_short_ = count_at(plan.tunables, "num_files_train") *
                   count_at(plan.settings, "dataset.num_samples_per_file") / run_.accelerators /
                   run_.batch_size >
               run_.steps;
  direct_ = plan.direct;
  file_bytes_ = lookup_number(plan.sizing, "bytes_per_sample").value_or(0);
  new_share_ = share_in_large_files(file_bytes_, file_bytes_ * run_.size_variation);
  const double resized = lookup_number(plan.configuration, "dataset.record_length_bytes_resize").value_or(0);
  batch_bytes_ = resized > 0 ? resized : record_bytes;
  if (!is_batch_loader(plan)) {
    window_ = reads_in_flight_each(plan) / static_cast<double>(std::max<uint64_t>(run_.readers, 1));
  } else {
    batch_bytes_ *= batch;
    run_.batch_s = batch * setting("reader.preprocess_time");
  }
  copy_s_per_byte_ = copy_cost(evidence);
  storage_ = fit_service_curve(reads_of_all_ranks(evidence, accelerators), file_bytes_,
                               evidence.latency("open").mean_s());

  // The reference credits a late timer, and stops its clock for a save.
  const double late_share = ratio(times.lateness_s, times.lateness_s + times.data_wait_s).value_or(0);
  own_step_s_ =
      (times.scored_s() - times.lateness_s - late_share * times.barrier_wait_s - times.checkpoint_s) /
      scored_steps;
  hosts_ = std::max<uint64_t>(distinct_hosts(plan.hosts).size(), 1);
  host_cores_ = plan.hosts.empty() ? 1 : static_cast<uint64_t>(plan.hosts[0].cores);
  if (window_ == 0) unexplained_s_ = own_step_s_ - modelled_step_s(run_, storage_);
}

double OfficialModel::tolerance() const {
  return is_calibrated() && window_ == 0 && new_share_ < 0.1 && run_.size_variation == 0 ? 2 : 4;
}

/// A reader reads each file into a buffer of its own, whose pages it faults in as the bytes arrive.
double OfficialModel::file_s() const {
  // In units of new memory's cost, from timers in DLIO's readers. The direct reader also clears its buffer
  // first.
  constexpr double kBuffer = 1.15;
  constexpr double kClearing = 0.85;
  const double buffer = kBuffer * new_share_ + (direct_ ? kClearing * std::max(new_share_, 0.5) : 0);
  return client_.file_s + file_bytes_ * buffer * client_.new_memory_s_per_byte;
}

/// It then copies a batch of dummies into shared memory, at twice the cost of new memory.
double OfficialModel::batch_s() const { return 2 * batch_bytes_ * client_.new_memory_s_per_byte; }

uint64_t OfficialModel::readers_of(const Load& load) const {
  return readers_of_reference(load.readers, host_cores_, divide_up(load.accelerators, hosts_));
}

ModelledEpoch OfficialModel::epoch_of(const Load& load) const {
  ModelledEpoch epoch = run_;
  epoch.accelerators = load.accelerators;
  epoch.readers = readers_of(load);
  if (load.long_epoch) epoch.steps = std::max(epoch.steps, DatasetSizing::kLeastSteps);
  epoch.cut_short = cut_short_ && !load.long_epoch;
  epoch.file_s = file_s();
  epoch.batch_s += batch_s();
  if (load.readers == 0) return epoch;
  const auto count = static_cast<double>(load.accelerators);
  epoch.delivery_s = client_.step_s;
  // The mean of the largest of so many even draws.
  epoch.barrier_s = client_.straggler_s * (count - 1) / (count + 1);
  // The window loader keeps its readers between epochs.
  if (window_ > 0) return epoch;
  // Starting a reader takes about three times as long as stopping it, so less is read before the clock
  // starts.
  epoch.start_s = 3 * client_.reader_exit_s;
  epoch.exit_s = client_.reader_exit_s * static_cast<double>(epoch.readers);
  return epoch;
}

/// Its reads go on beside all other work, so the slower of the two sets the pace.
double OfficialModel::window_step_s(const Load& load) const {
  const auto pace = [&](const Load& of) {
    const double in_flight = window_ * static_cast<double>(std::max<uint64_t>(of.readers, 1));
    return static_cast<double>(run_.batch_size) *
           storage_.seconds(in_flight * static_cast<double>(of.accelerators)) / in_flight;
  };
  const double waited = own_step_s_ * ratio(pace(load), pace(own_load())).value_or(1);
  return std::max(own_step_s_ > 1.005 * run_.compute_s ? waited : 0, load.long_epoch ? pace(load) : 0);
}

double OfficialModel::ceiling_percent(const Load& load) const {
  const ModelledEpoch epoch = epoch_of(load);
  return 100 * epoch.compute_s /
         (epoch.compute_s + epoch.delivery_s + epoch.barrier_s +
          epoch.exit_s / static_cast<double>(epoch.steps - 1));
}

double OfficialModel::au_percent(const Load& load) const {
  const double step_s =
      window_ > 0 ? window_step_s(load) : modelled_step_s(epoch_of(load), storage_) + unexplained_s_;
  return std::min(ceiling_percent(load), 100 * run_.compute_s / std::max(step_s, run_.compute_s));
}

double OfficialModel::cores() const {
  const double files_s = static_cast<double>(run_.batch_size) * (file_s() + file_bytes_ * copy_s_per_byte_);
  return static_cast<double>(run_.accelerators) * (client_.step_s + batch_s() + files_s) /
         (run_.compute_s + client_.step_s);
}

double OfficialModel::memory_bytes() const {
  constexpr double kMainProcess = 400.0 * kMiB;
  // DLIO refuses to start unless nine tenths of the free memory give each reader 512 MiB.
  constexpr double kReaderBudget = 512.0 * kMiB / 0.9;
  const double reader = std::max(kReaderBudget, std::max(window_, 1.0) * file_bytes_ + 2 * batch_bytes_);
  return static_cast<double>(run_.accelerators) *
         (kMainProcess + static_cast<double>(readers_of(own_load())) * reader);
}

}  // namespace stoker::training
