#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "engine/base/files.h"
#include "engine/record/plan.h"

namespace stoker {

/// The mount that holds a path, or would hold it once it is made.
struct FileSystem {
  std::string type;  ///< "ext4", "nfs4", "fuse.s3fs", ...
  std::string mount_point;
  std::string source;   ///< such as "/dev/nvme0n1p1"
  std::string options;  ///< of the mount and the file system together
  uint64_t device = 0;  ///< st_dev
  uint64_t total_bytes = 0;
  uint64_t free_bytes = 0;
  std::optional<uint64_t> free_files;  ///< nothing where inodes are not counted

  bool is_memory() const;
  bool is_network() const;
};

/// A block device stands for itself, with the type "block device".
FileSystem file_system_of(const std::string& path);
/// The same, as a plan records it.
Mount mount_of(const std::string& folder);
/// Nothing if the path is no block device. Refuses one that cannot be read.
std::optional<uint64_t> block_device_bytes(const std::string& path);

/// A new file in the folder that goes when it is closed. None, with errno set, where that cannot be had.
Descriptor make_nameless_file(const std::string& folder);

/// Why direct I/O would not bypass this host's cache in the folder, or nothing if it would.
/// Given a file, it opens that; given a folder, it makes and removes a small file of its own there.
std::optional<std::string> direct_io_obstacle(const std::string& path);
/// See direct_alignment_of(). It looks at a file or a folder in the same way.
uint64_t direct_io_alignment(const std::string& path);
/// The smallest direct transfer there, which may be a single sector. The same as above unless the kernel
/// says.
uint64_t least_direct_transfer(const std::string& path);

}  // namespace stoker
