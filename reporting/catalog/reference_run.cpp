#include "reporting/catalog/reference_run.h"

#include <fmt/core.h>

#include <cmath>

#include "engine/base/error.h"
#include "engine/base/files.h"
#include "engine/base/large_json.h"
#include "engine/base/text.h"
#include "engine/base/time.h"
#include "engine/base/yaml.h"
#include "engine/record/reference_files.h"
#include "engine/record/tree.h"
#include "reporting/catalog/catalog.h"
#include "reporting/catalog/saved_settings.h"
#include "reporting/catalog/submission_spec.h"
#include "reporting/catalog/tree_path.h"
#include "reporting/metrics/workload_report.h"

namespace stoker {
namespace {

Json rebuilt_summary(const std::string& run_folder) {
  for (const WorkloadReport* report : workload_reports()) {
    const auto rebuild = submission_of(report->workload).rebuild_summary;
    if (Json summary = rebuild != nullptr ? rebuild(run_folder) : Json(); !summary.is_null()) return summary;
  }
  return {};
}

/// The path's workload is tried first. A submitter may have named the folders otherwise, so the keys decide.
Result read_summary_figures(const Result& blank, const Json& summary, const std::string& path) {
  std::vector<std::string> workloads = {blank.run.workload};
  for (const WorkloadReport* report : workload_reports()) workloads.emplace_back(report->workload);
  for (const std::string& workload : workloads) {
    const auto read = submission_of(workload).read_summary;
    Result result = blank;
    if (read == nullptr || !read(summary, result)) continue;
    result.run.workload = workload;
    result.run.action = Action::run;
    const Json figures = result.metrics;
    kReferenceFigures.slot(result.metrics) = figures;
    return result;
  }
  throw Refusal(fmt::format("{} holds no figures: the run did not finish.", path));
}

void read_summary_times(const Json& summary, RunIdentity& run) {
  const auto start = parse_time(lookup_text(summary, "start"));
  const auto end = parse_time(lookup_text(summary, "end"));
  if (run.started == 0) run.started = start.value_or(0);
  run.elapsed_s = start && end ? *end - *start : lookup_number(summary, "total_time_seconds").value_or(0);
}

/// v3.0 has some arguments at the top of its metadata, and v2.0 only under `args`.
std::string recorded_argument(const Json& metadata, const char* key, const char* argument) {
  const std::string text = lookup_text(metadata, key);
  return text.empty() ? lookup_text(lookup(metadata, "args"), argument) : text;
}

/// The configuration that DLIO was started with, such as "unet3d_h100". v1.0 has no other record of it.
std::string dlio_configuration_name(const std::string& run_folder) {
  constexpr std::string_view kKey = "workload=";
  for (const char* folder : {"configs", "dlio_config", ".hydra"}) {
    try {
      for (const Value& item :
           read_yaml_file(fmt::format("{}/{}/overrides.yaml", run_folder, folder)).items()) {
        if (item.text().starts_with(kKey)) return item.text().substr(kKey.size());
      }
    } catch (const Refusal&) {
      // It only names the run, whose figures stand without it.
    }
  }
  return {};
}

/// Of the workload's models, the one that stands last in the text. Empty if none does.
std::string model_named_in(const std::string& text, const std::string& workload) {
  const std::string plain = replace_all(lower(text), "_", "-");
  std::string found;
  size_t last = 0;
  for (const auto& [model, label] : submission_of(workload).model_labels) {
    const size_t at = plain.rfind(model);
    if (at == std::string::npos || at < last) continue;
    found = model;
    last = at;
  }
  return found;
}

/// For a run outside the rules' tree. Its own files count for more than its folders' names.
void name_by_files(Result& result, const Json& metadata, const std::string& model_of_path) {
  RunIdentity& run = result.run;
  const std::string folder = result.run_dir.value_or("");
  const std::string configuration = dlio_configuration_name(folder);
  run.model.clear();
  for (const std::string& model :
       {recorded_argument(metadata, "model", "model"), model_named_in(configuration, run.workload),
        configuration, model_named_in(absolute_path(folder), run.workload), model_of_path}) {
    if (run.model.empty()) run.model = model;
  }
  if (configuration.starts_with(run.model + "_") && lookup(result.settings, "accelerator").is_null())
    result.settings["accelerator"] = configuration.substr(run.model.size() + 1);
  if (run.system.empty()) {
    const RunIdentity owner = owner_from_path(folder);
    run.division = owner.division;
    run.organization = owner.organization;
    run.system = owner.system;
  }
}

/// What Stoker's own summary says of its run, where it lies without the run's other files.
void adopt_own_block(const Json& own, Result& result) {
  result.run.division = own.at("division").get<Division>();
  result.run.model = lookup_text(own, "model");
  result.run.store = lookup_text(own, "store");
  result.settings.update(own.at("settings"));
  result.settings["made_by"] = "stoker";
  result.tunables = own.at("tunables");
}

}  // namespace

bool is_own_lone_summary(const Result& run) { return lookup_text(run.settings, "made_by") == "stoker"; }

Json summary_figure(const Json& summary, std::string_view key, double unit) {
  const auto value = lookup_number(summary, key);
  return value && *value > 0 && std::isfinite(*value * unit) ? Json(*value * unit) : Json();
}

Json summary_latency(const Json& p95, const Json& p99, const Json& p999, const Json& count) {
  return {{"count", count}, {"p50", nullptr}, {"p95", p95}, {"p99", p99}, {"p999", p999}, {"max", nullptr}};
}

Json read_companion(const std::string& path) {
  try {
    return read_large_json_file(path);
  } catch (const Refusal&) {
    return {};
  }
}

Json summary_of_run(const Result& run) {
  const std::string folder = run.run_dir.value_or("");
  const std::string path = join_path(folder, kSummaryFile);
  return is_from_reference(run) && !path_exists(path) ? rebuilt_summary(folder) : read_companion(path);
}

std::optional<Result> read_reference_run(const std::string& run_folder) {
  const std::string path = join_path(run_folder, kSummaryFile);
  const std::optional<std::string> metadata_path = find_reference_metadata(run_folder);
  const Json metadata = metadata_path ? read_companion(*metadata_path) : Json();
  const RunIdentity place = identity_from_path(run_folder);
  Result result;
  result.run_dir = run_folder;
  result.run = place;
  result.run.tool = kReferenceTool;
  const StoreKind& store = store_named(lookup_text(metadata, "args.data_access_protocol"));
  result.run.store = store.is_real ? store.word : default_store().word;
  if (metadata_path)
    result.settings["accelerator"] =
        text_or_null(recorded_argument(metadata, "accelerator", "accelerator_type"));
  const Action recorded = action_named(recorded_argument(metadata, "command", "command"));
  if (recorded != Action::unknown) result.run.action = recorded;

  Json summary;
  if (result.run.action == Action::unknown || result.run.action == Action::run) {
    summary = path_exists(path) ? read_json_file(path) : rebuilt_summary(run_folder);
    if (summary.is_null() && !path_exists(path)) return std::nullopt;
    result = read_summary_figures(result, summary, path);
    read_summary_times(summary, result.run);
  } else if (!path_exists(path) && !metadata_path) {
    return std::nullopt;
  }
  if (result.run.started == 0)
    result.run.started = parse_time(lookup_text(metadata, "run_datetime")).value_or(0);
  const bool is_under_its_workload = result.run.workload == place.workload;
  if (!is_under_its_workload || place.started == 0 || place.model.empty())
    name_by_files(result, metadata, is_under_its_workload ? place.model : "");
  result.settings[kReadFromKey] = kSummaryFile;
  if (const Json& own = lookup(summary, "stoker"); own.is_object()) {
    adopt_own_block(own, result);
  } else if (const std::optional<Plan> plan = saved_plan(result, metadata, summary)) {
    adopt_saved_plan(*plan, metadata, result);
  }
  const Json shared = lookup(read_companion(join_path(run_folder, "fs_separation.json")), "same_filesystem");
  if (shared.is_boolean()) result.run.shares_results_file_system = shared.get<bool>();
  result.settings_hash = hash_settings(result.run.workload, result.run.model, result.settings);
  return result;
}

}  // namespace stoker
