// IOPS and the latency knee, in a buyer's words.
#include "reporting/metrics/answer.h"

#include <fmt/core.h>

#include "engine/base/units.h"
#include "reporting/metrics/load_curve.h"
#include "reporting/metrics/search.h"
#include "reporting/metrics/search_metrics.h"
#include "reporting/metrics/verdict_word.h"
#include "workloads/io/report/load.h"
#include "workloads/io/report/metrics.h"
#include "workloads/io/report/report.h"

namespace stoker::io {
namespace {

std::string knee_sentence(const Result& result) {
  const Json& metrics = result.metrics;
  const std::string target = search::metric::kMaxP99.figure(metrics);
  const auto knee = load_curve::kKnee.number(metrics);
  // A client that is late bends the curve itself.
  std::string text = is_lower_bound(result) ? "The run was held back, so its knee may not be the storage's"
                     : knee                 ? "Latency turns upward after " + format_number(*knee) + " IOPS"
                                            : "Latency did not turn upward at any load that was tried";
  if (const auto held = load_curve::kMostWithinP99.number(metrics); held > 0) {
    text += fmt::format(", and 99% finish within {} up to {}{} IOPS", target, at_least(result),
                        format_number(held.value_or(0)));
  } else if (held) {
    text += fmt::format(", and at no load do 99% finish within {}", target);
  }
  return text + ".";
}

}  // namespace

Answer answer_for(const Result& result) {
  const Json& metrics = result.metrics;
  const auto load = result.settings.get<Load>();
  Load shape = load;
  shape.depth.reset();
  shape.rate.reset();
  const std::string requests = shape.describe();
  const auto served = [&](const std::string& bound, const Metric& iops) {
    return fmt::format("{}{} IOPS ({}) of {}", bound, format_number(iops.number(metrics).value_or(0)),
                       metric::kRate.figure(metrics), requests);
  };
  const std::string data = short_bytes(load.data_bytes);
  Answer answer = {.topic = "IOPS and latency",
                   .title = fmt::format("{} over {}", load.describe(), data),
                   .measured = "The rate, and the time of every request."};
  if (result.run.action == Action::search) {
    const std::string most = served(search::at_least(result, kLimitNotReached), metric::kMaxIops);
    answer.topic = topic::kLatencyKnee;
    answer.question = fmt::format("How many {} does this storage serve before latency climbs?", requests);
    answer.assumptions = {{"Arrivals", "Requests arrive at random, and wait from when each was due."}};
    answer.text = fmt::format("At its peak, this storage serves {}. {}", most, knee_sentence(result));
    answer.brief = fmt::format("serves {} over {}", most, data);
  } else {
    const std::string tail =
        fmt::format("99% finish within {}.", metric::kRequest.at(Percentile::p99).figure(metrics));
    const std::string rate = served(at_least(result), metric::kIops);
    if (load.rate) {
      const bool kept_up = result.verdict == Verdict::pass;
      answer.question = fmt::format("Does this storage keep up with {}?", load.describe());
      answer.text = kept_up ? fmt::format("Yes. It serves {}, and {}", rate, tail)
                            : fmt::format("No. It serves {}, so the queue keeps growing.", rate);
    } else {
      answer.question = fmt::format("How fast does this storage serve {}?", requests);
      answer.text = fmt::format("At a queue depth of {}, this storage serves {}. {}",
                                format_count(load.depth.value_or(1)), rate, tail);
    }
    // A light load says nothing of what the storage can do.
    answer.brief = fmt::format(
        "serves {} over {}{}", rate, data,
        load.rate ? ", all that was asked" : fmt::format(" at a queue depth of {}", load.depth.value_or(1)));
  }
  if (has_finding(result.findings, kSmallData))
    answer.caveats.push_back(fmt::format("A cache in the storage could hold all {} of the data.", data));
  if (lookup(result.tunables, kOnDevice) == true)
    answer.caveats.emplace_back("This holds only if the device is full of data.");
  return answer;
}

}  // namespace stoker::io
