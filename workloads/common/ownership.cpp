#include "workloads/common/ownership.h"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <mutex>

#include "engine/async/group.h"
#include "engine/base/files.h"
#include "engine/base/text.h"
#include "workloads/common/folder_claims.h"
#include "workloads/common/holes.h"

namespace stoker {
namespace {

constexpr size_t kLongestClaim = 1 << 20;
constexpr uint64_t kComparedBytes = 4096;

Task<bool> matches_at(File& file, Content& content, uint64_t offset, uint64_t length) {
  TextSink found;
  const ReadSpec range{.offset = offset, .length = length, .sink = &found};
  co_await file.read(range);
  std::string expected(length, '\0');
  content.fill(offset, std::as_writable_bytes(std::span(expected)));
  co_return found.text == expected;
}

/// Where a mount has no rename, a file is written in place while its whole draft still lies beside it.
Task<bool> was_cut_short(Storage& storage, const std::string& folder, std::string_view file,
                         const std::string& text) {
  if (text.size() > kLongestClaim || text.ends_with("\n}\n")) co_return false;
  const std::string prefix = fmt::format(".{}.", file);
  std::vector<std::string> drafts;
  const std::function<bool(const Entry&)> collect = [&](const Entry& entry) {
    if (entry.kind == Entry::Kind::file && entry.name.starts_with(prefix) &&
        entry.name.ends_with(".stoker-draft"))
      drafts.push_back(join_path(folder, entry.name));
    return true;
  };
  co_await storage.list(folder, collect);
  for (const std::string& path : drafts) {
    const std::optional<std::string> draft = co_await storage.read_text(path);
    if (draft && draft->size() > text.size() && draft->starts_with(text)) co_return true;
  }
  co_return false;
}

/// Removes a numbered set of files from many tasks on all lanes.
class Remover {
 public:
  Remover(const std::string& folder, uint64_t count, const std::function<OwnedFile(uint64_t)>& file)
      : folder_(folder), count_(count), file_(file) {}

  Task<void> run(Lane& lane) {
    constexpr int kAtOnce = 8;
    std::map<std::string, bool> real_folders;
    TaskGroup group(lane.loop());
    for (int task = 0; task < kAtOnce; ++task) group.spawn(remove_some(lane, real_folders));
    co_await group.join();
  }

  Removed total;

 private:
  Task<void> remove_some(Lane& lane, std::map<std::string, bool>& real_folders) {
    Removed removed;
    for (uint64_t index = next_++; index < count_; index = next_++) {
      const OwnedFile owned = file_(index);
      lane.meter().add_work(1);
      const bool reachable = co_await is_reached_without_links(lane.storage(), owned.path, real_folders);
      if (!reachable) {
        const std::optional<Entry> behind_link = co_await lane.storage().stat(owned.path);
        if (behind_link) ++removed.kept;
        continue;
      }
      const Ownership ownership = co_await check_ownership(lane.storage(), owned.path, *owned.content);
      if (ownership == Ownership::foreign) ++removed.kept;
      if (ownership == Ownership::foreign || ownership == Ownership::missing) continue;
      co_await lane.storage().remove(owned.path);
      ++removed.files;
      if (ownership == Ownership::whole) removed.bytes += owned.content->size();
    }
    const std::lock_guard lock(mutex_);
    total += removed;
  }

  Task<bool> is_reached_without_links(Storage& storage, const std::string& path,
                                      std::map<std::string, bool>& real_folders) {
    if (!path.starts_with(folder_) || path.find("/../") != std::string::npos) co_return false;
    for (std::string above = parent_path(path); above.size() > folder_.size(); above = parent_path(above)) {
      if (!real_folders.contains(above)) {
        const std::optional<Entry> entry = co_await storage.stat(above);
        real_folders[above] = !entry || entry->kind != Entry::Kind::other;
      }
      if (!real_folders[above]) co_return false;
    }
    co_return true;
  }

