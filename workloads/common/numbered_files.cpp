#include "workloads/common/numbered_files.h"

#include <fmt/core.h>

namespace stoker {

std::string NumberedFiles::name(uint64_t number) const { return fmt::format("{:07}.{}", number, extension); }

FileSet NumberedFiles::set(uint64_t seed, uint64_t count, uint64_t file_bytes) const {
  FileSet files{seed, {subfolder}, {}};
  for (uint64_t number = 0; number < count; ++number) files.files.push_back({name(number), file_bytes});
  return files;
}

Json NumberedFiles::details(uint64_t count, uint64_t file_bytes) {
  return {{"files", count}, {"file_size", file_bytes}};
}

FileSet NumberedFiles::claimed(const Claim& claim) const {
  const Value stated = claim_details(claim);
  return set(stated["seed"].integer(), stated["files"].integer(1, kMost), stated["file_size"].bytes());
}

}  // namespace stoker
