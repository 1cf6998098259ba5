#pragma once

#include <atomic>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <unordered_map>
#include <vector>

#include "engine/base/files.h"
#include "engine/promises/record_format.h"

namespace stoker {

/// One rank's promises. Every change reaches the kernel before the call returns, so it outlives a kill.
/// Safe from any thread.
class PromiseRecord {
 public:
  /// About half a million files. Beyond that, each new promise takes the place of an old one.
  static constexpr uint64_t kMostBytes = uint64_t{32} << 20;

  struct Writer {
    int rank = 0;
    int ranks = 1;
    std::string host;
    bool on_same_storage = false;
  };

  /// Replaces the files whose names are `stem` and a suffix, or keeps none if it is empty.
  PromiseRecord(const std::string& stem, const Writer& writer, uint64_t most_bytes = kMostBytes);

  void add_folder(const std::string& folder, const FolderMark& mark);
  /// The run has given the folder up, so nothing in it is promised any longer, by any rank.
  void release_folder(const std::string& folder);

  /// Unless it is `durable`, it stands only after a sync of its folder.
  void add(const Promise& promise, bool durable, EventEdges now);
  /// It must come before the file is removed or replaced.
  void withdraw(std::string_view path);
  /// Brackets a sync: only what was written before it began is covered.
  void begin_sync(const std::string& folder);
  void end_sync(const std::string& folder, EventEdges now);

  /// The file's promise, if it may have lived through an event.
  std::optional<Promise> at_risk(std::string_view path, EventEdges now) const;
  /// Of the files below the folder that have an entry. An empty folder stands for all.
  std::vector<std::string> paths_under(const std::string& folder) const;
  std::optional<Promise> find(std::string_view path) const;

  // For BlockTable.
  /// Returns the table's file, which is not open if the record keeps none.
  const Descriptor& start_blocks(uint64_t block_bytes, uint64_t slots);
  /// The entry's number, the same each time; 0 if the record is full.
  uint64_t add_file_of_blocks(std::string_view path, uint64_t seed, uint64_t bytes);
  Promise promise_of(const record_format::Slot& slot) const;
  double started() const { return header_.started; }
  void count_forgotten(uint64_t promises);
  /// Empties the file, for a reason that problem() then gives.
  void give_up(const std::string& why);

  /// Whether a file's entry has changed since the last sync().
  bool has_changed() const { return changed_; }
  /// Blocks until the entries would outlive a crash of this host.
  void sync();
  void close(bool checked);
  uint64_t forgotten() const;
  /// Why the record could not be kept to the end, or nothing.
  std::string problem() const;

 private:
  using Entry = record_format::Entry;
  using State = record_format::State;

  Entry entry_at(uint32_t at) const;
  std::string path_at(uint32_t at) const;
  uint32_t put(Entry entry, std::string_view path);
  uint32_t find_room(uint32_t length);
  void free_entry(uint32_t at);
  void set_state(uint32_t at, State state);
  void store(uint64_t at, const void* bytes, size_t count);
  void store_header();
  void empty_file(const std::string& why);

  mutable std::mutex mutex_;
  Descriptor file_;
  Descriptor blocks_;
  Descriptor folder_;  ///< the path may change, as the run's own folder is made
  std::string name_;
  uint64_t most_bytes_;
  record_format::Header header_;
  std::string image_;  ///< of the file
  std::string base_;
  std::unordered_map<size_t, uint32_t> files_;  ///< by a hash of the path
  std::unordered_map<size_t, uint32_t> files_of_blocks_;
  std::map<std::string, uint32_t> folders_;
  std::map<uint32_t, std::vector<uint32_t>> free_;  ///< by length
  uint32_t next_to_forget_ = 0;
  std::atomic<bool> changed_ = false;
  std::string problem_;
};

/// A record as it was found.
struct SavedRecord {
  struct Folder {
    std::string path;
    FolderMark mark;
    bool released = false;
  };

  record_format::Header header;
  std::string host;
  std::vector<Folder> folders;
  std::vector<Promise> promises;  ///< without their marks; blocks are in the order of their files
  bool is_cut_short = false;      ///< or damaged in part
};

/// Refuses a file that is no record, or one from a later release.
SavedRecord read_record(const std::string& stem);

}  // namespace stoker
