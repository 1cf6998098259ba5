#include "workloads/capture/profile.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "engine/base/statistics.h"
#include "engine/base/text.h"
#include "engine/base/units.h"
#include "workloads/capture/metrics.h"
#include "workloads/capture/rhythm.h"

namespace stoker::capture {
namespace {

const FindingKind kStepUnseen{
    "step_time_unseen", Effect::informs,
    "A job's readers never waited for its accelerator, so its step time is at most the one inferred."};
const FindingKind kPartlyDerived{"workload_partial", Effect::informs,
                                 "The derived workload differs from the job in some of its reads."};

double seconds_of(int64_t ns) { return static_cast<double>(ns) / 1e9; }

/// The files of the extension from which the job read most.
struct Dataset {
  std::string extension;
  std::vector<bool> holds;  ///< by file
  std::vector<double> sizes;
  double bytes = 0;
  double read_bytes = 0;
  double opens = 0;
  bool is_mapped = false;

  Dataset(const std::string& trace, const Survey& survey) : holds(survey.files.size()) {
    std::map<std::string, std::pair<uint64_t, std::vector<uint32_t>>> kinds;
    TraceReader reader(trace);
    reader.on_file = [&](uint32_t file, std::string_view name) {
      if (file >= survey.files.size() || !survey.files[file].is_input()) return;
      const std::string after_dot =
          name.rfind('.') == std::string_view::npos ? "" : lower(name.substr(name.rfind('.') + 1));
      // Shards are often numbered there.
      const bool is_word = after_dot.size() <= 12 && std::ranges::count_if(after_dot, ::isdigit) < 2;
      auto& [read, files] = kinds[!is_word ? "" : after_dot == "jpg" ? "jpeg" : after_dot];
      read += survey.files[file].read_bytes;
      files.push_back(file);
    };
    while (reader.next()) {
    }
    if (kinds.empty()) return;
    const auto& [name, most] =
        *std::ranges::max_element(kinds, {}, [](const auto& kind) { return kind.second.first; });
    extension = name;
    read_bytes = static_cast<double>(most.first);
    for (const uint32_t file : most.second) {
      holds[file] = true;
      is_mapped = is_mapped || survey.files[file].mapped;
      bytes += sizes.emplace_back(survey.files[file].size);
      opens += std::max(1U, survey.files[file].opens);
    }
  }

  bool is_read_whole() const {
    return read_bytes / opens >= 0.8 * mean(sizes) && read_bytes / opens <= 1.5 * mean(sizes);
  }
};

/// What the job wrote through one open of a file, or in one checkpoint.
struct Written {
  double first_s = 0;
  double last_s = 0;
  double calls_s = 0;
  double bytes = 0;
  double reads_before = 0;  ///< of the dataset
  double reads_after = 0;
  uint32_t file = 0;
  bool from_start = false;
  double flushed_bytes = 0;

  bool is_flushed() const { return flushed_bytes > bytes / 2; }
  /// A log is small, or grows slowly.
  bool is_log() const { return bytes < 16 * kKiB || bytes < (last_s - first_s - calls_s) * kMiB; }
};

/// Files belong to one checkpoint if they follow each other closely, or if the reading stands still between
/// them. A file that is written anew begins the next.
std::vector<Written> saves_of(std::vector<Written> files, bool reads_throughout) {
  constexpr double kLongestLull = 0.2;
  std::ranges::sort(files, {}, &Written::first_s);
  std::vector<Written> saves;
  std::set<uint32_t> begun;
  for (const Written& file : files) {
    const bool follows =
        !saves.empty() && (file.first_s - saves.back().last_s <= kLongestLull ||
                           (reads_throughout && file.reads_before <= saves.back().reads_after));
    if (!follows || (file.from_start && begun.contains(file.file))) {
      saves.emplace_back();
      begun.clear();
    }
    if (file.from_start) begun.insert(file.file);
    Written& save = saves.back();
    save.last_s = std::max(save.last_s, file.last_s);
    save.reads_after = std::max(save.reads_after, file.reads_after);
    save.bytes += file.bytes;
    save.flushed_bytes += file.flushed_bytes;
  }
  std::erase_if(saves, [](const Written& save) { return save.bytes < kMiB; });
  return saves;
}

/// The second pass.
struct Activity {
  std::vector<ReaderTrack> by_files;
  std::vector<ReaderTrack> by_bytes;
  ReaderTrack together;  ///< all threads as one, by files
  double reads = 0;
  double jumps = 0;  ///< reads that do not go on where the thread's last one ended
  std::vector<Written> saves;

