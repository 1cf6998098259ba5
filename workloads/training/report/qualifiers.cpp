// What sets a training run apart from its model on its accelerator.
#include "reporting/metrics/qualifiers.h"

#include <fmt/core.h>

#include <cmath>

#include "engine/base/text.h"
#include "engine/base/units.h"
#include "reporting/metrics/builtin_settings.h"
#include "workloads/training/report/score.h"

namespace stoker::training {
namespace {

using Kind = Qualifier::Kind;

constexpr const char* kRecordKey = "dataset.record_length_bytes";

/// Empty unless the run asked for less than the real job would.
std::string lesser_demand(const Json& settings, const Json& step, double full_record) {
  const auto demand = [](double record, std::optional<double> batch, std::optional<double> seconds) {
    return ratio(record * batch.value_or(0), seconds.value_or(0));
  };
  const auto full =
      demand(full_record, lookup_number(step, "batch_size"), lookup_number(step, "computation_time"));
  const auto own =
      demand(lookup_number(settings, kRecordKey).value_or(0), lookup_number(settings, "reader.batch_size"),
             lookup_number(settings, "train.computation_time"));
  if (!full || !own || *own >= 0.99 * *full) return {};
  return fmt::format(", and each accelerator asks for {}, not {}", format_rate(*own), format_rate(*full));
}

void add_changed_records(const Result& result, const Json& model, const Json& step,
                         std::vector<Qualifier>& found) {
  const auto full = lookup_number(model, kRecordKey);
  const auto own = lookup_number(result.settings, kRecordKey);
  // A fractional length is stored whole, and may be typed rounded.
  if (!full || !own || std::abs(*own - *full) <= 0.005 * *full) return;
  if (*own > *full) return found.push_back({Kind::other_load, "records of " + format_bytes(*own)});
  found.push_back(scaled_to(
      *own / *full,
      fmt::format("its records are {}, not {}'s {}{}. Its AU, samples a second and count of accelerators are "
                  "not those of the real job.",
                  format_bytes(*own), result.run.model, format_bytes(*full),
                  lesser_demand(result.settings, step, *full))));
}

void add_changed_step(const Json& settings, const Json& step, std::vector<Qualifier>& found) {
  const Json own = {{"batch_size", lookup(settings, "reader.batch_size")},
                    {"computation_time", lookup(settings, "train.computation_time")}};
  if (changed_settings(step, own).empty()) return;
  found.push_back(
      {Kind::other_load, fmt::format("batches of {} in {}", figure_at(own, "batch_size", Unit::count),
                                     figure_at(own, "computation_time", Unit::seconds))});
}

void add_checkpoints(const Json& checkpoints, std::vector<Qualifier>& found) {
  if (!checkpoints.is_object()) return;
  found.push_back({Kind::other_load, "a checkpoint every " + lookup_text(checkpoints, "every")});
  if (lookup(checkpoints, "layout") == "torch_dcp") found.push_back({Kind::other_load, "torch's layout"});
  if (const double scale = lookup_number(checkpoints, "scale").value_or(1); scale < 1) {
    found.push_back(
        {Kind::scaled, "checkpoints scaled to " + format_scale(scale),
         fmt::format("This run's checkpoints are scaled down to {} of their size, so they cost less "
                     "AU than whole ones would.",
                     format_scale(scale))});
  }
}

}  // namespace

std::vector<Qualifier> qualifiers(const Result& result) {
  const Json& settings = result.settings;
  const Json& model = builtin_settings("workloads/training", result.run.model);
  const Json& step = lookup(builtin_settings("accelerators", lookup_text(settings, "accelerator")),
                            "models." + lower(result.run.model));
  std::vector<Qualifier> found;
  add_changed_records(result, model, step, found);
  add_changed_step(settings, step, found);
  add_checkpoints(lookup(settings, "checkpoint"), found);
  const auto differs = [&](const char* key) {
    return !lookup(model, key).is_null() && !lookup(settings, key).is_null() &&
           lookup(settings, key) != lookup(model, key);
  };
  if (differs("metric.au")) {
    const double floor = 100 * lookup_number(settings, "metric.au").value_or(0);
    found.push_back({Kind::other_load, fmt::format("an AU floor of {:g}%", floor)});
  }
  if (const std::string accelerator = lookup_text(settings, "accelerator"); !accelerator.empty()) {
    const uint64_t count = count_at(result.tunables, "num_accelerators");
    found.push_back(
        {Kind::setting, count > 0 ? fmt::format("{} × {}", format_count(count), accelerator) : accelerator});
  }
  if (differs("dataset.format")) found.push_back({Kind::setting, lookup_text(settings, "dataset.format")});
  if (const uint64_t files = count_at(result.tunables, "num_files_train"); files > 0)
    found.push_back({Kind::setting, plural(files, "file")});
  if (differs("train.epochs"))
    found.push_back({Kind::setting, plural(count_at(settings, "train.epochs"), "epoch")});
  if (lookup(result.tunables, "direct") == true) found.push_back({Kind::setting, "direct I/O"});
  return found;
}

}  // namespace stoker::training
