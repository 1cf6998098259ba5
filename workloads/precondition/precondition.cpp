// A fresh, empty drive writes faster than it ever will again. This brings two systems to the same state.
#include "workloads/precondition/precondition.h"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <map>

#include "engine/base/files.h"
#include "engine/base/random.h"
#include "engine/base/units.h"
#include "engine/host/file_system.h"
#include "engine/run/run_flags.h"
#include "workloads/common/owned_folders.h"
#include "workloads/common/parameters.h"
#include "workloads/common/rewrite.h"
#include "workloads/common/suite_support.h"
#include "workloads/common/teamwork.h"
#include "workloads/precondition/ballast.h"
#include "workloads/precondition/report/report.h"

namespace stoker::precondition {
namespace {

constexpr const char* kName = "precondition";
constexpr double kFullest = 95;

Json parse_fill(const Value& typed, const Field& /*field*/) {
  std::string text = typed.text();
  if (text.ends_with('%')) text.pop_back();
  return Value(Value::Kind::scalar, typed.name(), typed.place(), text).number(1, kFullest);
}

struct PreconditionSettings : SettingTable {
  Text folder{this, kDataDirField};
  Switch direct{this, {.key = "o_direct"}, std::nullopt};  ///< --o-direct, as a file keeps it
  Parsed<double> fill{this,
                      {.key = "precondition.fill",
                       .flag = "--fill",
                       .argument = "PERCENT",
                       .help = "How full each file system is to be, others' files included"},
                      parse_fill};
  ByteSize size{this,
                {.key = "precondition.size",
                 .flag = "--size",
                 .range = {kMiB, 1024 * 1024 * kTiB},
                 .help = "How much to write, in place of --fill"}};
  Number passes{this,
                {.key = "precondition.passes",
                 .flag = "--passes",
                 .argument = "N",
                 .range = {0, 100},
                 .help = "Rewrite the files at least this many times"},
                2};
  Number steady_within{this,
                       {.key = "precondition.steady_within",
                        .flag = "--steady-within",
                        .argument = "PERCENT",
                        .range = {0.1, 1000},
                        .help = "How far five rounds' rates may drift"},
                       10};
  TimeSpan round_time{this,
                      {.key = "precondition.round_time",
                       .flag = "--round-time",
                       .range = {0.01, 86400},
                       .help = "The length of a round of rewriting"},
                      60};
  TimeSpan max_time{
      this,
      {.key = "precondition.max_time", .flag = "--max-time", .help = "Give up rewriting after this long"},
      12 * 3600};
  Count writers{this,
                {.key = "precondition.writers",
                 .flag = "--writers",
                 .range = {1, 4096},
                 .help = "Files that each host writes at once"},
                16};
};

/// The settings as plain values, for the writers' loops.
struct Goal {
  std::optional<double> fill_percent;
  std::optional<uint64_t> bytes;  ///< in place of a fill level, over all folders
  double passes = 0;
  double tolerance = 0;
  double round_s = 0;
  double longest_s = 0;
  uint64_t writers = 0;  ///< on each rank
};

Goal read_goal(const PreconditionSettings& settings, const StoreKind& store) {
  if (settings.fill.given() == settings.size.given()) {
    throw Refusal("precondition needs either --fill or --size.",
                  "Say how full, as in --fill 70, or how much.");
  }
  if (settings.fill.given() && !store.has_file_system)
    settings.fill.refuse("needs a file system's size.", "Give --size.");
  const Goal goal{.fill_percent = settings.fill.optional(),
                  .bytes = settings.size.optional(),
                  .passes = *settings.passes,
                  .tolerance = *settings.steady_within / 100,
                  .round_s = *settings.round_time,
                  .longest_s = *settings.max_time,
                  .writers = *settings.writers};
  if (goal.longest_s < kSteadyRounds * goal.round_s) {
    throw Refusal(fmt::format("--max-time leaves no room for the {} rounds that must agree.", kSteadyRounds),
                  "Raise it, or lower --round-time.");
  }
  return goal;
}

class PreconditionJob final : public Job {
 public:
  PreconditionJob(const Request& request, const Site& site) : rank_(site.rank) {
    require_whatif(request, "preconditioning");
    PreconditionSettings settings;
    fill_settings(settings, request);
    goal_ = read_goal(settings, request.store_kind());
    if (const RunFlags flags(request); flags.direct.given()) settings.direct.set(*flags.direct);
    plan_.configuration = settings.configuration();
    plan_.model = "files";
    plan_.direct = settings.direct.value_or(false);
    plan_.writes = true;
    plan_.hosts = site.hosts;
    plan_.units.assign(site.hosts.size(), goal_.writers);
    plan_.folders = place_folders(request, settings.folder.name(), kName, site);
    folders_.emplace(kName, claimed_ballast, plan_.folders, site.rank);
    const FolderGroups groups(plan_);
    peers_ = groups.peers(rank_);
    describe_plan(request.action == Action::configview ? 0 : choose_ballast(0, {}).bytes() * groups.count());
  }

