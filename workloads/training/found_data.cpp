#include "workloads/training/found_data.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <mutex>
#include <set>

#include "engine/base/files.h"
#include "engine/base/log.h"
#include "engine/base/progress.h"
#include "engine/base/text.h"
#include "engine/base/units.h"
#include "engine/run/folder_check.h"
#include "engine/run/results_dir.h"
#include "engine/run/run_flags.h"
#include "workloads/formats/tokens.h"
#include "workloads/training/folder_survey.h"
#include "workloads/training/splits.h"

namespace stoker::training {
namespace {

using formats::Access;

class Adoption {
 public:
  Adoption(FolderSurvey& survey, const TrainingSettings& stated, Config& config, uint64_t groups)
      : survey_(survey), stated_(stated), config_(config), groups_(groups) {}

  void adopt(const std::vector<std::string>& folders) {
    find(folders);
    if (found_.train.count() == 0) return;
    const formats::Format& format = choose_format();
    found_.left_out += survey_.left_out();
    used_ = used_of(found_.train, stated_.files);
    if (config_.evaluates()) {
      evaluated_ = used_of(found_.valid, stated_.eval_files);
      config_.keys.eval_files.set(groups_ * evaluated_);
    }
    sizes_ = survey_.measure(found_.train, used_);
    found_.mean_file_bytes = sizes_.mean;
    if (sizes_.mean == 0) {
      throw Refusal(fmt::format("the files in {} are empty.", printable(folders[0])), "Name another folder.");
    }
    const uint64_t samples = count_samples(format);
    config_.keys.samples_per_file.set(samples);
    adopt_record_length(static_cast<double>(samples));
    config_.found = std::make_shared<const FoundData>(std::move(found_));
  }

 private:
  /// With train/ in it, a folder is laid out as the reference's. Otherwise all of it is for training.
  void find(const std::vector<std::string>& folders) {
    std::vector<std::string> train;
    std::vector<std::string> valid;
    for (const std::string& folder : folders) {
      const bool divided = survey_.has_entries(join_path(folder, "train"));
      if (!divided && is_folder(folder)) require_one_storage(folder, folder);
      if (divided || survey_.has_entries(folder))
        train.push_back(divided ? join_path(folder, "train") : folder);
      if (divided && config_.evaluates()) valid.push_back(join_path(folder, "valid"));
    }
    found_.train = survey_.find_files(train);
    found_.valid = survey_.find_files(valid);
    has_tokens_ = keep_token_files(found_.train);
    if (has_tokens_) keep_token_files(found_.valid);
    choose_splits(found_, train.size(), stated_.file_prefix, config_.evaluates());
  }

  /// If some files have tables beside them, only those are the data.
  bool keep_token_files(FileNames& names) {
    if (stated_.format.given() && !formats::find_format(*config_.keys.format).holds_tokens()) return false;
    std::set<std::string, std::less<>> indexed;
    std::optional<bool> is_megatron;
    uint64_t tables = 0;
    names.for_each_listed([&](const std::string& folder, std::string_view name) {
      if (name.ends_with(formats::kOffsetsSuffix)) {
        indexed.emplace(name.substr(0, name.size() - formats::kOffsetsSuffix.size()));
        tables += 2;
      } else if (name.ends_with(".idx") && !name.ends_with(formats::kSizesSuffix)) {
        if (!is_megatron) is_megatron = formats::is_megatron_index(*survey_.open(join_path(folder, name)));
        if (!*is_megatron) return;
        indexed.insert(std::string(name.substr(0, name.size() - 3)) + "bin");
        ++tables;
      }
    });
    const auto has_tables = [&](std::string_view name) { return indexed.contains(name); };
    bool any = false;
    names.for_each_listed(
        [&](const std::string& /*folder*/, std::string_view name) { any |= has_tables(name); });
    if (!any) return false;
    const uint64_t others = names.keep_if(has_tables);
    found_.left_out += others - std::min(others, tables);
    return true;
  }

