#include "engine/base/text.h"

#include <fmt/core.h>

#include "engine/base/units.h"
#include "reporting/metrics/checkpoint/transfers.h"
#include "reporting/metrics/checkpoint_score.h"
#include "reporting/text/table.h"

namespace stoker::checkpoint {

std::string describe_checkpoints(const Result& result) {
  const Json& metrics = result.metrics;
  const auto at = [&metrics](const std::string& path, Unit unit) { return figure_at(metrics, path, unit); };
  const auto has = [&metrics](const std::string& path) { return !lookup(metrics, path).is_null(); };
  Table lines;
  lines.add({"Checkpoint", at("checkpoint_bytes", Unit::bytes) + " each"});
  for (const auto& [label, verb] : {std::pair{"Save", std::string("write")}, {"Restore", "read"}}) {
    if (!has(verb + "_duration_s")) continue;
    lines.add({label, fmt::format("{} at {} (the reference's mean of rates: {})",
                                  at(verb + "_duration_s", Unit::seconds),
                                  at(verb + "_bytes_per_s", Unit::bytes_per_s),
                                  at("reference." + verb + "_bytes_per_s", Unit::bytes_per_s))});
  }
  if (has("async")) {
    lines.add({"Stall", fmt::format("{} a save: {} copying, {} waiting for the one before",
                                    at("async.stall_s", Unit::seconds), at("async.copy_s", Unit::seconds),
                                    at("async.waited_s", Unit::seconds))});
    lines.add({"Durable after", at("async.until_durable_s", Unit::seconds)});
  }
  if (has("training")) {
    lines.add({"Time lost", fmt::format("{} of training, with a save of this size every {}",
                                        at("training.time_lost_percent", Unit::percent),
                                        at("training.interval_s", Unit::seconds))});
  }
  if (has("training_at_full_size")) {
    lines.add({"At full size", fmt::format("{} lost, in stalls of {}, if this rate held",
                                           at("training_at_full_size.time_lost_percent", Unit::percent),
                                           at("training_at_full_size.stall_s", Unit::seconds))});
  }
  if (has("cold")) lines.add({"Reads", cold_text(lookup(metrics, "cold"))});
  if (has("between_phases.hook_s")) lines.add({"Hook", "took " + at("between_phases.hook_s", Unit::seconds)});
  const std::string latencies = latency_table({{"file write", lookup(metrics, "latency_s.file_write")},
                                               {"fsync", lookup(metrics, "latency_s.sync")},
                                               {"file read", lookup(metrics, "latency_s.file_read")}});
  return transfers_table("Save", lookup(metrics, "saves")) +
         transfers_table("Restore", lookup(metrics, "restores")) + lines.terminal() +
         (latencies.empty() ? "" : "\n" + latencies);
}

std::string checkpoints_headline(const Result& result) {
  std::vector<std::string> parts;
  for (const auto& [label, key] : {std::pair{"save", "write_bytes_per_s"}, {"restore", "read_bytes_per_s"}}) {
    const auto rate = lookup_number(result.metrics, key);
    if (rate) parts.push_back(fmt::format("{} {}", label, format_rate(*rate)));
  }
  return parts.empty() ? "too fast to time" : join(parts, ", ");
}

}  // namespace stoker::checkpoint
