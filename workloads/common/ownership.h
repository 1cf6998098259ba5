#pragma once

#include <functional>
#include <optional>
#include <string>

#include "engine/run/session.h"
#include "engine/storage/folder_mark.h"

// Stoker deletes or overwrites only what it made. Before a workload writes in a folder it leaves a claim
// there, from which the names and contents of its files can be computed. A file is Stoker's only if the
// claim names it and its first bytes are the ones that Stoker would have written.
namespace stoker {

inline constexpr int kClaimFormat = 1;
inline constexpr const char* kClaimFile = "stoker-claim.json";
/// Written last: the data is whole.
inline constexpr const char* kManifestFile = "stoker-manifest.json";

/// The contents of a claim or a manifest.
struct Claim {
  std::string folder;  ///< where it was found; not stored
  std::string workload;
  Json details;  ///< the workload's own; anyone may have edited them, so never take a path from here
  /// For `stoker verify`; zeros in a manifest, and in the claims of older releases.
  FolderMark mark;
};

/// Refuses a damaged file, or one from a later release.
Claim parse_claim(const std::string& folder, std::string_view file, std::string_view text);
/// `file` is kClaimFile or kManifestFile. One that a crash cut short counts as missing.
Task<std::optional<Claim>> read_claim(Storage& storage, const std::string& folder, std::string_view file);

enum class Ownership {
  missing,
  partial,  ///< equal to the content in its first 4 KiB, but shorter, hollow or with another end
  whole,    ///< of the content's size, and equal in its first and last 4 KiB
  foreign,  ///< anything else, links included
};
Task<Ownership> check_ownership(Storage& storage, const std::string& path, Content& content);

struct Removed {
  uint64_t files = 0;
  uint64_t bytes = 0;
  uint64_t kept = 0;  ///< files under Stoker's names that are not its own

  Removed& operator+=(const Removed& other);
};

/// One of the files that a claim covers.
struct OwnedFile {
  std::string path;
  std::unique_ptr<Content> content;
};

/// Removes files 0 to count − 1 where they are Stoker's, many at a time, as an untimed phase. A file
/// that is reached through a symbolic link below `folder` is kept. `file` is called from several threads.
Task<Removed> remove_owned(Session& session, const std::string& folder, uint64_t count,
                           const std::function<OwnedFile(uint64_t)>& file);

}  // namespace stoker
