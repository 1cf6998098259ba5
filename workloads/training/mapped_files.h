#pragma once

#include <string>
#include <unordered_map>

#include "engine/storage/storage.h"

namespace stoker::training {

/// Stands in for one lane's memory maps, whose faults would block its loop: a file is opened once, and each
/// touch is a read.
class MappedFiles {
 public:
  explicit MappedFiles(Storage& storage);

  Task<void> read(const std::string& path, const ReadSpec& range);
  Task<void> close();

 private:
  Storage& storage_;
  uint64_t room_;  ///< for more descriptors; any further file is opened for each read
  std::unordered_map<std::string, std::unique_ptr<File>> files_;  ///< null while one is being opened
};

}  // namespace stoker::training
