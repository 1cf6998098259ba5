// How long a checkpoint stalls training, in a buyer's words.
#include "reporting/metrics/answer.h"

#include <fmt/core.h>

#include "engine/base/text.h"
#include "engine/base/units.h"
#include "reporting/metrics/qualifiers.h"
#include "reporting/metrics/shown_metrics.h"
#include "reporting/metrics/verdict_word.h"
#include "reporting/text/sentences.h"
#include "workloads/checkpoint/report/report.h"
#include "workloads/checkpoint/report/score.h"

namespace stoker::checkpoint {

Answer answer_for(const Result& result) {
  const Json& metrics = result.metrics;
  const std::string& model = result.run.model;
  const bool saves = metric::kWriteDuration.number(metrics) || !metric::kReadDuration.number(metrics);
  const bool is_projection = is_reduced(result);
  const double share = share_of_full_size(result);
  Answer answer = {
      .topic = saves ? topic::kCheckpointStall : "Checkpoint restore",
      .title = "Checkpoints of " + model,
      .question =
          saves ? fmt::format("How long does a checkpoint of {} stall training on this storage?", model)
                : fmt::format("How long does a checkpoint of {} take to restore from this storage?", model),
      .measured = is_projection ? "The rates of saves and restores, at the smaller size."
                                : "The time and the rate of each save and restore.",
      .projected = is_projection ? "The times, as of a whole checkpoint at the measured rate." : "",
      .sharper = fmt::format("stoker whatif checkpointing {} run -cf {} -ncw 2 -ncr 2", model, kFolderWord)};

  const auto bytes = metric::kCheckpointBytes.number(metrics);
  const std::string size = bytes ? fmt::format(" ({})", format_bytes(*bytes / share)) : "";
  const std::string bound = is_projection ? "about " : at_most(result);
  const std::string lead = is_projection ? "projected from a scaled-down run, " : "";
  const std::string restore = bound + projected_time(metrics, metric::kReadDuration.key, share);
  const char* takes = is_projection ? "would take" : "takes";
  if (!saves) {
    answer.text = capitalised(fmt::format("{}a restore{} {} {}.", lead, size, takes, restore));
    answer.brief = fmt::format("restores {} in {}", model, restore);
    answer.scaled_brief =
        fmt::format("restored checkpoints at {}{}", at_least(result), metric::kReadRate.figure(metrics));
    return answer;
  }
  const std::optional<double> stall_s = stall_at_full_size(result);
  if (!stall_s) return answer;
  const bool is_asynchronous = metric::kAsyncCopy.number(metrics).has_value();
  // The rate of its copy is assumed, so an asynchronous stall bounds nothing.
  const std::string stall = (is_asynchronous ? "about " : bound) + format_seconds(*stall_s);
  const bool is_synced = lookup(result.settings, "checkpoint.fsync") != false;
  const auto interval_s = metric::kInterval.number(metric::kTraining.in(metrics));
  std::string cost;
  if (interval_s > 0) {
    const std::string interval = replace_all(format_seconds(*interval_s), " min 0 s", " min");
    cost = fmt::format(", or {} of its time with one every {}",
                       format_figure(100 * *stall_s / (*interval_s + *stall_s), Unit::percent), interval);
    answer.assumptions.push_back({"Interval", "A save follows every " + interval + " of training."});
    answer.predicted = "The share of training time, from the assumed interval.";
  }
  if (is_asynchronous) answer.predicted += " The copy to memory, from the assumed rate.";
  answer.text = capitalised(fmt::format("{}each {}save{} {} training for {}{}.", lead,
                                        is_asynchronous ? "asynchronous "
                                        : is_synced     ? ""
                                                        : "unflushed ",
                                        size, is_projection ? "would stall" : "stalls", stall, cost));
  if (is_asynchronous)
    answer.text += fmt::format(" Writing it {} {}{}.", takes, bound,
                               projected_time(metrics, metric::kWriteDuration.key, share));
  if (metric::kReadDuration.number(metrics)) answer.text += fmt::format(" A restore {} {}.", takes, restore);
  if (!is_synced) {
    answer.caveats.emplace_back("The saves were not flushed, so they ended before the storage had the data.");
  } else {
    answer.brief = fmt::format("stalls training for {} at each checkpoint of {}{}", stall, model, size);
    answer.scaled_brief =
        fmt::format("saved checkpoints at {}{}", at_least(result), metric::kWriteRate.figure(metrics));
  }
  return answer;
}

}  // namespace stoker::checkpoint