  const std::string& folder_;
  uint64_t count_;
  const std::function<OwnedFile(uint64_t)>& file_;
  std::atomic<uint64_t> next_ = 0;
  std::mutex mutex_;
};

}  // namespace

Claim parse_claim(const std::string& folder, std::string_view file, std::string_view text) {
  const std::string path = join_path(folder, file);
  constexpr const char* kFix = "Restore it from a copy, move it away, or use another folder.";
  if (text.size() > kLongestClaim)
    throw Refusal(fmt::format("{} is larger than the limit of 1 MiB.", path), kFix);
  const Json json = parse_json(text, path);
  const auto format = lookup_number(json, "format_version");
  if (format > kClaimFormat)
    throw Refusal(fmt::format("{} is from a later Stoker.", path), "Upgrade Stoker, or use another folder.");
  if (!format || lookup_text(json, "workload").empty() || !lookup(json, "details").is_object()) {
    throw Refusal(fmt::format("{} is damaged.", path), kFix);
  }
  const auto stated = [&](const char* key, uint64_t most, uint64_t usual) {
    const std::optional<double> number = lookup_number(json, key);
    return number && *number >= 0 && *number <= static_cast<double>(most) ? static_cast<uint64_t>(*number)
                                                                          : usual;
  };
  const FolderMark first = first_mark(lookup(json, "details"));
  const FolderMark mark{stated("mark.identity", uint64_t{1} << 52, first.identity),
                        static_cast<uint32_t>(stated("mark.rebuilds", INT32_MAX, first.rebuilds)),
                        static_cast<uint32_t>(stated("mark.overwrites", INT32_MAX, 0))};
  return {folder, lookup_text(json, "workload"), lookup(json, "details"), mark};
}

Task<std::optional<Claim>> read_claim(Storage& storage, const std::string& folder, std::string_view file) {
  // Whoever holds a claim may replace or remove the manifest, so that must be Stoker's too.
  if (file == kClaimFile) co_await read_claim(storage, folder, kManifestFile);
  const std::string path = join_path(folder, file);
  const std::optional<std::string> text = co_await storage.read_text(path);
  if (!text) co_return std::nullopt;
  const bool torn = co_await was_cut_short(storage, folder, file, *text);
  if (torn) co_return std::nullopt;
  co_return parse_claim(folder, file, *text);
}

Task<Ownership> check_ownership(Storage& storage, const std::string& path, Content& content) {
  const std::optional<Entry> entry = co_await storage.stat(path);
  if (!entry) co_return Ownership::missing;
  if (entry->kind != Entry::Kind::file || entry->size > content.size()) co_return Ownership::foreign;
  const bool full_size = entry->size == content.size();
  if (entry->size == 0) co_return full_size ? Ownership::whole : Ownership::partial;

  const OpenSpec buffered;
  const std::unique_ptr<File> file = co_await storage.open(path, buffered);
  const uint64_t length = std::min(entry->size, kComparedBytes);
  const bool starts_alike = co_await matches_at(*file, content, 0, length);
  bool ends_alike = false;
  if (starts_alike && full_size)
    ends_alike = co_await matches_at(*file, content, entry->size - length, length);
  bool hollow = false;
  if (ends_alike) hollow = co_await is_hollow(*file, *entry, content);
  co_await file->close();
  // The seeded start proves whose it is. A wrong end is a write that a crash cut short.
  co_return !starts_alike ? Ownership::foreign
  : ends_alike && !hollow ? Ownership::whole
                          : Ownership::partial;
}

Removed& Removed::operator+=(const Removed& other) {
  files += other.files;
  bytes += other.bytes;
  kept += other.kept;
  return *this;
}

Task<Removed> remove_owned(Session& session, const std::string& folder, uint64_t count,
                           const std::function<OwnedFile(uint64_t)>& file) {
  Remover remover(folder, count, file);
  const PhaseSpec phase{.name = "removing files", .timed = false, .total_work = count};
  const LaneWork work = [&remover](Lane& lane) { return remover.run(lane); };
  if (session.storage().keeps_data()) co_await session.run_phase(phase, work);
  co_return remover.total;
}

}  // namespace stoker
