#include "workloads/checkpoint/job.h"

#include <fmt/core.h>

#include <algorithm>

#include "engine/async/offload.h"
#include "engine/base/log.h"
#include "engine/base/text.h"
#include "engine/storage/direct_buffers.h"
#include "workloads/checkpoint/hook.h"
#include "workloads/checkpoint/plan.h"
#include "workloads/checkpoint/torch_dcp.h"
#include "workloads/common/holes.h"
#include "workloads/common/teamwork.h"

namespace stoker::checkpoint {
namespace {

constexpr const char* kWriteFirst = "Write them first, with the same options and --num-checkpoints-write 10.";

std::string layout_text(const Layout& layout) {
  return fmt::format("{} from {} of {} processes at scale {}{}", format_bytes(layout.total_bytes()),
                     layout.processes, layout.job_processes, layout.scale,
                     layout.is_torch_dcp ? " in the layout torch_dcp" : "");
}

std::string host_names(const Plan& plan) {
  std::vector<std::string> names;
  for (const Host& host : distinct_hosts(plan.hosts)) names.push_back(host.name);
  return join(names, ",");
}

/// In the series, one process's save or restore is a request.
Task<void> transfer_process(Lane& lane, const Target& target, bool saving, uint64_t process, TimePoint start,
                            ProcessTime& time) {
  const auto transfer = saving ? save_process : load_process;
  co_await transfer(lane, target, process, start, time);
  lane.meter().add_request(lane.loop().now() - start);
  if (saving) co_await commit_save(lane, target, process, time);
}

Task<void> stock_lane(Lane& lane, const RunOptions& options, Share own, bool saving) {
  DirectBuffers* const buffers = DirectBuffers::of(lane.storage());
  if (buffers == nullptr) co_return;
  const uint64_t each = saving ? 2 : options.pattern.read_streams;
  const Share share = lane.share_of(own);
  std::vector<uint64_t> sizes;
  for (uint64_t process = share.first; process < share.end(); ++process) {
    const uint64_t bytes =
        (saving ? save_memory : load_memory)(options.layout, options.pattern, {process, 1});
    if (bytes > 0) sizes.insert(sizes.end(), each, bytes / each);
  }
  buffers->stock(sizes);
}

/// Direct buffers take gibibytes, and the first touch of those can take longer than a transfer.
Task<void> stock_buffers(Session& session, const RunOptions& options, Share own, bool saving) {
  if (!options.pattern.direct) co_return;
  const PhaseSpec phase{.name = "preparing buffers", .timed = false};
  const LaneWork work = [&](Lane& lane) { return stock_lane(lane, options, own, saving); };
  co_await session.run_phase(phase, work);
}

Task<void> refuse_hollow_checkpoint(Storage& storage, const std::string& path, const Entry& entry) {
  if (!may_have_holes(entry)) co_return;
  RandomContent never_zero(0, entry.size);
  const bool hollow = co_await is_hollow(storage, path, entry, never_zero);
  if (!hollow) co_return;
  throw Refusal(
      fmt::format("{} has holes where its data should be. Reading them never reaches the storage.", path),
      "Write the checkpoints again.");
}

}  // namespace

CheckpointJob::CheckpointJob(const Request& request, const Site& site)
    : options_(read_options(request)), rank_(site.rank), has_objects_(request.store_kind().has_objects) {
  plan_ = make_plan(options_, request, site);
  dcp::check_plan(options_.layout, options_.pattern, plan_.folders);
  folders_.emplace(kWorkloadName, claimed_checkpoints, plan_.folders, rank_);
  if (options_.has_hook()) folders_->claims().keep_own_locks();
  own_ = share_of(plan_, rank_);
  shift_ = rank_shift(options_, plan_);
  on_storage_ = {options_.writes - options_.kept() + 1, options_.kept()};
  if (options_.writes == 0) on_storage_.count = options_.reads;
  evidence_.first_process = own_.first;
}

Target CheckpointJob::target_at(uint64_t step) const {
  return {options_.layout, options_.pattern, *folders_, seed_, step_folder(1, step)};
}

Task<void> CheckpointJob::preflight(Session& session) {
  if (options_.writes == 0) {
    if (session.storage().keeps_data()) co_await find_earlier_saves(session);
    co_return;
  }
  const std::vector<std::string> subfolders = step_folders({}, {.count = options_.writes});
  const uint64_t freed = co_await folders_->inspect(session, subfolders);
  const Needs& needs = plan_.needs;
  const uint64_t each = options_.layout.total_bytes();
  session.require_space(
      needs.space_bytes - std::min(freed, needs.space_bytes), needs.files,
      fmt::format("keeping {} of {} takes {}{}", plural(needs.space_bytes / each, "checkpoint"),
                  format_bytes(each), format_bytes(needs.space_bytes),
                  freed == 0 ? "" : fmt::format(", less the {} that they replace", format_bytes(freed))),
      "Or use --keep-last or --scale in a what-if run.");
}

Task<void> CheckpointJob::find_earlier_saves(Session& session) {
  const std::string where = join(folders_->folders(), ", ");
  const auto refuse_empty = [&] {
    throw Refusal(fmt::format("the run would read {}, but {} holds 0 that a run of Stoker finished writing.",
                              plural(options_.reads, "checkpoint"), where),
                  kWriteFirst);
  };
  std::optional<Claim> stated = co_await folders_->find_finished(session, true);
  const Json has_manifest = stated.has_value();
  const std::vector<Json> answers = co_await gather_json(session, has_manifest);
  const bool ran_to_its_end = std::ranges::min(answers).get<bool>();
  if (!stated) {
    // A manifest that is there and does not count is torn, or another set's.
    const std::string manifest = join_path(folders_->folders().back(), kManifestFile);
    const std::optional<Entry> odd = co_await session.storage().stat(manifest);
    if (!odd) stated = co_await folders_->find_claimed(session);
  }
  if (!stated) refuse_empty();
  const Value details = claim_details(*stated);
  const Layout written = read_layout(details["layout"]);
  if (layout_details(written) != layout_details(options_.layout)) {
    throw Refusal(fmt::format("the checkpoints in {} are {}, but this run would read {}.", where,
                              layout_text(written), layout_text(options_.layout)),
                  "Use the model, --num-processes, --layout and --scale that wrote them.");
  }
  seed_ = details["seed"].integer();
  uint64_t saved = details["steps"]["count"].integer(1, kMostCheckpoints);
  if (ran_to_its_end) {
    const uint64_t kept = details["kept"].integer(1, static_cast<int64_t>(saved));
    on_storage_ = {saved - kept + 1, kept};
    evidence_.saves_finished = details["finished"].number();
  } else {
    on_storage_ = co_await find_finished_steps(session, saved);
    if (on_storage_.count == 0) refuse_empty();
    if (rank_ == 0)
      log::info(fmt::format("The run that wrote them ended after {} of {}.", on_storage_.end() - 1,
                            plural(saved, "save")));
    saved = on_storage_.end() - 1;
  }
  if (saved < options_.reads) {
    throw Refusal(fmt::format("the run would read {}, but {} holds {}.", plural(options_.reads, "checkpoint"),
                              where, saved),
                  fmt::format("Add --num-checkpoints-read {}, or write more first.", saved));
  }
  evidence_.earlier_saves = saved;
  for (uint64_t i = 0; i < std::min(on_storage_.count, options_.reads); ++i) {
    co_await require_whole_files(session, on_storage_.first + i);
  }
}

/// An object is there only once it is whole. A file has its size before it is flushed, but the next step's
/// folder is made only after every rank's flushes.
Task<bool> CheckpointJob::is_finished(Storage& storage, uint64_t step) {
  const std::string next = join_path(folders_->folders().front(), step_folder(1, step + 1));
  if (!has_objects_) {
    const std::optional<Entry> entry = co_await storage.stat(next);
    if (!entry) co_return false;
  }
  const Target target = target_at(step);
  for (uint64_t process = own_.first; process < own_.end(); ++process) {
    const std::vector<FileSpec> files = options_.layout.files_of(source_of(process));
    for (const FileSpec& file : files) {
      const std::string path = target.path(source_of(process), file);
      const std::optional<Entry> entry = co_await storage.stat(path);
      if (!entry || entry->size != file.bytes) co_return false;
    }
  }
  co_return true;
}

Task<Share> CheckpointJob::find_finished_steps(Session& session, uint64_t planned) {
  Json own = Json::array();
  for (uint64_t step = 1; step <= planned; ++step) {
    const bool finished = co_await is_finished(session.storage(), step);
    own.push_back(finished);
  }
  const std::vector<Json> all = co_await gather_json(session, own);
  Share latest;
  for (uint64_t step = 1; step <= planned; ++step) {
    if (!std::ranges::all_of(all,
                             [&](const Json& one) { return one.size() == planned && one[step - 1] == true; }))
      continue;
    latest = latest.end() == step ? Share{latest.first, latest.count + 1} : Share{step, 1};
  }
  co_return latest;
}

/// Looks at sizes, and reads only a file that takes too little space: reading would warm the caches.
Task<void> CheckpointJob::require_whole_files(Session& session, uint64_t step) {
  const Target target = target_at(step);
  for (uint64_t process = own_.first; process < own_.end(); ++process) {
    const std::vector<FileSpec> files = options_.layout.files_of(source_of(process));
    for (const FileSpec& file : files) {
      const std::string path = target.path(source_of(process), file);
      const std::optional<Entry> entry = co_await session.storage().stat(path);
      if (entry && entry->size == file.bytes) {
        co_await refuse_hollow_checkpoint(session.storage(), path, *entry);
        continue;
      }
      throw Refusal(fmt::format("{} should have {} bytes, but {}.", path, format_count(file.bytes),
                                entry ? "has " + format_count(entry->size) : "is missing"),
                    "Use the hosts and folders that wrote the checkpoints, or write them again.");
    }
  }
}

Task<void> CheckpointJob::run(Session& session) {
  if (options_.writes > 0) co_await save_all(session);
  evidence_.set = fmt::format("{:013x}", seed_);
  if (options_.has_hook()) co_await run_hook(session);
  co_await load_all(session);
}

Task<void> CheckpointJob::save_all(Session& session) {
  Loop& loop = session.loop();
  const Json claim = checkpoint_claim(options_.layout, {}, {.count = options_.writes});
  seed_ = co_await folders_->take_over(session, claim);
  const Duration pause = from_seconds(options_.pause_s);
  const Duration copy = from_seconds(copy_seconds(options_));
  co_await stock_buffers(session, options_, own_, true);
  // In a mix, the first save begins to write at the workload's start.
  co_await session.await_start();
  TimePoint due = session.is_in_mix() ? loop.now() : loop.now() + pause;
  Duration waited{};
  const std::string first_folder = step_folder(1, 1);
  co_await folders_->make_subfolder(session, first_folder);
  for (uint64_t step = 1; step <= options_.writes; ++step) {
    const Target target = target_at(step);
    co_await loop.sleep_until(due);
    co_await loop.sleep_for(session.is_in_mix() && step == 1 ? Duration() : copy);

    Transfer& save = evidence_.saves.emplace_back();
    save.step = step;
    save.copy_s = to_seconds(copy);
    save.waited_s = to_seconds(waited);
    const TimePoint began = loop.now();
    co_await transfer(session, target, true, save);
    // An asynchronous save is written during the next stretch of compute, and delays only what outlasts it.
    due = (options_.asynchronous ? began : loop.now()) + pause;
    waited = std::max(loop.now() - due, Duration{});

    // Either shows that this save is finished, so it comes before an older one goes.
    if (step < options_.writes) {
      const std::string next_folder = step_folder(1, step + 1);
      co_await folders_->make_subfolder(session, next_folder);
    } else {
      evidence_.saves_finished = unix_time();
      const Json outcome = {{"kept", options_.kept()}, {"finished", evidence_.saves_finished}};
      co_await folders_->finish(session, outcome);
    }
    if (step <= options_.kept()) continue;
    const FileSet oldest{seed_, {step_folder(1, step - options_.kept())}, options_.layout.all_files()};
    co_await folders_->remove(session, oldest);
  }
}

Task<void> CheckpointJob::run_hook(Session& session) {
  folders_->claims().release_locks();
  session.release_mounts();
  co_await session.cluster().barrier(session.loop());
  const TimePoint began = session.loop().now();
  if (rank_ == 0) {
    ProcessSpec command = shell_command(*options_.table.between_phases);
    command.environment = {"STOKER_HOSTS=" + host_names(plan_),
                           "STOKER_FOLDERS=" + join(folders_->folders(), ",")};
    ProcessOutcome outcome;
    const std::function<void()> call = [&] {
      outcome = wait_for_hook(command, options_.table.between_phases.name(),
                              options_.table.hook_timeout.optional());
    };
    co_await offload(session.loop(), call);
    session.loop().throw_if_cancelled();
    if (outcome.exit_code != 0) {
      throw Failure(fmt::format("the --between-phases command ended with code {}.", outcome.exit_code),
                    "The checkpoints are whole: read them with --num-checkpoints-write 0.");
    }
  }
  co_await session.cluster().barrier(session.loop());
  evidence_.hook_s = to_seconds(session.loop().now() - began);
  co_await session.regain_mounts();
  folders_->claims().retake_locks();
}

Task<void> CheckpointJob::load_all(Session& session) {
  for (uint64_t i = 0; i < options_.reads; ++i) {
    const bool opens_mix = i == 0 && options_.writes == 0 && session.is_in_mix();
    const TimePoint due = session.loop().now() + from_seconds(opens_mix ? 0 : options_.pause_s);
    Transfer& load = evidence_.loads.emplace_back();
    load.step = on_storage_.first + i % on_storage_.count;
    const Target target = target_at(load.step);
    std::vector<std::string> paths;
    uint64_t bytes = 0;
    for (uint64_t process = own_.first; process < own_.end(); ++process) {
      for (const FileSpec& file : options_.layout.files_of(source_of(process))) {
        paths.push_back(target.path(source_of(process), file));
        bytes += file.bytes;
      }
    }
    if (options_.layout.is_torch_dcp) {
      const std::string metadata = target.path(0, {dcp::kMetadata});
      if (std::ranges::count(paths, metadata) == 0) paths.push_back(metadata);
    }
    if (i == 0) co_await stock_buffers(session, options_, own_, false);
    co_await make_cold(session, paths, bytes, load);
    co_await session.loop().sleep_until(due);
    co_await transfer(session, target, false, load);
  }
}

Task<void> CheckpointJob::transfer(Session& session, const Target& target, bool saving, Transfer& record) {
  PhaseSpec phase;
  phase.name = saving ? fmt::format("save {} of {}", evidence_.saves.size(), options_.writes)
                      : fmt::format("restore {} of {}", evidence_.loads.size(), options_.reads);
  for (uint64_t process = own_.first; process < own_.end(); ++process) {
    phase.total_bytes += options_.layout.bytes_of(saving ? process : source_of(process));
  }
  if (saving && options_.layout.is_torch_dcp) phase.parties = own_.count;
  record.processes.resize(own_.count);
  record.started = unix_time();
  const UnitWork work = [&](Lane& lane, uint64_t process) {
    return transfer_process(lane, target, saving, saving ? process : source_of(process), lane.loop().now(),
                            record.processes[process - own_.first]);
  };
  co_await run_units(session, phase, own_, work);
  co_await session.cluster().barrier(session.loop());
}

}  // namespace stoker::checkpoint
