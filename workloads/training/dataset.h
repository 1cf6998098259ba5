#pragma once

#include <string>
#include <vector>

#include "workloads/common/ownership.h"
#include "workloads/formats/format.h"
#include "workloads/training/file_names.h"

namespace stoker::formats {
STOKER_JSON_CONVERSIONS(Column);
STOKER_JSON_CONVERSIONS(Arrangement);
}  // namespace stoker::formats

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
  uint64_t eval_files = 0;  ///< in valid/; their numbers follow those of the training files
  uint64_t eval_subfolders = 0;
  formats::Arrangement arrangement;

  bool operator==(const DatasetSpec&) const = default;
  uint64_t all_files() const { return files + eval_files; }
};
STOKER_JSON_CONVERSIONS(DatasetSpec);

/// Refuses details that Stoker would not have written, so that they cannot name a path elsewhere.
DatasetSpec spec_of(const Claim& claim);

/// How `found` differs from `wanted`, in the configuration's keys; empty if only in the number of files.
std::string differences(const DatasetSpec& found, const DatasetSpec& wanted);

/// Files that Stoker did not make, as one group of ranks sees them.
struct FoundData {
  FileNames train;
  FileNames valid;
  double mean_file_bytes = 0;
  uint64_t left_out = 0;  ///< hidden names, special files, links to folders and files of other formats
};

/// For each of a group's files; or just one, if they are all alike.
using FileIndexes = std::vector<formats::FileIndex>;

/// The files that one group of ranks sees. If Stoker made them, and all alike, nothing here grows with
/// their number.
class Dataset {
 public:
  Dataset(DatasetSpec spec, std::vector<std::string> folders,
          std::shared_ptr<const FoundData> found = nullptr);

  const DatasetSpec& spec() const { return spec_; }
  const std::vector<std::string>& folders() const { return folders_; }
  const formats::Format& format() const { return *format_; }
  bool is_found() const { return found_ != nullptr; }
  /// The spec as the claim in one of the folders states it.
  DatasetSpec spec_in(size_t folder) const;
  /// The group's files, whichever folder holds them.
  Shard group() const { return {spec_.shard.group, spec_.shard.groups}; }

  /// Reuses the memory of `path`.
  void path_of(uint64_t file, std::string& path) const;
  std::string path_of(uint64_t file) const;
  /// Every folder of files below one of the folders, each after those below it.
  std::vector<std::string> file_folders(size_t folder) const;

  // Of files that Stoker makes:
  uint64_t bytes_of(uint64_t file) const;
  std::unique_ptr<Content> content_of(uint64_t file) const;
  /// A file and its format's companions are its parts. The file is part 0.
  uint64_t parts_of_a_file() const { return 1 + format_->companions.size(); }
  OwnedFile part_of(uint64_t file, uint64_t part) const;
  /// Of the first `files` files: from a sample, if they are many and differ.
  uint64_t total_bytes(uint64_t files) const;
  /// Of one file's companions.
  uint64_t companion_bytes() const;

  /// kToEnd for a found file, whose size is not known.
  uint64_t length_to_read(uint64_t file) const;
  double mean_file_bytes(uint64_t files) const;

  /// Has reads take parts of files, by these indexes.
  void use_indexes(std::shared_ptr<const FileIndexes> indexes);
  /// Works them out for Stoker's own files, without reading any. `wanted` names columns or arrays.
  void compute_indexes(const std::vector<std::string>& wanted, bool whole_files);
  bool is_read_in_parts() const { return in_parts_; }
  bool has_one_index() const { return indexes_->size() == 1; }
  const formats::FileIndex& index_of(uint64_t file) const {
    return (*indexes_)[has_one_index() ? 0 : file / spec_.shard.groups];
  }
  /// Whether files may differ in their number of samples.
  bool has_uneven_files() const { return found_ && indexes_; }
  /// `files` counts among the group's.
  uint64_t samples_in(Share files) const;

 private:
  bool sizes_vary() const { return spec_.record_length_stdev > 0 && spec_.arrangement.columns.empty(); }
  formats::FileShape shape_of(uint64_t file) const;

  DatasetSpec spec_;
  std::vector<std::string> folders_;
  const formats::Format* format_;
  uint64_t side_;
  uint64_t content_seed_;
  Numbering train_names_;
  Numbering valid_names_;
  std::shared_ptr<const FoundData> found_;
  std::shared_ptr<const FileIndexes> indexes_;
  bool in_parts_ = false;
};

/// Whether the path is one of a store of objects.
bool is_in_bucket(std::string_view path);

}  // namespace stoker::training
