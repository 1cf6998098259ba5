#include "runner/promise_records.h"

#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <charconv>
#include <cstdlib>
#include <filesystem>

#include "engine/base/files.h"
#include "engine/base/log.h"
#include "engine/record/promise_check.h"
#include "engine/run/promise_watch.h"
#include "workloads/common/file_set.h"

namespace stoker {

RecordFolder::~RecordFolder() {
  std::error_code ignored;
  if (!is_kept_ && !path_.empty()) std::filesystem::remove_all(path_, ignored);
}

std::string RecordFolder::stem(const std::string& name) {
  if (const char* none = std::getenv("STOKER_NO_RECORD"); none != nullptr && *none == '1') return "";
  // A host that finds a folder of this name sees the same results.
  if (path_.empty())
    path_ = join_path(absolute_path(nearest_existing(results_dir_)),
                      fmt::format(".stoker-promises-{:x}", fresh_seed()));
  return mkdir(path_.c_str(), 0777) == 0 || errno == EEXIST ? join_path(path_, name) : "";
}

void RecordFolder::move_into(const std::optional<std::string>& run_dir) {
  if (!run_dir) return;
  const std::string wanted = join_path(absolute_path(*run_dir), kPromisesFolder);
  if (is_folder(path_) && rmdir(path_.c_str()) != 0 && rename(path_.c_str(), wanted.c_str()) != 0) {
    log::warn(
        fmt::format("The record of acknowledged writes stays in {}: {}. For `stoker verify`, move it to {}.",
                    path_, errno_text(errno), wanted));
    return;
  }
  path_ = wanted;
}

void RecordFolder::keep() {
  is_kept_ = true;
  rmdir(path_.c_str());
}

void save_handed_in_records(Evidence& evidence, const RecordStem& stem) {
  for (RankEvidence& rank : evidence.ranks) {
    if (!stem || !rank.promises.contains(kHandedInKey)) continue;
    for (const auto& [suffix, value] : rank.promises[kHandedInKey].items()) {
      const auto& digits = value.get_ref<const std::string&>();
      std::string bytes(digits.size() / 2, '\0');
      for (size_t i = 0; i < bytes.size(); ++i)
        std::from_chars(&digits[2 * i], &digits[2 * i] + 2, reinterpret_cast<unsigned char&>(bytes[i]), 16);
      try {
        write_file(fmt::format("{}-{}{}", stem(), rank.rank, suffix), bytes);
      } catch (const Failure& failure) {
        log::warn(failure.what());  // The run's figures matter more.
      }
    }
    rank.promises.erase(kHandedInKey);
    if (rank.promises.empty()) rank.promises = nullptr;
  }
}

}  // namespace stoker
