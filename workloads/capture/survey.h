// One pass over a trace: its totals, and what must exist before its first call.
#pragma once

#include <set>

#include "engine/record/finding.h"
#include "workloads/capture/trace_file.h"

namespace stoker::capture {

struct FileUse {
  FileEntry entry;
  uint64_t size = 0;  ///< at the start
  uint64_t read_bytes = 0;
  uint64_t read_end = 0;
  uint32_t opens = 0;
  bool seen = false;
  bool existed = false;  ///< at the start
  bool is_folder = false;
  bool changes = false;  ///< whether the job writes, moves or removes it, or moves a folder above it
  bool mapped = false;
  bool replaced = false;  ///< by a rename, so that what lies below it is new

  bool is_input() const { return existed && !is_folder && read_bytes > 0; }
};

/// A write through a handle that was opened with O_SYNC or O_DSYNC waits as a flush does.
class SyncedWrites {
 public:
  /// Takes each call in order. Returns whether it is such a write.
  bool note(const Call& call);

 private:
  std::set<uint64_t> handles_;
};

struct Survey {
  std::string source;
  std::vector<FileUse> files;
  std::vector<uint64_t> last_calls;  ///< of each thread, counted over all
  uint64_t digest = 0;

  uint64_t calls = 0;
  uint64_t failed_calls = 0;
  uint64_t opens = 0;  ///< of files, that succeeded
  uint64_t reads = 0;
  uint64_t read_bytes = 0;
  uint64_t writes = 0;
  uint64_t write_bytes = 0;
  uint64_t flushes = 0;
  uint64_t metadata_calls = 0;  ///< all others but closes
  uint64_t mapped_bytes = 0;
  uint64_t most_threads = 0;  ///< between their first and their last call at once

  int64_t first_call_ns = 0;
  int64_t last_call_ns = 0;
  TraceEnd end;
  bool cut_short = false;

  /// What the reader of any figure must know of the trace.
  std::vector<Finding> findings() const;
};

Survey survey(const std::string& trace);
/// Refuses a trace without calls. `name` is the user's for it.
void require_calls(const Survey& survey, const std::string& name);

}  // namespace stoker::capture
