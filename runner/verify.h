#pragma once

#include <string>
#include <vector>

#include "engine/base/time.h"
#include "engine/record/plan.h"
#include "engine/record/promise_check.h"

namespace stoker {

inline const FindingKind kRecordCutShort{
    "record_cut_short", Effect::informs,
    "A record of acknowledged writes is not whole. What it holds was checked."};

struct VerifyOptions {
  /// Where to look in place of the paths that were written: each is a folder of the run, or lies above one.
  std::vector<std::string> places;
  /// Skips the records that their ranks have read back already.
  bool unchecked_only = false;
  /// Storage that is surely the one that was written, so that a folder that is gone from it was lost.
  std::vector<Mount> trusted;
  bool trusts_buckets = false;
  Duration io_timeout = std::chrono::seconds(600);
};

struct Verification {
  PromiseCheck check;             ///< the broken ones are in the order of their acknowledgement
  std::vector<Finding> findings;  ///< of the records
  uint64_t records = 0;
  uint64_t folders_found = 0;
  /// For each folder that is not the one that was written, why.
  std::vector<std::string> strange_folders;
};

/// Reads back what the records in `folder` hold, and writes nothing. Refuses a record that it cannot read.
Verification verify_promises(const std::string& folder, const VerifyOptions& options);

}  // namespace stoker
