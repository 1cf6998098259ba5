#include "engine/run/cache_control.h"

#include <fmt/core.h>

#include <algorithm>

#include "engine/base/files.h"
#include "engine/base/progress.h"
#include "engine/base/units.h"
#include "engine/host/file_system.h"
#include "engine/record/common_findings.h"

namespace stoker {
namespace {

const FindingKind kMetadataWarm{
    "metadata_warm", Effect::informs,
    "Eviction opened the files of a network file system just before they were read."};

/// Enough to find a cached twentieth of the files 999 times in 1,000.
constexpr uint64_t kFilesLookedAt = 135;

}  // namespace

std::string choose_cache_method(const RunSettings& settings, bool direct, uint64_t bytes,
                                uint64_t memory_bytes, bool may_drop) {
  if (!settings.on_files) return "needless: no page cache";
  if (settings.cache_control == "drop") return "drop_caches";
  if (settings.cache_control != "auto") return settings.cache_control;
  // A what-if run leaves the rest of the host's cache alone: it may be someone's workstation.
  if (settings.follows_rules && may_drop) return "drop_caches";
  if (direct) return "needless: direct I/O";
  // Here the cache is the only copy. A file system on a RAM disk has both.
  const auto keeps_no_copy = [](const Mount& mount) {
    return mount.type == "tmpfs" || mount.type == "ramfs";
  };
  if (!settings.mounts.empty() && std::ranges::all_of(settings.mounts, keeps_no_copy))
    return "needless: in memory";
  // The rules size a dataset by nominal records. An epoch reads whole batches of real ones: a little less.
  const bool outgrows_cache = static_cast<double>(bytes) >= 0.98 * 5 * static_cast<double>(memory_bytes);
  return outgrows_cache ? "needless: 5 x memory" : "evict";
}

std::string apply_cache_method(const std::string& method, const FileList& files,
                               const std::function<bool()>& keep_going, Session& session) {
  if (method == "drop_caches" && drop_caches()) return method;
  if (files.count > 4 * kFilesLookedAt && file_system_of(parent_path(files.path(0))).is_network()) {
    if (cached_share(files, kFilesLookedAt) == 0.0) return "needless: not cached";
    session.note({kMetadataWarm,
                  "Eviction opened every file just before it was read, so opens may be faster than on a cold "
                  "client. Run as root with --cache-control drop, or use direct I/O."});
  }
  ProgressLine line("emptying the cache");
  const uint64_t failed = evict_files(files, [&](uint64_t done) {
    if (done % 256 == 0) line.update(static_cast<double>(done) / static_cast<double>(files.count));
    return keep_going();
  });
  if (failed == 0) return "evict";
  session.note({kCacheNotEmptied, fmt::format("{} of {} could not be evicted from the page cache.",
                                              format_count(failed), plural(files.count, "file"))});
  return "failed";
}

}  // namespace stoker
