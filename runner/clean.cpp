#include "runner/clean.h"

#include <fmt/core.h>

#include "engine/base/files.h"
#include "engine/host/machine.h"
#include "engine/run/folder_list.h"
#include "engine/run/run_job.h"
#include "runner/backends.h"
#include "workloads/common/folder_claims.h"
#include "workloads/registry.h"

namespace stoker {
namespace {

/// The hidden files that a killed Stoker leaves: a draft, or a test of the file system. Where there was no
/// claim, only a claim's draft counts: any other may be a result that is being saved.
bool is_leftover(const Entry& entry, bool was_claimed) {
  const std::string& name = entry.name;
  if (entry.kind != Entry::Kind::file) return false;
  if (name.ends_with(".stoker-draft")) return name.starts_with(was_claimed ? "." : ".stoker-claim.json.");
  return name.starts_with(".stoker-probe-") || name.starts_with(".stoker-token-");
}

class CleanJob final : public Job {
 public:
  CleanJob(const std::string& folder, const CleanOptions& options)
      : dry_run_(options.dry_run), workload_(options.workload) {
    constexpr uint64_t kInFlight = 64;
    plan_.hosts = {this_host()};
    plan_.folders = {{folder}};
    plan_.units = {1};
    plan_.needs.in_flight = kInFlight;
  }

  Task<void> run(Session& session) override { return visit(session, plan_.folders[0][0], 0); }

  std::vector<CleanedFolder> cleaned;

 private:
  /// Cleans first and descends afterwards, so that a dataset's millions of names are never listed.
  Task<void> visit(Session& session, std::string folder, int depth) {
    constexpr int kDeepestClaim = 5;
    const std::string claim_path = join_path(folder, kClaimFile);
    const std::optional<Entry> claim = co_await session.storage().stat(claim_path);
    bool released = false;
    if (claim && !workload_.empty()) {
      const bool is_anothers = co_await is_of_other_workload(session, folder);
      if (is_anothers) co_return;
    }
    if (claim) released = co_await clean_claim(session, folder);
    if (depth == kDeepestClaim || (claim && dry_run_)) co_return;

    std::vector<std::string> subfolders;
    std::vector<std::string> leftovers;
    const std::function<bool(const Entry&)> collect = [&](const Entry& entry) {
      if (entry.kind == Entry::Kind::folder) subfolders.push_back(join_path(folder, entry.name));
      if (is_leftover(entry, released)) leftovers.push_back(join_path(folder, entry.name));
      return !session.stopping();
    };
    try {
      co_await session.storage().list(folder, collect);
    } catch (const Failure&) {
      if (depth == 0) throw;  // Below that, a folder that cannot be listed, like lost+found, is not ours.
    }
    // Where another Stoker holds the lock, they are its work in progress.
    if (!leftovers.empty() && !dry_run_ && (released || (!claim && try_lock(folder, true)))) {
      for (const std::string& path : leftovers) co_await session.storage().remove(path);
      if (released) co_await session.storage().remove_folder(folder);
    }
    for (const std::string& subfolder : subfolders) co_await visit(session, subfolder, depth + 1);
  }

  Task<bool> is_of_other_workload(Session& session, const std::string& folder) const {
    try {
      const std::optional<Claim> claim = co_await read_claim(session.storage(), folder, kClaimFile);
      co_return claim.has_value() && claim->workload != workload_;
    } catch (const Refusal&) {
      co_return false;  // clean_claim() says what is wrong with it.
    }
  }

  /// Returns whether the claim is gone.
  Task<bool> clean_claim(Session& session, const std::string& folder) {
    CleanedFolder entry;
    entry.folder = folder;
    try {
      const std::optional<Claim> claim = co_await read_claim(session.storage(), folder, kClaimFile);
      if (claim) {
        const Workload& workload = find_workload(claim->workload);
        entry.workload = workload.name;
        const ClaimRemover remover = workload.clean;
        if (!dry_run_) entry.removed = co_await clean_claimed(session, *claim, remover);
      } else if (!dry_run_) {
        co_await clean_torn_claim(session, folder);
      }
    } catch (const Refusal&) {
      entry.problem = describe(std::current_exception());
    } catch (const Json::exception& error) {
      entry.problem = fmt::format("{} is damaged: {}.", join_path(folder, kClaimFile), error.what());
    }
    cleaned.push_back(std::move(entry));
    co_return !dry_run_ && !cleaned.back().problem;
  }

  bool dry_run_;
  std::string workload_;
};

}  // namespace

std::vector<CleanedFolder> clean_folder(const std::string& folder, const CleanOptions& options) {
  const StoreKind& store = store_of_folder(folder);
  const bool on_files = store.has_file_system;
  if (on_files && (folder.empty() || !is_folder(folder))) {
    throw Refusal(fmt::format("'{}' is not a folder.", folder),
                  "Name the folder that you gave to a workload.");
  }
  const std::string root =
      on_files ? absolute_path(folder) : folder.substr(0, folder.find_last_not_of('/') + 1);
  const auto job = std::make_shared<CleanJob>(root, options);
  const RunSettings settings{.on_files = on_files,
                             .lanes = std::min(job->plan().hosts[0].cores, 8),
                             .heeds_signals = !options.finish_if_interrupted};
  const BackendConfig config{
      .folders = {root}, .in_flight = job->plan().needs.in_flight, .loops = settings.lanes};
  const RankEvidence evidence =
      run_job(job, make_backend(store.word, config), *make_local_cluster(), settings);
  if (evidence.signal != 0) throw Stopped();
  if (evidence.error) throw Failure(*evidence.error);
  return job->cleaned;
}

}  // namespace stoker
