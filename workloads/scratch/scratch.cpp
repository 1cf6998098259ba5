// Sustained mixed traffic. Each process cycles through files of its own, and nothing is written before
// the clock starts, so a drive's write cache runs out in plain view.
#include "workloads/scratch/scratch.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "engine/base/builtin.h"
#include "engine/base/random.h"
#include "engine/base/units.h"
#include "engine/host/file_system.h"
#include "engine/promises/keeper.h"
#include "engine/run/run_flags.h"
#include "workloads/common/numbered_files.h"
#include "workloads/common/owned_folders.h"
#include "workloads/common/parameters.h"
#include "workloads/common/rewrite.h"
#include "workloads/common/suite_support.h"
#include "workloads/common/teamwork.h"
#include "workloads/scratch/report/report.h"

namespace stoker::scratch {
namespace {

constexpr const char* kName = "scratch";
constexpr const char* kModelsFolder = "workloads/scratch";
constexpr NumberedFiles kFiles{"files", "scratch"};
constexpr uint64_t kSmallestFile = 64 * kKiB;

struct ScratchSettings : SettingTable {
  Text folder{this, kDataDirField};
  Switch direct{this, {.key = "o_direct"}, std::nullopt};  ///< --o-direct, as a file keeps it
  TimeSpan duration{this,
                    {.key = "scratch.duration",
                     .flag = "--duration",
                     .range = {0, kYearSeconds, true},
                     .role = Role::setting,
                     .saved_as = "duration",
                     .help = "How long to run"},
                    600};
  ByteSize working_set{this,
                       {.key = "scratch.working_set",
                        .flag = "--working-set",
                        .range = {kSmallestFile, 1024 * kTiB},
                        .role = Role::setting,
                        .saved_as = "working_set",
                        .help = "The most that is on the storage at once"},
                       64 * kGiB};
  ByteSize file_size{this,
                     {.key = "scratch.file_size",
                      .range = {kSmallestFile, kTiB},
                      .role = Role::setting,
                      .saved_as = "file_size"},
                     64 * kMiB};
  ByteSize request_size{
      this, {.key = "scratch.request_size", .role = Role::setting, .saved_as = "request_size"}, kMiB};
  Number read_percent{this,
                      {.key = "scratch.read_percent",
                       .flag = "--read-percent",
                       .argument = "PERCENT",
                       .range = {0, 99},
                       .role = Role::setting,
                       .saved_as = "read_percent",
                       .help = "The share of bytes that are read"},
                      50};
  Count processes{this,
                  {.key = "scratch.num_processes",
                   .flag = "--num-processes",
                   .alias = "-np",
                   .range = {1, kMostProcesses},
                   .role = Role::tunable,
                   .saved_as = "num_processes",
                   .help = "Workers over all hosts"},
                  8};
  ByteSize drive_capacity{
      this,
      {.flag = "--drive-capacity",
       .range = {kMiB, 1024 * 1024 * kTiB},
       .help = "Of all the drives, for writes per day (default: the file system's size)"}};
};

FileSet claimed_files(const Claim& claim) { return kFiles.claimed(claim); }

class ScratchJob final : public Job {
 public:
  ScratchJob(const Request& request, const Site& site);

  uint64_t useful_lanes() const override { return own_.count; }
  Task<void> preflight(Session& session) override;
  Task<void> run(Session& session) override;
  Task<void> tidy(Session& session) override;
  Json evidence() const override { return {{"capacity_bytes", capacity_bytes_}}; }

 private:
  void divide_working_set(ScratchSettings& settings);
  void describe_plan();
  void measure_capacity();
  Task<void> churn(Lane& lane, uint64_t process, TimePoint end);
  Task<void> touch(Lane& lane, uint64_t process, uint64_t generation, bool reading);

  uint64_t file_count() const { return processes_ * files_each_; }

