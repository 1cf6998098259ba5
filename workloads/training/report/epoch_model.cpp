#include "workloads/training/report/epoch_model.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <queue>

#include "engine/base/json.h"
#include "engine/base/random.h"
#include "engine/base/units.h"

namespace stoker::training {
namespace {

uint64_t batches_dealt_ahead(const ModelledEpoch& epoch) {
  if (epoch.readers == 0) return 0;
  return epoch.readers * (epoch.prefetch_size == 0 ? 2 : divide_up(epoch.prefetch_size, epoch.readers));
}

/// Of a reader's time for one file.
double file_variation_of(const ModelledEpoch& epoch, const ServiceCurve& storage) {
  const double reading_s = storage.seconds(1);
  return std::lerp(storage.variation, epoch.size_variation,
                   ratio(epoch.file_s, epoch.file_s + reading_s).value_or(0));
}

/// One playing of an epoch. A few accelerators stand for all, and their readers share the storage evenly.
class Playing {
 public:
  Playing(const ModelledEpoch& epoch, const ServiceCurve& storage, uint64_t accelerators, uint64_t seed)
      : epoch_(epoch),
        storage_(storage),
        seed_(seed),
        file_variation_(file_variation_of(epoch, storage)),
        each_(std::max<uint64_t>(epoch.readers, 1)),
        ahead_(batches_dealt_ahead(epoch)),
        readers_(accelerators * each_),
        waiting_(accelerators),
        file_s_(readers_.size() + 1) {}

  /// When each step ended, and then the epoch, since the mean accelerator's first compute did.
  std::vector<double> play() {
    for (size_t index = 0; index < readers_.size(); ++index)
      starting_.emplace(epoch_.start_s * static_cast<double>(index % each_), index);
    for (uint64_t batch = 0; batch < ahead_; ++batch) {
      for (size_t accelerator = 0; accelerator < waiting_.size(); ++accelerator) deal(accelerator, batch);
    }
    std::vector<double> ends;
    for (; step_ < epoch_.steps; ++step_) {
      take_batches();
      run_until(now_ + epoch_.compute_s + epoch_.barrier_s);
      ends.push_back(now_ - first_delivery_ - epoch_.compute_s);
    }
    if (epoch_.cut_short) {
      take_batches();
      for (Reader& reader : readers_) reader.dealt = std::min(reader.dealt, reader.done + 1);
      while (!reading_.empty() || !working_.empty()) run_next(kNever);
    }
    ends.push_back(now_ + epoch_.exit_s - first_delivery_ - epoch_.compute_s);
    return ends;
  }

 private:
  static constexpr double kNever = std::numeric_limits<double>::infinity();

  struct Reader {
    uint64_t dealt = 0;
    uint64_t done = 0;
    bool idle = false;  ///< it has started, and has nothing to read
  };
  /// Readers or accelerators, by when they finish.
  using Agenda =
      std::priority_queue<std::pair<double, size_t>, std::vector<std::pair<double, size_t>>, std::greater<>>;

  /// How large a batch is. Log-normal, with a mean of 1.
  double batch_factor(size_t accelerator, uint64_t batch) const {
    if (seed_ == 0) return 1;
    const double draw = Random(derive_seed(derive_seed(seed_, accelerator), batch)).normal(0, 1);
    const double variance =
        std::log1p(file_variation_ * file_variation_ / static_cast<double>(epoch_.batch_size));
    return std::exp(std::sqrt(variance) * draw - variance / 2);
  }

  void read_on(size_t index) {
    Reader& reader = readers_[index];
    reader.idle = reader.done == reader.dealt;
    if (reader.idle) return;
    const uint64_t batch = reader.done * each_ + index % each_;
    const double files = static_cast<double>(epoch_.batch_size) * batch_factor(index / each_, batch);
    reading_.emplace(files_each_ + files, index);
  }

  void deal(size_t accelerator, uint64_t batch) {
    if (batch >= epoch_.steps && !epoch_.cut_short) return;
    const size_t index = accelerator * each_ + batch % each_;
    ++readers_[index].dealt;
    if (readers_[index].idle) read_on(index);
  }

  void deliver_if_ready(size_t accelerator) {
    if (!waiting_[accelerator] || readers_[accelerator * each_ + step_ % each_].done <= step_ / each_) return;
    waiting_[accelerator] = false;
    delivering_.emplace(now_ + epoch_.delivery_s, accelerator);
  }

  void take_batches() {
    undelivered_ = waiting_.size();
    for (size_t accelerator = 0; accelerator < waiting_.size(); ++accelerator) {
      if (ahead_ == 0) deal(accelerator, step_);
      waiting_[accelerator] = true;
      deliver_if_ready(accelerator);
    }
    while (undelivered_ > 0) run_next(kNever);
  }

