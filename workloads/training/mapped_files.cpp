#include "workloads/training/mapped_files.h"

#include <sys/resource.h>

#include <algorithm>
#include <thread>

namespace stoker::training {

MappedFiles::MappedFiles(Storage& storage) : storage_(storage) {
  rlimit descriptors{};
  getrlimit(RLIMIT_NOFILE, &descriptors);
  room_ = descriptors.rlim_cur / 2 / std::max(1U, std::thread::hardware_concurrency());
}

Task<void> MappedFiles::read(const std::string& path, const ReadSpec& range) {
  const OpenSpec how;
  if (!files_.contains(path) && files_.size() < room_) {
    std::unique_ptr<File>& place = files_[path];
    std::unique_ptr<File> opened = co_await storage_.open(path, how);
    place = std::move(opened);
  }
  const auto kept = files_.find(path);
  if (kept != files_.end() && kept->second) {
    co_await kept->second->read(range);
  } else {
    co_await storage_.read(path, how, range);
  }
}

Task<void> MappedFiles::close() {
  for (const auto& entry : files_) co_await entry.second->close();
}

}  // namespace stoker::training
