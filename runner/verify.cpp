#include "runner/verify.h"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <future>
#include <map>
#include <set>
#include <thread>

#include "engine/async/group.h"
#include "engine/base/files.h"
#include "engine/base/signals.h"
#include "engine/base/text.h"
#include "engine/base/units.h"
#include "engine/host/file_system.h"
#include "engine/host/machine.h"
#include "engine/promises/checker.h"
#include "engine/promises/given_up.h"
#include "engine/promises/record.h"
#include "engine/record/mounts.h"
#include "engine/run/folder_list.h"
#include "engine/run/promise_watch.h"
#include "runner/backends.h"
#include "workloads/common/ownership.h"

namespace stoker {
namespace {

const FindingKind kRunUnfinished{"run_unfinished", Effect::informs,
                                 "`verify` checked a run that was killed, up to that moment."};

constexpr int kChecksAtOnce = 16;
constexpr size_t kMostVerifyNames = 1'000'000;

/// One job's promises in one folder.
struct PromisedFolder {
  std::string path;
  FolderMark mark;
  std::string host;
  double started = 0;
  bool released = false;
  std::vector<Promise> promises;

  // As it was found.
  FolderMark now;
  bool may_be_gone = false;  ///< its removal has begun, so what is no longer there is no loss
};

class VerifyJob final : public Job {
 public:
  explicit VerifyJob(const PromisedFolder& folder) : folder_(folder) {
    plan_.hosts = {this_host()};
    plan_.folders = {{}};  // It only reads, and a folder that was lost must not be refused.
    plan_.units = {1};
    plan_.needs.in_flight = kChecksAtOnce;
  }

  Task<void> run(Session& session) override {
    tallies.resize(session.lane_count());
    PhaseSpec phase{.name = "reading back " + file_name(folder_.path), .timed = false};
    for (const Promise& promise : folder_.promises) phase.total_bytes += promise.bytes;
    const LaneWork work = [this](Lane& lane) { return check_on(lane); };
    co_await session.run_phase(phase, work);
  }

  std::vector<PromiseCheck> tallies;  ///< by lane

 private:
  Task<void> check_on(Lane& lane) {
    PromiseChecker checker(lane.storage());
    TaskGroup group(lane.loop());
    for (int task = 0; task < kChecksAtOnce; ++task) group.spawn(check_some(checker, tallies[lane.index()]));
    co_await group.join();
  }

  Task<void> check_some(PromiseChecker& checker, PromiseCheck& tally) {
    const std::function<void()> unheeded;
    for (size_t index = next_++; index < folder_.promises.size(); index = next_++)
      co_await checker.count(folder_.promises[index], folder_.now, unheeded, tally);
  }

