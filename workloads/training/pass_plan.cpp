#include "workloads/training/pass_plan.h"

#include <fmt/core.h>

#include <algorithm>

#include "engine/base/text.h"
#include "engine/base/units.h"
#include "engine/run/run_flags.h"
#include "workloads/formats/tokens.h"
#include "workloads/training/object_ranges.h"

namespace stoker::training {
namespace {

using Kind = LoaderSpec::Kind;

bool asks_for_direct_store(const Config& config) {
  return config.keys.direct.value_or(false) || config.keys.storage_type.json() == "direct_fs";
}

Kind choose_loader(const Request& request, const Config& config, const Dataset& dataset) {
  const formats::Access access = dataset.format().access;
  if (access == formats::Access::stream) return Kind::stream;
  if (access == formats::Access::shards) return Kind::shard;
  if (access == formats::Access::row_groups) return Kind::row_group;
  const bool fetches_ahead = asks_for_direct_store(config) || request.store_kind().has_objects;
  if (!fetches_ahead || access != formats::Access::whole_file || dataset.format().name == "csv")
    return Kind::batch;
  return dataset.spec().samples_per_file > 1 ? Kind::file_window : Kind::window;
}

Schedule::Shuffle choose_shuffle(const Config& config, Kind kind) {
  const bool samples = config.keys.sample_shuffle.json() != "off";
  if (samples && (kind == Kind::batch || kind == Kind::window)) return Schedule::Shuffle::samples;
  return config.keys.file_shuffle.json() != "off" ? Schedule::Shuffle::files : Schedule::Shuffle::off;
}

LoaderSpec read_loader(const Request& request, const Config& config, Kind kind) {
  constexpr uint64_t kSlidingWindowLength = 64;
  LoaderSpec loader{.kind = kind,
                    .slides = (kind == Kind::window || kind == Kind::file_window) &&
                              request.store_kind().has_objects &&
                              config.keys.library.value_or("s3dlio") == "s3dlio",
                    .workers = *config.keys.read_threads,
                    .prefetch_size = *config.keys.prefetch_size};
  loader.window = config.keys.prefetch_window.value_or(
      kind == Kind::row_group || loader.slides ? kSlidingWindowLength : loader.window);
  if (loader.slides) loader.fetchers = loader.window;
  if (kind == Kind::row_group) loader.fetchers = config.keys.prefetch_workers.value_or(loader.fetchers);
  loader.transfer_bytes = config.keys.transfer_bytes.value_or(loader.transfer_bytes);
  if (config.keys.sample_shuffle.json() != "off")
    loader.shuffle_size = config.keys.shuffle_size.value_or(kind == Kind::shard ? 0 : 1024);
  return loader;
}

/// Python's tarfile asks for 10 KiB at a time, and an S3 client streams a shard in large ranges.
uint64_t shard_request_bytes(const Request& request, const ReadMode& mode) {
  if (request.store_kind().has_objects) return 8 * kMiB;
  // Nothing reads ahead of a direct request.
  if (mode.direct) return round_up(mode.request_bytes > 0 ? mode.request_bytes : kMiB, kDirectAlignment);
  return mode.request_bytes > 0 ? mode.request_bytes : 10 * kKiB;
}

/// `files` counts over the whole dataset.
Share among_group(const Shard& group, Share files) {
  return {group.count(files.first), group.count(files.end()) - group.count(files.first)};
}

/// Each group of ranks reads only its own files, and the barrier holds all to the poorest group's steps.
uint64_t samples_for_each(const Dataset& dataset, Share files, bool whole_files, const Plan& plan) {
  const FolderGroups groups(plan);
  uint64_t least = kToEnd;
  for (int group = 0; group < groups.count(); ++group) {
    uint64_t accelerators = 0;
    for (const int rank : groups.ranks_of_group[group]) accelerators += plan.units[rank];
    const Share own =
        among_group({static_cast<uint64_t>(group), static_cast<uint64_t>(groups.count())}, files);
    least = std::min(least, whole_files ? own.count / accelerators * dataset.spec().samples_per_file
                                        : dataset.samples_in(own) / accelerators);
  }
  return least;
}

uint64_t count_steps(const Config& config, uint64_t samples_each) {
  const uint64_t possible = samples_each / config.step.batch_size;
  const auto most = config.keys.most_steps.value_or(-1);
  const uint64_t steps = most > 0 ? std::min<uint64_t>(possible, most) : possible;
  // The first step is not scored.
  if (steps >= 2) return steps;
  const uint64_t needed =
      config.accelerators * divide_up(2 * config.step.batch_size, config.dataset.samples_per_file);
  throw Refusal(fmt::format("{} give {} with batches of {} only {} an epoch, and AU needs at least 2.",
                            plural(config.files, "file"), plural(config.accelerators, "accelerator"),
                            config.step.batch_size, plural(steps, "step")),
                possible >= 2
                    ? "Raise train.total_training_steps."
                    : fmt::format("Use at least {}, fewer accelerators or a smaller reader.batch_size.",
                                  plural(needed, "file")));
}

StepSpec plan_steps(Pass pass, const Config& config, uint64_t samples_each) {
  if (pass == Pass::epoch) {
    return {count_steps(config, samples_each), config.step.batch_size,
            from_seconds(config.step.computation_s), config.keys.compute_time.law()};
  }
  const auto batch = config.keys.eval_batch_size.value_or(1);
  if (samples_each < batch) {
    throw Refusal(fmt::format("{} for evaluation give {} no batch of {}.", plural(config.eval_files, "file"),
                              plural(config.accelerators, "accelerator"), batch),
                  "Raise dataset.num_files_eval, or set workflow.evaluation=false.");
  }
  const TimeLaw law = config.keys.eval_time.law();
  return {samples_each / batch, batch, from_seconds(law.mean), law, true};
}

/// Sets what follows from the size of the files and of their parts.
void size_reads(const Config& config, const Dataset& dataset, PassPlan& pass) {
  LoaderSpec& loader = pass.loader;
  const uint64_t in_file = dataset.spec().samples_per_file;
  const double file_bytes = dataset.mean_file_bytes(config.files);
  loader.files = loader.fetches = divide_up(pass.samples_each, in_file);
  loader.rows_in_fetch = in_file;
  const bool file_for_each_sample = loader.kind == Kind::batch || loader.kind == Kind::window;
  pass.bytes_per_sample = file_bytes / static_cast<double>(file_for_each_sample ? 1 : in_file);
  if (!dataset.is_read_in_parts()) return;

  double bytes = 0;
  uint64_t samples = 0;
  uint64_t blocks = 0;
  uint64_t fewest = kToEnd;
  for (uint64_t nth = 0; nth < (dataset.has_one_index() ? 1 : pass.files.count); ++nth) {
    const formats::FileIndex& index = dataset.index_of(dataset.group().file(pass.files.first + nth));
    bytes += loader.kind == Kind::row_group ? index.block_bytes() : index.sample_bytes();
    samples += index.samples;
    blocks += index.arrays[0].size();
    fewest = std::min(fewest, std::max<uint64_t>(index.samples, 1));
  }
  pass.bytes_per_sample = bytes / static_cast<double>(samples);
  if (dataset.format().access == formats::Access::mapped_tokens) {
    const formats::FileIndex& index = dataset.index_of(dataset.group().file(pass.files.first));
    for (const formats::TokenTable& table : formats::token_tables("", index))
      pass.bytes_per_sample += static_cast<double>(table.entry_bytes);
  }
  loader.rows_in_fetch = divide_up(samples, blocks);
  // An accelerator's run may start and end within a file, and within a row group.
  const bool is_even = dataset.has_one_index() && pass.samples_each % in_file == 0;
  loader.files = divide_up(pass.samples_each, fewest) + (is_even ? 0 : 1);
  loader.fetches = dataset.has_one_index() ? loader.files * blocks : blocks;
}

/// s3dlio gives an object more ranges at once on a client with more cores.
void plan_ranges(const Config& config, const Dataset& dataset, const Plan& plan, uint64_t cores,
                 PassPlan& pass) {
  const DatasetSpec& spec = dataset.spec();
  const double file_bytes = dataset.mean_file_bytes(config.files);
  const auto samples = static_cast<double>(spec.samples_per_file);
  const double record_bytes = dataset.is_found() ? file_bytes / samples : spec.record_length_bytes;
  if (!pass.loader.slides || record_bytes < ObjectRanges::kLeastRecordBytes) return;
  // Each range takes a connection, and a host has some 28,000 ports for them.
  constexpr uint64_t kMostConnections = 16'384;
  cores = std::min(cores, kMostConnections / (std::ranges::max(plan.units) * pass.loader.in_flight()));
  pass.mode.ranges = std::make_shared<ObjectRanges>(cores);
  const double large = file_bytes + samples * spec.record_length_stdev;
  pass.loader.ranges_at_once = ObjectRanges::at_once(static_cast<uint64_t>(large), cores);
}

}  // namespace

PassPlan plan_pass(Pass pass, const Request& request, const Config& config, const Dataset& dataset,
                   const Plan& plan, uint64_t cores) {
  const Kind kind = choose_loader(request, config, dataset);
  const Share files =
      pass == Pass::epoch ? Share{0, config.files} : Share{dataset.spec().files, config.eval_files};
  PassPlan planned{.loader = read_loader(request, config, kind),
                   .files = among_group(dataset.group(), files),
                   .shuffle = choose_shuffle(config, kind)};
  planned.samples_each = samples_for_each(dataset, files, planned.loader.takes_whole_files(), plan);
  planned.loader.step = plan_steps(pass, config, planned.samples_each);
  planned.mode = {
      .direct = (asks_for_direct_store(config) || *config.keys.odirect) && !request.store_kind().has_objects,
      .verify = *RunFlags(request).verify,
      .latency_name = pass == Pass::epoch ? "sample_read" : "evaluation_read"};
  // A job's calls to a file say nothing of its requests to an object store.
  if (!request.store_kind().has_objects) planned.mode.request_bytes = config.keys.request_bytes.value_or(0);
  if (kind == Kind::shard) planned.loader.transfer_bytes = shard_request_bytes(request, planned.mode);
  // DLIO's other loaders skip preprocessing.
  if (kind == Kind::batch || kind == Kind::shard)
    planned.mode.preprocessing = config.keys.preprocess_time.law();
  size_reads(config, dataset, planned);
  plan_ranges(config, dataset, plan, cores, planned);
  return planned;
}

}  // namespace stoker::training
