#include "engine/storage/posix/posix_backend.h"

#include <fmt/core.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include <algorithm>

#include "engine/base/files.h"
#include "engine/record/common_findings.h"
#include "engine/record/store_kind.h"
#include "engine/storage/posix/posix_storage.h"

namespace stoker {
namespace {

MountKind mount_kind_of(const std::string& folder) {
  if (struct stat node{}; stat(folder.c_str(), &node) == 0 && S_ISBLK(node.st_mode)) return MountKind::local;
  struct statfs status {};
  if (statfs(nearest_existing(folder).c_str(), &status) != 0) return MountKind::remote;
  switch (static_cast<uint32_t>(status.f_type)) {
    case TMPFS_MAGIC:
    case RAMFS_MAGIC:
      return MountKind::memory;
    case EXT4_SUPER_MAGIC:
    case XFS_SUPER_MAGIC:
    case BTRFS_SUPER_MAGIC:
    case F2FS_SUPER_MAGIC:
      return MountKind::local;
    default:
      return MountKind::remote;
  }
}

class PosixBackend final : public Backend {
 public:
  PosixBackend(const BackendConfig& config, const std::vector<std::string>& mount_points)
      : config_(config), held_(mount_points), uses_uring_(config.driver != "threads") {
    for (const std::string& folder : config.folders) {
      const MountKind kind = mount_kind_of(folder);
      mount_ = &folder == &config.folders.front() || kind == mount_ ? kind : MountKind::remote;
    }
    const std::optional<std::string> obstacle = uses_uring_ ? io_uring_obstacle() : std::nullopt;
    if (!obstacle) return;
    if (config.driver == "io_uring") {
      throw Refusal(*obstacle + ".", "Allow it, or use --driver threads: the same I/O at more CPU.");
    }
    uses_uring_ = false;
    findings_.push_back(
        {kDriverFallback,
         fmt::format("Threads do the I/O, because {}. The I/O is the same, at more CPU.", *obstacle)});
  }

  std::string driver() const override { return uses_uring_ ? "io_uring" : "threads"; }
  std::vector<Finding> findings() const override { return findings_; }
  void hold_mounts(bool hold) override { held_.hold(hold); }

  std::unique_ptr<Poller> make_poller() override {
    return uses_uring_ ? make_uring_driver(config_.in_flight) : make_thread_driver();
  }

  std::unique_ptr<Storage> make_storage(Loop& loop, Meter& meter) override {
    return make_posix_storage(loop, meter, mount_, held_, config_.memory_bytes);
  }

 private:
  BackendConfig config_;
  HeldMounts held_;
  bool uses_uring_;
  MountKind mount_ = MountKind::remote;
  std::vector<Finding> findings_;
};

}  // namespace

std::optional<std::string> io_uring_obstacle() {
  try {
    make_uring_driver(1);
    return std::nullopt;
  } catch (const Refusal& refusal) {
    return refusal.what();
  }
}

std::unique_ptr<Backend> make_posix_backend(const BackendConfig& config) {
  return std::make_unique<PosixBackend>(config, config.mount_points);
}

StoreKind posix_store() {
  return {.word = "file",
          .is_real = true,
          .has_file_system = true,
          .keeps_data = true,
          .make = make_posix_backend};
}

}  // namespace stoker
