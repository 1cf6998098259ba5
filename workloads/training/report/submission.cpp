// Training in a submission: its sets, its columns, and the reference's summary of it.

#include <fmt/core.h>

#include <algorithm>

#include "engine/base/units.h"
#include "reporting/catalog/reference_run.h"
#include "reporting/catalog/saved_settings.h"
#include "reporting/metrics/builtin_settings.h"
#include "reporting/submission/official_columns.h"
#include "reporting/validation/set_rules.h"
#include "workloads/training/report/evidence.h"
#include "workloads/training/report/metrics.h"
#include "workloads/training/report/report.h"
#include "workloads/training/report/search.h"

namespace stoker::training {
namespace {

Ruling check_prepared(const SetUnderReview& review, Action action) {
  if (preparation_before(review, action) != nullptr)
    return Ruling::pass(fmt::format("a {} came before the runs.", action));
  return Ruling::fail(
      fmt::format("the tree has no {} from before the runs.", action),
      fmt::format("Run {} with this --results-dir and --systemname first; `stoker suite` does.", action));
}

Ruling check_sized(const SetUnderReview& review) { return check_prepared(review, Action::datasize); }

/// The official checker wants no fewer files than were sized, and no more than were generated.
Ruling check_file_count(const SetUnderReview& review, const Result& earlier) {
  const Action action = earlier.run.action;
  const auto given = lookup_number(earlier.tunables, "num_files_train");
  const bool is_sizing = action == Action::datasize;
  for (const Result* run : readable_runs(review.set)) {
    const auto read = lookup_number(run->tunables, "num_files_train");
    if (!given || !read) return Ruling::not_applicable("the runs do not say how many files they have.");
    if (is_sizing ? *read >= *given : *read <= *given) continue;
    return Ruling::fail(
        fmt::format("{} gave {} files, but the runs read {}.", action, format_number(*given),
                    format_number(*read)),
        fmt::format("Give {} and the runs the same accelerators and hosts; `stoker suite` does.", action));
  }
  return Ruling::pass(fmt::format("{} gave {} files, and the runs read no {}.", action,
                                  format_number(given.value_or(0)), is_sizing ? "fewer" : "more"));
}

Ruling check_reads_enough(const SetUnderReview& review) {
  const Result* sizing = preparation_before(review, Action::datasize);
  return sizing != nullptr ? check_file_count(review, *sizing) : Ruling::not_applicable("nothing was sized.");
}

Ruling check_generated(const SetUnderReview& review) {
  const Result* made = preparation_before(review, Action::datagen);
  if (made == nullptr) return check_prepared(review, Action::datagen);
  const auto shape_of = [](const Result& run) {
    return Json{{"record_length_bytes", lookup(run.settings, "dataset.record_length_bytes")},
                {"num_subfolders_train", lookup(run.tunables, "dataset.num_subfolders_train")}};
  };
  for (const Result* run : readable_runs(review.set)) {
    const std::vector<std::string> changes = changed_settings(shape_of(*made), shape_of(*run));
    if (!changes.empty()) {
      return Ruling::fail(fmt::format("the runs have {}, which the generated dataset has not.", changes[0]),
                          "Generate the dataset with the runs' keys.");
    }
  }
  return check_file_count(review, *made);
}

Ruling check_generated_once(const SetUnderReview& review) {
  const auto count = std::ranges::count(review.preparation, Action::datagen,
                                        [](const Result* run) { return run->run.action; });
  if (count == 0) return Ruling::not_applicable("nothing was generated.");
  if (count == 1) return Ruling::pass("there is one datagen.");
  return Ruling::fail(fmt::format("there are {} runs of datagen.", count),
                      "Take out all but the last with `stoker runs rm --set-aside`.");
}

std::vector<SetRule> training_set_rules() {
  constexpr const char* kOneSize =
      "Leave dataset.num_files_train out, and give `datagen` and `run` the same accelerators.";
  return {{"2.1.13", "training", "The dataset was generated once", check_generated_once},
          {"2.1.16", "training", "Training's results.json", check_set_results},
          {"2.1.17", "training", "Six like training runs", check_whole_set, kOneEntryFix},
          {"2.1.18", "training", "The training runs are consecutive", check_gaps},
          {"3.1.1", "training", "The dataset was sized first", check_sized, kOneSize},
          {"3.2.1", "training", "Enough data was generated", check_generated, kOneSize},
          {"3.3.1", "training", "The runs read at least the calculated size", check_reads_enough, kOneSize}};
}

std::vector<OfficialBlock> training_blocks(const SetFigures& set) {
  Json columns = {
      {kClientNodesColumn, set.client_nodes()},
      {"Accelerator Type", set.setting("accelerator")},
      {"# Simulated Accelerators", set.fact({"num_accelerators"})},
      {"Read B/W (GiB/s)", set.of_summary_if_positive("metric.train_io_mean_MB_per_second", 1.0 / kKiB)}};
  return {OfficialBlock{.name = "Training", .columns = std::move(columns)}};
}

bool read_training_summary(const Json& summary, Result& run) {
  run.metrics = metrics_of(
      {{metric::kAu, summary_figure(summary, "metric.train_au_mean_percentage")},
       {metric::kSampleRate, summary_figure(summary, "metric.train_throughput_mean_samples_per_second")},
       {metric::kReadRate, summary_figure(summary, "metric.train_io_mean_MB_per_second", kMiB)}});
  run.tunables = {{"num_accelerators", lookup(summary, "num_accelerators")},
                  {"num_files_train", lookup(summary, "num_files_train")}};
  if (lookup_text(summary, "metric.train_au_meet_expectation") == "fail") run.verdict = Verdict::fail;
  return metric::kReadRate.number(run.metrics) || metric::kAu.number(run.metrics);
}

/// Takes out of DLIO's sections what a site may choose, and what changes no I/O.
void take_training_tunables(const SavedSettings& saved, Plan& plan) {
  Json& dataset = plan.settings["dataset"];
  Json& reader = plan.settings["reader"];
  const Json files =
      first_known({lookup(saved.summary, "num_files_train"), take_key(dataset, "num_files_train")});
  plan.tunables = {{"dataset",
                    {{"num_files_train", files},
                     {"num_subfolders_train", take_key(dataset, "num_subfolders_train", 0)},
                     {"file_prefix", take_key(dataset, "file_prefix", "img")}}},
                   {"reader",
                    {{"read_threads", take_key(reader, "read_threads", 1)},
                     {"prefetch_size", take_key(reader, "prefetch_size", 2)},
                     {"transfer_size", take_key(reader, "transfer_size")},
                     {"odirect", take_key(reader, "odirect", false)}}},
                   {"num_files_train", files},
                   {"num_accelerators", first_known({lookup(saved.summary, "num_accelerators"),
                                                     lookup(saved.arguments, "num_processes")})}};
  plan.tunables["direct"] =
      lookup(saved.arguments, "o_direct") == true || plan.tunables["reader"]["odirect"] == true;
  constexpr const char* kWindow = "storage.storage_options.prefetch_window";
  if (const Json& window = lookup(saved.parameters, kWindow); !window.is_null())
    slot_at(plan.tunables, kWindow) = window;
  for (const char* key : {"data_folder", "record_length_bytes_resize", "skip_listing",
                          "listing_validation_interval", "total_disk_bytes", "num_files_generated"})
    dataset.erase(key);
  for (const char* key : {"data_loader", "multiprocessing_context", "computation_threads"}) reader.erase(key);
}

bool read_training_settings(const SavedSettings& saved, Plan& plan) {
  if (!lookup(saved.parameters, "dataset").is_object()) return false;
  // DLIO's defaults.
  plan.settings = {{"dataset", {{"num_samples_per_file", 1}, {"record_length_bytes_stdev", 0}}},
                   {"reader", {{"file_shuffle", "off"}, {"sample_shuffle", "off"}}},
                   {"train", {{"epochs", 1}, {"seed", 123}}},
                   {"metric", {{"au", 0.9}}}};
  for (const char* section : {"dataset", "reader", "train", "metric"}) {
    if (const Json& given = lookup(saved.parameters, section); given.is_object())
      plan.settings[section].update(given);
  }
  for (const char* phase : {"workflow.checkpoint", "workflow.evaluation"}) {
    if (lookup(saved.parameters, phase) == true) slot_at(plan.settings, phase) = true;
  }
  const std::string accelerator = lookup_text(plan.tunables, "accelerator");
  plan.settings["accelerator"] = text_or_null(accelerator);
  take_training_tunables(saved, plan);
  plan.units = {count_at(plan.tunables, "num_accelerators")};

  plan.changed = saved.overridden;
  note_changed_keys(builtin_settings("workloads/training", plan.model), plan);
  const Json& step = lookup(builtin_settings("accelerators", accelerator), "models." + plan.model);
  note_changed_keys({{"reader", {{"batch_size", lookup(step, "batch_size")}}},
                     {"train", {{"computation_time", lookup(step, "computation_time")}}}},
                    plan);
  DatasetSizing sizing = {
      .accelerators = plan.units[0],
      .batch_size = count_at(plan.settings, "reader.batch_size"),
      .samples_per_file = count_at(plan.settings, "dataset.num_samples_per_file"),
      .record_length_bytes = lookup_number(plan.settings, "dataset.record_length_bytes").value_or(0)};
  for (const Host& host : plan.hosts) sizing.client_memory_bytes += static_cast<double>(host.memory_bytes);
  plan.sizing = metrics_of({{metric::kFiles, plan.tunables["num_files_train"]},
                            {metric::kSizedFor, sizing},
                            {metric::kBuiltinModel, true},
                            {metric::kBuiltinAccelerator, true}});
  return true;
}

/// The accelerators' demand, less the share of it that the AU floor lets them wait for.
std::optional<double> least_training_rate(const Plan& plan) {
  const auto figure = [](const Json& json, const char* key) { return lookup_number(json, key).value_or(0); };
  const double step_bytes = figure(plan.tunables, "num_accelerators") *
                            figure(plan.settings, "reader.batch_size") *
                            figure(plan.sizing, "bytes_per_sample");
  return ratio(step_bytes * figure(plan.settings, "metric.au"),
               figure(plan.settings, "train.computation_time"));
}

}  // namespace

const SubmissionSpec& submission() {
  static const SubmissionSpec spec = {
      .folder = "training",
      .protocol = {.runs = 5, .warm_up = true, .consecutive = true},
      .set_rules = training_set_rules,
      .separation_rule = "3.4.2",
      .official_blocks = training_blocks,
      .model_labels = {{"unet3d", "Unet3D"},
                       {"retinanet", "RetinaNet"},
                       {"resnet50", "resnet50"},
                       {"cosmoflow", "cosmoflow"}},
      .read_summary = read_training_summary,
      .read_settings = read_training_settings,
      .least_bytes_per_s = least_training_rate,
      .plan_figures = {{.kind = PlanFigure::Kind::read_rate, .metric = metric::kReadRate, .is_paced = true},
                       {.kind = PlanFigure::Kind::read_rate, .metric = metric::kSaturatedRate}}};
  return spec;
}

}  // namespace stoker::training
