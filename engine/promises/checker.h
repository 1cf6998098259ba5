#pragma once

#include <functional>
#include <map>
#include <memory>

#include "engine/promises/promise.h"
#include "engine/record/promise_check.h"
#include "engine/storage/storage.h"

namespace stoker {

/// Reads promises back past this host's cache, and writes nothing. Tasks of one loop may share it.
class PromiseChecker {
 public:
  explicit PromiseChecker(Storage& storage) : storage_(storage) {}

  /// Adds the outcome to `tally`. `now` is its folder's mark. It calls `progress`, unless that is empty, for
  /// each piece. What cannot be read is counted apart, since an outage is no loss.
  Task<void> count(const Promise& promise, const FolderMark& now, const std::function<void()>& progress,
                   PromiseCheck& tally);
  /// Opens a file now for the checks of its blocks, if it can be read directly.
  Task<void> hold(const std::string& path);

 private:
  struct Opened {
    uint64_t size = 0;
    std::unique_ptr<File> file;
  };
  /// Nothing if it was kept.
  Task<std::optional<BrokenPromise>> check(const Promise& promise, const FolderMark& now,
                                           const std::function<void()>& progress);
  /// Null if it is missing.
  Task<std::shared_ptr<Opened>> open(const std::string& path);

  Storage& storage_;
  bool direct_ = true;
  std::map<std::string, std::shared_ptr<Opened>> files_of_blocks_;
};

}  // namespace stoker
