#include "workloads/vectordb/native/generation.h"

#include <fmt/core.h>

#include <algorithm>

#include "engine/base/log.h"
#include "engine/base/text.h"
#include "engine/base/units.h"
#include "workloads/vectordb/native/index_folder.h"

namespace stoker::vectordb {

Task<uint64_t> Generation::check_folder(Session& session, size_t number) {
  const std::string& folder = index_.folders[number];
  const std::optional<Claim>& claim = claims_.earlier(number);
  const std::optional<IndexSpec> found = claim ? std::optional(parse_index_spec(*claim)) : std::nullopt;
  found_.push_back(found);

  const std::string stamp = found ? found->stamp() : "";
  const FolderContents contents = co_await inspect_folder(session.storage(), folder, stamp);
  if (!contents.foreign.empty()) {
    throw Refusal(
        fmt::format("{} is in the way, and Stoker did not make it.", printable(contents.foreign[0])),
        "Move it, or choose another --storage-root or --collection.");
  }
  if (found && !force_) {
    std::optional<std::string> difference = first_difference(index_.dataset(), found->dataset);
    if (!difference && found->folders != index_.spec.folders)
      difference = "it is spread over " + plural(found->folders, "folder");
    if (difference) {
      throw Refusal(fmt::format("{} holds another index: {}.", printable(folder), *difference),
                    "Add --force to replace it, or choose another --collection.");
    }
  }
  uint64_t bytes = 0;
  for (const Entry& entry : contents.own) bytes += entry.size;
  co_return bytes;
}

Task<bool> Generation::is_finished(Storage& storage) const {
  std::optional<Claim> manifest;
  for (const std::string& folder : index_.folders) {
    manifest = co_await read_claim(storage, folder, kManifestFile);
    if (!manifest || !found_[0] || parse_index_spec(*manifest).stamp() != found_[0]->stamp()) co_return false;
  }
  const std::vector<RecordFile> files = Index(parse_index_spec(manifest.value()), index_.folders).files();
  for (const RecordFile& file : files) {
    const bool whole = co_await is_whole(storage, file);
    if (!whole) co_return false;
  }
  co_return true;
}

Task<void> Generation::check(Session& session) {
  co_await claims_.inspect(session);
  uint64_t held = 0;
  for (size_t number = 0; number < index_.folders.size(); ++number) {
    const uint64_t bytes = co_await check_folder(session, number);
    held += bytes;
  }
  if (!force_) whole_ = co_await is_finished(session.storage());
  if (whole_ || !session.storage().keeps_data()) co_return;
  const uint64_t bytes = index_.bytes() + intermediate_bytes(index_);
  session.require_space(
      copies_ * (bytes - std::min(bytes, held)), copies_ * 2 * (index_.files().size() + index_.spec.shards),
      fmt::format("the index needs {}", format_bytes(static_cast<double>(bytes))), "Or index fewer vectors.");
}

Task<Removed> Generation::remove_earlier(Session& session, const Claim& claim) const {
  const std::string stamp = parse_index_spec(claim).stamp();
  Removed removed;
  // HNSW's layers and nodes only fit together if one attempt wrote them all.
  if (force_ || index_.is_hnsw() || stamp != index_.spec.stamp())
    removed = co_await remove_index_files(session.storage(), claim.folder, stamp, Removal::everything);
  co_return removed;
}

Task<void> Generation::run(Session& session, const VectorSource& vectors) {
  const bool changes_folders = builders_.leads() && !whole_ && session.storage().keeps_data();
  if (whole_ && builders_.leads()) log::info("The index is already there, and whole.");
  // Every rank has seen the folders as they were before any changes them.
  co_await session.cluster().barrier(session.loop());
  const FolderClaims::Details spec = [this](size_t) { return Json(index_.spec); };
  const ClaimRemover remover = std::bind_front(&Generation::remove_earlier, this);
  if (changes_folders) co_await claims_.take(session, spec, remover);
  co_await session.cluster().barrier(session.loop());
  outcome_ = co_await build_index(session, index_, vectors, builders_, whole_);
  co_await retire_intermediate_files(session.storage());
  co_await session.cluster().barrier(session.loop());
  if (changes_folders) co_await claims_.finish(session.storage(), spec);
  if (!builders_.leads() || !session.storage().keeps_data()) co_return;
  // Also for an index that was whole already: its build may have been killed just here.
  const std::string stamp = (whole_ ? found_[0].value_or(index_.spec) : index_.spec).stamp();
  for (const std::string& folder : index_.folders)
    co_await remove_index_files(session.storage(), folder, stamp, Removal::intermediate_files);
}

}  // namespace stoker::vectordb