  const formats::Format& choose_format() {
    auto name = config_.keys.format.value_or("raw");
    std::string common = found_.train.common_format();
    const bool is_stated = stated_.format.given();
    // The two ways to read tokens take the same files, and Megatron maps its own.
    if (has_tokens_ || (!common.empty() && formats::find_format(common).holds_tokens())) {
      if (is_stated && formats::find_format(name).holds_tokens()) common = name;
      if (common.empty()) common = "mmap_indexed_binary";
    }
    if (is_stated && name != "raw" && !common.empty() && common != name) {
      throw Refusal(fmt::format("dataset.format is {}, but {} and the others are {} files.", name,
                                printable(found_.train.path_of(0)), common),
                    fmt::format("Set dataset.format={}, or raw to read each file whole.", common));
    }
    if (!is_stated && !common.empty()) {
      name = common;
    } else if (!is_stated && formats::find_format(name).access == Access::whole_file) {
      name = "raw";
    } else if (name != "raw") {
      found_.left_out += found_.train.prefer_format(name) + found_.valid.prefer_format(name);
    }
    config_.keys.format.set(name);
    // A built-in model's columns say nothing about these files, unless the reference made them for it.
    if (!stated_.columns.given() && !Numbering::of_name(file_name(found_.train.path_of(0)), 0))
      config_.keys.columns.reset();
    return formats::find_format(name);
  }

  uint64_t used_of(const FileNames& names, const Count& stated) const {
    if (!stated.given()) return names.count();
    const uint64_t wanted = divide_up(*stated, groups_);
    if (wanted <= names.count()) return wanted;
    throw Refusal(fmt::format("{} is {}, but the folder has {} for it.", stated.name(), format_count(*stated),
                              plural(names.count() * groups_, "file")),
                  fmt::format("Give --params {}={}.", stated.name(), names.count() * groups_));
  }

  uint64_t count_samples(const formats::Format& format) {
    const uint64_t stated = stated_.samples_per_file.given() ? *config_.keys.samples_per_file : 0;
    if (format.access == Access::whole_file) return std::max<uint64_t>(stated, 1);
    if (format.counter != nullptr) return count_records(format, stated);
    if (format.access == Access::sample_ranges) {
      const uint64_t samples = stated > 0 ? stated : index_of(format, found_.train, 0).samples;
      if (samples == 1 || config_.keys.whole_files.value_or(false)) return samples;
    }
    return index_all(format);
  }

  /// Without an index, the first files are read through and the others are judged by their size.
  uint64_t count_records(const formats::Format& format, uint64_t stated) {
    constexpr uint64_t kEnoughBytes = 256 * kMiB;
    std::set<uint64_t> counts;
    uint64_t records = 0;
    uint64_t bytes = 0;
    uint64_t files = 0;
    for (; files < std::min(used_, sizes_.measured) && bytes < kEnoughBytes; ++files) {
      const std::string path = found_.train.path_of(files);
      records += *counts.insert(survey_.count_records(format, path)).first;
      bytes += survey_.size_of(path);
    }
    if (counts.size() == 1 && (files > 1 || records == stated)) return *counts.begin();
    return std::max<uint64_t>(
        1, std::llround(sizes_.mean * static_cast<double>(records) / static_cast<double>(bytes)));
  }

  formats::FileIndex index_of(const formats::Format& format, const FileNames& names, uint64_t nth) {
    if (format.holds_tokens()) return index_token_file(names.path_of(nth), format.access == Access::tokens);
    return format.index(*survey_.open(names.path_of(nth)), config_.wanted_parts());
  }

  formats::FileIndex index_token_file(const std::string& path, bool every_sample) {
    constexpr uint64_t kMostIndexedSamples = 20'000'000;
    const std::string megatron = formats::megatron_index_path(path);
    const bool is_megatron = !megatron.empty() && survey_.size_if_file(megatron);
    const auto offsets = survey_.open(is_megatron ? megatron : path + std::string(formats::kOffsetsSuffix));
    const auto sizes = is_megatron ? nullptr : survey_.open(path + std::string(formats::kSizesSuffix));
    const auto file = survey_.open(path);
    formats::ByteSource& lengths = sizes ? *sizes : *offsets;
    formats::FileIndex index = formats::index_tokens(*file, *offsets, lengths, false);
    if (!every_sample) return index;
    // DLIO's samples are all of one size, and share a block. Each of Megatron's takes its own.
    if (token_blocks_ + (is_megatron ? index.samples : 0) > kMostIndexedSamples) {
      throw Refusal(fmt::format("the index of {} would take too much memory.", printable(path)),
                    "Set dataset.format=mmap_indexed_binary, which looks each sample up when it is read.");
    }
    index = formats::index_tokens(*file, *offsets, lengths, true);
    token_blocks_ += index.arrays[0].size();
    return index;
  }

