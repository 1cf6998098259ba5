// A client profile, from the time that each step of a run of the reference took.
#include "reporting/metrics/calibration.h"

#include <fmt/core.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <ctime>
#include <numeric>
#include <span>

#include "engine/base/error.h"
#include "engine/base/files.h"
#include "engine/base/large_json.h"
#include "engine/base/statistics.h"
#include "engine/base/text.h"
#include "engine/base/units.h"
#include "engine/base/yaml.h"
#include "reporting/catalog/reference_run.h"
#include "reporting/text/figures.h"
#include "workloads/training/report/client_profile.h"

namespace stoker::training {
namespace {

constexpr const char* kHowToCalibrate =
    "Run the reference for 100 steps or so with one accelerator, on an idle client and with the data in "
    "memory, as in /dev/shm.";

[[noreturn]] void refuse_calibration(const std::string& folder, const std::string& reason,
                                     const std::string& fix = kHowToCalibrate) {
  throw Refusal(fmt::format("cannot calibrate on {}: {}.", printable(folder), reason), fix);
}

/// One epoch of one rank, as DLIO times it.
struct TimedSteps {
  std::vector<double> loads;  ///< each step's wait for its batch, but for the first
  double compute_s = 0;       ///< of those steps together
  double scored_s = 0;
};

std::vector<double> seconds_in(const Json& epoch, const char* key) {
  std::vector<double> seconds;
  for (const Json& step : lookup(epoch, key)) {
    if (!step.is_number() || step < 0 || step > 1e6) return {};
    seconds.push_back(step.get<double>());
  }
  if (!seconds.empty()) seconds.erase(seconds.begin());
  return seconds;
}

std::vector<TimedSteps> read_timed_steps(const std::string& folder) {
  const std::string path = join_path(folder, "0_output.json");
  if (!path_exists(path)) refuse_calibration(folder, "it has no 0_output.json, with each step's times");
  const Json output = read_large_json_file(path);
  std::vector<TimedSteps> epochs;
  for (int number = 1; output.contains(std::to_string(number)); ++number) {
    const Json& epoch = output[std::to_string(number)];
    const std::vector<double> computes = seconds_in(epoch, "compute.block1");
    TimedSteps steps{seconds_in(epoch, "load.block1"), std::reduce(computes.begin(), computes.end())};
    steps.scored_s = ratio(100 * steps.compute_s, lookup_number(epoch, "au.block1").value_or(0)).value_or(0);
    if (steps.loads.size() == computes.size() && steps.scored_s > 0) epochs.push_back(steps);
  }
  if (epochs.empty())
    refuse_calibration(folder, "0_output.json has no epoch with times of loading and compute");
  return epochs;
}

Value read_dlio_workload(const std::string& folder) {
  for (const char* saved : {"dlio_config", ".hydra", "configs"}) {
    const std::string path = fmt::format("{}/{}/config.yaml", folder, saved);
    if (path_exists(path)) return read_yaml_file(path)["workload"];
  }
  return {};
}

/// A batch that is ready takes a few milliseconds, much the same each time. Refuses a run with longer waits.
void refuse_if_held_back(const std::string& folder, const std::vector<double>& loads, double compute_s) {
  std::vector<double> sorted = loads;
  std::ranges::sort(sorted);
  const double usual_s = ClientProfile().step_s;
  const double longest_ready_s = std::clamp(3 * sorted[sorted.size() / 10], 2 * usual_s, 5 * usual_s);
  double waited_s = 0;
  uint64_t waits = 0;
  for (const double load : loads) {
    if (load <= longest_ready_s) continue;
    waited_s += load - std::min(sorted[sorted.size() / 10], usual_s);
    ++waits;
  }
  constexpr double kNegligibleShare = 0.025;
  const double share = waited_s / (compute_s * static_cast<double>(loads.size()));
  if (share <= kNegligibleShare) return;
  refuse_calibration(
      folder, fmt::format("storage held it back, or its client was busy. {} of {} waited for data, up to {}, "
                          "which came to {:.1f}% of the compute time",
                          format_count(waits), plural(loads.size(), "step"), format_seconds(sorted.back()),
                          100 * share));
}

/// The least of a few tries, in this thread's own time, so that other work does not count.
std::optional<double> measure_new_memory_cost() {
  constexpr size_t kBytes = 64 * kMiB;
  const auto cpu_s = [] {
    timespec time{};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return static_cast<double>(time.tv_sec) + 1e-9 * static_cast<double>(time.tv_nsec);
  };
  std::array<double, 9> tries{};
  for (double& seconds : tries) {
    const double started = cpu_s();
    void* memory =
        mmap(nullptr, kBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
    if (memory == MAP_FAILED) return std::nullopt;
    munmap(memory, kBytes);
    seconds = cpu_s() - started;
  }
  return std::ranges::min(tries) / kBytes;
}

bool is_this_host(const std::string& name) {
  std::array<char, 256> own{};
  return gethostname(own.data(), own.size() - 1) == 0 && name == own.data();
}

struct CalibrationRun {
  std::string model;
  std::string host;
  uint64_t accelerators = 1;
  uint64_t readers = 1;
  bool cut_short = false;
};

CalibrationRun identify_calibration_run(const std::string& folder) {
  const std::optional<Result> run = is_folder(folder) ? read_reference_run(folder) : std::nullopt;
  constexpr const char* kName =
      "Name the folder of one run of mlpstorage or DLIO, which holds its summary.json.";
  if (!run) refuse_calibration(folder, "it is not the folder of a run", kName);
  if (is_own_lone_summary(*run))
    refuse_calibration(folder, "it is a run of Stoker's, not the reference's", kName);
  if (run->run.workload != "training" || run->run.action != Action::run)
    refuse_calibration(folder, "it is not a training run", "Only training's official figure is predicted.");
  const Value workload = read_dlio_workload(folder);
  const Value model = workload["model"];
  const std::string name =
      model.kind() == Value::Kind::map ? model["name"].text_or(run->run.model) : run->run.model;
  if (name.empty())
    refuse_calibration(folder, "it does not say which model it ran",
                       "Keep its dlio_config/ or .hydra/ with it.");
  const std::string format = lower(workload["dataset"]["format"].text_or("npz"));
  if (!is_predicted_format(format)) {
    refuse_calibration(folder,
                       fmt::format("it is of another model, {}, whose {} files are not predicted",
                                   printable(name), printable(format)),
                       "Calibrate on unet3d or retinanet.");
  }
  const auto readers =
      static_cast<uint64_t>(workload["reader"]["read_threads"].integer_or(name == "retinanet" ? 8 : 4, 0));
  if (readers == 0)
    refuse_calibration(folder, "with reader.read_threads=0, the storage's time is in every step");
  const Json summary = summary_of_run(*run);
  const uint64_t accelerators = std::max<uint64_t>(count_at(run->tunables, "num_accelerators"), 1);
  const Json& cores = lookup(summary, "host_cpu_count");
  const bool has_cores = cores.is_array() && !cores.empty() && cores[0].is_number_unsigned();
  return {.model = name,
          .host = lookup_text(summary, "hostname"),
          .accelerators = accelerators,
          .readers = has_cores ? readers_of_reference(readers, cores[0].get<uint64_t>(),
                                                      divide_up(accelerators, cores.size()))
                               : readers,
          .cut_short = workload["train"]["total_training_steps"].integer_or(-1, -1) > 0};
}

}  // namespace

Calibration calibrate(const std::string& reference_run) {
  const std::string folder =
      reference_run.ends_with(".json") ? parent_path(absolute_path(reference_run)) : reference_run;
  const CalibrationRun run = identify_calibration_run(folder);
  const std::vector<TimedSteps> epochs = read_timed_steps(folder);
  // The readers of the first round are still starting, so its waits say nothing.
  std::vector<double> loads;
  double compute_s = 0;
  double rest_s = 0;
  double steps = 0;
  for (const TimedSteps& epoch : epochs) {
    const auto settled =
        std::span(epoch.loads).subspan(std::min<size_t>(run.readers - 1, epoch.loads.size()));
    loads.insert(loads.end(), settled.begin(), settled.end());
    compute_s += epoch.compute_s;
    rest_s +=
        std::max(0.0, epoch.scored_s - std::reduce(epoch.loads.begin(), epoch.loads.end(), epoch.compute_s));
    steps += static_cast<double>(epoch.loads.size());
  }
  constexpr size_t kLeastSteps = 8;
  if (loads.size() < kLeastSteps) {
    refuse_calibration(folder,
                       fmt::format("it has only {} after its readers' first batches, and {} are needed",
                                   plural(loads.size(), "step"), kLeastSteps));
  }
  refuse_if_held_back(folder, loads, compute_s / steps);

  ClientProfile profile{.model = run.model, .host = run.host, .step_s = mean(loads)};
  // No run times the readers' Python, but it is as much slower or faster as the main thread's.
  // Timers in the readers gave 0.5 ms a file, and a published run 3.1 ms a step.
  constexpr double kFileOfStep = 0.16;
  profile.file_s = kFileOfStep * profile.step_s;
  const auto exits = static_cast<double>(epochs.size() * run.readers);
  const auto count = static_cast<double>(run.accelerators);
  // The rest of an epoch is the barriers and the readers' exit. One accelerator has only the second.
  const bool tells_exit = run.accelerators == 1 && !run.cut_short;
  const bool tells_straggler = run.accelerators > 1 && !run.cut_short;
  if (tells_exit) profile.reader_exit_s = rest_s / exits;
  if (tells_straggler) {
    const double barrier_s = std::max(0.0, rest_s - exits * profile.reader_exit_s) / steps;
    if (barrier_s > 3 * profile.straggler_s) {
      refuse_calibration(
          folder,
          fmt::format(
              "storage held it back, or its client was busy. Each step waited {} for the other accelerators",
              format_seconds(barrier_s)));
    }
    profile.straggler_s = barrier_s * (count + 1) / (count - 1);
  }
  const auto memory = is_this_host(run.host) ? measure_new_memory_cost() : std::nullopt;
  profile.new_memory_s_per_byte = memory.value_or(profile.new_memory_s_per_byte);

  Table table{.header = {"The reference's cost", "", "From"}};
  const auto source = [](bool measured) { return measured ? "the run" : "the default"; };
  table.caption = fmt::format("{} on {}, from {}", printable(run.model), printable(run.host),
                              plural(loads.size(), "step"));
  table.add({"Each step", format_seconds(profile.step_s), source(true)});
  table.add(
      {"The slowest of many accelerators", format_seconds(profile.straggler_s), source(tells_straggler)});
  table.add({"Stopping a reader", format_seconds(profile.reader_exit_s), source(tells_exit)});
  table.add({"Each file", format_seconds(profile.file_s), "in proportion to each step"});
  table.add({"A GiB of new memory", format_seconds(profile.new_memory_s_per_byte * kGiB),
             memory ? "this host" : "the default; calibrate on the run's host to measure it"});
  return {client_profile_file(profile), table};
}

}  // namespace stoker::training