  void run_until(double time) {
    while (now_ < time) run_next(time);
  }

  double file_s_now() {
    double& known = file_s_[reading_.size()];
    const double stands_for = static_cast<double>(epoch_.accelerators) / static_cast<double>(waiting_.size());
    if (known == 0)
      known = std::max(
          1e-12, storage_.turnaround_s(static_cast<double>(reading_.size()) * stands_for, epoch_.file_s));
    return known;
  }

  /// Goes on to the next event, or to `limit`.
  void run_next(double limit) {
    const auto first = [](const Agenda& agenda) { return agenda.empty() ? kNever : agenda.top().first; };
    const auto take = [](Agenda& agenda) {
      const size_t index = agenda.top().second;
      agenda.pop();
      return index;
    };
    const double file_s = reading_.empty() ? 1 : file_s_now();
    const double read_at = now_ + std::max(0.0, first(reading_) - files_each_) * file_s;
    const double next = std::min({limit, read_at, first(starting_), first(working_), first(delivering_)});
    if (!reading_.empty()) files_each_ += (next - now_) / file_s;
    now_ = next;
    if (next == read_at) {
      const size_t index = take(reading_);
      working_.emplace(now_ + epoch_.batch_s, index);
    } else if (next == first(starting_)) {
      read_on(take(starting_));
    } else if (next == first(working_)) {
      const size_t index = take(working_);
      ++readers_[index].done;
      read_on(index);
      deliver_if_ready(index / each_);
    } else if (next == first(delivering_)) {
      const size_t accelerator = take(delivering_);
      if (ahead_ > 0) deal(accelerator, step_ + ahead_);
      if (step_ == 0) first_delivery_ += now_ / static_cast<double>(waiting_.size());
      --undelivered_;
    }
  }

  const ModelledEpoch& epoch_;
  const ServiceCurve& storage_;
  uint64_t seed_;  ///< 0 if all batches are alike
  double file_variation_;
  uint64_t each_;  ///< readers of an accelerator
  uint64_t ahead_;
  std::vector<Reader> readers_;
  std::vector<bool> waiting_;
  std::vector<double> file_s_;  ///< by depth, once worked out
  Agenda reading_;              ///< by `files_each_`, not by time
  Agenda starting_;
  Agenda working_;
  Agenda delivering_;
  double now_ = 0;
  double files_each_ = 0;  ///< that a reader would have read who never stopped
  double first_delivery_ = 0;
  uint64_t step_ = 0;
  size_t undelivered_ = 0;
};

}  // namespace

double modelled_step_s(const ModelledEpoch& epoch, const ServiceCurve& storage) {
  // So many batches take milliseconds to play, and their mean is good to half a percent.
  constexpr uint64_t kEnoughBatches = 1500;
  constexpr uint64_t kMostBatches = 12'000;
  const auto batch = static_cast<double>(epoch.batch_size);
  const double deepest_s = storage.seconds(static_cast<double>(epoch.accelerators * (epoch.readers + 1)));
  const double deviation_s =
      std::sqrt(batch) * (deepest_s * storage.variation + epoch.file_s * epoch.size_variation);
  const bool varies = deviation_s > 0.02 * epoch.compute_s;

  const uint64_t ahead = std::clamp<uint64_t>(batches_dealt_ahead(epoch), 1, epoch.steps);
  const uint64_t least_steps = std::max<uint64_t>(8 * ahead, 96);
  const uint64_t accelerators =
      varies ? std::clamp<uint64_t>(kMostBatches / least_steps, 1, epoch.accelerators) : 1;
  ModelledEpoch played = epoch;
  played.steps =
      std::min(epoch.steps, std::max(least_steps, std::min<uint64_t>(kMostBatches / accelerators, 600)));
  played.prefetch_size = std::min(epoch.prefetch_size, epoch.steps * epoch.readers);
  const uint64_t playings =
      varies ? std::min<uint64_t>(divide_up(kEnoughBatches, accelerators * played.steps), 64) : 1;

  double total_s = 0;
  for (uint64_t playing = 1; playing <= playings; ++playing) {
    const std::vector<double> ends = Playing(played, storage, accelerators, varies ? playing : 0).play();
    total_s += ends.back();
    if (played.steps == epoch.steps) continue;
    // The other steps go at the pace of whole rounds of readers, away from both ends.
    const uint64_t last = played.steps - ahead - 1;
    const uint64_t span = last * 3 / 4 / ahead * ahead;
    total_s += (ends[last] - ends[last - span]) / static_cast<double>(span) *
               static_cast<double>(epoch.steps - played.steps);
  }
  return total_s / static_cast<double>(playings * (epoch.steps - 1));
}

}  // namespace stoker::training
