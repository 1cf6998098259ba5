// How many accelerators the storage feeds, in a buyer's words.
#include "reporting/metrics/answer.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "engine/base/text.h"
#include "engine/base/units.h"
#include "reporting/metrics/builtin_settings.h"
#include "reporting/metrics/qualifiers.h"
#include "reporting/metrics/search.h"
#include "reporting/metrics/verdict_word.h"
#include "workloads/training/report/metrics.h"
#include "workloads/training/report/official_metrics.h"
#include "workloads/training/report/report.h"
#include "workloads/training/report/score.h"
#include "workloads/training/report/search.h"

namespace stoker::training {
namespace {

/// What to call a run's accelerators and its model. A run that asks less, or more, than the real ones do
/// does not get their names.
class JobWords {
 public:
  explicit JobWords(const Result& result) : model_(result.run.model) {
    static const std::map<std::string, std::string> kModels = {
        {"unet3d", "UNet3D"},       {"retinanet", "RetinaNet"}, {"resnet50", "ResNet-50"},
        {"cosmoflow", "CosmoFlow"}, {"dlrm", "DLRM"},           {"flux", "Flux"}};
    if (const auto known = kModels.find(lower(model_)); known != kModels.end()) model_ = known->second;
    const Json& profile = builtin_settings("accelerators", lookup_text(result.settings, "accelerator"));
    const std::vector<std::string> name = split(lookup_text(profile, "description"), " ");
    if (!name.empty() && !lookup(profile, "models." + lower(result.run.model)).is_null()) part_ = name.back();
    is_changed_ = has_qualifier(result, Qualifier::Kind::other_load);
    is_real_ = !is_changed_ && !is_reduced(result);
    asks_of_real_ = !is_changed_ || is_reduced(result);
  }

  std::string title() const { return fmt::format("Training {} on {}s", model_, part_); }
  // What the question is about. A scaled run stands in for the real job, and leaves the question open.
  std::string model() const { return asks_of_real_ ? model_ : "a modified " + model_; }
  std::string part() const { return asks_of_real_ ? part_ : "accelerator"; }
  std::string parts() const { return part() + "s"; }
  std::string asked(uint64_t count) const { return counted(count, part()); }
  /// "12 B200s of UNet3D", which the run emulated.
  std::string emulated(uint64_t count) const {
    if (is_real_) return fmt::format("{} of {}", asked(count), model_);
    return fmt::format("{} of a {} {}", counted(count, "accelerator"), is_changed_ ? "modified" : "smaller",
                       model_);
  }

 private:
  static std::string counted(uint64_t count, const std::string& noun) {
    return count == 1 ? "one " + noun : fmt::format("{} {}s", format_count(count), noun);
  }

