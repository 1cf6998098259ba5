#include "workloads/kvcache/trace/block_files.h"

#include <fmt/core.h>

#include <algorithm>
#include <cinttypes>

#include "engine/base/files.h"
#include "engine/base/random.h"
#include "engine/base/units.h"
#include "workloads/kvcache/trace/spec.h"

namespace stoker::kvcache::trace {
namespace {

std::string owner_folder(const std::string& folder, const std::string& owner) {
  return join_path(folder, "blocks_" + owner);
}

/// A slot's data, by its offset in the file.
class SlotContent final : public Content {
 public:
  SlotContent(RandomContent content, uint64_t start) : content_(std::move(content)), start_(start) {}
  uint64_t size() const override { return start_ + content_.size(); }
  void fill(uint64_t offset, std::span<std::byte> out) override { content_.fill(offset - start_, out); }

 private:
  RandomContent content_;
  uint64_t start_;
};

}  // namespace

BlockFiles::BlockFiles(const Spec& spec, const std::vector<std::string>& folders, const std::string& owner,
                       int lanes, uint64_t places)
    : spec_(spec), seed_(derive_seed(0, owner)), places_(places), lanes_(lanes) {
  for (const std::string& folder : folders) folders_.push_back(owner_folder(folder, owner));
}

/// A file's name gives its bytes, so that what a killed run left can be told from anyone else's files.
BlockFiles::Named BlockFiles::named(uint64_t folder, uint64_t number, uint64_t bytes,
                                    const char* extension) const {
  const uint64_t seed = derive_seed(seed_, number);
  const bool nested = spec_.hashed_folders && spec_.layout == Layout::files;
  const std::string below = nested ? fmt::format("{:03x}/{:02x}/", seed >> 52, seed & 0xff) : "";
  return {join_path(folders_[folder % folders_.size()],
                    fmt::format("{}{}_{}.{}", below, number, bytes, extension)),
          {seed, bytes}};
}

/// Even numbers are for data, and odd ones for a bucket's index or a file of slots.
uint64_t BlockFiles::number_of(uint64_t id, uint64_t piece) const { return 2 * (id * spec_.pieces + piece); }

BlockFiles::Named BlockFiles::data_file(const Placement& placement, uint64_t piece) const {
  const bool is_file = spec_.layout == Layout::files;
  return named(placement.place, number_of(placement.id, piece),
               is_file ? spec_.piece_bytes : placement.blocks * spec_.stride(), is_file ? "data" : "bucket");
}

BlockFiles::Named BlockFiles::index_file(const Placement& placement, uint64_t piece) const {
  constexpr uint64_t kEntryBytes = 128;
  return named(placement.place, number_of(placement.id, piece) + 1, placement.blocks * kEntryBytes, "meta");
}

/// The first 4 KiB are no slot. They prove whose file it is.
uint64_t BlockFiles::slot_offset(uint64_t place) const {
  return kDirectAlignment + place / folders_.size() * spec_.stride();
}

BlockFiles::Named BlockFiles::slot_file(uint64_t copy, uint64_t folder, uint64_t piece) const {
  return named(folder, number_of(copy, piece) + 1, slot_offset(round_up(places_, folders_.size())), "slots");
}

Task<void> BlockFiles::make_folders(Storage& storage) const {
  for (const std::string& folder : folders_) co_await storage.make_folder(folder);
}

Task<void> BlockFiles::reserve_slots(Lane& lane, uint64_t copy) const {
  for (uint64_t i = 0; spec_.layout == Layout::slots && i < folders_.size() * spec_.pieces; ++i) {
    const uint64_t piece = i % spec_.pieces;
    const Named file = slot_file(copy, i / spec_.pieces, piece);
    RandomContent head(derive_seed(seed_, number_of(copy, piece) + 1), kDirectAlignment);
    const WriteSpec how{.sync = false, .reserve_bytes = file.content.size()};
    co_await lane.storage().write(file.path, head, how);
  }
}

Task<File*> BlockFiles::open_slots(Lane& lane, Placement placement, uint64_t piece) {
  const std::string path = slot_file(placement.copy, placement.place, piece).path;
  std::unique_ptr<File>& file = lanes_[lane.index()].slot_files[path];
  if (!file) {
    const OpenSpec how{.direct = spec_.direct, .writable = true};
    std::unique_ptr<File> opened = co_await lane.storage().open(path, how);
    // Another transfer may have opened it meanwhile.
    if (!file) file = std::move(opened);
  }
  co_return file.get();
}

Task<void> BlockFiles::close_slots(Lane& lane) {
  const std::map<std::string, std::unique_ptr<File>> files =
      std::exchange(lanes_[lane.index()].slot_files, {});
  for (const auto& entry : files) {
    if (entry.second && !lane.loop().cancelled()) co_await entry.second->close();
  }
}

Task<bool> BlockFiles::write_slot(Lane& lane, Placement placement, uint64_t piece, TimePoint give_up_at) {
  File* const file = co_await open_slots(lane, placement, piece);
  RandomContent content = data_file(placement, piece).content;
  const BufferPool::Lease buffer(lanes_[lane.index()].buffers, spec_.request_bytes());
  for (uint64_t done = 0; done < spec_.stride(); done += spec_.request_bytes()) {
    if (lane.loop().now() >= give_up_at) co_return false;
    const Extent extent{slot_offset(placement.place) + done,
                        buffer.first(std::min(spec_.request_bytes(), spec_.stride() - done))};
    for (size_t at = 0; lane.storage().keeps_data() && at < extent.into.size(); at += Storage::kPieceBytes) {
      content.fill(done + at,
                   extent.into.subspan(at, std::min<size_t>(Storage::kPieceBytes, extent.into.size() - at)));
      co_await lane.loop().yield();
    }
    co_await file->overwrite(extent);
  }
  co_return true;
}

/// No server flushes.
Task<bool> BlockFiles::write(Lane& lane, Placement placement, uint64_t piece, TimePoint give_up_at) {
  if (spec_.layout == Layout::slots) {
    const bool finished = co_await write_slot(lane, placement, piece, give_up_at);
    co_return finished;
  }
  const bool is_file = spec_.layout == Layout::files;
  Named file = data_file(placement, piece);
  if (is_file) co_await lane.storage().stat(file.path);
  const WriteSpec how{.request_bytes = spec_.request_bytes(),
                      .direct = spec_.direct,
                      .sync = false,
                      .drop_cache = spec_.drops_cache,
                      .give_up_at = give_up_at,
                      .draft_suffix = is_file ? ".tmp" : "",
                      .make_folders = is_file && spec_.hashed_folders};
  const WriteOutcome outcome = co_await lane.storage().write(file.path, file.content, how);
  if (!is_file && outcome.finished) {
    Named index = index_file(placement, piece);
    const WriteSpec buffered{.sync = false};
    co_await lane.storage().write(index.path, index.content, buffered);
  }
  co_return outcome.finished;
}

Task<bool> BlockFiles::read(Lane& lane, Placement placement, uint64_t block, uint64_t piece,
                            TimePoint give_up_at) {
  const bool is_slot = spec_.layout == Layout::slots;
  const Named file = data_file(placement, piece);
  const uint64_t start = is_slot ? slot_offset(placement.place) : 0;
  SlotContent expected(file.content, start);
  Verifier verifier(expected, is_slot ? slot_file(placement.copy, placement.place, piece).path : file.path);
  const ReadSpec range{.offset = start + block * spec_.stride(),
                       .length = spec_.piece_bytes,
                       .request_bytes = spec_.direct ? spec_.request_bytes() : kToEnd,
                       .sink = spec_.verify ? &verifier : nullptr,
                       .give_up_at = give_up_at,
                       .drop_cache = is_slot && spec_.drops_cache};
  uint64_t bytes = 0;
  if (is_slot) {
    File* const slots = co_await open_slots(lane, placement, piece);
    bytes = co_await slots->read(range);
  } else {
    if (spec_.layout == Layout::files) co_await lane.storage().stat(file.path);
    const OpenSpec how{.direct = spec_.direct, .drop_cache = spec_.drops_cache};
    bytes = co_await lane.storage().read(file.path, how, range);
  }
  co_return bytes == spec_.piece_bytes;
}

Task<void> BlockFiles::remove(Lane& lane, Placement placement) const {
  for (uint64_t piece = 0; spec_.layout != Layout::slots && piece < spec_.pieces; ++piece) {
    const std::string data = data_file(placement, piece).path;
    co_await lane.storage().remove(data);
    if (spec_.layout != Layout::buckets) continue;
    const std::string index = index_file(placement, piece).path;
    co_await lane.storage().remove(index);
  }
}

Task<Removed> remove_blocks(Session& session, const std::string& folder, const std::string& owner) {
  const bool is_owner =
      owner.size() == 16 && owner.find_first_not_of("0123456789abcdef") == std::string::npos;
  if (!is_owner) co_return Removed();
  std::vector<std::string> folders = {owner_folder(folder, owner)};
  const std::optional<Entry> top = co_await session.storage().stat(folders[0]);
  if (top && top->kind != Entry::Kind::folder) co_return Removed();

  struct Found {
    std::string path;
    uint64_t number = 0;
    uint64_t bytes = 0;
  };
  std::vector<Found> files;
  for (size_t i = 0; i < folders.size(); ++i) {
    const std::string listed = folders[i];
    const std::function<bool(const Entry&)> collect = [&](const Entry& entry) {
      Found file{join_path(listed, entry.name)};
      if (entry.kind == Entry::Kind::folder) {
        if (entry.name.size() <= 3) folders.push_back(file.path);
      } else if (std::sscanf(entry.name.c_str(), "%18" SCNu64 "_%18" SCNu64, &file.number, &file.bytes) ==
                 2) {
        files.push_back(std::move(file));
      }
      return true;
    };
    co_await session.storage().list(listed, collect);
  }
  const std::function<OwnedFile(uint64_t)> file_at = [&](uint64_t index) {
    const Found& file = files[index];
    return OwnedFile{file.path, std::make_unique<RandomContent>(
                                    derive_seed(derive_seed(0, owner), file.number), file.bytes)};
  };
  Removed removed;
  if (!files.empty()) removed = co_await remove_owned(session, folder, files.size(), file_at);
  for (size_t i = folders.size(); i-- > 0;) co_await session.storage().remove_folder(folders[i]);
  co_return removed;
}

}  // namespace stoker::kvcache::trace