  uint64_t useful_lanes() const override { return goal_.writers; }

  Task<void> preflight(Session& session) override {
    const std::vector<std::string> subfolders(1, kBallastFiles.subfolder);
    const uint64_t freed = co_await folders_->inspect(session, subfolders);
    const VolumeCounts elsewhere = co_await count_other_groups_folders(session);
    // Hosts may see one file system's free space at different moments, so the first of them decides.
    const Json own = choose_ballast(freed / folders_->group_count(), elsewhere);
    const std::vector<Json> all = co_await gather_json(session, own);
    ballast_ = all[peers_.front()].get<Ballast>();
    if (ballast_.count() == 0) {
      throw Refusal(fmt::format("{} is already that full, or too small, without any file of Stoker's.",
                                folders_->folders().front()),
                    "Raise --fill or --size, or free some space.");
    }
    if (!goal_.bytes) co_return;
    session.require_space(*goal_.bytes - std::min(freed, *goal_.bytes), ballast_.count(),
                          fmt::format("--size is {}", format_bytes(*goal_.bytes)),
                          "Lower it, or give --fill.");
  }

  Task<void> run(Session& session) override {
    const Json details = NumberedFiles::details(std::ranges::max(ballast_.files), ballast_.file_bytes);
    seed_ = co_await folders_->take_over(session, details);
    co_await folders_->make_subfolder(session, kBallastFiles.subfolder);
    const auto place = static_cast<uint64_t>(std::ranges::find(peers_, rank_) - peers_.begin());
    const Share writers{place * goal_.writers, goal_.writers};
    const UnitWork work = [this](Lane& lane, uint64_t writer) { return write_own(lane, writer); };
    const PhaseSpec fill{.name = "fill", .total_bytes = ballast_.bytes() / peers_.size()};
    co_await run_units(session, fill, writers, work);
    const Progress filled = co_await take_stock(session, 1);
    filled_bytes_ = filled.bytes;

    double spent_s = 0;
    while (!steady_ && spent_s < goal_.longest_s) {
      ++round_;
      const PhaseSpec round{.name = fmt::format("round {}", round_), .duration = from_seconds(goal_.round_s)};
      const TimePoint began = session.loop().now();
      co_await run_units(session, round, writers, work);
      const Progress done = co_await take_stock(session, to_seconds(session.loop().now() - began));
      spent_s += done.seconds;
      rewritten_bytes_ += done.bytes;
      rates_.push_back(done.bytes / done.seconds);
      steady_ = rewritten_bytes_ >= goal_.passes * filled_bytes_ && is_steady(rates_, goal_.tolerance);
    }
    const FileSystem after = file_system_of(folders_->folders().front());
    if (goal_.fill_percent || (session.storage().keeps_data() && is_folder(folders_->folders().front())))
      fill_ = ratio(static_cast<double>(after.total_bytes - after.free_bytes),
                    static_cast<double>(after.total_bytes));
    const Json outcome = {{"steady", steady_}};
    co_await folders_->finish(session, outcome);
  }

