// How soon a server has its model, in a buyer's words.
#include "workloads/modelload/report/answer.h"

#include <fmt/core.h>

#include "engine/base/units.h"
#include "reporting/metrics/qualifiers.h"
#include "reporting/metrics/shown_metrics.h"
#include "reporting/metrics/verdict_word.h"
#include "workloads/modelload/report/metrics.h"

namespace stoker::modelload {

Answer answer_for(const Result& result) {
  const Json& metrics = result.metrics;
  const std::string& model = result.run.model;
  const bool is_projection = is_reduced(result);
  Answer answer = {
      .topic = "Model load",
      .title = "Loading the weights of " + model,
      .question = fmt::format("How long does a server take to read {} from this storage?", model),
      .assumptions = {{"Ready means",
                       "The last reader has its weights. Nothing is copied to an accelerator."}},
      .measured =
          is_projection ? "The read rate, at the smaller size." : "The time and the rate of each load.",
      .projected = is_projection ? "The time: the whole weights at the measured rate." : "",
      .sharper = fmt::format("stoker whatif modelload {} run -dd {}", model, kFolderWord)};
  if (!metric::kReady.number(metrics)) return answer;
  const double share = share_of_full_size(result);
  const std::string size = format_bytes(metric::kModelBytes.number(metrics).value_or(0) / share);
  const std::string time =
      (is_projection ? "about " : at_most(result)) + projected_time(metrics, metric::kReady.key, share);
  answer.text = fmt::format("{} {} of weights {} {} to read, at {}{}.",
                            is_projection ? "Projected from a scaled-down run, its" : "Its", size,
                            is_projection ? "would take" : "take", time, at_least(result),
                            metric::kReadRate.figure(metrics));
  answer.brief = fmt::format("loads {} ({}) in {}", model, size, time);
  answer.scaled_brief =
      fmt::format("read weights at {}{}", at_least(result), metric::kReadRate.figure(metrics));
  return answer;
}

}  // namespace stoker::modelload
