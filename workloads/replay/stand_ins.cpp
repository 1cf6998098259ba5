#include "workloads/replay/stand_ins.h"

#include <fmt/core.h>

#include <cinttypes>

#include "engine/async/group.h"
#include "engine/base/files.h"
#include "engine/base/random.h"
#include "engine/storage/meter.h"
#include "engine/storage/storage.h"
#include "workloads/common/teamwork.h"

namespace stoker::replay {
namespace {

std::string root_of(const std::string& folder, const std::string& owner) {
  return join_path(folder, fmt::format("files_{:016x}", derive_seed(0, owner)));
}

/// A folder, or a file that the job changes. A rename keeps the names below it, so this cannot say more.
std::string plain_name(uint64_t owner_seed, uint32_t name) {
  return fmt::format("n{}.{:04x}", name, owner_seed >> 48);
}

}  // namespace

StandIns::StandIns(const std::vector<capture::FileUse>& files, const std::string& folder,
                   const std::string& owner)
    : files_(files), root_(root_of(folder, owner)), seed_(derive_seed(1, owner)) {}

std::string StandIns::name(uint32_t file) const {
  if (file == 0) return ".";
  const capture::FileUse& use = files_[file];
  const std::string own =
      use.is_folder || use.changes ? plain_name(seed_, use.entry.name) : fmt::format("{}_{}", file, use.size);
  return use.entry.parent == 0 ? own : name(use.entry.parent) + "/" + own;
}

uint64_t StandIns::seed(uint32_t file) const { return derive_seed(seed_, file); }

std::vector<uint32_t> StandIns::existing(bool changing) const {
  std::vector<uint32_t> numbers;
  for (uint32_t file = 1; file < files_.size(); ++file) {
    if (files_[file].existed && !files_[file].is_folder && files_[file].changes == changing)
      numbers.push_back(file);
  }
  return numbers;
}

Task<void> StandIns::write_remaining(Lane& lane, const std::vector<uint32_t>& numbers,
                                     std::atomic<size_t>& next) const {
  for (size_t at = next++; at < numbers.size(); at = next++) {
    const std::string path = join_path(root_, name(numbers[at]));
    RandomContent content(seed(numbers[at]), files_[numbers[at]].size);
    const WriteSpec how{.sync = false};
    co_await lane.storage().write(path, content, how);
    lane.meter().add_work(1);
  }
}

Task<void> StandIns::make(Session& session, bool changing) const {
  co_await session.storage().make_folder(root_);
  for (uint32_t file = 1; file < files_.size(); ++file) {
    if (!files_[file].existed || !files_[file].is_folder) continue;
    const std::string path = join_path(root_, name(file));
    co_await session.storage().make_folder(path);
  }
  const std::vector<uint32_t> numbers = existing(changing);
  std::atomic<size_t> next = 0;
  const PhaseSpec phase{.name = "making the job's files", .timed = !changing, .total_work = numbers.size()};
  const Share writers{0, 16};
  const UnitWork work = [&](Lane& lane, uint64_t) { return write_remaining(lane, numbers, next); };
  co_await run_units(session, phase, writers, work);
  if (!numbers.empty()) co_await session.storage().sync_folder(root_);
}

Task<Removed> remove_stand_ins(Session& session, const Claim& claim, bool only_changing) {
  const std::string owner = lookup_text(claim.details, "owner");
  const uint64_t seed = derive_seed(1, owner);
  std::vector<std::string> folders = {root_of(claim.folder, owner)};
  const std::optional<Entry> root = co_await session.storage().stat(folders[0]);
  if (!root || root->kind != Entry::Kind::folder) co_return Removed();

  struct Unchanged {
    std::string path;
    uint32_t file = 0;
    uint64_t bytes = 0;
  };
  std::vector<Unchanged> unchanged;
  std::vector<std::string> changing;
  for (size_t i = 0; i < folders.size(); ++i) {
    const std::string listed = folders[i];
    const std::function<bool(const Entry&)> collect = [&](const Entry& entry) {
      Unchanged found{join_path(listed, entry.name)};
      if (std::sscanf(entry.name.c_str(), "n%10" SCNu32, &found.file) == 1 &&
          entry.name == plain_name(seed, found.file)) {
        if (entry.kind != Entry::Kind::other)
          (entry.kind == Entry::Kind::folder ? folders : changing).push_back(found.path);
      } else if (!only_changing &&
                 std::sscanf(entry.name.c_str(), "%10" SCNu32 "_%18" SCNu64, &found.file, &found.bytes) ==
                     2 &&
                 entry.name == fmt::format("{}_{}", found.file, found.bytes)) {
        unchanged.push_back(std::move(found));
      }
      return true;
    };
    co_await session.storage().list(listed, collect);
  }
  const std::function<OwnedFile(uint64_t)> file_at = [&](uint64_t index) {
    const Unchanged& found = unchanged[index];
    return OwnedFile{found.path, std::make_unique<RandomContent>(derive_seed(seed, found.file), found.bytes)};
  };
  Removed removed;
  if (!unchanged.empty()) removed = co_await remove_owned(session, claim.folder, unchanged.size(), file_at);
  for (const std::string& path : changing) co_await session.storage().remove(path);
  removed.files += changing.size();
  for (size_t i = folders.size(); i-- > 0;) co_await session.storage().remove_folder(folders[i]);
  co_return removed;
}

}  // namespace stoker::replay
