#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/host/file_system.h"
#include "workloads/common/file_set.h"

// The files that fill the storage, and when rewriting them has gone on for long enough.
namespace stoker::precondition {

inline constexpr const char* kSubfolder = "ballast";
inline constexpr uint64_t kMostFiles = 1 << 20;

struct Ballast {
  uint64_t file_bytes = 0;
  std::vector<uint64_t> files;  ///< in each folder

  uint64_t count() const;
  uint64_t bytes() const { return count() * file_bytes; }
};
STOKER_JSON_CONVERSIONS(Ballast);

/// About so many bytes in each folder, in enough files for `writers`.
Ballast divide_into_files(const std::vector<uint64_t>& bytes, uint64_t writers);

/// What each folder must take to bring its file system to `fill`, from 0 to 1, once `freed` bytes are gone
/// from them all. Folders on one file system share the need.
std::vector<uint64_t> bytes_to_reach(double fill, const std::vector<FileSystem>& file_systems,
                                     uint64_t freed);

std::string ballast_name(uint64_t number);
FileSet claimed_ballast(const Claim& claim);

/// So many rounds in a row must agree.
inline constexpr size_t kSteadyRounds = 5;
/// Whether the last rounds' rates span at most twice `tolerance` of their mean, and the line through them
/// rises or falls by at most `tolerance`.
bool is_steady(const std::vector<double>& rates, double tolerance);

}  // namespace stoker::precondition
