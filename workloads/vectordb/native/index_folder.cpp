#include "workloads/vectordb/native/index_folder.h"

#include <fmt/core.h>

#include <algorithm>
#include <initializer_list>

#include "engine/base/text.h"
#include "engine/promises/keeper.h"

namespace stoker::vectordb {
namespace {

/// "nodes" for "nodes-3.bin" and "nodes-3.sum"; empty for a name that no index has.
std::string_view kind_of_file(std::string_view name) {
  if (!name.ends_with(".bin") && !name.ends_with(".sum")) return {};
  name.remove_suffix(4);
  if (name == "pivots" || name == "layers" || name == "partition") return name;
  const size_t dash = name.find('-');
  if (dash == name.npos || dash + 1 == name.size() ||
      name.find_first_not_of("0123456789", dash + 1) != name.npos)
    return {};
  name = name.substr(0, dash);
  return name == "nodes" || name == "codes" || name == "shard" ? name : std::string_view();
}

/// Whether the file starts with the text, or was cut short within it.
Task<bool> starts_like(Storage& storage, const std::string& path, const Entry& entry,
                       const std::string& text) {
  if (entry.kind != Entry::Kind::file) co_return false;
  if (entry.size == 0) co_return true;
  TextSink sink;
  const OpenSpec how;
  const ReadSpec spec{.length = std::min<uint64_t>(entry.size, text.size()), .sink = &sink};
  co_await storage.read(path, how, spec);
  co_return text.starts_with(sink.text);
}

bool is_intermediate(const std::string& name) {
  const std::string_view kind = kind_of_file(name);
  return kind == "shard" || kind == "partition";
}

}  // namespace

Task<FolderContents> inspect_folder(Storage& storage, const std::string& folder, const std::string& stamp) {
  std::vector<std::string> names;
  const std::function<bool(const Entry&)> visit = [&names](const Entry& entry) {
    if (!kind_of_file(entry.name).empty()) names.push_back(entry.name);
    return true;
  };
  co_await storage.list(folder, visit);
  std::sort(names.begin(), names.end());
  FolderContents contents;
  for (const std::string& name : names) {
    const std::string path = join_path(folder, name);
    const std::optional<Entry> entry = co_await storage.stat(path);
    if (!entry) continue;
    bool own = false;
    if (!stamp.empty()) own = co_await starts_like(storage, path, *entry, stamp);
    if (own) {
      contents.own.push_back({name, entry->kind, entry->size});
    } else {
      contents.foreign.push_back(path);
    }
  }
  co_return contents;
}

Task<Removed> remove_index_files(Storage& storage, const std::string& folder, const std::string& stamp,
                                 Removal what) {
  const FolderContents contents = co_await inspect_folder(storage, folder, stamp);
  Removed removed{.kept = contents.foreign.size()};
  for (const Entry& entry : contents.own) {
    if (what == Removal::intermediate_files && !is_intermediate(entry.name)) continue;
    const std::string path = join_path(folder, entry.name);
    co_await storage.remove(path);
    ++removed.files;
    removed.bytes += entry.size;
  }
  co_return removed;
}

Task<void> retire_intermediate_files(Storage& storage) {
  KeptStorage* const kept = KeptStorage::of(storage);
  if (kept == nullptr) co_return;
  const std::vector<std::string> paths = kept->keeper().record->paths_under("");
  for (const std::string& path : paths) {
    if (is_intermediate(file_name(path))) co_await kept->retire(path);
  }
}

Task<void> require_whole_index(Storage& storage, const Index& index) {
  const std::vector<RecordFile> files = index.files();
  for (const RecordFile& file : files) {
    const bool whole = co_await is_whole(storage, file);
    if (whole) continue;
    throw Refusal(fmt::format("the index is not whole: {} or its checksums are missing or of the wrong size.",
                              printable(file.path)),
                  "Give --storage-root the folders in the order that datagen had, or run datagen again.");
  }
}

}  // namespace stoker::vectordb
