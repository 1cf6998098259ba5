// How soon a server is ready: every host reads a whole copy of the weights, cold.
#include "workloads/modelload/modelload.h"

#include <fmt/core.h>

#include <algorithm>

#include "engine/base/builtin.h"
#include "engine/base/model_path.h"
#include "engine/base/text.h"
#include "engine/host/mount_table.h"
#include "engine/record/tree.h"
#include "engine/run/results_dir.h"
#include "engine/run/run_flags.h"
#include "workloads/checkpoint/transfer.h"
#include "workloads/common/holes.h"
#include "workloads/common/parameters.h"
#include "workloads/common/suite_support.h"
#include "workloads/common/teamwork.h"
#include "workloads/modelload/report/report.h"
#include "workloads/modelload/safetensors.h"
#include "workloads/modelload/server.h"
#include "workloads/modelload/settings.h"
#include "workloads/modelload/weights.h"
#include "workloads/models/model_config.h"

namespace stoker::modelload {
namespace {

using checkpoint::ProcessTime;
using checkpoint::Transfer;

constexpr const char* kName = "modelload";
constexpr const char* kModelsFolder = "workloads/modelload";
constexpr uint64_t kShardWriters = 4;

/// Returns the model's name, unless the weights are the user's own.
std::string read_settings(const Request& request, LoadSettings& settings) {
  fill_settings(settings, request);
  if (*settings.own_weights) return {};
  settings = LoadSettings();
  if (const auto config = models::read_model_config(request.model)) {
    fill_settings(settings, request);
    if (!settings.size.given())
      settings.size.set(models::weight_bytes(*config, "Give the size of its files with --model-size."));
    return folder_name(config->name);
  }
  const ModelFile file =
      load_model_file(kModelsFolder, request.model.empty() ? "llama3-70b-fp16" : request.model);
  fill_settings(settings, request, file.tree);
  // Under the default's name, other weights would pass for that model's, and replace them on the storage.
  return request.model.empty() && flags_of<LoadSettings>(request.options).size.given() ? "custom" : file.name;
}

/// Nothing for readers that split the bytes evenly.
std::optional<Server> server_of(const Request& request, LoadSettings& settings) {
  if (!settings.strategy.given() && !settings.tensor_parallel.given() && !*settings.own_weights)
    return std::nullopt;
  const std::string strategy = settings.strategy.value_or("mmap");
  const std::string loading = fmt::format("loading by {}", strategy);
  if (!request.store_kind().has_file_system) {
    throw Refusal(fmt::format("{} needs a file system.", loading),
                  fmt::format("Leave out the word `{}`, and name a mounted folder.", request.store));
  }
  if (settings.direct.value_or(false))
    throw Refusal(fmt::format("{} goes through the page cache.", loading), "Leave out --o-direct.");
  if (settings.readers.given_by_user())
    settings.readers.refuse(fmt::format("does not apply to {}.", loading), "Give --tensor-parallel.");
  settings.readers.reset();
  settings.strategy.set(strategy);
  settings.tensor_parallel.set(settings.tensor_parallel.value_or(1));
  return Server{.strategy = strategy == "eager"  ? Strategy::eager
                            : strategy == "mmap" ? Strategy::mmap
                                                 : Strategy::prefetch,
                .ranks = *settings.tensor_parallel,
                .request_bytes = *settings.request_size};
}

/// Refuses what cannot go with --own-weights.
void check_own_weights(const Request& request, const LoadSettings& settings,
                       const std::vector<std::string>& folders) {
  if (!request.model.empty())
    settings.own_weights.refuse("takes the model from --data-dir.", "Leave out the model's name.");
  const RunFlags flags(request);
  for (const AnySetting* row : std::initializer_list<const AnySetting*>{&settings.size, &settings.shard_size,
                                                                        &settings.scale, &flags.verify}) {
    if (row->given()) row->refuse("applies only to weights that Stoker writes.", "Leave it out.");
  }
  if (folders.size() != 1 || folders[0].empty())
    settings.own_weights.refuse("needs one folder.", "Name the model's with --data-dir.");
  if (request.action == Action::run &&
      is_within(absolute_path(results_dir_of(request.options)), folders[0])) {
    throw Refusal(
        fmt::format("the results would go into {}, where Stoker only reads.", printable(folders[0])),
        "Give another --results-dir.");
  }
}

std::string own_model_name(const std::string& folder) {
  const bool has_config = path_exists(join_path(folder, "config.json"));
  return folder_name(has_config ? find_model_config(folder).value().name : file_name(folder));
}

class LoadJob final : public Job {
 public:
  LoadJob(const Request& request, const Site& site);

  uint64_t useful_lanes() const override { return readers_.count; }
  Task<void> preflight(Session& session) override;
  Task<void> run(Session& session) override;
  Json evidence() const override { return evidence_; }

