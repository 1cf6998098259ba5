#include "workloads/training/dataset.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "engine/base/files.h"
#include "engine/base/random.h"
#include "engine/base/text.h"
#include "engine/base/units.h"
#include "engine/record/tree.h"

namespace stoker::training {
namespace {

void append_padded(std::string& text, uint64_t number, size_t digits) {
  const fmt::format_int written(number);
  text.append(digits - std::min(digits, written.size()), '0').append(written.data(), written.size());
}

}  // namespace

STOKER_JSON_FIELDS(Shard, group, groups, folder, folders)
STOKER_JSON_FIELDS(DatasetSpec, layout_version, model, format, prefix, files, subfolders, samples_per_file,
                   record_length_bytes, record_length_stdev, seed, shard)

uint64_t Shard::count(uint64_t files) const {
  return files > file(0) ? divide_up(files - file(0), groups * folders) : 0;
}

DatasetSpec spec_of(const Claim& claim) {
  constexpr uint64_t kMostParts = 1'000'000;
  const std::string fix = "Use another folder.";
  if (claim.workload != "training")
    throw Refusal(fmt::format("{} holds {} data.", claim.folder, printable(claim.workload)), fix);
  DatasetSpec spec;
  try {
    spec = claim.details.get<DatasetSpec>();
  } catch (const Json::exception&) {
    spec.files = 0;
  }
  if (spec.layout_version > DatasetSpec{}.layout_version) {
    throw Refusal(fmt::format("the dataset in {} is from a later Stoker.", claim.folder), "Upgrade Stoker.");
  }
  const Shard& shard = spec.shard;
  const bool sound = spec.files > 0 && spec.files <= kMostParts * kMostParts &&
                     folder_name(spec.prefix) == spec.prefix && spec.subfolders <= kMostParts &&
                     spec.samples_per_file > 0 && spec.samples_per_file <= 100 * kMostParts &&
                     spec.record_length_bytes >= 1 && spec.record_length_bytes <= 1e12 &&
                     spec.record_length_stdev >= 0 && spec.record_length_stdev <= 1e12 &&
                     shard.group < shard.groups && shard.groups <= kMostParts &&
                     shard.folder < shard.folders && shard.folders <= kMostParts;
  if (!sound)
    throw Refusal(fmt::format("Stoker's description of the dataset in {} is damaged.", claim.folder),
                  "Restore it from a copy. " + fix);
  return spec;
}

std::string differences(const DatasetSpec& found, const DatasetSpec& wanted) {
  std::vector<std::string> parts;
  const auto compare = [&](const char* key, const auto& has, const auto& wants) {
    if (has != wants) parts.push_back(fmt::format("{} {} rather than {}", key, has, wants));
  };
  const auto place = [](const Shard& shard) {
    return fmt::format("{} of {}", shard.file(0) + 1, shard.groups * shard.folders);
  };
  compare("model.name", found.model, wanted.model);
  compare("dataset.format", found.format, wanted.format);
  compare("dataset.file_prefix", found.prefix, wanted.prefix);
  compare("dataset.num_subfolders_train", found.subfolders, wanted.subfolders);
  compare("dataset.num_samples_per_file", found.samples_per_file, wanted.samples_per_file);
  compare("dataset.record_length_bytes", found.record_length_bytes, wanted.record_length_bytes);
  compare("dataset.record_length_bytes_stdev", found.record_length_stdev, wanted.record_length_stdev);
  compare("train.seed", found.seed, wanted.seed);
  compare("shard", place(found.shard), place(wanted.shard));
  return printable(join(parts, ", "));
}

Dataset::Dataset(DatasetSpec spec, std::vector<std::string> folders)
    : spec_(std::move(spec)),
      folders_(std::move(folders)),
      format_(&formats::find_format(spec_.format)),
      side_(static_cast<uint64_t>(std::sqrt(spec_.record_length_bytes))),
      content_seed_(derive_seed(derive_seed(spec_.seed, spec_.model), spec_.files)),
      name_ending_(fmt::format("_of_{}.{}", spec_.files, spec_.format)),
      file_digits_(std::to_string(spec_.files).size()),
      subfolder_digits_(std::to_string(spec_.subfolders).size()) {}

DatasetSpec Dataset::spec_in(size_t folder) const {
  DatasetSpec spec = spec_;
  spec.shard.folder = folder;
  return spec;
}

void Dataset::path_of(uint64_t file, std::string& path) const {
  path = folders_.size() == 1 ? folders_[0] : folders_[file / spec_.shard.groups % folders_.size()];
  path += "/train/";
  if (spec_.subfolders > 1) {
    append_padded(path, file % spec_.subfolders, subfolder_digits_);
    path += '/';
  }
  path.append(spec_.prefix).push_back('_');
  append_padded(path, file, file_digits_);
  path += name_ending_;
}

std::string Dataset::path_of(uint64_t file) const {
  std::string path;
  path_of(file, path);
  return path;
}

std::vector<std::string> Dataset::file_folders(size_t folder) const {
  const std::string train = join_path(folders_[folder], "train");
  std::vector<std::string> paths;
  for (uint64_t subfolder = 0; spec_.subfolders > 1 && subfolder < spec_.subfolders; ++subfolder) {
    append_padded(paths.emplace_back(train + "/"), subfolder, subfolder_digits_);
  }
  paths.insert(paths.end(), {train, join_path(folders_[folder], "valid")});
  return paths;
}

formats::FileShape Dataset::shape_of(uint64_t file) const {
  formats::FileShape shape{side_, side_, spec_.samples_per_file, derive_seed(content_seed_, file)};
  if (spec_.record_length_stdev == 0) return shape;
  Random random(derive_seed(spec_.seed, file));
  const double deviation = spec_.record_length_stdev / (2 * std::sqrt(spec_.record_length_bytes));
  for (uint64_t* side : {&shape.height, &shape.width}) {
    *side = static_cast<uint64_t>(std::clamp(random.normal(static_cast<double>(side_), deviation), 1.0, 1e9));
  }
  return shape;
}

uint64_t Dataset::bytes_of(uint64_t file) const { return format_->file_bytes(shape_of(file)); }

std::unique_ptr<Content> Dataset::content_of(uint64_t file) const { return format_->content(shape_of(file)); }

uint64_t Dataset::total_bytes(uint64_t files) const {
  const uint64_t sampled = std::min<uint64_t>(files, spec_.record_length_stdev == 0 ? 1 : 65536);
  __uint128_t bytes = 0;
  for (uint64_t file = 0; file < sampled; ++file) bytes += bytes_of(file);
  return sampled == 0 ? 0 : static_cast<uint64_t>(bytes * files / sampled);
}

}  // namespace stoker::training
