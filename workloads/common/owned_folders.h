#pragma once

#include <optional>
#include <string>
#include <vector>

#include "workloads/common/file_set.h"
#include "workloads/common/folder_claims.h"

namespace stoker {

/// The folders that a job keeps a FileSet in: who may touch them, and what an earlier run left there.
/// Every rank makes the same calls. Where ranks share folders, the first of them does the work.
class OwnedFolders {
 public:
  /// The files that a claim of this workload covers.
  using ClaimReader = FileSet (*)(const Claim&);

  /// `folders` are those of every rank.
  OwnedFolders(std::string workload, ClaimReader read, const std::vector<std::vector<std::string>>& folders,
               int rank);

  /// Of a file of a process or a shard. Its folder depends on no count of ranks.
  std::string path_of(uint64_t unit, const std::string& subfolder, const std::string& name) const;
  const std::vector<std::string>& folders() const { return folders_; }
  /// How many separate lists of folders the job has.
  int group_count() const { return group_count_; }
  /// Whether this rank is the first of those that share its folders.
  bool leads() const { return leads_; }
  /// For their locks.
  FolderClaims& claims() { return claims_; }

  /// Changes nothing. Refuses if one of the subfolders holds anything that is not Stoker's, and otherwise
  /// returns the bytes that take_over() will free over the whole job.
  Task<uint64_t> inspect(Session& session, const std::vector<std::string>& subfolders);
  /// Removes an earlier run's files, and claims the folders. Returns the new seed, which it adds to
  /// `details`.
  Task<uint64_t> take_over(Session& session, Json details);
  Task<void> make_subfolder(Session& session, std::string_view subfolder);
  /// Waits until no rank holds a promise in those subfolders. That works while tidying too.
  Task<void> remove(Session& session, const FileSet& set);
  /// Once every rank has got here, leaves a manifest: the claim's details and `outcome`.
  Task<void> finish(Session& session, const Json& outcome);
  /// Gives up the claim, for data that does not outlast the run. No rank may still be writing.
  Task<void> release(Session& session, const FileSet& set);

  /// Comes before a job writes into finished files. Returns the number of its turn, the same on every rank.
  Task<uint32_t> begin_overwrites(Session& session);

  /// The claim of this rank's folders, or nothing unless all have the same.
  Task<std::optional<Claim>> find_claimed(Session& session) const;
  /// The manifest of this rank's folders, or nothing unless all have the same. Keeps writers out if `share`.
  Task<std::optional<Claim>> find_finished(Session& session, bool share);

 private:
  Task<uint64_t> inspect_folder(Session& session, size_t index, const std::vector<std::string>& subfolders);
  Task<Removed> remove_earlier(Session& session, const Claim& claim) const;
  Task<std::optional<Claim>> read_from_all(Session& session, const char* file) const;
  bool acts(Session& session) const { return leads_ && session.storage().keeps_data(); }

  std::string workload_;
  ClaimReader read_;
  std::vector<std::string> folders_;
  FolderClaims claims_;
  bool leads_ = false;
  int group_count_ = 1;
  Json details_;
  uint64_t removals_ = 0;
};

}  // namespace stoker
