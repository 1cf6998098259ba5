#include "workloads/common/owned_folders.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "engine/base/files.h"
#include "engine/base/text.h"
#include "engine/promises/keeper.h"
#include "workloads/common/teamwork.h"

namespace stoker {
namespace {

[[noreturn]] void refuse_foreign(const std::string& path) {
  throw Refusal(fmt::format("{} is not Stoker's, and lies where this run would write. Nothing was changed.",
                            printable(path)),
                "Choose another folder, or move it away yourself.");
}

/// Hidden files are left out: file browsers and NFS clients drop them anywhere.
Task<std::vector<Entry>> visible_entries(Storage& storage, const std::string& folder) {
  std::vector<Entry> entries;
  const std::function<bool(const Entry&)> keep = [&entries](const Entry& entry) {
    if (!entry.name.starts_with('.')) entries.push_back(entry);
    return true;
  };
  co_await storage.list(folder, keep);
  co_return entries;
}

/// The bytes in a subfolder; refuses unless all of it is among `sizes` and has the contents of `seed`.
Task<uint64_t> require_own_files(Storage& storage, const std::string& folder, const std::string& subfolder,
                                 const std::map<std::string, uint64_t>& sizes, uint64_t seed) {
  const std::string parent = join_path(folder, subfolder);
  const std::vector<Entry> entries = co_await visible_entries(storage, parent);
  uint64_t bytes = 0;
  for (const Entry& entry : entries) {
    const std::string path = join_path(parent, entry.name);
    const auto size = sizes.find(entry.name);
    if (size == sizes.end()) refuse_foreign(path);
    RandomContent content(file_seed(seed, subfolder, entry.name), size->second);
    const Ownership ownership = co_await check_ownership(storage, path, content);
    if (ownership == Ownership::foreign) refuse_foreign(path);
    if (ownership == Ownership::whole) bytes += size->second;
    if (ownership != Ownership::partial) continue;
    const std::optional<Entry> part = co_await storage.stat(path);
    if (part) bytes += part->size;
  }
  co_return bytes;
}

}  // namespace

OwnedFolders::OwnedFolders(std::string workload, ClaimReader read,
                           const std::vector<std::vector<std::string>>& folders, int rank)
    : workload_(std::move(workload)), read_(read), folders_(folders[rank]), claims_(workload_, folders_) {
  const FolderGroups groups(Plan{.folders = folders});
  leads_ = groups.leads(rank);
  group_count_ = groups.count();
}

std::string OwnedFolders::path_of(uint64_t unit, const std::string& subfolder,
                                  const std::string& name) const {
  return join_path(join_path(folders_[unit % folders_.size()], subfolder), name);
}

Task<uint64_t> OwnedFolders::inspect_folder(Session& session, size_t index,
                                            const std::vector<std::string>& subfolders) {
  const std::string& folder = folders_[index];
  const std::optional<Claim>& claim = claims_.earlier(index);
  const FileSet old = claim ? read_(*claim) : FileSet();
  std::map<std::string, uint64_t> old_sizes;
  for (const FileSpec& file : old.files) old_sizes[file.name] = file.bytes;
  const std::map<std::string, uint64_t> no_sizes;
  const std::set<std::string> claimed(old.subfolders.begin(), old.subfolders.end());
  const std::set<std::string> planned(subfolders.begin(), subfolders.end());

  const std::vector<Entry> entries = co_await visible_entries(session.storage(), folder);
  uint64_t bytes = 0;
  for (const Entry& entry : entries) {
    if (!claimed.contains(entry.name) && !planned.contains(entry.name)) continue;
    if (entry.kind != Entry::Kind::folder) refuse_foreign(join_path(folder, entry.name));
    const auto& sizes = claimed.contains(entry.name) ? old_sizes : no_sizes;
    const uint64_t found = co_await require_own_files(session.storage(), folder, entry.name, sizes, old.seed);
    bytes += found;
  }
  co_return bytes;
}

Task<uint64_t> OwnedFolders::inspect(Session& session, const std::vector<std::string>& subfolders) {
  if (acts(session)) co_await claims_.inspect(session);
  uint64_t own = 0;
  for (size_t i = 0; acts(session) && i < folders_.size(); ++i) {
    const uint64_t found = co_await inspect_folder(session, i, subfolders);
    own += found;
  }
  const Json freed = own;
  const std::vector<Json> all = co_await gather_json(session, freed);
  uint64_t total = 0;
  for (const Json& bytes : all) total += bytes.get<uint64_t>();
  co_return total;
}

Task<Removed> OwnedFolders::remove_earlier(Session& session, const Claim& claim) const {
  const FileSet files = read_(claim);
  const Removed removed = co_await remove_file_set(session, claim.folder, files);
  co_return removed;
}

Task<uint64_t> OwnedFolders::take_over(Session& session, Json details) {
  const Json offer = fresh_seed();
  const std::vector<Json> offers = co_await gather_json(session, offer);
  const auto seed = offers.front().get<uint64_t>();
  details_ = std::move(details);
  details_["seed"] = seed;
  const FolderClaims::Details stated = [this](size_t) { return details_; };
  const ClaimRemover remover = std::bind_front(&OwnedFolders::remove_earlier, this);
  if (acts(session)) co_await claims_.take(session, stated, remover);
  co_await session.cluster().barrier(session.loop());
  co_return seed;
}

Task<void> OwnedFolders::make_subfolder(Session& session, std::string_view subfolder) {
  // Every rank asks, so that none acts on a cached "no such folder".
  for (const std::string& folder : folders_) {
    const std::string path = join_path(folder, subfolder);
    co_await session.storage().make_folder(path);
  }
}

Task<void> OwnedFolders::remove(Session& session, const FileSet& set) {
  if (KeptStorage* const kept = KeptStorage::of(session.storage())) {
    for (const std::string& folder : folders_) {
      for (const std::string& subfolder : set.subfolders) {
        const std::string path = join_path(folder, subfolder);
        co_await kept->retire_under(path);
      }
    }
    ++removals_;
    while (!session.cluster().all_have_reached(removals_) && leads_)
      co_await session.loop().sleep_for(std::chrono::milliseconds(1));
  }
  for (size_t i = 0; acts(session) && i < folders_.size(); ++i) {
    co_await remove_file_set(session, folders_[i], set);
  }
}

Task<void> OwnedFolders::finish(Session& session, const Json& outcome) {
  co_await session.cluster().barrier(session.loop());
  details_.update(outcome);
  const FolderClaims::Details stated = [this](size_t) { return details_; };
  if (acts(session)) co_await claims_.finish(session.storage(), stated);
  co_await session.cluster().barrier(session.loop());
}

Task<void> OwnedFolders::release(Session& session, const FileSet& set) {
  co_await remove(session, set);
  co_await claims_.release(session.storage());
}

Task<uint32_t> OwnedFolders::begin_overwrites(Session& session) {
  uint32_t turn = 0;
  if (acts(session)) turn = co_await claims_.read_overwrites(session.storage());
  const Json own = turn;
  const std::vector<Json> all = co_await gather_json(session, own);
  turn = std::ranges::max(all).get<uint32_t>() + 1;
  if (acts(session)) co_await claims_.mark_overwrites(session.storage(), turn);
  co_await session.cluster().barrier(session.loop());
  co_return turn;
}

Task<std::optional<Claim>> OwnedFolders::read_from_all(Session& session, const char* file) const {
  std::optional<Claim> first;
  for (const std::string& folder : folders_) {
    std::optional<Claim> found = co_await read_claim(session.storage(), folder, file);
    if (!found || found->workload != workload_) co_return std::nullopt;
    if (first && first->details != found->details) co_return std::nullopt;
    if (!first) first = std::move(found);
  }
  co_return first;
}

Task<std::optional<Claim>> OwnedFolders::find_claimed(Session& session) const {
  return read_from_all(session, kClaimFile);
}

Task<std::optional<Claim>> OwnedFolders::find_finished(Session& session, bool share) {
  for (size_t i = 0; i < folders_.size(); ++i) {
    if (leads_ && is_folder(folders_[i])) claims_.lock(session, i, !share);
  }
  return read_from_all(session, kManifestFile);
}

}  // namespace stoker