  /// Returns the mean number of samples in a file.
  uint64_t index_all(const formats::Format& format) {
    auto indexes = std::make_shared<FileIndexes>(found_.train.count() + evaluated_);
    ProgressLine line("indexing the files");
    uint64_t samples = 0;
    for (uint64_t nth = 0; nth < used_; ++nth) {
      samples += ((*indexes)[nth] = index_of(format, found_.train, nth)).samples;
      line.update(static_cast<double>(nth) / static_cast<double>(used_));
    }
    for (uint64_t nth = 0; nth < evaluated_; ++nth)
      (*indexes)[found_.train.count() + nth] = index_of(format, found_.valid, nth);
    config_.indexes = std::move(indexes);
    return std::max<uint64_t>(1, (samples + used_ / 2) / used_);
  }

  /// The configured length stays if the reference could have made these files from it.
  void adopt_record_length(double samples) {
    constexpr double kHeaderBytes = 1024;
    const double measured = sizes_.mean / samples;
    const auto nominal = config_.keys.record_bytes.value_or(0);
    const double chance = 4 * *config_.keys.record_stdev / std::sqrt(static_cast<double>(sizes_.measured));
    const double allowance = 0.02 * nominal + 2 * std::sqrt(nominal) + kHeaderBytes / samples + chance;
    if (nominal > 0 && std::abs(measured - nominal) <= std::min(allowance, nominal / 2)) return;
    config_.keys.record_bytes.set_whole(std::max(1.0, std::round(measured)));
    config_.keys.record_stdev.set_whole(std::round(sizes_.deviation / samples));
  }

  FolderSurvey& survey_;
  const TrainingSettings& stated_;
  Config& config_;
  uint64_t groups_;
  FoundData found_;
  bool has_tokens_ = false;
  uint64_t token_blocks_ = 0;
  uint64_t used_ = 0;
  uint64_t evaluated_ = 0;
  FileSizes sizes_;
};

void refuse_writing_within(const std::string& folder, std::string_view what, const std::string& target) {
  if (!(target + "/").starts_with(folder + "/")) return;
  throw Refusal(fmt::format("{} is within {}, and Stoker never writes among data that it did not make.",
                            printable(target), printable(folder)),
                fmt::format("Give another {}.", what));
}

}  // namespace

void adopt_found_data(const Site& site, const TrainingSettings& stated, Config& config) {
  const std::vector<std::string>& folders = config.folders[site.rank];
  site.examine(folders[0], [&](Loop& loop, Storage& storage) {
    if (!storage.keeps_data()) return;
    FolderSurvey survey(loop, storage);
    Adoption(survey, stated, config, FolderGroups(Plan{.folders = config.folders}).count()).adopt(folders);
  });
}

void check_found_data(const Request& request, const Config& config, const Site& site) {
  const std::vector<std::string>& folders = config.folders[site.rank];
  if (config.files > config.dataset.files) {
    throw Refusal(fmt::format("the dataset in {} has {}, but this run needs {}.", printable(folders[0]),
                              plural(config.dataset.files, "file"), format_count(config.files)),
                  "Use `stoker whatif`, or a larger dataset.");
  }
  if (*RunFlags(request).verify) {
    throw Refusal(
        fmt::format("--verify compares with what Stoker wrote, and it did not make the files in {}.",
                    printable(folders[0])),
        "Leave out --verify.");
  }
  const Text& save_folder = config.keys.save_folder;
  std::vector<std::string> saves;
  if (*config.keys.saves && save_folder.given())
    saves = place_folders_of(save_folder, *save_folder, "", request, site)[site.rank];
  for (const std::string& folder : folders) {
    const std::string found = request.store_kind().has_file_system ? absolute_path(folder) : folder;
    refuse_writing_within(found, "--results-dir", absolute_path(results_dir_of(request.options)));
    for (const std::string& target : saves) refuse_writing_within(found, save_folder.name(), target);
  }
}

void warn_once(const std::string& message) {
  static std::mutex mutex;
  static std::set<std::string> said;
  const std::scoped_lock lock(mutex);
  if (said.insert(message).second) log::warn(message);
}

}  // namespace stoker::training
