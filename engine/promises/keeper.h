#pragma once

#include <atomic>
#include <memory>
#include <mutex>

#include "engine/promises/block_table.h"
#include "engine/promises/checker.h"
#include "engine/storage/backend.h"
#include "engine/storage/direct_buffers.h"

namespace stoker {

/// What the stores of one rank share. Until it has a record, they do only what the plain ones do.
struct PromiseKeeper {
  /// The most broken promises that a result names.
  static constexpr size_t kMostNamed = 1000;

  bool has_objects = false;  ///< a finished upload is a promise, with or without a flush
  // These three are set while no lane is at work.
  std::unique_ptr<PromiseRecord> record;
  std::unique_ptr<BlockTable> blocks;
  /// What is written in place comes from fill_block(), so a whole file's promise still stands.
  bool writes_versions = false;
  std::atomic<bool> is_timing = false;
  std::atomic<EventEdges> edges;

  std::mutex mutex;  ///< guards what follows
  PromiseCheck checked;
};

/// A store that enters every finished write in the record, and withdraws it before the file is removed or
/// replaced. After an event of a mix, it first reads back what it is about to destroy.
class KeptStorage final : public Storage, public DirectBuffers {
 public:
  KeptStorage(PromiseKeeper& keeper, StorageMaker make, Loop& loop, Meter& meter);

  /// Null unless promises are being kept.
  static KeptStorage* of(Storage& storage);
  /// For writes that are no promises of the run's, or that their caller enters itself.
  static Storage& plain(Storage& storage);
  PromiseKeeper& keeper() { return keeper_; }

  /// Reads the file back if it is at risk, and withdraws its promise. A caller that times its write or
  /// removal does this first, to keep it out of the time.
  Task<void> retire(std::string_view path);
  /// The same for all of this rank's files below a folder, which another rank may then remove.
  Task<void> retire_under(const std::string& folder);
  /// Reads it back, and counts the outcome. None of that is the workload's I/O.
  Task<void> check(const Promise& promise);
  /// For a file that the workload keeps open. After an NFS server's restart its I/O goes on, while a
  /// check's open would hold it up for the whole grace period.
  Task<void> open_for_checks(const std::string& path) { return checker().hold(path); }
  /// Later checks open their files anew, and so see one that was removed or replaced.
  void close_checked_files() {
    if (reader_) reader_->checker.emplace(*reader_->storage);
  }

  bool keeps_data() const override { return store_->keeps_data(); }
  Task<std::unique_ptr<File>> open(std::string_view path, const OpenSpec& spec) override;
  Task<WriteOutcome> write(std::string_view path, Content& content, const WriteSpec& spec) override;
  Task<void> publish(std::string_view path, std::string_view text) override;
  Task<std::optional<Entry>> stat(std::string_view path) override { return store_->stat(path); }
  Task<void> list(std::string_view folder, const std::function<bool(const Entry&)>& visit) override {
    return store_->list(folder, visit);
  }
  Task<bool> remove(std::string_view path) override;
  Task<void> make_folder(std::string_view path) override { return store_->make_folder(path); }
  Task<void> remake_folder(std::string_view path) override { return store_->remake_folder(path); }
  Task<void> remove_folder(std::string_view path) override { return store_->remove_folder(path); }
  Task<void> sync_folder(std::string_view path) override;

  void stock(std::span<const uint64_t> sizes) override;
  void pin(std::shared_ptr<const Buffer> buffer) override;

 private:
  struct Reader {
    Timeline untimed;
    std::optional<Meter> meter;
    std::unique_ptr<Storage> storage;
    std::optional<PromiseChecker> checker;
  };
  PromiseChecker& checker();
  Task<std::unique_ptr<File>> open_to_change(std::string_view path, const OpenSpec& spec);

  PromiseKeeper& keeper_;
  StorageMaker make_;
  Loop& loop_;
  Meter& meter_;
  std::unique_ptr<Storage> store_;
  std::unique_ptr<Reader> reader_;  ///< made when it is first needed
};

}  // namespace stoker
