// Whether the write rate lasts, in a buyer's words.
#include "reporting/metrics/answer.h"

#include <fmt/core.h>

#include "reporting/metrics/rate_drop.h"
#include "workloads/scratch/report/metrics.h"
#include "workloads/scratch/report/report.h"

namespace stoker::scratch {

Answer answer_for(const Result& result) {
  const Json& metrics = result.metrics;
  Answer answer = {.topic = "Sustained writes",
                   .title = "Scratch files",
                   .question = "How fast does this storage take scratch files, and does the rate last?",
                   .measured = "The rates, second by second, and the time of each file.",
                   .projected = "A day's writes, from the sustained rate.",
                   .sharper = fmt::format("stoker whatif scratch run -dd {} --duration 30min", kFolderWord)};
  if (!metric::kWriteRate.number(metrics)) return answer;
  const std::string sustained = at_least(result) + metric::kSustainedWriteRate.figure(metrics);
  if (metric::kDropAt.number(metrics)) {
    answer.text = fmt::format("The rate does not last. It writes {} at first, and {} after {} of writes.",
                              metric::kWriteRate.figure(metric::kBeforeDrop.in(metrics)), sustained,
                              metric::kWrittenBeforeDrop.figure(metrics));
    return answer;
  }
  const auto duration_s = lookup_number(result.settings, "duration");
  const std::string reads =
      metric::kReadRate.number(metrics)
          ? fmt::format(" while it reads {}{}", at_least(result), metric::kReadRate.figure(metrics))
          : "";
  answer.text = fmt::format(
      "This storage writes {}{}. {}", sustained, reads,
      duration_s < static_cast<double>(kFewestRatesForDrop)
          ? "The run was too short to show whether that lasts."
          : fmt::format("The rate did not drop in {}, with {} written.",
                        format_figure(duration_s, Unit::seconds), metric::kWriteBytes.figure(metrics)));
  return answer;
}

}  // namespace stoker::scratch
