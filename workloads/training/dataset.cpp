#include "workloads/training/dataset.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "engine/base/files.h"
#include "engine/base/progress.h"
#include "engine/base/random.h"
#include "engine/base/text.h"
#include "engine/base/units.h"
#include "engine/record/store_kind.h"
#include "engine/record/tree.h"
#include "workloads/formats/tokens.h"

namespace stoker::formats {
STOKER_JSON_FIELDS(Column, name, dtype, size)
STOKER_JSON_FIELDS(Arrangement, columns, row_group_rows, chunk_dims)
}  // namespace stoker::formats

namespace stoker::training {
namespace {

bool can_be_laid_out(const DatasetSpec& spec) {
  const auto& [columns, row_group_rows, chunk] = spec.arrangement;
  const auto is_sound = [](const formats::Column& column) { return column.size > 0 && column.size <= kGiB; };
  return (spec.format != "parquet" || (row_group_rows > 0 && row_group_rows <= kGiB)) &&
         std::ranges::all_of(columns, is_sound) && (chunk.empty() || chunk.size() == 3) &&
         std::ranges::count(chunk, 0) == 0 && formats::find_format(spec.format).content != nullptr;
}

}  // namespace

STOKER_JSON_FIELDS(Shard, group, groups, folder, folders)
STOKER_JSON_FIELDS(DatasetSpec, layout_version, model, format, prefix, files, subfolders, samples_per_file,
                   record_length_bytes, record_length_stdev, seed, shard, eval_files, eval_subfolders,
                   arrangement)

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
  const bool sound =
      spec.files > 0 && spec.files <= kMostParts * kMostParts && folder_name(spec.prefix) == spec.prefix &&
      spec.subfolders <= kMostParts && spec.samples_per_file > 0 &&
      spec.samples_per_file <= 10'000 * kMostParts && spec.record_length_bytes >= 1 &&
      spec.record_length_bytes <= 1e12 && spec.record_length_stdev >= 0 && spec.record_length_stdev <= 1e12 &&
      shard.group < shard.groups && shard.groups <= kMostParts && shard.folder < shard.folders &&
      shard.folders <= kMostParts && spec.eval_files <= kMostParts * kMostParts &&
      spec.eval_subfolders <= kMostParts && can_be_laid_out(spec);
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
  compare("dataset.num_files_eval", found.eval_files, wanted.eval_files);
  compare("dataset.num_subfolders_eval", found.eval_subfolders, wanted.eval_subfolders);
  compare("dataset.parquet.row_group_size", found.arrangement.row_group_rows,
          wanted.arrangement.row_group_rows);
  compare("dataset.hdf5.chunk_dims", dump_json(found.arrangement.chunk_dims, -1),
          dump_json(wanted.arrangement.chunk_dims, -1));
  if (found.arrangement.columns != wanted.arrangement.columns)
    parts.emplace_back("other dataset.parquet.columns");
  compare("train.seed", found.seed, wanted.seed);
  compare("shard", place(found.shard), place(wanted.shard));
  return printable(join(parts, ", "));
}

Dataset::Dataset(DatasetSpec spec, std::vector<std::string> folders, std::shared_ptr<const FoundData> found)
    : spec_(std::move(spec)),
      folders_(std::move(folders)),
      format_(&formats::find_format(spec_.format)),
      side_(static_cast<uint64_t>(std::sqrt(spec_.record_length_bytes))),
      content_seed_(derive_seed(derive_seed(spec_.seed, spec_.model), spec_.files)),
      train_names_(spec_.prefix, spec_.files, spec_.format, spec_.subfolders),
      valid_names_(spec_.prefix, spec_.eval_files, spec_.format, spec_.eval_subfolders),
      found_(std::move(found)) {}

DatasetSpec Dataset::spec_in(size_t folder) const {
  DatasetSpec spec = spec_;
  spec.shard.folder = folder;
  return spec;
}

void Dataset::path_of(uint64_t file, std::string& path) const {
  const bool trains = file < spec_.files;
  const uint64_t number = trains ? file : file - spec_.files;
  if (found_) {
    (trains ? found_->train : found_->valid).path_of(number / spec_.shard.groups, path);
    return;
  }
  path = folders_.size() == 1 ? folders_[0] : folders_[file / spec_.shard.groups % folders_.size()];
  path += trains ? "/train/" : "/valid/";
  (trains ? train_names_ : valid_names_).append_name(number, path);
}

std::string Dataset::path_of(uint64_t file) const {
  std::string path;
  path_of(file, path);
  return path;
}

std::vector<std::string> Dataset::file_folders(size_t folder) const {
  const std::string train = join_path(folders_[folder], "train");
  const std::string valid = join_path(folders_[folder], "valid");
  std::vector<std::string> paths;
  for (const std::string& name : train_names_.subfolders()) paths.push_back(join_path(train, name));
  for (const std::string& name : valid_names_.subfolders()) paths.push_back(join_path(valid, name));
  paths.insert(paths.end(), {train, valid});
  return paths;
}