 private:
  void plan_written_weights(const Request& request, const Site& site, const LoadSettings& settings);
  void plan_own_weights(const Request& request, const Site& site, const LoadSettings& settings);
  void plan_loads(const Site& site, const LoadSettings& settings);
  Task<void> check_same_weights(Session& session);
  std::vector<Shard> written_shards() const;
  Task<bool> find_weights(Session& session);
  Task<void> write_weights(Session& session);
  Task<void> write_shards(Lane& lane, Share shards);
  Task<void> read_stretch(Lane& lane, uint64_t reader, TimePoint start, ProcessTime& time);

  std::string path_of(uint64_t shard) const {
    return folders_->path_of(shard, kWeightsFolder, weights_.shard(shard).name);
  }
  uint64_t seed_of(uint64_t shard) const {
    return file_seed(seed_, kWeightsFolder, weights_.shard(shard).name);
  }

  Weights weights_;
  uint64_t unscaled_bytes_ = 0;
  double scale_ = 1;
  std::vector<Shard> own_shards_;
  std::optional<Server> server_;
  checkpoint::IoPattern pattern_;
  uint64_t repeats_ = 0;
  Share readers_;
  std::optional<OwnedFolders> folders_;  ///< nothing for the user's own weights
  bool reuse_ = false;
  uint64_t seed_ = 0;
  checkpoint::CheckpointEvidence evidence_;
};

LoadJob::LoadJob(const Request& request, const Site& site) {
  require_whatif(request, "model load");
  LoadSettings settings;
  plan_.model = read_settings(request, settings);
  const RunFlags flags(request);
  repeats_ = *settings.repeats;
  pattern_.read_request_bytes = *settings.request_size;
  if (pattern_.read_request_bytes % kDirectAlignment != 0)
    settings.request_size.refuse("is not a multiple of 4 KiB.", "Use a binary unit, as in 32MiB.");
  if (flags.direct.given()) settings.direct.set(*flags.direct);
  pattern_.direct = settings.direct.value_or(false);
  pattern_.verify = *flags.verify;
  server_ = server_of(request, settings);
  if (!server_ && !settings.readers.given()) settings.readers.set(site.hosts.size());

  plan_.hosts = site.hosts;
  plan_.units = server_ ? std::vector<uint64_t>(site.hosts.size(), server_->ranks)
                        : place_units(*settings.readers, site, "reader");
  plan_.tunables = settings.saved(Role::tunable);
  plan_.tunables["o_direct"] = pattern_.direct;
  plan_.configuration = settings.configuration();
  readers_ = share_of(plan_, site.rank);
  evidence_.first_process = readers_.first;
  if (*settings.own_weights) {
    plan_own_weights(request, site, settings);
  } else {
    plan_written_weights(request, site, settings);
  }
  plan_loads(site, settings);
}

void LoadJob::plan_written_weights(const Request& request, const Site& site, const LoadSettings& settings) {
  scale_ = settings.scale.value_or(1);
  unscaled_bytes_ = *settings.size;
  weights_ = {scaled_size(*settings.size, scale_), scaled_size(*settings.shard_size, scale_)};
  check_shards(weights_, settings.shard_size.given() ? settings.shard_size.typed()
                                                     : Value::scalar(settings.shard_size.name(), ""));
  plan_.folders = place_folders(request, settings.data_dir.name(), plan_.model, site);
  const uint64_t copies = folders_.emplace(kName, claimed_weights, plan_.folders, site.rank).group_count();
  const uint64_t buffer =
      std::min(weights_.shard_bytes, pattern_.direct ? pattern_.read_request_bytes : kMiB);
  plan_.direct = pattern_.direct;
  plan_.direct_unit_bytes = pattern_.read_request_bytes;
  plan_.direct_unit = "load.request_size";
  plan_.writes = true;
  plan_.settings["weights"] = weights_section(weights_);
  plan_.needs = {.files = weights_.shard_count() * copies,
                 .space_bytes = weights_.bytes * copies,
                 .write_bytes = weights_.bytes * copies,
                 .memory_bytes = std::max(readers_.count, 2 * kShardWriters) * buffer,
                 .in_flight = std::max(readers_.count, kShardWriters)};
  plan_.sizing = {{"model_bytes", weights_.bytes},
                  {"files", plan_.needs.files},
                  {"total_bytes", plan_.needs.space_bytes}};
  plan_.facts.push_back(
      {"Weights", fmt::format("{} in {}{}; written first, unless they are there already",
                              format_bytes(weights_.bytes), plural(weights_.shard_count(), "shard"),
                              scale_ == 1 ? "" : fmt::format(", at scale {}", scale_))});
}

void LoadJob::plan_own_weights(const Request& request, const Site& site, const LoadSettings& settings) {
  plan_.folders = place_folders(request, settings.data_dir.name(), "", site);
  check_own_weights(request, settings, plan_.folders[site.rank]);
  OwnWeights own = read_safetensors(plan_.folders[site.rank][0]);
  plan_.model = own_model_name(plan_.folders[site.rank][0]);
  own_shards_ = std::move(own.shards);
  weights_.bytes = own.bytes;
  plan_.configuration["weights"].erase("shard_size");
  plan_.settings["weights"] = {{"size", own.bytes}, {"digest", fmt::format("{:016x}", own.digest)}};
  plan_.sizing = {{"model_bytes", own.bytes}, {"files", own_shards_.size()}, {"total_bytes", own.bytes}};
  plan_.facts.push_back(
      {"Weights", fmt::format("{} in {}, with {}; your own, and only read", format_bytes(own.bytes),
                              plural(own_shards_.size(), "shard"), plural(own.tensors, "tensor"))});
}

void LoadJob::plan_loads(const Site& site, const LoadSettings& settings) {
  Json& load = plan_.settings["load"];
  load["request_size"] = pattern_.read_request_bytes;
  plan_.needs.read_bytes = weights_.bytes * repeats_ * site.hosts.size();
  const std::string servers = plural(site.hosts.size(), "server");
  if (!server_) {
    plan_.facts.push_back({"Loads", fmt::format("{}, cold, by {} on {}", repeats_,
                                                plural(*settings.readers, "reader"), servers)});
    return;
  }
  load["strategy"] = *settings.strategy;
  load["tensor_parallel"] = server_->ranks;
  const uint64_t threads =
      server_->ranks * (server_->strategy == Strategy::prefetch ? 1 + kPrefetchThreads : 1);
  plan_.needs.in_flight = std::max(plan_.needs.in_flight, threads);
  plan_.needs.memory_bytes = std::max(plan_.needs.memory_bytes, threads * kMiB);
  plan_.facts.push_back({"Loads", fmt::format("{}, cold, by {}, on {} with {}", repeats_, *settings.strategy,
                                              servers, plural(server_->ranks, "tensor-parallel rank"))});
}

Task<bool> LoadJob::find_weights(Session& session) {
  if (!session.storage().keeps_data()) co_return true;
  const std::optional<Claim> manifest = co_await folders_->find_finished(session, false);
  if (!manifest || lookup(manifest->details, "weights") != weights_section(weights_)) co_return false;
  seed_ = claimed_weights(*manifest).seed;
  for (uint64_t shard = 0; shard < weights_.shard_count(); ++shard) {
    const std::string path = path_of(shard);
    const std::optional<Entry> entry = co_await session.storage().stat(path);
    if (!entry || entry->size != weights_.shard(shard).bytes) co_return false;
    if (!may_have_holes(*entry)) continue;
    RandomContent never_zero(0, entry->size);
    const bool hollow = co_await is_hollow(session.storage(), path, *entry, never_zero);
    if (hollow) co_return false;
  }
  co_return true;
}

Task<void> LoadJob::check_same_weights(Session& session) {
  const Json own = plan_.settings;
  const std::vector<Json> all = co_await gather_json(session, own);
  if (std::ranges::count(all, own) != std::ssize(all))
    throw Refusal("the hosts have different weights in --data-dir.", "Give every host the same model.");
}

Task<void> LoadJob::preflight(Session& session) {
  if (!folders_) {
    co_await check_same_weights(session);
    co_return;
  }
  const bool found = co_await find_weights(session);
  const Json answer = found;
  const std::vector<Json> answers = co_await gather_json(session, answer);
  reuse_ = std::ranges::all_of(answers, [](const Json& each) { return each.get<bool>(); });
  if (reuse_) co_return;
  const std::vector<std::string> subfolders(1, kWeightsFolder);
  const uint64_t freed = co_await folders_->inspect(session, subfolders);
  const uint64_t bytes = plan_.needs.space_bytes;
  session.require_space(bytes - std::min(freed, bytes), plan_.needs.files,
                        fmt::format("the weights take {}", format_bytes(bytes)),
                        "Or use --model-size or --scale.");
}

Task<void> LoadJob::write_weights(Session& session) {
  const Json details = {{"weights", weights_section(weights_)}};
  seed_ = co_await folders_->take_over(session, details);
  co_await folders_->make_subfolder(session, kWeightsFolder);
  const PhaseSpec phase{.name = "writing the weights", .timed = false, .total_bytes = weights_.bytes};
  const Share writers{0, kShardWriters};
  const UnitWork work = [this](Lane& lane, uint64_t writer) {
    return write_shards(lane, Share{0, weights_.shard_count()}.part(writer, kShardWriters));
  };
  if (folders_->leads()) co_await run_units(session, phase, writers, work);
  const Json outcome = Json::object();
  co_await folders_->finish(session, outcome);
}

Task<void> LoadJob::write_shards(Lane& lane, Share shards) {
  const WriteSpec spec{.request_bytes = pattern_.read_request_bytes,
                       .direct = pattern_.direct,
                       .drop_cache = !pattern_.direct};
  for (uint64_t shard = shards.first; shard < shards.end(); ++shard) {
    const std::string path = path_of(shard);
    RandomContent content(seed_of(shard), weights_.shard(shard).bytes);
    co_await lane.storage().write(path, content, spec);
  }
}

std::vector<Shard> LoadJob::written_shards() const {
  std::vector<Shard> shards;
  for (uint64_t index = 0; index < weights_.shard_count(); ++index) {
    Shard& shard = shards.emplace_back(Shard{.path = path_of(index), .bytes = weights_.shard(index).bytes});
    if (server_) shard.tensors = llama_tensors(shard.bytes, unscaled_bytes_, scale_);
    if (pattern_.verify) shard.seed = seed_of(index);
  }
  return shards;
}

Task<void> LoadJob::run(Session& session) {
  if (folders_ && !reuse_) co_await write_weights(session);
  const std::vector<Shard> shards = folders_ ? written_shards() : own_shards_;
  std::vector<std::string> paths;
  paths.reserve(shards.size());
  for (const Shard& shard : shards) paths.push_back(shard.path);
  for (uint64_t step = 1; step <= repeats_; ++step) {
    Transfer& load = evidence_.loads.emplace_back();
    load.step = step;
    load.processes.resize(readers_.count);
    co_await checkpoint::make_cold(session, paths, weights_.bytes, load);
    const PhaseSpec phase{.name = fmt::format("load {} of {}", step, repeats_),
                          .total_bytes = weights_.bytes};
    const UnitWork work = [&](Lane& lane, uint64_t reader) {
      const uint64_t nth = reader - readers_.first;
      if (server_) return load_rank(lane, *server_, shards, nth, load.processes[nth]);
      return read_stretch(lane, nth, lane.loop().now(), load.processes[nth]);
    };
    load.started = unix_time();
    co_await run_units(session, phase, readers_, work);
    co_await session.cluster().barrier(session.loop());
  }
}

Task<void> LoadJob::read_stretch(Lane& lane, uint64_t reader, TimePoint start, ProcessTime& time) {
  const std::vector<ShardRange> ranges = ranges_of(weights_, reader, readers_.count);
  for (const ShardRange& part : ranges) {
    const checkpoint::RangeRead range{path_of(part.shard), seed_of(part.shard), part.offset, part.length};
    co_await checkpoint::read_range(lane, range, pattern_, time.bytes);
  }
  time.elapsed_s = to_seconds(lane.loop().now() - start);
  lane.meter().add_request(lane.loop().now() - start);
}

std::unique_ptr<Job> plan_job(const Request& request, const Site& site) {
  return std::make_unique<LoadJob>(request, site);
}

std::vector<Request> quick_requests(const QuickBudget& budget) {
  constexpr double kFullBytes = 16e9;
  // One write and three reads.
  const double bytes = std::min<double>(budget.bytes, budget.bytes_per_s * budget.seconds / 4);
  Request request{.workload = kName, .model = "llama3-8b-fp16"};
  LoadSettings settings;
  settings.data_dir.set(budget.folder);
  // Two digits, so that quick runs of one system mostly compare.
  settings.scale.set(std::stod(fmt::format("{:.2g}", std::clamp(0.95 * bytes / kFullBytes, 1e-5, 1.0))));
  settings.readers.set(4);
  settings.write_to(request.options);
  return {request};
}

void shrink_weights(Request& request, uint64_t /*slots*/) {
  LoadSettings small;
  LoadSettings asked;
  fill_settings(asked, request);
  if (!*asked.own_weights) small.scale.set(1e-4);
  small.repeats.set(1);
  small.write_to(request.options);
}

}  // namespace

Workload workload() {
  static constexpr SuiteSupport kInSuites = {.shrink = shrink_weights};
  return {.name = kName,
          .summary = "Read a model's weights cold, and time how soon a server is ready (what-if only)",
          .models = builtin_names(kModelsFolder),
          .actions = {Action::datasize, Action::run, Action::configview},
          .folder_flag = LoadSettings().data_dir.name(),
          .options = LoadSettings().flags(),
          .examples =
              "stoker whatif modelload llama3-70b-fp8 run -dd /mnt/models\n"
              "stoker whatif modelload run -dd /mnt/models --model-size 250GB -np 8\n"
              "stoker whatif modelload run -dd /mnt/models --tensor-parallel 8 --sweep "
              "strategy=eager,mmap,prefetch",
          .plan = plan_job,
          .quick = quick_requests,
          .clean = clean_file_set<claimed_weights>,
          .report = &report(),
          .suite = &kInSuites};
}

}  // namespace stoker::modelload