  Activity(const std::string& trace, const Survey& survey, const Dataset& dataset, Profile& profile)
      : by_files(survey.last_calls.size()), by_bytes(survey.last_calls.size()) {
    const double duration_s = std::max(1e-6, seconds_of(survey.end.duration_ns));
    constexpr size_t kIntervals = 200;
    profile.interval_s = duration_s / kIntervals;
    profile.read_rates = profile.write_rates = std::vector<double>(kIntervals);
    std::vector<int64_t> positions(by_files.size());
    TraceReader reader(trace);
    while (const std::optional<Call> call = reader.next()) {
      if (call->failed() || call->file >= dataset.holds.size() || call->thread >= positions.size()) continue;
      const auto bytes = static_cast<double>(call->result);
      const size_t interval =
          std::min(kIntervals - 1, static_cast<size_t>(seconds_of(call->end_ns()) / profile.interval_s));
      if (call->op == Op::read) profile.read_rates[interval] += bytes / profile.interval_s;
      if (call->op == Op::write) profile.write_rates[interval] += bytes / profile.interval_s;
      note_write(*call);
      // A job often stats all its files long before it reads one.
      if (!dataset.holds[call->file] || (call->op == Op::stat && by_files[call->thread].first_s < 0))
        continue;
      by_files[call->thread].add(*call, call->op == Op::open ? 1 : 0);
      together.add(*call, call->op == Op::open ? 1 : 0);
      by_bytes[call->thread].add(*call, call->op == Op::read ? bytes : 0);
      if (call->op != Op::read) continue;
      ++reads;
      if (std::exchange(positions[call->thread], call->offset + call->result) != call->offset &&
          call->offset != 0)
        ++jumps;
    }
    for (const auto& [handle, file] : open_)
      if (!file.is_log()) closed_.push_back(file);
    saves = saves_of(std::move(closed_), together.last_s - together.first_s > duration_s / 4);
  }

  /// Without those that only looked at a file or two.
  std::vector<const ReaderTrack*> readers(bool count_files) const {
    const double most = std::ranges::max(by_bytes, {}, &ReaderTrack::progress).progress;
    std::vector<const ReaderTrack*> found;
    for (size_t i = 0; i < by_bytes.size(); ++i) {
      if (by_bytes[i].progress >= most / 10) found.push_back(count_files ? &by_files[i] : &by_bytes[i]);
    }
    return found;
  }

 private:
  void note_write(const Call& call) {
    const auto found = open_.find(call.handle);
    const bool is_synced = synced_.note(call);
    if (call.op == Op::write) {
      const Written first{.first_s = seconds_of(call.start_ns),
                          .reads_before = reads,
                          .file = call.file,
                          .from_start = call.offset == 0};
      Written& file = open_.try_emplace(call.handle, first).first->second;
      file.last_s = seconds_of(call.end_ns());
      file.calls_s += seconds_of(call.duration_ns);
      file.bytes += static_cast<double>(call.result);
      file.reads_after = reads;
      if (is_synced) file.flushed_bytes = file.bytes;
    } else if (call.op == Op::sync && found != open_.end()) {
      found->second.flushed_bytes = found->second.bytes;
    } else if (call.op == Op::sync && !closed_.empty()) {
      // Some jobs open a file again to flush it.
      if (closed_.back().file == call.file) closed_.back().flushed_bytes = closed_.back().bytes;
    } else if (call.op == Op::close && found != open_.end()) {
      if (!found->second.is_log()) closed_.push_back(found->second);
      open_.erase(found);
    }
  }

