#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/record/finding.h"

// What became of the writes that storage acknowledged.
namespace stoker {

/// In a run's folder. It holds a record for each rank, and for one that wrote in place its table of blocks.
inline constexpr const char* kPromisesFolder = "promises";
inline constexpr std::string_view kRecordSuffix = ".record";
inline constexpr std::string_view kBlocksSuffix = ".blocks";
/// Both kinds of file begin with it.
inline constexpr std::string_view kPromisesMagic = "stoker promises\n";

/// Whether the file, by its name within the run's folder and its first bytes, is one of those.
bool is_promise_file(const std::string& run_folder, const std::string& name);

enum class Loss {
  missing,
  cut_short,
  stale,  ///< it holds what Stoker wrote there earlier
  wrong,
};
inline constexpr std::array<std::string_view, 4> kLossNames = {"missing", "short", "stale", "wrong"};

struct BrokenPromise {
  Loss kind = Loss::missing;
  std::string path;
  std::optional<uint64_t> offset;  ///< of a block; nothing for a whole file
  uint64_t bytes = 0;
  double acknowledged = 0;  ///< on the wall clock of the host that wrote it
  std::string detail;
};
STOKER_JSON_CONVERSIONS(BrokenPromise);

/// RankEvidence::promises. Each count is of files and blocks.
struct PromiseCheck {
  uint64_t promised = 0;  ///< read back
  uint64_t read_bytes = 0;
  std::array<uint64_t, 4> lost{};  ///< by Loss
  std::vector<BrokenPromise> broken;
  uint64_t unreadable = 0;
  std::string read_error;        ///< of the first of them
  uint64_t superseded = 0;       ///< removed or replaced by a later run, or cleaned
  uint64_t forgotten = 0;        ///< pushed out of a full record by later ones
  uint64_t meanwhile_bytes = 0;  ///< the part of read_bytes that a mix read in its timed phases
  bool on_same_storage = false;  ///< a record lay on the storage under test

  uint64_t losses() const { return lost[0] + lost[1] + lost[2] + lost[3]; }
  /// Keeps at most `most_named` of the broken ones; the counts are always whole.
  void merge(const PromiseCheck& other, size_t most_named);
};
STOKER_JSON_CONVERSIONS(PromiseCheck);

}  // namespace stoker
