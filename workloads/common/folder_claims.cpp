#include "workloads/common/folder_claims.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "engine/base/random.h"
#include "engine/base/text.h"
#include "engine/promises/given_up.h"
#include "engine/promises/keeper.h"

namespace stoker {
namespace {

Task<std::optional<Claim>> read_own_claim(Storage& storage, const std::string& folder,
                                          const std::string& workload) {
  std::optional<Claim> claim = co_await read_claim(storage, folder, kClaimFile);
  if (claim && claim->workload != workload) {
    throw Refusal(
        fmt::format("{} holds Stoker's data for {}.", folder, printable(claim->workload)),
        fmt::format("Choose another folder, or remove it with `stoker clean {}`.", shell_word(folder)));
  }
  co_return claim;
}

bool say_the_same(const std::optional<Claim>& a, const std::optional<Claim>& b) {
  return a && b ? a->workload == b->workload && a->details == b->details : !a && !b;
}

/// A bucket's mount may allow no overwriting, so a file that already says it is left alone.
Task<void> publish_claim(Storage& storage, const Claim& claim, const char* file,
                         const std::optional<Claim>& present) {
  const bool is_claim = file == std::string_view(kClaimFile);
  if (say_the_same(present, claim) && (!is_claim || present->mark == claim.mark)) co_return;
  Json json = Json::object();
  json["format_version"] = kClaimFormat;
  json["workload"] = claim.workload;
  json["details"] = claim.details;
  if (const FolderMark& mark = claim.mark; is_claim && mark != first_mark(claim.details))
    json["mark"] = {
        {"identity", mark.identity}, {"rebuilds", mark.rebuilds}, {"overwrites", mark.overwrites}};
  const std::string path = join_path(claim.folder, file);
  const std::string text = dump_json(json) + "\n";
  co_await KeptStorage::plain(storage).publish(path, text);
}

Task<std::exception_ptr> try_claim(Storage& storage, const Claim& claim,
                                   const std::optional<Claim>& present) {
  try {
    co_await publish_claim(storage, claim, kClaimFile, present);
  } catch (const Failure&) {
    co_return std::current_exception();
  }
  co_return nullptr;
}

/// Earlier runs' promises end here, unless the data stays as it is and is only added to.
FolderMark next_mark(const std::optional<Claim>& earlier, const Json& details, bool removes) {
  if (!earlier) return first_mark(details);
  if (!removes && earlier->details == details) return earlier->mark;
  note_given_up(earlier->folder, earlier->mark);
  return {.identity = earlier->mark.identity, .rebuilds = earlier->mark.rebuilds + 1};
}

void record_folder(Storage& storage, const Claim& claim) {
  if (KeptStorage* const kept = KeptStorage::of(storage))
    kept->keeper().record->add_folder(claim.folder, claim.mark);
}

Task<void> withdraw_manifest(Storage& storage, const std::string& folder) {
  const std::string manifest = join_path(folder, kManifestFile);
  co_await storage.remove(manifest);
}

Task<void> withdraw_claim(Storage& storage, const std::string& folder) {
  const std::string claim = join_path(folder, kClaimFile);
  co_await withdraw_manifest(storage, folder);
  co_await storage.remove(claim);
  co_await storage.remove_folder(folder);
}

}  // namespace

FolderMark first_mark(const Json& details) {
  constexpr int kBeyondJson = 12;  // It keeps 52 bits exactly.
  return {.identity = derive_seed(0, dump_json(details, -1)) >> kBeyondJson, .rebuilds = 1};
}

FolderClaims::FolderClaims(std::string workload, const std::vector<std::string>& folders)
    : workload_(std::move(workload)) {
  folders_.reserve(folders.size());
  for (const std::string& path : folders) folders_.push_back({.path = path});
}

void FolderClaims::lock(Session& session, size_t folder, bool exclusive) {
  Folder& own = folders_[folder];
  if (own.lock != Lock::none) return;
  own.lock = exclusive ? Lock::exclusive : Lock::shared;
  if (has_own_locks_) return take_own_lock(own);
  session.lock_folder(own.path, exclusive);
}

void FolderClaims::take_own_lock(const Folder& folder) {
  std::optional<Descriptor> held = try_lock(folder.path, folder.lock == Lock::exclusive);
  if (!held) {
    throw Refusal(fmt::format("another Stoker is using {}.", folder.path),
                  "Wait for it to end, or use another folder.");
  }
  own_locks_.push_back(std::move(*held));
}

void FolderClaims::retake_locks() {
  for (const Folder& folder : folders_) {
    if (folder.lock != Lock::none) take_own_lock(folder);
  }
}

Task<void> FolderClaims::inspect(Session& session) {
  for (size_t i = 0; i < folders_.size(); ++i) {
    Folder& folder = folders_[i];
    folder.claim = co_await read_own_claim(session.storage(), folder.path, workload_);
    if (is_folder(folder.path)) lock(session, i, true);
  }
}

Task<void> FolderClaims::take(Session& session, const Details& details, const ClaimRemover& remove_earlier) {
  Storage& storage = session.storage();
  for (size_t i = 0; i < folders_.size(); ++i) {
    const Folder& folder = folders_[i];
    co_await storage.make_folder(folder.path);
    lock(session, i, true);
    const std::optional<Claim> present = co_await read_claim(storage, folder.path, kClaimFile);
    if (say_the_same(present, folder.claim)) continue;
    throw Refusal(fmt::format("another Stoker claimed {} while this one was starting.", folder.path),
                  "Run the command again, or use another folder.");
  }
  // Data may span the folders, so every manifest goes before any file does.
  for (const Folder& folder : folders_) {
    if (!keeps_manifests_) co_await withdraw_manifest(storage, folder.path);
  }
  for (size_t i = 0; i < folders_.size(); ++i) {
    Folder& folder = folders_[i];
    Claim claim{folder.path, workload_, details(i)};
    claim.mark = next_mark(folder.claim, claim.details, remove_earlier != nullptr);
    if (folder.claim && remove_earlier) co_await remove_earlier(session, *folder.claim);
    const std::optional<Claim> present = std::exchange(folder.claim, claim);
    const std::exception_ptr failure = co_await try_claim(storage, claim, present);
    if (failure) {
      if (!say_the_same(present, claim)) std::rethrow_exception(failure);
      // Where nothing can be replaced, a claim that is right but for its mark must do. If a second try works,
      // the first was a fault of the storage.
      const std::exception_ptr again = co_await try_claim(storage, claim, present);
      if (!again) std::rethrow_exception(failure);
      folder.claim = present;
    }
    record_folder(storage, *folder.claim);
    folder.taken = true;
  }
}

Task<uint32_t> FolderClaims::read_overwrites(Storage& storage) {
  uint32_t highest = 0;
  for (Folder& folder : folders_) {
    folder.claim = co_await read_own_claim(storage, folder.path, workload_);
    if (folder.claim) highest = std::max(highest, folder.claim->mark.overwrites);
  }
  co_return highest;
}

Task<void> FolderClaims::mark_overwrites(Storage& storage, uint32_t overwrites) {
  const std::optional<Claim> none;
  for (Folder& folder : folders_) {
    if (!folder.claim)
      throw Refusal(fmt::format("{} has no {}.", folder.path, kClaimFile), "Generate its data again.");
    folder.claim->mark.overwrites = overwrites;
    co_await publish_claim(storage, *folder.claim, kClaimFile, none);
    record_folder(storage, *folder.claim);
  }
}

Task<void> FolderClaims::finish(Storage& storage, const Details& details) {
  for (size_t i = 0; i < folders_.size(); ++i) {
    const Claim manifest{folders_[i].path, workload_, details(i)};
    std::optional<Claim> present;
    if (keeps_manifests_) present = co_await read_claim(storage, manifest.folder, kManifestFile);
    co_await publish_claim(storage, manifest, kManifestFile, present);
  }
}

Task<void> FolderClaims::release(Storage& storage) {
  for (Folder& folder : folders_) {
    if (!folder.taken) continue;
    if (KeptStorage* const kept = KeptStorage::of(storage))
      kept->keeper().record->release_folder(folder.path);
    co_await withdraw_claim(storage, folder.path);
    folder.claim.reset();
    folder.taken = false;
  }
}

Task<Removed> clean_claimed(Session& session, const Claim& claim, const ClaimRemover& remove) {
  Storage& storage = session.storage();
  session.lock_folder(claim.folder, true);
  const std::string manifest = join_path(claim.folder, kManifestFile);
  const std::optional<std::string> text = co_await storage.read_text(manifest);
  note_given_up(claim.folder, claim.mark);
  co_await storage.remove(manifest);
  std::exception_ptr refusal;
  Removed removed;
  try {
    removed = co_await remove(session, claim);
  } catch (const Refusal&) {
    refusal = std::current_exception();
  } catch (const Json::exception&) {
    refusal = std::current_exception();
  }
  if (refusal && text) co_await storage.publish(manifest, *text);
  if (refusal) std::rethrow_exception(refusal);
  co_await withdraw_claim(storage, claim.folder);
  co_return removed;
}

Task<void> clean_torn_claim(Session& session, const std::string& folder) {
  session.lock_folder(folder, true);
  // Until the lock was had, its writer may have been alive.
  const std::optional<Claim> claim = co_await read_claim(session.storage(), folder, kClaimFile);
  if (claim)
    throw Refusal(fmt::format("another Stoker has just claimed {}.", folder), "Run the command again.");
  co_await withdraw_claim(session.storage(), folder);
}

}  // namespace stoker