  std::map<uint64_t, Written> open_;  ///< by handle
  SyncedWrites synced_;
  std::vector<Written> closed_;
};

uint64_t most_at_once(const std::vector<const ReaderTrack*>& readers) {
  std::vector<std::pair<double, int>> changes;
  for (const ReaderTrack* reader : readers)
    changes.insert(changes.end(), {{reader->first_s, 1}, {reader->last_s + 1e-9, -1}});
  std::ranges::sort(changes);
  int64_t now = 0;
  int64_t most = 1;
  for (const auto& change : changes) most = std::max(most, now += change.second);
  return most;
}

/// Works out the workload's values, in the order that a reader wants them.
class Derivation {
 public:
  Derivation(const Dataset& dataset, const Activity& activity, const JobHints& hints, Profile& profile)
      : dataset_(dataset),
        activity_(activity),
        hints_(hints),
        profile_(profile),
        file_bytes_(mean(dataset.sizes)),
        accelerators_(static_cast<double>(hints.accelerators.value_or(1))) {
    // A shard is read whole too, but over many steps.
    rhythm_ = find_rhythm(activity.readers(false));
    const bool is_shard =
        dataset.extension == "tar" || dataset.extension == "tfrecord" ||
        (rhythm_.batch > 0 && rhythm_.batch < file_bytes_ / 2 && activity.reads / dataset.opens > 16);
    file_is_sample_ = dataset.is_read_whole() && !is_shard;
    if (file_is_sample_) rhythm_ = find_rhythm(activity.readers(true));
    readers_ = static_cast<double>(most_at_once(activity.readers(false)));
    if (file_is_sample_ && accelerators_ == 1) look_for_a_pool();
    add_samples();
    add_steps();
    add_saves();
  }

 private:
  void add(const char* key, const char* label, Json value, std::string text, const char* origin) {
    profile_.workload.push_back({key, label, std::move(value), std::move(text), origin});
  }
  void add_count(const char* key, const char* label, double count, const char* origin) {
    add(key, label, std::llround(count), format_count(std::llround(count)), origin);
  }
  void add_bytes(const char* key, const char* label, double bytes, const char* origin) {
    add(key, label, std::llround(bytes), format_bytes(bytes), origin);
  }
  void add_time(const char* key, const char* label, double seconds, const char* origin) {
    add(key, label, std::round(std::max(0.0, seconds) * 1e7) / 1e7, format_seconds(std::max(0.0, seconds)),
        origin);
  }

  /// The threads of a pool share each batch, so its rhythm shows only in the pauses that they all make.
  void look_for_a_pool() {
    if (readers_ == 1 || (rhythm_.batch > 0 && rhythm_.reads_ahead)) return;
    const Rhythm all = find_rhythm({&activity_.together});
    const double pause_s = all.first_wait_s + all.waiting_s;
    if (all.batch < 2 * readers_ || pause_s < all.period_s / 2) return;
    rhythm_ = {.batch = all.batch,
               .period_s = all.period_s * readers_,
               .working_s = (all.working_s - all.first_wait_s) * readers_,
               .waiting_s = pause_s * readers_};
    if (all.reads_ahead) return;
    profile_.findings.emplace_back(
        kPartlyDerived,
        fmt::format("The job's {0} readers all stop for each step. If each is an accelerator's own, give "
                    "--num-accelerators {0}. Otherwise use a replay: the workload reads ahead, so it "
                    "suffers less from slow storage than the job.",
                    std::llround(readers_)));
  }

