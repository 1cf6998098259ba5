// How blocks lie on storage, and the calls with which servers store and load them.
#pragma once

#include <map>
#include <memory>

#include "engine/base/units.h"
#include "engine/run/lane.h"
#include "engine/storage/buffer.h"
#include "engine/storage/storage.h"
#include "workloads/common/ownership.h"

namespace stoker::kvcache::trace {

struct Spec;

/// Blocks that are written and removed together: one, or a bucket.
struct Placement {
  uint64_t id = 0;     ///< unique on its host; it seeds the data
  uint64_t copy = 0;   ///< of the host's
  uint64_t place = 0;  ///< unique within the copy while it is stored; it chooses the folder and the slot
  uint64_t blocks = 0;
};

/// One host's files. Each call may run on any lane, and touches only what is that lane's.
class BlockFiles {
 public:
  BlockFiles(const Spec& spec, const std::vector<std::string>& folders, const std::string& owner, int lanes,
             uint64_t places);

  Task<void> make_folders(Storage& storage) const;
  /// Makes a copy's files of slots, if that is the layout.
  Task<void> reserve_slots(Lane& lane, uint64_t copy) const;
  // Neither transfer starts a request after `give_up_at`. Both return whether they finished.
  Task<bool> write(Lane& lane, Placement placement, uint64_t piece, TimePoint give_up_at);
  Task<bool> read(Lane& lane, Placement placement, uint64_t block, uint64_t piece, TimePoint give_up_at);
  Task<void> remove(Lane& lane, Placement placement) const;
  /// Every lane calls this as its phase ends.
  Task<void> close_slots(Lane& lane);

 private:
  struct Named {
    std::string path;
    RandomContent content;
  };
  struct LaneState {
    std::map<std::string, std::unique_ptr<File>> slot_files;
    BufferPool buffers{kGiB};
  };

  Named data_file(const Placement& placement, uint64_t piece) const;
  Named index_file(const Placement& placement, uint64_t piece) const;
  Named slot_file(uint64_t copy, uint64_t folder, uint64_t piece) const;
  Named named(uint64_t folder, uint64_t number, uint64_t bytes, const char* extension) const;
  uint64_t number_of(uint64_t id, uint64_t piece) const;
  uint64_t slot_offset(uint64_t place) const;
  Task<File*> open_slots(Lane& lane, Placement placement, uint64_t piece);
  Task<bool> write_slot(Lane& lane, Placement placement, uint64_t piece, TimePoint give_up_at);

  const Spec& spec_;
  std::vector<std::string> folders_;
  uint64_t seed_;
  uint64_t places_;
  std::vector<LaneState> lanes_;
};

/// Removes the files that an owner's replay left in a claimed folder, where they still hold what it wrote.
Task<Removed> remove_blocks(Session& session, const std::string& folder, const std::string& owner);

}  // namespace stoker::kvcache::trace