  Json evidence() const override {
    return {{"format_version", 1},
            {"filled_bytes", filled_bytes_},
            {"rewritten_bytes", rewritten_bytes_},
            {"rounds_bytes_per_s", rates_},
            {"steady", steady_},
            {"fill", fill_}};
  }

 private:
  /// Of all ranks together.
  struct Progress {
    double bytes = 0;
    double seconds = 0;
  };

  /// Folders, by volume_name().
  using VolumeCounts = std::map<std::string, uint64_t>;

  /// Hosts with folders of their own may still fill one file server together.
  Task<VolumeCounts> count_other_groups_folders(Session& session) const {
    Json own = Json::array();
    for (const std::string& folder : folders_->folders()) {
      if (goal_.fill_percent && folders_->leads()) own.push_back(volume_name(plan_, rank_, folder));
    }
    std::vector<Json> all = co_await gather_json(session, own);
    all.erase(all.begin() + peers_.front());
    VolumeCounts counts;
    for (const Json& names : all) {
      for (const Json& name : names) ++counts[name.get<std::string>()];
    }
    co_return counts;
  }

  Ballast choose_ballast(uint64_t freed, VolumeCounts elsewhere) const {
    const std::vector<std::string>& folders = folders_->folders();
    const uint64_t writers = goal_.writers * peers_.size();
    if (goal_.bytes) {
      const uint64_t each = *goal_.bytes / folders_->group_count() / folders.size();
      return divide_into_files(std::vector<uint64_t>(folders.size(), each), writers);
    }
    std::vector<FileSystem> file_systems;
    file_systems.reserve(folders.size());
    for (const std::string& folder : folders) {
      if (file_systems.emplace_back(file_system_of(folder)).is_memory())
        throw Refusal(fmt::format("{} is in memory, which filling would use up.", folder),
                      "Name a folder on drives.");
    }
    std::vector<VolumeSpace> volumes;
    volumes.reserve(folders.size());
    for (size_t i = 0; i < folders.size(); ++i) {
      const FileSystem& own = file_systems[i];
      const uint64_t here = std::ranges::count(file_systems, own.device, &FileSystem::device);
      volumes.push_back(
          {own.total_bytes, own.free_bytes, here + elsewhere[volume_name(plan_, rank_, folders[i])]});
    }
    return divide_into_files(bytes_to_reach(*goal_.fill_percent / 100, volumes, freed), writers);
  }

  void describe_plan(uint64_t bytes) {
    plan_.settings = {{"fill_percent", goal_.fill_percent},
                      {"size", goal_.bytes},
                      {"passes", goal_.passes},
                      {"steady_within", goal_.tolerance},
                      {"round_time_s", goal_.round_s}};
    plan_.tunables = {{"writers", goal_.writers}, {"o_direct", plan_.direct}};
    plan_.sizing = {{"total_bytes", bytes}};
    plan_.needs = {.space_bytes = bytes,
                   .write_bytes = static_cast<uint64_t>(static_cast<double>(bytes) * (1 + goal_.passes)),
                   .memory_bytes = goal_.writers * 2 * Storage::kPieceBytes,
                   .in_flight = goal_.writers};
    plan_.facts = {
        {"Fill", (goal_.fill_percent ? fmt::format("to {:g}%, with about ", *goal_.fill_percent) : "") +
                     format_bytes(bytes) + " of files that stay until `stoker clean`"},
        {"Rewrite", fmt::format("at least {:g} × their size, and until {} rounds of {} agree within {:g}%; "
                                "at most for {}",
                                goal_.passes, kSteadyRounds, format_seconds(goal_.round_s),
                                100 * goal_.tolerance, format_seconds(goal_.longest_s))}};
  }