  void add_samples() {
    constexpr uint64_t kUsualBatch = 32;
    const bool is_random = !file_is_sample_ && activity_.jumps > activity_.reads / 4;
    const std::string& extension = dataset_.extension;
    const std::string format = is_random                                   ? "indexed_binary"
                               : !file_is_sample_                          ? "tar"
                               : extension == "jpeg" || extension == "npz" ? extension
                                                                           : "npy";
    add("dataset.format", "Format", format, format, format == extension ? "seen" : "inferred");
    add_count("dataset.num_files_train", "Files", static_cast<double>(dataset_.sizes.size()), "seen");

    // Nothing tells where one sample of a shard ends, and the load does not depend on it.
    const bool batch_is_seen = rhythm_.batch > 0 && (file_is_sample_ || is_random);
    double sample_bytes = file_is_sample_ ? file_bytes_ : dataset_.read_bytes / activity_.reads;
    batch_ = static_cast<double>(hints_.batch_size.value_or(file_is_sample_ || is_random ? 1 : kUsualBatch));
    if (!hints_.batch_size && batch_is_seen)
      batch_ = std::max(1.0, std::round(file_is_sample_ ? rhythm_.batch : rhythm_.batch / sample_bytes));
    if (!file_is_sample_ && !is_random) {
      const double step_bytes = hints_.step_s && rhythm_.batch == 0
                                    ? *hints_.step_s * readers_ / accelerators_ / rhythm_.period_s
                                    : rhythm_.batch;
      sample_bytes = step_bytes > 0 ? step_bytes / batch_ : std::max(sample_bytes, file_bytes_ / 1024);
    }
    const double samples = std::max(1.0, std::round(file_bytes_ / sample_bytes));
    units_a_sample_ = file_is_sample_ ? 1 : file_bytes_ / samples;
    const char* origin = file_is_sample_ ? "seen" : "inferred";
    add_count("dataset.num_samples_per_file", "Samples a file", samples, origin);
    // Each member of a tar has a header, and on average half a block of padding.
    add_bytes("dataset.record_length_bytes", "A sample",
              format == "tar" ? std::max(1024.0, file_bytes_ / samples - 768)
                              : std::max(1.0, file_bytes_ / samples),
              origin);
    if (file_is_sample_)
      add_bytes("dataset.record_length_bytes_stdev", "Its deviation", population_deviation(dataset_.sizes),
                "seen");
    if (!is_random)
      add_bytes("reader.request_size", "A read call, on average",
                std::ceil(std::max(1.0, dataset_.read_bytes / activity_.reads)), "seen");
    epochs_ = std::max(1.0, std::round(dataset_.read_bytes / dataset_.bytes));
    steps_ = static_cast<double>(dataset_.sizes.size()) * samples / batch_ / accelerators_;
    add_count("train.epochs", "Epochs", epochs_, "inferred");
    add_count("reader.batch_size", "Batch", batch_,
              hints_.batch_size ? "given"
              : batch_is_seen   ? "inferred"
                                : "assumed");
  }

  void add_steps() {
    const double workers = std::max(1.0, std::round(readers_ / accelerators_));
    // Without workers, the pause after a batch is the step itself.
    const bool in_line = workers == 1 && rhythm_.batch > 0 && !rhythm_.reads_ahead;
    const double batch_units = batch_ * units_a_sample_;
    const double seen_step_s =
        batch_units * (in_line ? rhythm_.first_wait_s + rhythm_.waiting_s : rhythm_.period_s / workers);
    const double step_s = hints_.step_s.value_or(seen_step_s);
    const double working_s =
        in_line ? rhythm_.working_s + rhythm_.waiting_s - step_s / batch_units : rhythm_.working_s;
    add_time("train.computation_time", "A step", step_s, hints_.step_s ? "given" : "inferred");
    add_count("reader.read_threads", "Readers of an accelerator", in_line ? 0 : workers,
              hints_.accelerators && !in_line ? "given"
              : in_line                       ? "inferred"
                                              : "seen");
    if (!in_line) add_count("reader.prefetch_size", "Batches read ahead", 2 * workers, "assumed");
    add_time("reader.preprocess_time", "A reader's work on a sample", working_s * units_a_sample_,
             "inferred");
    if (hints_.step_s || in_line || rhythm_.waiting_s > 0.05 * rhythm_.period_s) return;
    profile_.findings.emplace_back(
        kStepUnseen,
        fmt::format("The readers never waited, so they set the job's pace, and a "
                    "step takes {} at most. Give --step-time and --batch-size{}.",
                    format_seconds(step_s),
                    workers > 1 && !hints_.accelerators ? ", and --num-accelerators if it had several" : ""));
  }

