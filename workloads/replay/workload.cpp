#include "workloads/common/workload.h"

#include <fcntl.h>
#include <fmt/core.h>

#include <algorithm>

#include "engine/async/group.h"
#include "engine/async/offload.h"
#include "engine/base/text.h"
#include "engine/base/units.h"
#include "engine/run/run_flags.h"
#include "engine/storage/meter.h"
#include "reporting/metrics/replays.h"
#include "workloads/capture/foreign.h"
#include "workloads/common/file_set.h"
#include "workloads/common/folder_claims.h"
#include "workloads/common/parameters.h"
#include "workloads/replay/player.h"
#include "workloads/replay/report/report.h"

namespace stoker::replay {
namespace {

constexpr const char* kName = "replay";

struct ReplaySettings : SettingTable {
  Text data_dir{this, kDataDirField};
  Text trace{this,
             {.key = "trace",
              .flag = "--trace",
              .argument = "TRACE",
              .help = "From `stoker capture`, strace or DFTracer"}};
  Text traced_dir{this,
                  {.key = "traced_dir",
                   .flag = "--traced-dir",
                   .argument = "DIR",
                   .help = "For strace's or DFTracer's log: the folder of the job's data"}};
};

Task<Removed> remove_all(Session& session, const Claim& claim) {
  return remove_stand_ins(session, claim, false);
}

class ReplayJob final : public Job {
 public:
  ReplayJob(const Request& request, const Site& site, const ReplaySettings& settings)
      : generates_(request.action == Action::datagen) {
    plan_.model = "job";
    plan_.configuration = settings.configuration();
    plan_.hosts = site.hosts;
    plan_.units = {1};
    plan_.folders = place_folders(request, settings.data_dir.name(), kName, site);
    if (request.action == Action::configview) return;
    if (site.hosts.size() > 1 || plan_.folders[0].size() > 1)
      throw Refusal("a replay runs on one host, in one folder, as its job did.",
                    "For more, run the workload that `stoker profile --output` writes.");
    trace_ =
        std::make_unique<capture::OpenedTrace>(std::vector{*settings.trace}, settings.traced_dir.optional());
    survey_ = capture::survey(trace_->path());
    require_calls(survey_, *settings.trace);
    if (survey_.most_threads > Player::kMostThreads)
      settings.trace.refuse(
          fmt::format("has {} at once, and the limit is 2,000.", plural(survey_.most_threads, "thread")),
          "Trace a smaller job.");
    folder_ = plan_.folders[0].at(0);
    claims_ = std::make_unique<FolderClaims>(kName, plan_.folders[0]);
    describe(*settings.trace);
  }

  uint64_t useful_lanes() const override { return generates_ ? 16 : 1; }

  Task<void> preflight(Session& session) override {
    if (!session.storage().keeps_data()) co_return;
    co_await claims_->inspect(session);
    const std::optional<Claim> manifest = co_await read_claim(session.storage(), folder_, kManifestFile);
    if (!generates_ && (!manifest || manifest->workload != kName ||
                        lookup(manifest->details, "digest") != plan_.settings["digest"])) {
      throw Refusal(fmt::format("{} does not hold the files of this trace.", printable(folder_)),
                    "Make them first, with `datagen` in place of `run`.");
    }
    if (!generates_) {
      claims_->lock(session, 0, plan_.writes);
      claim_ = manifest.value_or(Claim());
    }
    if (!generates_ || !claims_->earlier(0))
      session.require_space(plan_.needs.space_bytes, plan_.needs.files, "the job's files",
                            "Free some space, or trace fewer steps.");
  }

  Task<void> run(Session& session) override { return generates_ ? generate(session) : replay(session); }

  Task<void> tidy(Session& session) override {
    if (!generates_ && plan_.writes && session.storage().keeps_data())
      co_await remove_stand_ins(session, claim_, true);
  }

  Json evidence() const override { return generates_ ? Json() : Json(record_); }

