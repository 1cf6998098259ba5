#include "engine/host/file_system.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <algorithm>

#include "engine/base/error.h"
#include "engine/base/files.h"
#include "engine/base/text.h"

namespace stoker {
namespace {

/// The kernel writes a space in a mount's path as \040.
std::string unescape_mount_field(const std::string& field) {
  std::string text;
  for (size_t at = 0; at < field.size(); ++at) {
    const bool escaped = field[at] == '\\' && at + 3 < field.size();
    text += escaped ? static_cast<char>(std::strtol(field.substr(at + 1, 3).c_str(), nullptr, 8)) : field[at];
    if (escaped) at += 3;
  }
  return text;
}

void find_mount(const std::string& path, FileSystem& found) {
  for (const std::string& line : split(try_read_file("/proc/self/mountinfo").value_or(""), "\n")) {
    const auto fields = split(line, " ");
    const auto dash = std::find(fields.begin(), fields.end(), "-");
    if (dash - fields.begin() < 6 || fields.end() - dash < 4) continue;
    const std::string mount_point = unescape_mount_field(fields[4]);
    const bool holds_path = mount_point == "/" || path == mount_point || path.starts_with(mount_point + "/");
    // Of two mounts on one point, the later hides the earlier.
    if (!holds_path || mount_point.size() < found.mount_point.size()) continue;
    found.mount_point = mount_point;
    found.type = dash[1];
    found.source = unescape_mount_field(dash[2]);
    found.options = fields[5] + "," + dash[3];
  }
}

bool zfs_ignores_direct_io() {
  const auto parts = split(try_read_file("/sys/module/zfs/version").value_or(""), ".-");
  return parts.size() < 2 ||
         std::pair(std::atoi(parts[0].c_str()), std::atoi(parts[1].c_str())) < std::pair(2, 3);
}

}  // namespace

bool FileSystem::is_memory() const {
  return type == "tmpfs" || type == "ramfs" || type == "devtmpfs" || source.starts_with("/dev/zram") ||
         source.starts_with("/dev/ram");
}

bool FileSystem::is_network() const {
  return type.starts_with("nfs") || type == "lustre" || type == "ceph" || type == "cifs" || type == "smb3" ||
         type == "beegfs";
}

FileSystem file_system_of(const std::string& path) {
  const std::string existing = nearest_existing(path);
  FileSystem found;
  find_mount(existing, found);
  if (struct stat status{}; stat(existing.c_str(), &status) == 0) found.device = status.st_dev;
  if (struct statvfs space{}; statvfs(existing.c_str(), &space) == 0) {
    found.total_bytes = space.f_blocks * space.f_frsize;
    found.free_bytes = space.f_bavail * space.f_frsize;
    if (space.f_files > 0) found.free_files = space.f_favail;
  }
  return found;
}

std::optional<std::string> direct_io_obstacle(const std::string& path) {
  const FileSystem file_system = file_system_of(path);
  if (file_system.is_memory())
    return fmt::format("{} is memory, so there is no cache to bypass", file_system.type);
  if (file_system.type == "zfs" && zfs_ignores_direct_io()) return "ZFS before 2.3 ignores O_DIRECT";
  if (std::ranges::count(split(file_system.options, ","), "data=journal") > 0)
    return fmt::format("{} with data=journal sends it through the page cache", file_system.type);

  const std::string existing = nearest_existing(path);
  const bool probes = is_folder(existing);
  std::string file = probes ? join_path(existing, ".stoker-probe-XXXXXX") : existing;
  const Descriptor opened(probes ? mkostemp(file.data(), O_CLOEXEC)
                                 : open(file.c_str(), O_RDONLY | O_DIRECT | O_CLOEXEC));
  const bool refused =
      probes ? opened && fcntl(opened.get(), F_SETFL, O_DIRECT) != 0 : !opened && errno == EINVAL;
  if (probes && opened) unlink(file.c_str());
  if (refused) return fmt::format("{} does not support O_DIRECT", file_system.type);
  return std::nullopt;
}

}  // namespace stoker