  std::string model_;
  std::string part_ = "accelerator";
  bool is_changed_ = false;
  bool is_real_ = true;
  bool asks_of_real_ = true;
};

std::string floor_assumed(const Result& result) {
  const auto floor = metric::kAuFloor.number(result.metrics);
  if (!floor) return "Accelerator utilization (AU) is the share of its time that an accelerator computes.";
  return fmt::format("Accelerator utilization (AU), the share of time spent computing, is {:g}% or more.",
                     *floor);
}

std::string compute_assumed(const Result& result) {
  const auto batch = lookup_number(result.settings, "reader.batch_size");
  const auto step_s = lookup_number(result.settings, "train.computation_time");
  if (!batch || step_s.value_or(0) <= 0) return "The accelerators are emulated.";
  return fmt::format("Emulated: each accelerator takes a batch of {}, and waits {} in place of computing.",
                     format_figure(batch, Unit::count), format_figure(step_s, Unit::seconds));
}

std::string official_prediction(const Result& result) {
  const Json& metrics = result.metrics;
  if (!metric::kOfficialAu.number(metrics)) return {};
  const std::string outcome =
      result.run.action == Action::search
          ? fmt::format("pass with {}{}",
                        metric::kOfficialMoreMayPass.in(metrics) == true ? "at least " : at_least(result),
                        plural(metric::kOfficialAccelerators.count(metrics), "accelerator"))
          : fmt::format("score an AU of {}{}", at_least(result), metric::kOfficialAu.figure(metrics));
  return fmt::format("MLCommons' own code would {}{}, by a model that is {} to this client.", outcome,
                     is_reduced(result) ? " of this scaled-down load" : "",
                     metric::kOfficialCalibrated.in(metrics) == true ? "calibrated" : "not calibrated");
}

void answer_search(const Result& result, const JobWords& job, Answer& answer) {
  answer.question =
      fmt::format("How many {} can this storage feed while they train {}?", job.parts(), job.model());
  answer.measured = "AU, read rate and latency at each count of accelerators, and the rate without compute.";
  if (!metric::kMaxAccelerators.number(result.metrics)) return;
  const uint64_t most = metric::kMaxAccelerators.count(result.metrics);
  const std::string fed = most > 0 ? search::at_least(result, kLimitNotReached) + job.emulated(most)
                                   : job.emulated(lightest_load(result));
  const std::string claim =
      most > 0 ? storage_does(result, "feeds", "fed") : storage_does(result, "cannot feed", "could not feed");
  answer.text = fmt::format("{}{} {}. {}", is_reduced(result) ? "Unknown at full size. " : "", claim, fed,
                            why_no_more(result, most));
  answer.brief = "feeds " + fed;
  answer.scaled_brief = (most > 0 ? "fed " : "could not feed ") + fed;
}

void answer_run(const Result& result, const JobWords& job, Answer& answer) {
  const Json& metrics = result.metrics;
  const uint64_t count =
      std::max(metric::kAccelerators.count(metrics), count_at(result.tunables, "num_accelerators"));
  answer.measured = "AU, the read rate and the time of each read.";
  if (!has_criterion(result)) {
    answer.topic = "Dataset reads";
    answer.question = fmt::format("How fast can the dataset of {} be read from this storage?", job.model());
    answer.text = fmt::format("{} {}{} to readers that never stop to compute.",
                              storage_does(result, "delivers", "delivered"), at_least(result),
                              metric::kReadRate.figure(metrics));
    answer.scaled_brief =
        fmt::format("delivered training data at {}{}", at_least(result), metric::kReadRate.figure(metrics));
    return;
  }
  answer.question = fmt::format("Can this storage feed {} training {}?",
                                count > 0 ? job.asked(count) : job.parts(), job.model());
  const auto au = metric::kAu.number(metrics);
  if (!au || count == 0) return;
  const bool fed = result.verdict == Verdict::pass;
  // Reading ahead can flatter AU, so a miss is told by the figure that missed.
  const double busy = fed ? *au : std::min(*au, metric::kSustainedAu.number(metrics).value_or(*au));
  const auto floor = metric::kAuFloor.number(metrics);
  const std::string kept = fmt::format("{} busy {}{} of the time", job.emulated(count), at_least(result),
                                       format_figure(busy, Unit::percent));
  const std::string needed = floor ? fmt::format(", {} {:g}% is needed", fed ? "where" : "but", *floor) : "";
  const char* word = is_reduced(result) ? "Unknown at full size" : fed ? "Yes" : "No";
  answer.text = fmt::format("{}. {} {}{}.", word, storage_does(result, "keeps", "kept"), kept, needed);
  answer.scaled_brief = "kept " + kept;
  if (busy < *au) {
    answer.text +=
        fmt::format(" That is what the reads keep up; reading ahead lifted this short run's AU to {}.",
                    metric::kAu.figure(metrics));
  } else if (metric::kDemandRate.number(metrics) && (!fed || is_reduced(result))) {
    answer.text += fmt::format(" The demand was {}, and it delivered {}.",
                               metric::kDemandRate.figure(metrics), metric::kReadRate.figure(metrics));
  }
  answer.brief = "feeds at least " + job.emulated(count);
  if (fed && has_finding(result.findings, kShortEpoch))
    answer.caveats.emplace_back("The epochs were short, which flatters the figure.");
}

}  // namespace

Answer answer_for(const Result& result) {
  const JobWords job(result);
  // A search can try only as many accelerators as its dataset was made for.
  const bool is_light = metric::kDemandRate.number(result.metrics) < static_cast<double>(kGiB);
  const int most = result.verdict == Verdict::fail ? 1 : is_light ? 64 : 4;
  Answer answer = {
      .topic = topic::kAcceleratorsFed,
      .title = job.title(),
      .assumptions = {{"Fed means", floor_assumed(result)}, {"Compute", compute_assumed(result)}},
      .predicted = official_prediction(result),
      .sharper = fmt::format("stoker whatif training {0} datagen -dd {1} -ma {2} && "
                             "stoker whatif training {0} search -dd {1}",
                             result.run.model, kFolderWord, most)};
  result.run.action == Action::search ? answer_search(result, job, answer) : answer_run(result, job, answer);
  return answer;
}

}  // namespace stoker::training