formats::FileShape Dataset::shape_of(uint64_t file) const {
  formats::FileShape shape{side_, side_, spec_.samples_per_file, derive_seed(content_seed_, file),
                           &spec_.arrangement};
  if (!format_->has_square_records) {
    double length = spec_.record_length_bytes;
    if (sizes_vary())
      length = Random(derive_seed(spec_.seed, file)).normal(length, spec_.record_length_stdev);
    shape.height = 1;
    shape.width = static_cast<uint64_t>(std::max(length, 1.0));
    return shape;
  }
  if (!sizes_vary()) return shape;
  Random random(derive_seed(spec_.seed, file));
  const double deviation = spec_.record_length_stdev / (2 * std::sqrt(spec_.record_length_bytes));
  for (uint64_t* side : {&shape.height, &shape.width}) {
    *side = static_cast<uint64_t>(std::clamp(random.normal(static_cast<double>(side_), deviation), 1.0, 1e9));
  }
  return shape;
}

uint64_t Dataset::bytes_of(uint64_t file) const { return format_->file_bytes(shape_of(file)); }

std::unique_ptr<Content> Dataset::content_of(uint64_t file) const { return format_->content(shape_of(file)); }

OwnedFile Dataset::part_of(uint64_t file, uint64_t part) const {
  if (part == 0) return {path_of(file), content_of(file)};
  const formats::Companion& companion = format_->companions[part - 1];
  return {path_of(file).append(companion.suffix), companion.content(shape_of(file))};
}

uint64_t Dataset::companion_bytes() const {
  uint64_t bytes = 0;
  for (const formats::Companion& companion : format_->companions)
    bytes += companion.content(shape_of(0))->size();
  return bytes;
}

uint64_t Dataset::total_bytes(uint64_t files) const {
  // A file with an index takes far longer to lay out.
  const uint64_t most = format_->index != nullptr ? 256 : 65536;
  const uint64_t sampled = std::min<uint64_t>(files, sizes_vary() ? most : 1);
  __uint128_t bytes = 0;
  for (uint64_t file = 0; file < sampled; ++file) bytes += bytes_of(file);
  return sampled == 0 ? 0 : static_cast<uint64_t>(bytes * files / sampled);
}

uint64_t Dataset::length_to_read(uint64_t file) const {
  if (found_) return kToEnd;
  return indexes_ ? index_of(file).file_bytes : bytes_of(file);
}

double Dataset::mean_file_bytes(uint64_t files) const {
  return found_ ? found_->mean_file_bytes
                : static_cast<double>(total_bytes(files)) / static_cast<double>(files);
}

void Dataset::use_indexes(std::shared_ptr<const FileIndexes> indexes) {
  indexes_ = std::move(indexes);
  in_parts_ = indexes_ != nullptr;
}

void Dataset::compute_indexes(const std::vector<std::string>& wanted, bool whole_files) {
  constexpr uint64_t kMostIndexes = 10'000'000;
  const uint64_t count = sizes_vary() ? group().count(spec_.all_files()) : 1;
  if (count > kMostIndexes) {
    throw Refusal(fmt::format("{} {} files of differing sizes are too many to index.", format_count(count),
                              spec_.format),
                  "Set dataset.record_length_bytes_stdev=0, or use fewer files.");
  }
  auto indexes = std::make_shared<FileIndexes>();
  ProgressLine line("laying out the files");
  for (uint64_t nth = 0; nth < count; ++nth) {
    if (format_->holds_tokens()) {
      indexes->push_back(formats::index_tokens(shape_of(group().file(nth))));
      continue;
    }
    const std::unique_ptr<Content> content = content_of(group().file(nth));
    formats::ContentSource source(path_of(group().file(nth)), *content);
    try {
      indexes->push_back(format_->index(source, wanted));
    } catch (const Failure& failure) {
      throw Refusal(failure.what(), failure.fix());
    }
    line.update(static_cast<double>(nth) / static_cast<double>(count));
  }
  indexes_ = std::move(indexes);
  in_parts_ = format_->access == formats::Access::row_groups || format_->holds_tokens() ||
              (spec_.samples_per_file > 1 && !whole_files);
}

uint64_t Dataset::samples_in(Share files) const {
  if (!has_uneven_files()) return files.count * spec_.samples_per_file;
  uint64_t samples = 0;
  for (uint64_t nth = files.first; nth < files.end(); ++nth) samples += (*indexes_)[nth].samples;
  return samples;
}

bool is_in_bucket(std::string_view path) {
  return std::ranges::any_of(all_stores(), [&](const StoreKind& store) {
    return store.has_objects && path.starts_with(store.scheme);
  });
}

}  // namespace stoker::training
