// What sets a checkpoint run or a model load apart from its model's own.
#include "reporting/metrics/qualifiers.h"

#include <fmt/core.h>

#include <algorithm>

#include "engine/base/units.h"
#include "reporting/metrics/builtin_settings.h"
#include "workloads/checkpoint/report/score.h"

namespace stoker::checkpoint {
namespace {

using Kind = Qualifier::Kind;

constexpr const char* kTimesAreProjected =
    "Its times are projections to full size, which hold only if the storage keeps up this rate.";

double bytes_a_value(const std::string& type) {
  return type == "fp64" ? 8 : type == "fp32" ? 4 : type == "fp16" || type == "bf16" ? 2 : 1;
}

/// The share of a checkpoint that the job's first processes write. Below ZeRO stage 3, only the first copy of
/// the model saves its weights; without ZeRO, it saves the optimizer's three tensors too.
double share_of_first(const Json& model, double processes, double one_copy, double job) {
  const double of_first_copy = std::min(1.0, processes / one_copy);
  const uint64_t stage = count_at(model, "parallelism.zero_stage");
  const double weights = bytes_a_value(lookup_text(model, "model_datatype"));
  const double optimizer = 3 * bytes_a_value(lookup_text(model, "optimizer_datatype"));
  return (weights * (stage == 3 ? processes / job : of_first_copy) +
          optimizer * (stage == 0 ? of_first_copy : processes / job)) /
         (weights + optimizer);
}

/// The values in a model of this shape; 0 if it has none.
double values_in_shape(const Json& model) {
  const auto size = [&](const std::string& key) {
    return lookup_number(model, "transformer." + key).value_or(0);
  };
  const double hidden = size("hidden_size");
  const double attention = 2 + 2 * ratio(size("num_kv_heads"), size("num_attention_heads")).value_or(1);
  const double layer = hidden * (2 + attention * hidden + 3 * size("ffn_hidden_size"));
  return hidden * (2 * size("vocab_size") + 1) + lookup_number(model, "num_layers").value_or(0) * layer;
}

/// A model with fewer or narrower layers than the one that it is named after is scaled as much as by --scale.
double scale_of_checkpoint(const Result& result, const Json& usual) {
  const double own = values_in_shape(lookup(result.settings, "model"));
  const double full = values_in_shape(lookup(usual, "model"));
  return lookup_number(result.settings, "checkpoint.scale").value_or(1) *
         (own > 0 && own < full ? own / full : 1);
}

std::optional<Qualifier> subset_qualifier(const Result& result, const Json& usual) {
  const Json& mode = lookup(result.settings, "checkpoint.mode");
  const Json& model = mode.is_null() ? lookup(usual, "model") : lookup(result.settings, "model");
  const auto figure = [&](const char* key) { return lookup_number(model, key).value_or(1); };
  const double one_copy = figure("parallelism.tensor") * figure("parallelism.pipeline");
  double processes = lookup_number(result.tunables, "num_processes").value_or(0);
  double job = one_copy * figure("parallelism.data");
  if (mode.is_null()) {
    // The reference's summary does not say. Its subset is one host's 8 processes of a larger model.
    processes = lookup(result.settings, "num_processes") == 8 ? 8 : 0;
    job = lookup_number(usual, "checkpoint.num_processes").value_or(0);
  } else if (mode != "subset") {
    return std::nullopt;
  }
  if (processes <= 0 || processes >= job || one_copy <= 0) return std::nullopt;
  return Qualifier{
      Kind::subset, fmt::format("subset, {:.0f} of {:.0f} processes", processes, job),
      fmt::format("This run is a subset: {:.0f} of the job's {:.0f} processes ran. Its times are "
                  "projections to the whole job at this same rate, as on storage that all share.",
                  processes, job),
      share_of_first(model, processes, one_copy, job)};
}

void add_changed_load(const Result& result, const Json& usual, std::vector<Qualifier>& found) {
  const Json& model = lookup(result.settings, "model");
  for (const std::string& change : changed_settings(lookup(usual, "model"), model))
    found.push_back({Kind::other_load, change});
  if (const auto bytes = lookup_number(model, "model_size_bytes"); bytes && !usual.is_null())
    found.push_back({Kind::other_load, "a model of " + format_bytes(*bytes)});
  const Json& own = lookup(result.settings, "checkpoint");
  if (lookup(own, "async") == true) found.push_back({Kind::other_load, "asynchronous"});
  if (lookup(own, "fsync") == false) found.push_back({Kind::other_load, "without fsync"});
  if (lookup(own, "layout") == "torch_dcp") found.push_back({Kind::other_load, "torch's layout"});
}

void add_changed_sequence(const Result& result, const Json& usual, std::vector<Qualifier>& found) {
  const Json& own = lookup(result.settings, "checkpoint");
  const auto differs = [&](const Json& values, const std::string& key) {
    return lookup_number(values, key) && lookup(values, key) != lookup(usual, "checkpoint." + key);
  };
  const auto count = [&](const char* key, const char* noun) {
    // The rules let one run write and another read.
    if (differs(result.tunables, key) && count_at(result.tunables, key) > 0)
      found.push_back({Kind::setting, plural(count_at(result.tunables, key), noun)});
  };
  if (lookup(own, "mode") != "subset" && differs(result.tunables, "num_processes"))
    count("num_processes", "rank");
  count("num_checkpoints_write", "save");
  count("num_checkpoints_read", "restore");
  if (differs(own, "time_between_checkpoints"))
    found.push_back({Kind::setting, figure_at(own, "time_between_checkpoints", Unit::seconds) + " apart"});
  if (count_at(own, "keep_last") > 0)
    found.push_back({Kind::setting, fmt::format("keeps the last {}", count_at(own, "keep_last"))});
  if (lookup(own, "recovery_rank_shift") == true) found.push_back({Kind::setting, "rank shift"});
  if (lookup(result.tunables, "o_direct") == true) found.push_back({Kind::setting, "direct I/O"});
}

/// A model load's settings hold only the scaled sizes. Of a user's own weights, the plan's facts have the
/// scale.
double scale_of_weights(const Result& result) {
  const auto full = lookup_number(builtin_settings("workloads/modelload", result.run.model), "weights.size");
  const auto size = lookup_number(result.settings, "weights.size");
  if (full && size) return *size / *full;
  constexpr std::string_view kLead = "at scale ";
  for (const Fact& fact : result.facts) {
    const size_t at = fact.text.find(kLead);
    if (at == std::string::npos) continue;
    const std::string rest = fact.text.substr(at + kLead.size());
    return parse_number(rest.substr(0, rest.find(';'))).value_or(1);
  }
  return 1;
}

}  // namespace

std::vector<Qualifier> checkpoint_qualifiers(const Result& result) {
  const Json& usual = builtin_settings("workloads/checkpointing", result.run.model);
  std::vector<Qualifier> found;
  if (const double scale = scale_of_checkpoint(result, usual); scale < 1) {
    found.push_back(scaled_to(
        scale, fmt::format("its files are {} of their size. {}", format_scale(scale), kTimesAreProjected)));
  }
  if (const auto part = subset_qualifier(result, usual)) found.push_back(*part);
  add_changed_load(result, usual, found);
  add_changed_sequence(result, usual, found);
  return found;
}

std::vector<Qualifier> model_load_qualifiers(const Result& result) {
  const bool is_own = !lookup(result.settings, "weights.digest").is_null();
  const double scale = is_own ? 1 : scale_of_weights(result);
  std::vector<Qualifier> found;
  if (scale < 1) {
    found.push_back(scaled_to(
        scale, fmt::format("its weights are {} of their size. {}", format_scale(scale), kTimesAreProjected)));
  }
  if (is_own || scale > 1 || builtin_settings("workloads/modelload", result.run.model).is_null()) {
    if (const auto size = lookup_number(result.settings, "weights.size"))
      found.push_back({Kind::other_load, format_bytes(*size / std::min(scale, 1.0)) + " of weights"});
  }
  if (const std::string strategy = lookup_text(result.settings, "load.strategy"); !strategy.empty()) {
    found.push_back({Kind::other_load, strategy});
    found.push_back({Kind::setting, plural(count_at(result.settings, "load.tensor_parallel"), "rank")});
  }
  if (const uint64_t readers = count_at(result.tunables, "num_processes"); readers > 0)
    found.push_back({Kind::setting, plural(readers, "reader")});
  if (lookup(result.tunables, "o_direct") == true) found.push_back({Kind::setting, "direct I/O"});
  return found;
}

}  // namespace stoker::checkpoint