 private:
  void describe(const std::string& name) {
    uint64_t first_reads = 0;
    uint64_t inputs = 0;
    uint64_t input_bytes = 0;
    for (const capture::FileUse& file : survey_.files) {
      plan_.writes =
          plan_.writes || generates_ || (file.changes && (file.existed || file.opens > 0 || file.is_folder));
      if (!file.existed || file.is_folder) continue;
      ++inputs;
      input_bytes += file.size;
      if (!file.changes) first_reads += std::min(file.read_bytes, file.read_end);
      if (file.changes == generates_) continue;
      ++plan_.needs.files;
      plan_.needs.space_bytes += file.size;
    }
    record_.traced_duration_s = static_cast<double>(survey_.end.duration_ns) / 1e9;
    plan_.settings = {{"digest", fmt::format("{:016x}", survey_.digest)}, {"calls", survey_.calls}};
    kFirstReadShare.slot(plan_.sizing) =
        ratio(static_cast<double>(first_reads), static_cast<double>(survey_.read_bytes));
    plan_.needs.read_bytes = generates_ ? 0 : survey_.read_bytes;
    plan_.needs.write_bytes = generates_ ? plan_.needs.space_bytes : survey_.write_bytes;
    plan_.needs.in_flight = generates_ ? 16 : survey_.most_threads;
    plan_.facts = {
        {"Trace",
         fmt::format("{}: {} of {} in {}", printable(file_name(name)), plural(survey_.calls, "call"),
                     plural(survey_.last_calls.size(), "thread"), format_seconds(record_.traced_duration_s))},
        {"Files",
         fmt::format("{}, {}", format_count(inputs), format_bytes(static_cast<double>(input_bytes)))}};
    if (!generates_ && first_reads < survey_.read_bytes / 10 * 9)
      plan_.facts.push_back(
          {"Cache",
           "the job reads some bytes again, and this host's memory may serve those as it would for the job"});
  }

  Task<void> generate(Session& session) {
    const Json details = {{"owner", fmt::format("{:016x}", fresh_seed())},
                          {"digest", plan_.settings["digest"]}};
    const FolderClaims::Details same = [&](size_t) { return Json(details); };
    const ClaimRemover remover = remove_all;
    const bool keeps_data = session.storage().keeps_data();
    if (keeps_data) co_await claims_->take(session, same, remover);
    const StandIns stand_ins(survey_.files, folder_, lookup_text(details, "owner"));
    co_await stand_ins.make(session, false);
    if (keeps_data) co_await claims_->finish(session.storage(), same);
  }

