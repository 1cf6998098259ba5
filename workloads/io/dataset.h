#pragma once

#include <optional>
#include <string>
#include <vector>

#include "workloads/common/numbered_files.h"
#include "workloads/common/owned_folders.h"
#include "workloads/io/block_content.h"

namespace stoker::io {

inline constexpr NumberedFiles kFiles{"blocks", "bin"};

FileSet claimed_blocks(const Claim& claim);

/// How the data of one list of folders is cut into files.
struct Layout {
  uint64_t size = 0;  ///< as it was asked for; the files may hold a little more
  uint64_t files = 0;
  uint64_t file_bytes = 0;

  bool operator==(const Layout&) const = default;

  /// A few files for each folder, so that no one file's lock is the limit, which each hold whole blocks.
  static Layout of_large_files(uint64_t size, uint64_t block_bytes, uint64_t folders);
  /// Refuses details that make no sense.
  static Layout in(const Claim& manifest);
};

/// The files that requests go to, or else devices, which are only read.
class Dataset {
 public:
  Dataset(const Plan& plan, int rank, const Layout& layout, bool on_device);

  /// Takes the data that planning found. Refuses unless it is still whole and Stoker's: a run that writes
  /// looks at every file, and one that reads at a sample.
  Task<void> adopt(Session& session, bool for_writing);
  /// Whether every rank finds just this layout, whole.
  Task<bool> is_there(Session& session);
  /// Refuses unless generate() has room, and would replace only Stoker's own files.
  Task<void> check_room(Session& session);
  Task<void> generate(Session& session, bool timed);
  /// Comes before the first write in place. Returns this rank's first generation.
  Task<uint64_t> begin_overwrites(Session& session);

  const Layout& layout() const { return layout_; }
  uint64_t folder_count() const { return folders_.folders().size(); }
  std::string path_of(uint64_t file) const;
  FileContent content_of(uint64_t file) const;

 private:
  /// The first file that is not as it should be, and why; empty if there is none.
  Task<std::string> find_damage(Session& session, bool every_file);
  Task<void> check_files(Storage& storage, Share files, uint64_t stride, std::string& damage) const;
  Task<void> write_files(Lane& lane, Share files) const;
  /// This rank's part of `count`, among the ranks that share its folders.
  Share own_part(uint64_t count) const;
  bool has_small_files() const;

  const Plan& plan_;
  int rank_;
  Layout layout_;
  bool on_device_;
  OwnedFolders folders_;
  uint64_t seed_ = 0;
  uint64_t turns_ = 0;
};

}  // namespace stoker::io
