#pragma once

#include <string>
#include <vector>

#include "workloads/common/ownership.h"
#include "workloads/formats/format.h"

namespace stoker::training {

/// Which of a dataset's files one folder holds. Files are dealt to the groups of ranks that see the same
/// folders, and within a group to its folders.
struct Shard {
  uint64_t group = 0;
  uint64_t groups = 1;
  uint64_t folder = 0;
  uint64_t folders = 1;

  bool operator==(const Shard&) const = default;
  /// How many of the first `files` files it holds, and the number of its nth.
  uint64_t count(uint64_t files) const;
  uint64_t file(uint64_t nth) const { return group + groups * (folder + folders * nth); }
};
STOKER_JSON_CONVERSIONS(Shard);

/// All that is needed to compute every name and byte of a dataset: the details of its claim and manifest.
struct DatasetSpec {
  int layout_version = 1;
  std::string model;
  std::string format;
  std::string prefix;
  uint64_t files = 0;
  uint64_t subfolders = 0;
  uint64_t samples_per_file = 1;
  double record_length_bytes = 0;
  double record_length_stdev = 0;
  uint64_t seed = 0;
  Shard shard;

  bool operator==(const DatasetSpec&) const = default;
};
STOKER_JSON_CONVERSIONS(DatasetSpec);

/// Refuses details that Stoker would not have written, so that they cannot name a path elsewhere.
DatasetSpec spec_of(const Claim& claim);

/// How `found` differs from `wanted`, in the configuration's keys; empty if only in the number of files.
std::string differences(const DatasetSpec& found, const DatasetSpec& wanted);

/// The files that one group of ranks sees. Nothing here grows with their number.
class Dataset {
 public:
  Dataset(DatasetSpec spec, std::vector<std::string> folders);

  const DatasetSpec& spec() const { return spec_; }
  const std::vector<std::string>& folders() const { return folders_; }
  /// The spec as the claim in one of the folders states it.
  DatasetSpec spec_in(size_t folder) const;
  /// The group's files, whichever folder holds them.
  Shard group() const { return {spec_.shard.group, spec_.shard.groups}; }

  /// Reuses the memory of `path`.
  void path_of(uint64_t file, std::string& path) const;
  std::string path_of(uint64_t file) const;
  /// Every folder of files below one of the folders, each after those below it.
  std::vector<std::string> file_folders(size_t folder) const;

  uint64_t bytes_of(uint64_t file) const;
  std::unique_ptr<Content> content_of(uint64_t file) const;
  /// Of the first `files` files: exact up to 65,536 of them, and from a sample beyond.
  uint64_t total_bytes(uint64_t files) const;

 private:
  formats::FileShape shape_of(uint64_t file) const;

  DatasetSpec spec_;
  std::vector<std::string> folders_;
  const formats::Format* format_;
  uint64_t side_;
  uint64_t content_seed_;
  std::string name_ending_;
  size_t file_digits_;
  size_t subfolder_digits_;
};

}  // namespace stoker::training
