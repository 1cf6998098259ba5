// How a suite rehearses this workload, and hands it over to mlpstorage.
#include "workloads/common/suite_support.h"

#include <fmt/core.h>

#include <algorithm>

#include "engine/base/files.h"
#include "engine/base/text.h"
#include "engine/base/units.h"
#include "engine/run/run_flags.h"
#include "reporting/catalog/run_set.h"
#include "workloads/common/official_script.h"
#include "workloads/training/config.h"
#include "workloads/training/workload.h"

namespace stoker::training {
namespace {

void shrink_training(Request& request, uint64_t slots) {
  constexpr uint64_t kSteps = 48;
  const Overrides given(request);
  TrainingSettings small;
  small.accelerators.set(slots);
  small.max_accelerators.reset();
  small.files.set(kSteps * slots);
  small.subfolders.set(0);
  small.samples_per_file.set(1);
  small.record_bytes.set_whole(64 * kKiB);
  small.record_stdev.set_whole(0);
  small.batch_size.set(1);
  small.read_threads.set(2);
  small.compute_time.mean.set(0.01);
  small.epochs.set(1);
  if (given.eval_files.value_or(0) > 0) small.eval_files.set(kSteps * slots);
  if (given.saves.given()) small.saves.set(false);
  small.write_to(request.options);
}

/// The reader's tunables that differ from the model's.
ShellWords reader_params(const OfficialRun& run) {
  ShellWords params;
  for (const std::string& key : run.plan.changed) {
    if (key.starts_with("reader."))
      params.push_back(key + "=" + dump_json(lookup(run.plan.tunables, key), -1));
  }
  return params;
}

/// Returns the word to put after the --params of a run, or nothing.
std::string write_prefetch_window(const Overrides& given, OfficialScript& script) {
  if (!given.prefetch_window.given()) return {};
  const std::string key = given.prefetch_window.name();
  script.warn(fmt::format("The rules allow {}, but mlpstorage {} refuses it. On that release it is left out.",
                          key, kMlpstorageRelease));
  script.line(fmt::format("window={}={}", key, *given.prefetch_window));
  script.line(
      fmt::format(R"sh(if [ "$(mlpstorage version)" = {} ]; then window=; fi)sh", kMlpstorageRelease));
  return " $window";
}

void write_training(const OfficialRun& run, OfficialScript& script) {
  const Plan& plan = run.plan;
  const Overrides given(run.request);
  const std::string& store = run.request.store;
  const bool on_objects = run.request.store_kind().has_objects;
  const ShellWords names = run.host_names();
  const uint64_t hosts = std::max<uint64_t>(names.size(), 1);
  const std::string accelerators = std::to_string(count_at(plan.tunables, "num_accelerators"));
  ShellWords place = {"--data-dir", script.enter_folder(parent_path(plan.folders[0][0]), run.request)};
  if (on_objects) script.line("export STORAGE_LIBRARY=" + shell_word(given.library.value_or("s3dlio")));
  if (!names.empty()) place = place + ShellWords{"--hosts"} + names;
  const ShellWords clients = {"--accelerator-type",         lookup_text(plan.settings, "accelerator"),
                              "--num-client-hosts",         std::to_string(hosts),
                              "--client-host-memory-in-gb", run.memory_gib()};
  // mlpstorage works the files' names out from their number, so the dataset has just the runs' files.
  ShellWords dataset = {
      fmt::format("dataset.num_files_train={}", count_at(plan.tunables, "num_files_train"))};
  if (const uint64_t subfolders = count_at(run.datagen_plan.tunables, "dataset.num_subfolders_train");
      subfolders > 0)
    dataset.push_back(fmt::format("dataset.num_subfolders_train={}", subfolders));
  const auto params = [](const ShellWords& words) { return " --params " + join(words, " "); };

  // Sizing takes no word for the store, and would look for room in a folder of that name.
  script.command(
      ShellWords{"training", plan.model, "datasize", "--max-accelerators", accelerators} + clients + place,
      run.request, on_objects ? " --params storage.storage_type=s3" : "");
  constexpr uint64_t kMostWritersAHost = 16;
  const uint64_t writers =
      Overrides(run.datagen_request)
          .writers.value_or(hosts * std::clamp<uint64_t>(plan.hosts[0].cores, 1, kMostWritersAHost));
  script.command(
      ShellWords{"training", plan.model, "datagen", store, "--num-processes", std::to_string(writers)} +
          place,
      run.request, params(dataset));

  ShellWords words =
      ShellWords{"training", plan.model, "run", store, "--num-accelerators", accelerators} + clients + place;
  if (given.direct.value_or(false) && !on_objects) words.emplace_back("--o-direct");
  const std::string window = on_objects ? write_prefetch_window(given, script) : "";
  script.comment("A warm-up and five runs, with no break between them.");
  for (int nth = 0; nth < protocol_of(run.request.workload).total(); ++nth)
    script.command(words, run.request, params(dataset + reader_params(run)) + window);
}

}  // namespace

const SuiteSupport& suite_support() {
  static const SuiteSupport support = {.shrink = shrink_training,
                                       .load_flag = TrainingSettings().accelerators.field().flag,
                                       .write_official = write_training};
  return support;
}

}  // namespace stoker::training
