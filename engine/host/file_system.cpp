#include "engine/host/file_system.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <algorithm>

#include "engine/base/direct_io.h"
#include "engine/base/error.h"
#include "engine/base/files.h"
#include "engine/base/text.h"
#include "engine/host/mount_table.h"
#include "engine/host/stack.h"
#include "engine/record/mounts.h"

namespace stoker {
namespace {

/// From the file system itself (Linux 6.9), or else from udev. Neither needs privileges.
std::string uuid_of(const FileSystem& file_system) {
  struct stat device {};
  if (!file_system.source.starts_with("/dev/")) return {};
  const bool is_seen = stat(file_system.source.c_str(), &device) == 0 && S_ISBLK(device.st_mode);
  struct {
    uint8_t length;
    uint8_t bytes[16];
  } uuid{};
  constexpr unsigned long kGetUuid = _IOR(0x15, 0, uuid);  // FS_IOC_GETFSUUID, which older headers lack
  const Descriptor root(open(file_system.mount_point.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (root && ioctl(root.get(), kGetUuid, &uuid) == 0 && uuid.length == sizeof uuid.bytes &&
      std::ranges::count(uuid.bytes, 0) < uuid.length) {
    std::string text;
    for (size_t at = 0; at < uuid.length; ++at)
      text += fmt::format("{}{:02x}", at == 4 || at == 6 || at == 8 || at == 10 ? "-" : "", uuid.bytes[at]);
    return text;
  }
  const std::string links = "/dev/disk/by-uuid";
  for (const std::string& name : list_folder(links)) {
    struct stat other {};
    if (is_seen && stat(join_path(links, name).c_str(), &other) == 0 && other.st_rdev == device.st_rdev)
      return name;
  }
  return {};
}

/// The file itself, or in a folder a nameless one of our own. On failure, errno says why.
Descriptor open_direct_probe(const std::string& path) {
  const std::string existing = nearest_existing(path);
  if (!is_folder(existing)) return Descriptor(open(existing.c_str(), O_RDONLY | O_DIRECT | O_CLOEXEC));
  Descriptor file = make_nameless_file(existing);
  if (!file) return file;
  const bool is_direct = fcntl(file.get(), F_SETFL, O_DIRECT) == 0;
  errno = EINVAL;
  return is_direct ? std::move(file) : Descriptor();
}

bool zfs_ignores_direct_io() {
  const auto parts = split(try_read_file("/sys/module/zfs/version").value_or(""), ".-");
  return parts.size() < 2 ||
         std::pair(std::atoi(parts[0].c_str()), std::atoi(parts[1].c_str())) < std::pair(2, 3);
}

}  // namespace

Descriptor make_nameless_file(const std::string& folder) {
  std::string name = join_path(folder, ".stoker-probe-XXXXXX");
  Descriptor file(mkostemp(name.data(), O_CLOEXEC));
  if (!file || unlink(name.c_str()) == 0) return file;
  // A bucket's mount removes a file only once it is uploaded, which fsync waits for.
  fsync(file.get());
  close(file.release());
  unlink(name.c_str());
  errno = EPERM;
  return Descriptor();
}

bool FileSystem::is_memory() const {
  return type == "tmpfs" || type == "ramfs" || type == "devtmpfs" || source.starts_with("/dev/zram") ||
         source.starts_with("/dev/ram");
}

bool FileSystem::is_network() const { return is_network_file_system(type); }

FileSystem file_system_of(const std::string& path) {
  if (struct stat node{}; stat(path.c_str(), &node) == 0 && S_ISBLK(node.st_mode))
    return {.type = "block device", .mount_point = path, .source = path, .device = node.st_rdev};
  const std::string existing = nearest_existing(path);
  // Unlike stat(), this has an automounter mount the folder.
  const Descriptor entered(open(existing.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
  const MountEntry mount = MountTable().holding(existing);
  FileSystem found{
      .type = mount.type, .mount_point = mount.point, .source = mount.source, .options = mount.options};
  if (struct stat status{}; stat(existing.c_str(), &status) == 0) found.device = status.st_dev;
  if (struct statvfs space{}; statvfs(existing.c_str(), &space) == 0) {
    found.total_bytes = space.f_blocks * space.f_frsize;
    found.free_bytes = space.f_bavail * space.f_frsize;
    if (space.f_files > 0) found.free_files = space.f_favail;
  }
  return found;
}

Mount mount_of(const std::string& folder) {
  const FileSystem found = file_system_of(folder);
  if (const auto top = found.type == "overlay" ? top_layer_of(found) : std::nullopt) {
    const std::string holder = top->is_network() ? top->source : top->type;
    return {folder, found.mount_point, found.type, fmt::format("over {} at {}", holder, top->mount_point),
            uuid_of(*top)};
  }
  return {folder, found.mount_point, found.type, found.source, uuid_of(found)};
}

std::optional<uint64_t> block_device_bytes(const std::string& path) {
  if (struct stat node{}; stat(path.c_str(), &node) != 0 || !S_ISBLK(node.st_mode)) return std::nullopt;
  const Descriptor device(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  const off_t bytes = device ? lseek(device.get(), 0, SEEK_END) : -1;
  if (bytes >= 0) return bytes;
  throw Refusal(fmt::format("cannot read {}: {}.", printable(path), errno_text(errno)),
                "Reading a device takes root, or membership of its group.");
}

std::optional<std::string> direct_io_obstacle(const std::string& path) {
  const FileSystem file_system = file_system_of(path);
  if (file_system.is_memory())
    return fmt::format("{} is memory, so there is no cache to bypass", file_system.type);
  if (file_system.type == "zfs" && zfs_ignores_direct_io()) return "ZFS before 2.3 ignores O_DIRECT";
  if (std::ranges::count(split(file_system.options, ","), "data=journal") > 0)
    return fmt::format("{} with data=journal sends it through the page cache", file_system.type);

  if (!open_direct_probe(path) && errno == EINVAL)
    return fmt::format("{} does not support O_DIRECT", file_system.type);
  return std::nullopt;
}

uint64_t least_direct_transfer(const std::string& path) {
  const Descriptor probe = open_direct_probe(path);
#ifdef STATX_DIOALIGN
  if (struct statx status{}; statx(probe.get(), "", AT_EMPTY_PATH, STATX_DIOALIGN, &status) == 0 &&
                             (status.stx_mask & STATX_DIOALIGN) != 0 && status.stx_dio_offset_align > 0)
    return status.stx_dio_offset_align;
#endif
  return direct_alignment_of(probe.get());
}

uint64_t direct_io_alignment(const std::string& path) {
  return direct_alignment_of(open_direct_probe(path).get());
}

}  // namespace stoker