  void add_saves() {
    const auto saves = static_cast<double>(activity_.saves.size());
    if (saves == 0) return;
    double bytes = 0;
    for (const Written& save : activity_.saves) bytes += save.bytes;
    add("workflow.checkpoint", "Checkpoints", true, format_count(activity_.saves.size()), "seen");
    add_bytes("model.model_size_bytes", "A checkpoint", bytes / saves, "seen");
    const bool flushed = activity_.saves.back().is_flushed();
    add("checkpoint.fsync", "Flushed", flushed, flushed ? "yes" : "no", "seen");
    if (saves > epochs_) {
      add_count("checkpoint.steps_between_checkpoints", "Steps between them",
                std::max(1.0, std::floor(steps_ * epochs_ / saves)), "inferred");
    } else {
      add_count("checkpoint.checkpoint_after_epoch", "First after epoch", std::floor(epochs_ / saves),
                "inferred");
      add_count("checkpoint.epochs_between_checkpoints", "Epochs between them", std::floor(epochs_ / saves),
                "inferred");
    }
  }

  const Dataset& dataset_;
  const Activity& activity_;
  const JobHints& hints_;
  Profile& profile_;
  const double file_bytes_;
  const double accelerators_;
  Rhythm rhythm_;
  bool file_is_sample_ = false;
  double readers_ = 1;
  double units_a_sample_ = 1;  ///< of the rhythm's
  double batch_ = 1;
  double epochs_ = 1;
  double steps_ = 1;  ///< in an epoch
};

}  // namespace

Json survey_metrics(const Survey& survey) {
  const auto rate = [&](uint64_t count) {
    return ratio(static_cast<double>(count), seconds_of(survey.last_call_ns - survey.first_call_ns));
  };
  return metrics_of({{metric::kDuration, seconds_of(survey.end.duration_ns)},
                     {metric::kStartUp, seconds_of(survey.first_call_ns)},
                     {metric::kCalls, survey.calls},
                     {metric::kThreads, survey.last_calls.size()},
                     {metric::kOpens, survey.opens},
                     {metric::kReads, survey.reads},
                     {metric::kReadBytes, survey.read_bytes},
                     {metric::kWrites, survey.writes},
                     {metric::kWriteBytes, survey.write_bytes},
                     {metric::kFlushes, survey.flushes},
                     {metric::kMetadataCalls, survey.metadata_calls},
                     {metric::kFailedCalls, survey.failed_calls},
                     {metric::kMappedBytes, survey.mapped_bytes},
                     {metric::kReadRate, rate(survey.read_bytes)},
                     {metric::kWriteRate, rate(survey.write_bytes)},
                     {metric::kOpenRate, rate(survey.opens)}});
}

Profile profile(const std::string& trace, const Survey& survey, const JobHints& hints) {
  Profile found{.metrics = survey_metrics(survey), .findings = survey.findings()};
  const Dataset dataset(trace, survey);
  const Activity activity(trace, survey, dataset, found);
  metric::kCheckpoints.slot(found.metrics) = activity.saves.size();
  // A job that maps its data still reads a few headers or settings, which are no dataset.
  constexpr double kFewReads = 256;
  const bool maps_its_data = static_cast<double>(survey.mapped_bytes) > 100 * dataset.read_bytes &&
                             (activity.reads < kFewReads || dataset.is_mapped);
  if (dataset.bytes == 0 || maps_its_data) return found;
  const Derivation derivation(dataset, activity, hints, found);
  for (const JobValue& value : found.workload)
    metric::kWorkload.slot(found.metrics)[value.key] = {{"value", value.value}, {"origin", value.origin}};
  if (const double share = dataset.read_bytes / static_cast<double>(survey.read_bytes); share < 0.9) {
    found.findings.emplace_back(kPartlyDerived,
                                fmt::format("The workload has only the files of one kind, which gave {:.0f}% "
                                            "of the bytes read. A replay has all.",
                                            100 * share));
  } else if (dataset.read_bytes < 0.8 * dataset.bytes) {
    found.findings.emplace_back(kPartlyDerived,
                                fmt::format("The job read {:.0f}% of its files' bytes, and the workload "
                                            "reads all, so it runs that much longer.",
                                            100 * dataset.read_bytes / dataset.bytes));
  }
  return found;
}

}  // namespace stoker::capture