  double duration_s_ = 0;
  double read_percent_ = 0;
  uint64_t processes_ = 0;
  uint64_t files_each_ = 0;
  uint64_t file_bytes_ = 0;
  uint64_t request_bytes_ = 0;
  bool verify_ = false;
  bool on_own_drives_ = false;  ///< whether this rank is the one to say how large its file systems are
  Share own_;
  std::optional<OwnedFolders> folders_;
  std::optional<uint64_t> seed_;  ///< once the folders are claimed
  bool all_ranks_ended_ = false;
  std::optional<uint64_t> capacity_bytes_;
};

ScratchJob::ScratchJob(const Request& request, const Site& site) {
  require_whatif(request, "scratch workload");
  const ModelFile profile = load_model_file(kModelsFolder, request.model.empty() ? "mixed" : request.model);
  ScratchSettings settings;
  fill_settings(settings, request, profile.tree);
  divide_working_set(settings);
  const RunFlags flags(request);
  verify_ = *flags.verify;
  plan_.model = profile.name;
  if (flags.direct.given()) settings.direct.set(*flags.direct);
  plan_.direct = settings.direct.value_or(false);
  plan_.settings = settings.saved(Role::setting);
  plan_.tunables = settings.saved(Role::tunable);
  plan_.tunables["o_direct"] = plan_.direct;
  if (settings.drive_capacity.given()) plan_.tunables["drive_capacity"] = *settings.drive_capacity;
  plan_.configuration = settings.configuration();
  plan_.direct_unit_bytes = request_bytes_;
  plan_.direct_unit = settings.request_size.name();
  plan_.writes = true;
  plan_.hosts = site.hosts;
  plan_.units = place_units(processes_, site, "scratch worker");
  plan_.folders = place_folders(request, settings.folder.name(), kName, site);
  folders_.emplace(kName, claimed_files, plan_.folders, site.rank);
  own_ = share_of(plan_, site.rank);
  on_own_drives_ = request.store_kind().has_file_system && folders_->leads();
  describe_plan();
}

/// Leaves in the table the sizes that whole files allow.
void ScratchJob::divide_working_set(ScratchSettings& settings) {
  duration_s_ = *settings.duration;
  read_percent_ = *settings.read_percent;
  processes_ = *settings.processes;
  request_bytes_ = read_request_size(settings.request_size.typed(), *settings.request_size);
  const uint64_t bytes_each = *settings.working_set / processes_;
  if (bytes_each < kSmallestFile) {
    settings.working_set.refuse(fmt::format("is too small for {}.", plural(processes_, "worker")),
                                fmt::format("Give at least {}.", format_bytes(processes_ * kSmallestFile)));
  }
  file_bytes_ = std::min(*settings.file_size, bytes_each) / kDirectAlignment * kDirectAlignment;
  files_each_ = bytes_each / file_bytes_;
  settings.file_size.set(file_bytes_);
  settings.working_set.set(file_count() * file_bytes_);
  if (file_count() > NumberedFiles::kMost) {
    settings.working_set.refuse(fmt::format("takes {} files, and the most is {}.", format_count(file_count()),
                                            format_count(NumberedFiles::kMost)),
                                "Raise scratch.file_size with --params.");
  }
}

void ScratchJob::describe_plan() {
  const uint64_t bytes = file_count() * file_bytes_;
  plan_.sizing = {{"total_bytes", bytes}, {"files", file_count()}};
  plan_.needs = {.files = file_count(),
                 .space_bytes = bytes,
                 .seconds = duration_s_,
                 .memory_bytes = own_.count * 2 * std::min(file_bytes_, request_bytes_),
                 .in_flight = own_.count};
  plan_.facts = {{"Working set", fmt::format("{} in {}, removed afterwards", format_bytes(bytes),
                                             plural(file_count(), "file"))},
                 {"Load", fmt::format("{}, {}% reads, as fast as the storage goes",
                                      plural(processes_, "worker"), read_percent_)},
                 {"Wear", fmt::format("{} written for each GiB/s of writes that it sustains",
                                      format_bytes(duration_s_ * kGiB))}};
}

void ScratchJob::measure_capacity() {
  std::map<uint64_t, uint64_t> bytes_by_device;
  for (const std::string& folder : folders_->folders()) {
    const FileSystem file_system = file_system_of(folder);
    bytes_by_device[file_system.device] = file_system.total_bytes;
  }
  uint64_t total = 0;
  for (const auto& [device, bytes] : bytes_by_device) total += bytes;
  if (total > 0) capacity_bytes_ = total;
}

Task<void> ScratchJob::preflight(Session& session) {
  const std::vector<std::string> subfolders(1, kFiles.subfolder);
  const uint64_t freed = co_await folders_->inspect(session, subfolders);
  const uint64_t bytes = plan_.needs.space_bytes;
  session.require_space(bytes - std::min(freed, bytes), file_count(),
                        fmt::format("the working set takes {}", format_bytes(bytes)),
                        "Or lower --working-set.");
  if (on_own_drives_ && session.storage().keeps_data()) measure_capacity();
}

Task<void> ScratchJob::run(Session& session) {
  const Json details = NumberedFiles::details(file_count(), file_bytes_);
  seed_ = co_await folders_->take_over(session, details);
  co_await folders_->make_subfolder(session, kFiles.subfolder);
  const PhaseSpec phase{.name = "mixed reads and writes", .duration = from_seconds(duration_s_)};
  const UnitWork work = [&](Lane& lane, uint64_t process) {
    return churn(lane, process, lane.loop().now() + phase.duration);
  };
  co_await run_units(session, phase, own_, work);
  co_await session.cluster().barrier(session.loop());
  all_ranks_ended_ = true;
}

Task<void> ScratchJob::tidy(Session& session) {
  if (!seed_) co_return;
  const FileSet files = kFiles.set(*seed_, file_count(), file_bytes_);
  if (all_ranks_ended_ || FolderGroups(plan_).peers(session.cluster().rank()).size() == 1) {
    co_await folders_->release(session, files);
  } else {
    // Another rank may yet create a file, which without the claim could never be cleaned.
    co_await folders_->remove(session, files);
  }
}

Task<void> ScratchJob::churn(Lane& lane, uint64_t process, TimePoint end) {
  Random random(derive_seed(0, process));
  uint64_t writes = 0;
  // Reads are owed at a steady rate, from a random start so that the processes do not move in step.
  double reads_owed = random.uniform();
  while (lane.loop().now() < end) {
    const bool reading = writes > 0 && reads_owed >= 1;
    reads_owed += read_percent_ / 100 - (reading ? 1 : 0);
    const uint64_t generation = reading ? writes - 1 - random.below(std::min(writes, files_each_)) : writes++;
    co_await touch(lane, process, generation, reading);
    co_await lane.loop().yield();
  }
}

/// Writes, or reads back, the process's file number `generation`, which takes the place of its oldest.
Task<void> ScratchJob::touch(Lane& lane, uint64_t process, uint64_t generation, bool reading) {
  const std::string name = kFiles.name(process * files_each_ + generation % files_each_);
  const std::string path = folders_->path_of(process, kFiles.subfolder, name);
  Rewrite content(file_seed(seed_.value_or(0), kFiles.subfolder, name), generation, file_bytes_);
  KeptStorage* const kept = reading ? nullptr : KeptStorage::of(lane.storage());
  if (kept != nullptr) co_await kept->retire(path);
  const TimePoint began = lane.loop().now();
  if (reading) {
    Verifier verifier(content, path);
    const OpenSpec how{.direct = plan_.direct, .drop_cache = !plan_.direct};
    const ReadSpec spec{
        .length = file_bytes_, .request_bytes = request_bytes_, .sink = verify_ ? &verifier : nullptr};
    co_await lane.storage().read(path, how, spec);
  } else {
    const WriteSpec spec{
        .request_bytes = request_bytes_, .direct = plan_.direct, .replace = generation >= files_each_};
    co_await lane.storage().write(path, content, spec);
  }
  const Duration latency = lane.loop().now() - began;
  lane.meter().histogram(reading ? "file_read" : "file_write").record(latency);
  lane.meter().add_request(latency);
}

std::unique_ptr<Job> plan_job(const Request& request, const Site& site) {
  return std::make_unique<ScratchJob>(request, site);
}

std::vector<Request> quick_requests(const QuickBudget& budget) {
  Request request{.workload = kName, .model = "mixed"};
  ScratchSettings settings;
  settings.folder.set(budget.folder);
  settings.working_set.set(std::max(budget.bytes, kMiB));
  settings.duration.set(std::round(10 * std::max(budget.seconds, 0.5)) / 10);
  settings.file_size.set(16 * kMiB);
  settings.write_to(request.options);
  return {request};
}

void keep_churning(Request& run, const MixSpan& span) {
  ScratchSettings settings;
  settings.duration.set(span.ample_s());
  settings.write_to(run.options);
}

void shrink_scratch(Request& request, uint64_t slots) {
  ScratchSettings small;
  small.duration.set(1);
  small.processes.set(slots);
  small.file_size.set(kMiB);
  small.request_size.set(64 * kKiB);
  small.working_set.set(8 * kMiB * slots);
  small.write_to(request.options);
}

}  // namespace

Workload workload() {
  static constexpr SuiteSupport kInSuites = {.shrink = shrink_scratch};
  return {.name = kName,
          .summary = "Mix reads and writes for a set time, and look for a drop in the rate (what-if only)",
          .model_word = "PROFILE",
          .models = builtin_names(kModelsFolder),
          .actions = {Action::datasize, Action::run, Action::configview},
          .folder_flag = std::string(kDataDirField.flag),
          .options = ScratchSettings().flags(),
          .examples = "stoker whatif scratch run -dd /mnt/scratch --duration 30min --working-set 500GB",
          .plan = plan_job,
          .quick = quick_requests,
          .clean = clean_file_set<claimed_files>,
          .last_for = keep_churning,
          .report = &report(),
          .suite = &kInSuites};
}

}  // namespace stoker::scratch