  const PromisedFolder& folder_;
  std::atomic<size_t> next_ = 0;
};

PromiseCheck read_back(const PromisedFolder& folder, Duration io_timeout) {
  const StoreKind& store = store_of_folder(folder.path);
  const auto job = std::make_shared<VerifyJob>(folder);
  const RunSettings settings{.on_files = store.has_file_system,
                             .io_timeout = io_timeout,
                             .lanes = std::min(job->plan().hosts[0].cores, 8)};
  const BackendConfig config{.folders = {folder.path},
                             .in_flight = static_cast<uint64_t>(kChecksAtOnce) * settings.lanes,
                             .loops = settings.lanes,
                             .io_timeout = io_timeout};
  const RankEvidence evidence =
      run_job(job, make_backend(store.word, config), *make_local_cluster(), settings);
  if (evidence.signal != 0) throw Stopped();
  if (evidence.error) throw Failure(*evidence.error);
  PromiseCheck check;
  for (const PromiseCheck& tally : job->tallies) check.merge(tally, kMostVerifyNames);
  if (!folder.may_be_gone) return check;
  return {.promised = check.promised - check.losses(),
          .read_bytes = check.read_bytes,
          .unreadable = check.unreadable,
          .read_error = check.read_error,
          .superseded = check.losses()};
}

std::optional<FolderMark> mark_in(const std::string& folder) {
  const StoreKind& store = store_of_folder(folder);
  if (store.has_file_system && !is_folder(folder)) return std::nullopt;
  const std::optional<std::string> text = peek(store.word, join_path(folder, kClaimFile));
  try {
    if (text) return parse_claim(folder, kClaimFile, *text).mark;
  } catch (const Refusal&) {
    return std::nullopt;  // A damaged claim proves no more than none.
  }
  return std::nullopt;
}

/// The place itself, and below it each ending of the path that was written, the longest first.
std::vector<std::string> candidates_for(const std::string& path, const std::vector<std::string>& places) {
  if (places.empty()) return {path};
  std::vector<std::string> found;
  for (const std::string& named : places) {
    const std::string place = store_of_folder(named).has_file_system
                                  ? absolute_path(named)
                                  : named.substr(0, named.find_last_not_of('/') + 1);
    if (path == place || path.starts_with(place + "/")) return {path};
    for (size_t at = path.find('/', store_of_folder(path).scheme.size()); at != std::string::npos;
         at = path.find('/', at + 1))
      found.push_back(join_path(place, path.substr(at + 1)));
    found.push_back(place);
  }
  return found;
}

struct Sighting {
  std::optional<std::string> path;  ///< where the folder is now
  FolderMark mark;
  bool was_given_up = false;
  bool is_trusted = false;
};

Sighting look_for(const std::string& written, FolderMark mark, double started, const VerifyOptions& options) {
  Sighting sighting{.mark = mark, .was_given_up = was_given_up(written, mark, started)};
  for (const std::string& path : candidates_for(written, options.places)) {
    const std::optional<FolderMark> found = mark_in(path);
    if (!found || found->identity != mark.identity) continue;
    sighting.path = path;
    sighting.mark = *found;
    return sighting;
  }
  const auto holds_it = [&](const Mount& then) {
    return written.starts_with(then.folder) && same_storage(then, mount_of(written));
  };
  sighting.is_trusted = store_of_folder(written).has_file_system
                            ? std::ranges::any_of(options.trusted, holds_it)
                            : options.trusts_buckets;
  return sighting;
}

/// After a failover a mount may hang, and a mix has yet to save its result.
Sighting look_in_time(const PromisedFolder& folder, const VerifyOptions& options) {
  std::packaged_task look(look_for);
  std::future<Sighting> answer = look.get_future();
  std::thread(std::move(look), folder.path, folder.mark, folder.started, options).detach();
  const TimePoint deadline = std::chrono::steady_clock::now() + options.io_timeout;
  while (answer.wait_for(std::chrono::milliseconds(100)) != std::future_status::ready) {
    throw_if_interrupted();
    if (std::chrono::steady_clock::now() < deadline) continue;
    throw Failure(fmt::format("{} gave no answer for {}.", printable(folder.path),
                              format_seconds(to_seconds(options.io_timeout))),
                  "Check the storage and the path to it.");
  }
  return answer.get();
}

/// The folders of one job share their identity, so of two that are found in one place one is not there.
using Taken = std::set<std::string>;

void verify_folder(PromisedFolder& folder, const VerifyOptions& options, Taken& taken, Verification& result) {
  const std::string written = folder.path;
  const Sighting seen = look_in_time(folder, options);
  folder.may_be_gone = seen.was_given_up;
  const bool found = seen.path && taken.insert(*seen.path).second;
  if (!found && !seen.is_trusted && !(folder.may_be_gone && options.places.empty())) {
    const std::string where = options.places.empty() ? written : join(options.places, ", ");
    result.strange_folders.push_back(
        options.places.empty()
            ? fmt::format("{} is not the folder that the run wrote on {}", printable(where),
                          printable(folder.host))
            : fmt::format("{} does not hold the run's folder {}", printable(where), printable(written)));
    return;
  }
  ++result.folders_found;
  folder.now = seen.mark;
  if (found ? folder.now.rebuilds > folder.mark.rebuilds : folder.may_be_gone) {
    result.check.superseded += folder.promises.size();
    return;
  }
  folder.path = seen.path.value_or(written);
  for (Promise& promise : folder.promises) promise.path.replace(0, written.size(), folder.path);
  result.check.merge(read_back(folder, options.io_timeout), kMostVerifyNames);
}

void judge_records(const std::string& job, const std::vector<SavedRecord>& records, Verification& result) {
  uint32_t ranks = 1;
  for (const SavedRecord& record : records) {
    ranks = std::max(ranks, record.header.ranks);
    result.check.forgotten += record.header.forgotten;
    result.check.on_same_storage |= record.header.on_same_storage != 0;
    if (record.is_cut_short) {
      add_once(result.findings,
               {kRecordCutShort, fmt::format("The record of {} is cut short or damaged. Only the "
                                             "writes that it still holds were checked.",
                                             printable(job))});
    } else if (record.header.closed == 0) {
      add_once(result.findings,
               {kRunUnfinished,
                "The run did not come to its end, so it was checked as far as it got. If its own host lost "
                "power, the record lacks its last second, and files that it removed or replaced then show as "
                "lost."});
    }
  }
  if (records.size() >= ranks) return;
  result.findings.push_back(
      {kRecordCutShort,
       fmt::format("Only {} of {} ranks have a record of {} here. A host that cannot see the "
                   "results keeps its own in {}/stoker-promises-* until the run ends: copy it in.",
                   records.size(), ranks, printable(job), kSpareRecordFolder)});
}

/// The first rank to use a folder records its mark, for all that write there.
std::vector<PromisedFolder> sort_into_folders(std::vector<SavedRecord>& records, bool unchecked_only) {
  std::map<std::string, PromisedFolder, std::less<>> by_path;
  for (const SavedRecord& record : records) {
    for (const SavedRecord::Folder& folder : record.folders)
      by_path[folder.path] = {folder.path, folder.mark, record.host, record.header.started, folder.released};
  }
  for (SavedRecord& record : records) {
    if (unchecked_only && record.header.checked != 0) continue;
    for (Promise& promise : record.promises) {
      auto folder = by_path.end();
      for (std::string_view above = promise.path; folder == by_path.end() && above.find('/') != above.npos;)
        folder = by_path.find(above = above.substr(0, above.rfind('/')));
      if (folder == by_path.end() || folder->second.released) continue;
      promise.mark = folder->second.mark;
      folder->second.promises.push_back(std::move(promise));
    }
    record.promises = {};
  }
  std::vector<PromisedFolder> folders;
  for (auto& [path, folder] : by_path) {
    if (!folder.promises.empty()) folders.push_back(std::move(folder));
  }
  return folders;
}

}  // namespace

Verification verify_promises(const std::string& folder, const VerifyOptions& options) {
  std::map<std::string, std::vector<std::string>> stems_of_job;
  for (const std::string& name : list_folder(folder)) {
    if (!name.ends_with(kRecordSuffix)) continue;
    const std::string stem = name.substr(0, name.size() - kRecordSuffix.size());
    stems_of_job[stem.substr(0, stem.rfind('-'))].push_back(join_path(folder, stem));
  }
  Verification result;
  for (const auto& [job, stems] : stems_of_job) {
    std::vector<SavedRecord> records;
    for (const std::string& stem : stems) records.push_back(read_record(stem));
    result.records += records.size();
    judge_records(job, records, result);
    Taken taken;
    for (PromisedFolder& promised : sort_into_folders(records, options.unchecked_only))
      verify_folder(promised, options, taken, result);
  }
  std::ranges::stable_sort(result.check.broken, {}, &BrokenPromise::acknowledged);
  return result;
}

}  // namespace stoker
