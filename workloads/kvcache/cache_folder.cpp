#include "workloads/kvcache/cache_folder.h"

#include <fmt/core.h>

#include "engine/base/files.h"
#include "engine/base/log.h"
#include "engine/base/units.h"
#include "workloads/kvcache/object_file.h"
#include "workloads/kvcache/trace/block_files.h"

namespace stoker::kvcache {
namespace {

std::string owner_text(uint64_t owner) { return fmt::format("{:016x}", owner); }

Task<void> remove_remaining(Session& session, Client& client, std::vector<std::string>& paths) {
  while (!paths.empty()) {
    const std::string path = std::move(paths.back());
    paths.pop_back();
    co_await session.storage().remove(path);
    client.files.erase(path);
  }
}

}  // namespace

Json owner_details(const Client& client) { return {{"owner", owner_text(client.owner)}}; }

Task<Removed> remove_left_objects(Session& session, const Claim& earlier) {
  const Removed removed = co_await remove_claimed(session, earlier);
  if (removed.files > 0)
    log::info(fmt::format("Removed {} that an earlier run left in {}.", plural(removed.files, "object"),
                          earlier.folder));
  co_return removed;
}

Task<void> remove_files(Session& session, Client& client) {
  constexpr int kRemovalsAtOnce = 16;
  std::vector<std::string> paths(client.files.begin(), client.files.end());
  TaskGroup group(session.loop());
  for (int i = 0; i < kRemovalsAtOnce; ++i) group.spawn(remove_remaining(session, client, paths));
  co_await group.join();
}

Task<Removed> remove_claimed(Session& session, const Claim& claim) {
  const std::string owner = lookup_text(claim.details, "owner");
  std::vector<ObjectFile> found;
  const std::function<bool(const Entry&)> collect = [&](const Entry& entry) {
    const std::optional<ObjectFile> file = ObjectFile::from_name(entry.name);
    if (file && owner_text(file->owner()) == owner) found.push_back(*file);
    return true;
  };
  co_await session.storage().list(claim.folder, collect);
  const std::function<OwnedFile(uint64_t)> file_at = [&](uint64_t index) {
    return OwnedFile{join_path(claim.folder, found[index].name()),
                     std::make_unique<ObjectFile>(found[index])};
  };
  Removed removed = co_await remove_owned(session, claim.folder, found.size(), file_at);
  const Removed blocks = co_await trace::remove_blocks(session, claim.folder, owner);
  removed += blocks;
  co_return removed;
}

}  // namespace stoker::kvcache
