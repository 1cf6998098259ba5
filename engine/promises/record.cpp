#include "engine/promises/record.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "engine/base/error.h"
#include "engine/base/random.h"
#include "engine/base/time.h"
#include "engine/base/units.h"
#include "engine/promises/fingerprint.h"
#include "engine/record/promise_check.h"

namespace stoker {

using record_format::Header;
using record_format::kEntryStep;
using record_format::Kind;
using record_format::Slot;

uint32_t record_format::checksum_of(const Entry& entry, std::string_view rest) {
  const auto fixed = std::as_bytes(std::span(&entry, 1)).subspan(offsetof(Entry, kind));
  return extend_checksum(extend_checksum(0, fixed), std::as_bytes(std::span(rest)));
}

uint32_t record_format::checksum_of(const Slot& slot) {
  return static_cast<uint32_t>(derive_seed(slot.place + scramble(slot.version), slot.acknowledged_ms));
}

namespace {

size_t path_hash(std::string_view path) { return std::hash<std::string_view>()(path); }

bool lies_under(std::string_view path, std::string_view folder) {
  return folder.empty() || (path.starts_with(folder) && path.size() > folder.size() &&
                            (folder.ends_with('/') || path[folder.size()] == '/'));
}

bool is_of_a_file(const record_format::Entry& entry) {
  return entry.kind == Kind::seeded_file || entry.kind == Kind::summed_file;
}

Promise file_promise(const record_format::Entry& entry, std::string path) {
  const bool seeded = entry.kind != Kind::summed_file;
  return {.path = std::move(path),
          .bytes = entry.bytes,
          .seed = seeded ? std::optional(entry.key) : std::nullopt,
          .checksum = entry.checksum,
          .sample = seeded ? 0 : entry.key,
          .replaced = entry.replaced != 0,
          .acknowledged = entry.acknowledged};
}

Promise block_promise(Promise file, const Slot& slot, const Header& header) {
  file.offset = slot.place % (uint64_t{1} << Slot::kBlockBits) * header.block_bytes;
  file.file_bytes = std::exchange(file.bytes, header.block_bytes);
  file.version = slot.version;
  file.acknowledged = header.started + slot.acknowledged_ms / 1e3;
  return file;
}

/// The caller has checked that the bytes reach that far.
template <typename Struct>
Struct struct_at(std::string_view bytes, size_t at) {
  Struct value;
  std::memcpy(&value, &bytes[at], sizeof value);
  return value;
}

void read_blocks(const std::string& path, const std::map<uint64_t, Promise>& files, SavedRecord& record) {
  const std::string bytes = path_exists(path) ? read_file(path) : "";
  std::vector<Slot> slots;
  for (uint64_t i = 0, at = kPromisesMagic.size(); i < record.header.slots; ++i, at += sizeof(Slot)) {
    if (at + sizeof(Slot) > bytes.size()) {
      record.is_cut_short = true;
      break;
    }
    const auto slot = struct_at<Slot>(bytes, at);
    if (slot.place == 0) continue;
    if (slot.own_checksum == checksum_of(slot) && files.contains(slot.place >> Slot::kBlockBits)) {
      slots.push_back(slot);
    } else {
      record.is_cut_short = true;
    }
  }
  std::ranges::sort(slots, {}, &Slot::place);
  for (const Slot& slot : slots)
    record.promises.push_back(block_promise(files.at(slot.place >> Slot::kBlockBits), slot, record.header));
}

}  // namespace

PromiseRecord::PromiseRecord(const std::string& stem, const Writer& writer, uint64_t most_bytes)
    : name_(file_name(stem)), most_bytes_(most_bytes), image_(sizeof(Header), '\0') {
  kPromisesMagic.copy(header_.magic, sizeof header_.magic);
  header_.on_same_storage = static_cast<uint8_t>(writer.on_same_storage);
  writer.host.copy(header_.host, sizeof header_.host - 1);
  header_.rank = writer.rank;
  header_.ranks = writer.ranks;
  header_.started = unix_time();
  if (!stem.empty()) {
    folder_ = Descriptor(open(parent_path(stem).c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    unlinkat(folder_.get(), (name_ + std::string(kBlocksSuffix)).c_str(), 0);
    file_ = Descriptor(open((stem + std::string(kRecordSuffix)).c_str(),
                            O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0666));
    if (!file_) problem_ = errno_text(errno);
  }
  store_header();
}

void PromiseRecord::store(uint64_t at, const void* bytes, size_t count) {
  std::memcpy(&image_[at], bytes, count);
  if (!file_ || !problem_.empty()) return;
  errno = ENOSPC;  // A short write sets none.
  if (pwrite(file_.get(), bytes, count, static_cast<off_t>(at)) == static_cast<ssize_t>(count)) return;
  empty_file(errno_text(errno));
}

void PromiseRecord::give_up(const std::string& why) {
  const std::lock_guard lock(mutex_);
  empty_file(why);
}

/// What it holds could no longer be withdrawn, and would pass for lost.
void PromiseRecord::empty_file(const std::string& why) {
  problem_ = why;
  if (ftruncate(file_.get(), kPromisesMagic.size()) != 0)
    unlinkat(folder_.get(), (name_ + std::string(kRecordSuffix)).c_str(), 0);
}

void PromiseRecord::store_header() {
  header_.used = image_.size();
  store(0, &header_, sizeof header_);
}

PromiseRecord::Entry PromiseRecord::entry_at(uint32_t at) const { return struct_at<Entry>(image_, at); }

std::string PromiseRecord::path_at(uint32_t at) const {
  const Entry entry = entry_at(at);
  return base_.substr(0, entry.shared) + image_.substr(at + sizeof(Entry), entry.rest);
}

void PromiseRecord::set_state(uint32_t at, State state) {
  store(at + offsetof(Entry, state), &state, sizeof state);
  changed_ = true;
}

void PromiseRecord::free_entry(uint32_t at) {
  set_state(at, State::free);
  free_[entry_at(at).length].push_back(at);
}

/// Returns 0 if there is none.
uint32_t PromiseRecord::find_room(uint32_t length) {
  constexpr int kTries = 16;
  for (int tries = 0; tries < kTries; ++tries) {
    if (const auto fit = free_.lower_bound(length); fit != free_.end()) {
      const uint32_t at = fit->second.back();
      fit->second.pop_back();
      if (fit->second.empty()) free_.erase(fit);
      return at;
    }
    if (image_.size() + length <= most_bytes_) return static_cast<uint32_t>(image_.size());
    if (next_to_forget_ == 0 || next_to_forget_ == image_.size()) next_to_forget_ = sizeof(Header);
    const uint32_t at = next_to_forget_;
    const Entry entry = entry_at(at);
    next_to_forget_ += entry.length;
    if (!is_of_a_file(entry) || entry.state == State::free) continue;
    files_.erase(path_hash(path_at(at)));
    free_entry(at);
    ++header_.forgotten;
    store_header();
  }
  return 0;
}

uint32_t PromiseRecord::put(Entry entry, std::string_view path) {
  if (base_.empty() && entry.kind != Kind::base) {
    put({.state = State::stands, .kind = Kind::base}, path);
    base_ = path;
  }
  entry.shared = static_cast<uint16_t>(std::ranges::mismatch(path, base_).in1 - path.begin());
  const std::string_view rest = path.substr(entry.shared);
  entry.rest = static_cast<uint32_t>(rest.size());
  entry.own_checksum = checksum_of(entry, rest);
  entry.length = static_cast<uint32_t>(round_up(sizeof entry + rest.size(), kEntryStep));
  const uint32_t at = find_room(entry.length);
  if (at == 0) return 0;
  const bool appends = at == image_.size();
  if (appends) {
    image_.resize(at + entry.length);
  } else {
    entry.length = entry_at(at).length;
  }
  std::string bytes(entry.length, '\0');
  std::memcpy(bytes.data(), &entry, sizeof entry);
  rest.copy(&bytes[sizeof entry], rest.size());
  store(at, bytes.data(), bytes.size());
  if (appends) store_header();
  changed_ = true;
  return at;
}

void PromiseRecord::add_folder(const std::string& folder, const FolderMark& mark) {
  const std::lock_guard lock(mutex_);
  if (const auto earlier = folders_.extract(folder)) free_entry(earlier.mapped());
  const uint32_t at = put({.state = State::stands,
                           .kind = Kind::folder,
                           .checksum = mark.rebuilds,
                           .bytes = mark.overwrites,
                           .key = mark.identity},
                          folder);
  if (at != 0) folders_[folder] = at;
}

void PromiseRecord::release_folder(const std::string& folder) {
  const std::lock_guard lock(mutex_);
  if (const auto found = folders_.find(folder); found != folders_.end())
    set_state(found->second, State::released);
}

void PromiseRecord::add(const Promise& promise, bool durable, EventEdges now) {
  const std::lock_guard lock(mutex_);
  const size_t hash = path_hash(promise.path);
  if (const auto earlier = files_.extract(hash)) free_entry(earlier.mapped());
  const uint32_t at = put({.state = durable ? State::stands : State::unsynced,
                           .edges = now,
                           .kind = promise.seed ? Kind::seeded_file : Kind::summed_file,
                           .replaced = static_cast<uint8_t>(promise.replaced),
                           .checksum = promise.checksum,
                           .bytes = promise.bytes,
                           .key = promise.seed.value_or(promise.sample),
                           .acknowledged = promise.acknowledged},
                          promise.path);
  if (at != 0) {
    files_[hash] = at;
  } else {
    ++header_.forgotten;
  }
}

void PromiseRecord::withdraw(std::string_view path) {
  const std::lock_guard lock(mutex_);
  if (const auto entry = files_.extract(path_hash(path))) free_entry(entry.mapped());
}

void PromiseRecord::begin_sync(const std::string& folder) {
  const std::lock_guard lock(mutex_);
  for (const auto& [hash, at] : files_) {
    // The file need not know: to a reader, neither state is a promise.
    if (entry_at(at).state == State::unsynced && lies_under(path_at(at), folder))
      image_[at + offsetof(Entry, state)] = static_cast<char>(State::syncing);
  }
}

void PromiseRecord::end_sync(const std::string& folder, EventEdges now) {
  const std::lock_guard lock(mutex_);
  const double acknowledged = unix_time();
  for (const auto& [hash, at] : files_) {
    Entry entry = entry_at(at);
    if (entry.state != State::syncing || !lies_under(path_at(at), folder)) continue;
    entry.state = State::stands;
    entry.edges = now;
    entry.acknowledged = acknowledged;
    entry.own_checksum = checksum_of(entry, std::string_view(image_).substr(at + sizeof entry, entry.rest));
    store(at, &entry, sizeof entry);
    changed_ = true;
  }
}

std::optional<Promise> PromiseRecord::at_risk(std::string_view path, EventEdges now) const {
  const std::lock_guard lock(mutex_);
  const auto found = files_.find(path_hash(path));
  if (found == files_.end()) return std::nullopt;
  const Entry entry = entry_at(found->second);
  if (entry.state != State::stands || !now.came_since(entry.edges)) return std::nullopt;
  return file_promise(entry, std::string(path));
}

std::optional<Promise> PromiseRecord::find(std::string_view path) const {
  return at_risk(path, {.count = 1});
}

std::vector<std::string> PromiseRecord::paths_under(const std::string& folder) const {
  const std::lock_guard lock(mutex_);
  std::vector<std::string> paths;
  for (const auto& [hash, at] : files_) {
    if (std::string path = path_at(at); lies_under(path, folder)) paths.push_back(std::move(path));
  }
  return paths;
}

const Descriptor& PromiseRecord::start_blocks(uint64_t block_bytes, uint64_t slots) {
  const std::lock_guard lock(mutex_);
  if (file_) {
    Descriptor table(openat(folder_.get(), (name_ + std::string(kBlocksSuffix)).c_str(),
                            O_RDWR | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0666));
    // A full disk must show now: later it would be a signal.
    const auto bytes = static_cast<off_t>(kPromisesMagic.size() + slots * sizeof(Slot));
    const int error = table ? posix_fallocate(table.get(), 0, bytes) : errno;
    if (error == 0) blocks_ = std::move(table);
    if (error != 0) empty_file(errno_text(error));
  }
  header_.block_bytes = block_bytes;
  header_.slots = slots;
  store_header();
  return blocks_;
}

uint64_t PromiseRecord::add_file_of_blocks(std::string_view path, uint64_t seed, uint64_t bytes) {
  const std::lock_guard lock(mutex_);
  if (const auto known = files_of_blocks_.find(path_hash(path)); known != files_of_blocks_.end())
    return known->second / kEntryStep;
  const uint32_t at =
      put({.state = State::stands, .kind = Kind::file_of_blocks, .bytes = bytes, .key = seed}, path);
  if (at != 0) files_of_blocks_[path_hash(path)] = at;
  return at / kEntryStep;
}

Promise PromiseRecord::promise_of(const Slot& slot) const {
  const std::lock_guard lock(mutex_);
  const auto at = static_cast<uint32_t>((slot.place >> Slot::kBlockBits) * kEntryStep);
  return block_promise(file_promise(entry_at(at), path_at(at)), slot, header_);
}

void PromiseRecord::count_forgotten(uint64_t promises) {
  const std::lock_guard lock(mutex_);
  header_.forgotten += promises;
  store_header();
}

void PromiseRecord::sync() {
  changed_ = false;
  if (file_) fdatasync(file_.get());
}

void PromiseRecord::close(bool checked) {
  const std::lock_guard lock(mutex_);
  header_.closed = 1;
  header_.checked = static_cast<uint8_t>(checked);
  store_header();
}

uint64_t PromiseRecord::forgotten() const {
  const std::lock_guard lock(mutex_);
  return header_.forgotten;
}

std::string PromiseRecord::problem() const {
  const std::lock_guard lock(mutex_);
  return problem_;
}

SavedRecord read_record(const std::string& stem) {
  using record_format::Entry;
  using record_format::State;
  const std::string path = stem + std::string(kRecordSuffix);
  const std::string bytes = read_file(path, 2 * PromiseRecord::kMostBytes);
  if (!kPromisesMagic.starts_with(std::string_view(bytes).substr(0, kPromisesMagic.size())))
    throw Refusal(fmt::format("{} is not a record of Stoker's.", path), "Restore it from a copy.");
  if (bytes.size() < sizeof(Header)) return {.is_cut_short = true};
  SavedRecord record{.header = struct_at<Header>(bytes, 0)};
  if (record.header.version > record_format::kVersion)
    throw Refusal(fmt::format("{} is from a later Stoker.", path), "Upgrade Stoker to read it.");
  record.host.assign(record.header.host, strnlen(record.header.host, sizeof record.header.host));

  std::string base;
  std::map<uint64_t, Promise> files_of_blocks;
  uint64_t at = sizeof(Header);
  while (at + sizeof(Entry) <= bytes.size()) {
    const auto entry = struct_at<Entry>(bytes, at);
    if (entry.length < sizeof entry + entry.rest || at + entry.length > bytes.size()) break;
    const std::string_view rest = std::string_view(bytes).substr(at + sizeof entry, entry.rest);
    const uint64_t number = at / kEntryStep;
    at += entry.length;
    if (entry.state < State::stands) continue;
    if (entry.own_checksum != checksum_of(entry, rest) || entry.shared > base.size()) {
      record.is_cut_short = true;
      continue;
    }
    std::string whole = base.substr(0, entry.shared).append(rest);
    if (entry.kind == Kind::base) {
      base = std::move(whole);
    } else if (entry.kind == Kind::folder) {
      record.folders.push_back({std::move(whole),
                                {entry.key, entry.checksum, static_cast<uint32_t>(entry.bytes)},
                                entry.state == State::released});
    } else if (entry.kind == Kind::file_of_blocks) {
      files_of_blocks[number] = file_promise(entry, std::move(whole));
    } else {
      record.promises.push_back(file_promise(entry, std::move(whole)));
    }
  }
  record.is_cut_short |= at < record.header.used;
  if (record.header.slots > 0) read_blocks(stem + std::string(kBlocksSuffix), files_of_blocks, record);
  return record;
}

}  // namespace stoker
