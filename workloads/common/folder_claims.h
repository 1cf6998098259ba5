#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "engine/base/files.h"
#include "workloads/common/ownership.h"

// The one protocol by which claims and manifests are written and removed.
namespace stoker {

/// Removes the files that a claim covers and that are still Stoker's. If it refuses the claim, it does so
/// before it removes anything. Like a LaneWork, it is never a lambda that is a coroutine.
using ClaimRemover = std::function<Task<Removed>(Session&, const Claim&)>;

/// The mark of a claim that states none. It follows from the details, so equal datasets have equal claims.
FolderMark first_mark(const Json& details);

/// A job's hold on the folders that it writes in: inspect(), take(), and then finish() or release().
/// The order of the steps is such that a crash leaves no file without a claim, and no manifest without
/// whole data. Where ranks share folders, only the first of them may go beyond inspect().
class FolderClaims {
 public:
  /// What the claim or manifest of the folder with this index is to say.
  using Details = std::function<Json(size_t folder)>;

  FolderClaims(std::string workload, const std::vector<std::string>& folders);

  /// Changes nothing. Locks the folders that exist, and reads their claims. Refuses another workload's.
  Task<void> inspect(Session& session);
  /// The claim that inspect() found.
  const std::optional<Claim>& earlier(size_t folder) const { return folders_[folder].claim; }
  /// Says that the data is whole and stays as it is, so that take() leaves its manifests.
  void keep_manifests() { keeps_manifests_ = true; }

  /// Makes and locks the folders, and refuses if a claim has changed since inspect(). Then it removes the
  /// manifests, passes each earlier claim to `remove_earlier` unless that is null, and writes the claims.
  Task<void> take(Session& session, const Details& details, const ClaimRemover& remove_earlier);
  /// For a job that writes into finished files, in place of take() or after it: the folders' highest
  /// FolderMark::overwrites, and a call that raises it in all of them before the first such write.
  Task<uint32_t> read_overwrites(Storage& storage);
  Task<void> mark_overwrites(Storage& storage, uint32_t overwrites);
  /// Writes the manifests. The data must be whole and durable.
  Task<void> finish(Storage& storage, const Details& details);
  /// Gives up the folders that were taken, and removes those left empty. Their files must be gone.
  Task<void> release(Storage& storage);

  /// Does nothing if the folder is locked already.
  void lock(Session& session, size_t folder, bool exclusive);
  /// An open lock keeps the file system from being unmounted. After this call, which must come first, the
  /// locks can be given up for a while. Taking them again refuses if another Stoker has come meanwhile.
  void keep_own_locks() { has_own_locks_ = true; }
  void release_locks() { own_locks_.clear(); }
  void retake_locks();

 private:
  enum class Lock { none, shared, exclusive };
  struct Folder {
    std::string path;
    std::optional<Claim> claim;
    Lock lock = Lock::none;
    bool taken = false;
  };
  void take_own_lock(const Folder& folder);

  std::string workload_;
  std::vector<Folder> folders_;
  bool keeps_manifests_ = false;
  bool has_own_locks_ = false;
  std::vector<Descriptor> own_locks_;
};

/// What `stoker clean` does to a claim: it locks the folder, and removes the manifest, the files, the claim,
/// and the folder if that leaves it empty. If `remove` refuses, everything is as it was.
Task<Removed> clean_claimed(Session& session, const Claim& claim, const ClaimRemover& remove);

/// Removes a claim that a crash cut short. No file was written under it.
Task<void> clean_torn_claim(Session& session, const std::string& folder);

}  // namespace stoker
