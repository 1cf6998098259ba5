// Checkpoints in a submission: their sets, their columns, and the reference's summary of them.

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "engine/base/time.h"
#include "engine/base/units.h"
#include "reporting/catalog/catalog.h"
#include "reporting/catalog/reference_run.h"
#include "reporting/catalog/saved_settings.h"
#include "reporting/metrics/builtin_settings.h"
#include "reporting/submission/official_columns.h"
#include "reporting/validation/set_rules.h"
#include "workloads/checkpoint/report/metrics.h"
#include "workloads/checkpoint/report/report.h"

namespace stoker::checkpoint {
namespace {

bool has_writes(const Result* run) { return metric::kWriteRate.number(run->metrics).has_value(); }
bool has_reads(const Result* run) { return metric::kReadRate.number(run->metrics).has_value(); }

/// Rule 4.7.1 allows a run that only writes, and then one that only reads.
bool is_write_then_read(const std::vector<const Result*>& runs) {
  return runs.size() == 2 && has_writes(runs[0]) && !has_reads(runs[0]) && !has_writes(runs[1]) &&
         has_reads(runs[1]);
}

/// Stoker's own runs keep this gap in their results, where another rule of this number judges it.
Ruling check_reference_gap(const Result& writer, const Result& reader) {
  constexpr double kLongestPauseS = 30;
  const auto end = parse_time(lookup_text(summary_of_run(writer), "end"));
  if (!end) return Ruling::fail("the run that wrote does not say when it ended.", "Run both again.");
  // A run's folder is named after the whole second in which it began.
  const double gap = reader.run.started - *end;
  if (gap < -1)
    return Ruling::fail("the reads seem to start before the writes ended.", "Synchronise the clocks.");
  const std::string detail =
      fmt::format("the reads began {} after the writes.", format_seconds(std::max(gap, 0.0)));
  return gap <= kLongestPauseS ? Ruling::pass(detail) : Ruling::fail(detail, "Start them within 30 s.");
}

Ruling check_writes_then_reads(const SetUnderReview& review) {
  const std::vector<const Result*> runs = readable_runs(review.set);
  if (runs.size() < review.set.runs.size()) return Ruling::not_applicable("a run broke.");
  if (is_write_then_read(runs) && is_from_reference(*runs[0])) return check_reference_gap(*runs[0], *runs[1]);
  const bool broke = std::ranges::count(runs, Verdict::error, &Result::verdict) > 0;
  const bool wrote = std::ranges::any_of(runs, has_writes);
  if (broke || (wrote && std::ranges::any_of(runs, has_reads)))
    return Ruling::pass("the checkpoints were written, then read.");
  return Ruling::fail(fmt::format("the tree has no run that {} the checkpoints.", wrote ? "read" : "wrote"),
                      "Write and read in one run; or run 10 and 0, then 0 and 10 within 30 s.");
}

std::vector<SetRule> checkpoint_set_rules() {
  return {{"2.1.22", "checkpointing", "Checkpointing's results.json", check_set_results},
          {"2.1.23", "checkpointing", "One checkpoint run, or one to write and one to read", check_whole_set,
           kOneEntryFix},
          {"4.7.1", "checkpointing", "Ten writes, then ten reads", check_writes_then_reads}};
}

/// The processes that hold one copy of the model: tensor × pipeline parallelism. 0 for an unknown model.
int64_t processes_of_one_copy(const std::string& model) {
  static const std::map<std::string, int64_t> sizes = {
      {"llama3-8b", 1}, {"llama3-70b", 8}, {"llama3-405b", 256}, {"llama3-1t", 512}};
  return sizes.contains(model) ? sizes.at(model) : 0;
}

/// The official rate is a mean of rates, which a few fast checkpoints lift.
Json size_over_mean_time(const SetFigures& set, const std::string& verb) {
  const Json gib = set.of_summary_if_positive("metric.checkpoint_size_GB");
  const Json seconds = set.of_summary_if_positive("metric." + verb + "_checkpoint_duration_mean_seconds");
  return gib.is_null() || seconds.is_null() ? Json() : Json(gib.get<double>() / seconds.get<double>());
}

std::vector<OfficialBlock> checkpoint_blocks(const SetFigures& set) {
  const Json processes = set.fact({"num_accelerators"});
  const int64_t copy = processes_of_one_copy(set.model());
  const bool has_whole_copies =
      copy > 0 && processes.is_number_integer() && processes.get<int64_t>() % copy == 0;
  // The reference's summary does not say. Its subset is one host's 8 processes of a larger model.
  const Json declared = set.setting("checkpoint.mode");
  const bool is_subset = declared.is_null() ? processes == 8 && copy > 1 : declared == "subset";
  const auto mean_of = [&](const std::string& key) { return set.of_summary_if_positive("metric." + key); };
  Json columns = {{kClientNodesColumn, set.client_nodes()},
                  {"Checkpoint Mode", processes.is_null() ? Json() : Json(is_subset ? "Subset" : "Full")},
                  {"DP Instances", has_whole_copies ? Json(processes.get<int64_t>() / copy) : Json()},
                  {"Write B/W (GiB/s)", mean_of("save_checkpoint_io_mean_GB_per_second")},
                  {"Write Duration (secs)", mean_of("save_checkpoint_duration_mean_seconds")},
                  {"Read B/W (GiB/s)", mean_of("load_checkpoint_io_mean_GB_per_second")},
                  {"Read Duration (secs)", mean_of("load_checkpoint_duration_mean_seconds")}};
  Json added = {{"Write Size/Time (GiB/s)", size_over_mean_time(set, "save")},
                {"Read Size/Time (GiB/s)", size_over_mean_time(set, "load")}};
  return {OfficialBlock{.name = "Checkpointing", .columns = std::move(columns), .added = std::move(added)}};
}

bool read_checkpoint_summary(const Json& summary, Result& run) {
  run.metrics = metrics_of(
      {{metric::kCheckpointBytes, summary_figure(summary, "metric.checkpoint_size_GB", kGiB)},
       {metric::kWriteRate, summary_figure(summary, "metric.save_checkpoint_io_mean_GB_per_second", kGiB)},
       {metric::kReadRate, summary_figure(summary, "metric.load_checkpoint_io_mean_GB_per_second", kGiB)},
       {metric::kWriteDuration, summary_figure(summary, "metric.save_checkpoint_duration_mean_seconds")},
       {metric::kReadDuration, summary_figure(summary, "metric.load_checkpoint_duration_mean_seconds")}});
  run.settings["num_processes"] = lookup(summary, "num_accelerators");
  return has_writes(&run) || has_reads(&run);
}

bool read_checkpoint_settings(const SavedSettings& saved, Plan& plan) {
  Json own = lookup(saved.parameters, "checkpoint");
  Json model = lookup(saved.parameters, "model");
  if (!own.is_object() || !model.is_object()) return false;
  plan.direct = lookup(saved.arguments, "o_direct") == true;
  const Json processes =
      first_known({lookup(saved.summary, "num_accelerators"), lookup(saved.arguments, "num_processes")});
  const Json& accelerator = builtin_settings("accelerators", lookup_text(plan.tunables, "accelerator"));
  plan.tunables.update({{"num_processes", processes},
                        {"num_checkpoints_write", take_key(own, "num_checkpoints_write")},
                        {"num_checkpoints_read", take_key(own, "num_checkpoints_read")},
                        {"o_direct", plan.direct},
                        {"accelerator_memory_gb", lookup(accelerator, "memory_gb")}});
  plan.units = {count_at(plan.tunables, "num_processes")};
  own.erase("checkpoint_folder");
  model.erase("name");
  model.erase("type");
  if (lookup(saved.arguments, "checkpoint_subset") == true && own["mode"] != "subset") {
    own["mode"] = "subset";
    model["parallelism"]["data"] = processes;
  }
  plan.settings = {{"model", model},
                   {"checkpoint", {{"fsync", false}, {"mode", "default"}, {"recovery_rank_shift", false}}}};
  plan.settings["checkpoint"].update(own);
  plan.sizing = metrics_of(
      {{metric::kCheckpointBytes, summary_figure(saved.summary, "metric.checkpoint_size_GB", kGiB)}});

  // mlpstorage turns the folder and the store into keys itself.
  plan.changed = saved.overridden;
  std::erase_if(plan.changed, [](const std::string& key) {
    return key.starts_with("storage.") || key == "checkpoint.checkpoint_folder";
  });
  const Json& usual = builtin_settings("workloads/checkpointing", plan.model);
  note_changed_keys({{"model", lookup(usual, "model")},
                     {"checkpoint",
                      {{"time_between_checkpoints", lookup(usual, "checkpoint.time_between_checkpoints")},
                       {"recovery_rank_shift", false}}}},
                    plan);
  return true;
}

}  // namespace

const SubmissionSpec& submission() {
  static const SubmissionSpec spec = {
      .folder = "checkpointing",
      .has_run_folder = false,
      .is_split_run = is_write_then_read,
      .set_rules = checkpoint_set_rules,
      .separation_rule = "4.4.2",
      .official_blocks = checkpoint_blocks,
      .model_labels = {{"llama3-8b", "8B"},
                       {"llama3-70b", "70B"},
                       {"llama3-405b", "405B"},
                       {"llama3-1t", "1250B"}},
      .read_summary = read_checkpoint_summary,
      .read_settings = read_checkpoint_settings,
      .plan_figures = {{.kind = PlanFigure::Kind::read_rate, .metric = metric::kReadRate},
                       {.kind = PlanFigure::Kind::write_rate, .metric = metric::kWriteRate}}};
  return spec;
}

}  // namespace stoker::checkpoint