  Task<Progress> take_stock(Session& session, double seconds) {
    const Json own = Json::array({written_.exchange(0), seconds});
    const std::vector<Json> all = co_await gather_json(session, own);
    Progress sum;
    for (const Json& part : all)
      sum = {sum.bytes + part[0].get<double>(), std::max(sum.seconds, part[1].get<double>())};
    co_return sum;
  }

  /// A writer has every `stride`-th file to itself. It makes them in order, and rewrites them at random.
  Task<void> write_own(Lane& lane, uint64_t writer) {
    const uint64_t stride = goal_.writers * peers_.size();
    const uint64_t own = writer < ballast_.count() ? divide_up(ballast_.count() - writer, stride) : 0;
    const TimePoint end = lane.loop().now() + from_seconds(goal_.round_s);
    Random random(derive_seed(derive_seed(seed_, round_), rank_ * stride + writer));
    for (uint64_t done = 0; round_ == 0 ? done < own : own > 0 && lane.loop().now() < end; ++done) {
      const uint64_t file = writer + stride * (round_ == 0 ? done : random.below(own));
      co_await write_file_number(lane, file, random.below(kToEnd));
      co_await lane.loop().yield();
    }
  }

  Task<void> write_file_number(Lane& lane, uint64_t file, uint64_t generation) {
    size_t folder = 0;
    while (file >= ballast_.files[folder]) file -= ballast_.files[folder++];
    const std::string name = kBallastFiles.name(file);
    const std::string path = folders_->path_of(folder, kBallastFiles.subfolder, name);
    Rewrite content(file_seed(seed_, kBallastFiles.subfolder, name), generation, ballast_.file_bytes);
    const WriteSpec spec{.request_bytes = Storage::kPieceBytes,
                         .direct = plan_.direct,
                         .drop_cache = !plan_.direct,
                         .replace = round_ > 0};
    const TimePoint began = lane.loop().now();
    co_await lane.storage().write(path, content, spec);
    lane.meter().add_request(lane.loop().now() - began);
    written_ += ballast_.file_bytes;
  }

  Goal goal_;
  int rank_;
  std::vector<int> peers_;  ///< the ranks that share this one's folders
  std::optional<OwnedFolders> folders_;
  Ballast ballast_;
  uint64_t seed_ = 0;
  uint64_t round_ = 0;                 ///< 0 while filling
  std::atomic<uint64_t> written_ = 0;  ///< by this rank, in this round
  double filled_bytes_ = 0;
  double rewritten_bytes_ = 0;
  std::vector<double> rates_;
  bool steady_ = false;
  std::optional<double> fill_;
};

std::unique_ptr<Job> plan_precondition(const Request& request, const Site& site) {
  return std::make_unique<PreconditionJob>(request, site);
}

void shrink_fill(Request& request, uint64_t slots) {
  PreconditionSettings small;
  small.fill.reset();
  small.size.set(8 * kMiB * slots);
  small.passes.set(1);
  small.steady_within.set(1000);
  small.round_time.set(0.05);
  small.max_time.set(10);
  small.writers.set(2);
  small.write_to(request.options);
}

}  // namespace

Workload workload() {
  static constexpr SuiteSupport kInSuites = {.shrink = shrink_fill};
  return {.name = kName,
          .summary =
              "Fill storage with files to a level, and rewrite them until the rate is steady (what-if only)",
          .actions = {Action::datasize, Action::run, Action::configview},
          .stores = store_words([](const StoreKind& store) { return store.keeps_data; }),
          .folder_flag = std::string(kDataDirField.flag),
          .options = PreconditionSettings().flags(),
          .examples = "stoker whatif precondition run -dd /mnt/nvme --fill 70",
          .plan = plan_precondition,
          .clean = clean_file_set<claimed_ballast>,
          .report = &report(),
          .suite = &kInSuites,
          .prepares_drives = true};
}

}  // namespace stoker::precondition