  Task<void> replay(Session& session) {
    for (const Finding& finding : survey_.findings()) session.note(finding);
    const StandIns stand_ins(survey_.files, folder_, lookup_text(claim_.details, "owner"));
    Descriptor root;
    if (session.storage().keeps_data()) {
      // A killed run may have left its writes.
      if (plan_.writes) co_await remove_stand_ins(session, claim_, true);
      co_await stand_ins.make(session, true);
      std::vector<uint32_t> inputs = stand_ins.existing(false);
      std::ranges::copy(stand_ins.existing(true), std::back_inserter(inputs));
      const FileList list{inputs.size(), [&](uint64_t at) {
                            return join_path(stand_ins.root(), stand_ins.name(inputs[at]));
                          }};
      co_await session.empty_cache(list, 0);
      root = Descriptor(open(stand_ins.root().c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
      if (!root)
        throw Failure(fmt::format("cannot open {}: {}.", stand_ins.root(), errno_text(errno)),
                      "Run `datagen` again.");
    }
    Player player(trace_->path(), survey_, stand_ins, root.get());
    const PhaseSpec phase{.name = "replaying", .total_work = survey_.calls};
    const LaneWork work = [&](Lane& lane) { return play(lane, player); };
    co_await session.run_phase(phase, work);
  }

  Task<void> play(Lane& lane, Player& player) {
    bool ended = false;
    TaskGroup group(lane.loop());
    group.spawn(wait_for_end(lane, player, ended));
    group.spawn(keep_counting(lane, player, ended));
    co_await group.join();
  }

  Task<void> wait_for_end(Lane& lane, Player& player, bool& ended) {
    const std::function<void()> playing = [&] { record_.duration_s = to_seconds(player.play()); };
    co_await offload(lane.loop(), playing);
    ended = true;
  }

  /// The player's threads cannot use the lane's meter, so this passes on what they did.
  Task<void> keep_counting(Lane& lane, Player& player, const bool& ended) {
    std::unique_ptr<Meter::Operation> waiting;
    std::vector<Player::Done> calls;
    try {
      for (bool last = false; !last;) {
        co_await lane.loop().sleep_for(std::chrono::milliseconds(10));
        last = ended;
        player.collect(calls);
        if (!waiting)
          waiting = std::make_unique<Meter::Operation>(lane.meter(), Meter::Kind::transfer, folder_);
        count(calls, lane.meter(), *waiting);
        if (!player.is_calling() || !calls.empty()) waiting.reset();
      }
    } catch (const Stopped&) {
      player.stop();
      throw;
    }
  }

  void count(const std::vector<Player::Done>& calls, Meter& meter, Meter::Operation& operation) {
    using capture::Op;
    Histogram& reads = meter.histogram("read");
    Histogram& writes = meter.histogram("write");
    Histogram& opens = meter.histogram("open");
    Histogram& flushes = meter.histogram("sync");
    Histogram& others = meter.histogram("other");
    for (const auto& [made, late] : calls) {
      (made.op == Op::read    ? reads
       : made.op == Op::write ? writes
       : made.op == Op::open  ? opens
       : made.op == Op::sync  ? flushes
                              : others)
          .record(made.took);
      record_.lateness.record(late);
      record_.calls_s += to_seconds(made.took);
      record_.diverged += made.diverged ? 1 : 0;
      record_.opens += made.opens_file ? 1 : 0;
      if (made.bytes == 0) continue;
      meter.add_request(made.took);
      (made.op == Op::read ? record_.read_bytes : record_.write_bytes) += made.bytes;
      made.op == Op::read ? operation.read(made.bytes) : operation.wrote(made.bytes);
    }
    record_.calls += calls.size();
    meter.add_work(calls.size());
  }

  bool generates_;
  std::unique_ptr<capture::OpenedTrace> trace_;
  capture::Survey survey_;
  std::string folder_;
  std::unique_ptr<FolderClaims> claims_;
  Claim claim_;
  ReplayRecord record_;
};

std::unique_ptr<Job> make_replay_job(const Request& request, const Site& site) {
  require_whatif(request, "a job's replay");
  ReplaySettings settings;
  fill_settings(settings, request);
  if (!request.model.empty())
    throw Refusal(fmt::format("a replay has no model, but '{}' is named.", printable(request.model)),
                  "Give the trace with --trace.");
  const RunFlags flags(request);
  for (const Switch* flag : {&flags.direct, &flags.verify}) {
    if (**flag) flag->refuse("does not apply to a replay, which makes the job's own calls.", "Leave it out.");
  }
  return std::make_unique<ReplayJob>(request, site, settings);
}

}  // namespace

Workload workload() {
  return {.name = kName,
          .summary = "Your own job's calls again, from a trace, on files that stand in for its own",
          .model_word = "",
          .actions = {Action::datagen, Action::run, Action::configview},
          .stores = store_words([](const StoreKind& store) { return !store.has_objects; }),
          .folder_flag = ReplaySettings().data_dir.name(),
          .options = ReplaySettings().flags(),
          .examples =
              "stoker whatif replay datagen --trace job.trace -dd /mnt/nvme\n"
              "stoker whatif replay run --trace job.trace -dd /mnt/nvme",
          .plan = make_replay_job,
          .clean = remove_all,
          .report = &report()};
}

}  // namespace stoker::replay
