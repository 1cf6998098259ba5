#include "workloads/training/dataset_check.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <unordered_set>

#include "engine/base/files.h"
#include "engine/base/text.h"
#include "engine/base/units.h"
#include "engine/host/file_system.h"
#include "workloads/common/holes.h"

namespace stoker::training {
namespace {

constexpr const char* kFinishGenerating =
    "Run the same `datagen` again: it keeps what is whole and makes the rest.";

/// --data-dir names the folder above the model's, which is easily got wrong.
Task<void> refuse_folder_within_dataset(Storage& storage, std::string data_dir) {
  const std::string folder = file_name(data_dir) == "train" ? parent_path(data_dir) : data_dir;
  const std::string manifest = join_path(folder, kManifestFile);
  const std::optional<Entry> entry = co_await storage.stat(manifest);
  if (!entry || entry->kind != Entry::Kind::file) co_return;
  throw Refusal(
      fmt::format("--data-dir is the folder that holds the datasets, but {} is one itself.", folder),
      fmt::format("Give --data-dir {}.", shell_word(parent_path(folder))));
}

Task<void> check_manifest(Session& session, const Dataset& dataset, size_t index, uint64_t files) {
  const std::string& folder = dataset.folders()[index];
  session.lock_folder(folder, false);
  const std::optional<Claim> manifest = co_await read_claim(session.storage(), folder, kManifestFile);
  if (!manifest) {
    const std::string data_dir = parent_path(folder);
    co_await refuse_folder_within_dataset(session.storage(), data_dir);
    const std::optional<Claim> claim = co_await read_claim(session.storage(), folder, kClaimFile);
    if (claim) throw Refusal(fmt::format("the dataset in {} is only half made.", folder), kFinishGenerating);
    throw Refusal(
        fmt::format("there is no {} dataset in {}.", dataset.spec().model, folder),
        fmt::format(
            "Make one: stoker whatif training {} datagen{} --data-dir {} --params "
            "dataset.num_files_train={}\n"
            "Or run on a folder of your own: --params dataset.data_folder=FOLDER, without --data-dir.",
            dataset.spec().model, is_in_bucket(folder) ? " object" : "", shell_word(parent_path(folder)),
            files));
  }
  const DatasetSpec found = spec_of(*manifest);
  const std::string regenerate =
      fmt::format("remove it with `stoker clean {}` and generate it again", shell_word(folder));
  if (const std::string differs = differences(found, dataset.spec_in(index)); !differs.empty()) {
    throw Refusal(fmt::format("the dataset in {} was made with {}.", folder, differs),
                  fmt::format("Give the keys, hosts and folders that it was made with, or {}.", regenerate));
  }
  if (found.files < files || found.files != dataset.spec().files) {
    throw Refusal(
        fmt::format("the dataset in {} has {}, but this run needs {}.", folder, plural(found.files, "file"),
                    format_count(std::max(files, dataset.spec().files))),
        fmt::format("Use fewer files in a what-if run, or {}.", regenerate));
  }
}

Task<void> check_every_file(Storage& storage, const Dataset& dataset, uint64_t count) {
  std::map<std::string, std::unordered_set<std::string>> unseen;  // names, by folder
  for (uint64_t nth = 0; nth < count; ++nth) {
    const std::string path = dataset.path_of(dataset.group().file(nth));
    const size_t slash = path.rfind('/');
    unseen[path.substr(0, slash)].insert(path.substr(slash + 1));
  }
  for (auto& entry : unseen) {
    std::unordered_set<std::string>& names = entry.second;
    const std::function<bool(const Entry&)> strike_off = [&names](const Entry& found) {
      names.erase(found.name);
      return !names.empty();
    };
    co_await storage.list(entry.first, strike_off);
    if (names.empty()) continue;
    throw Refusal(fmt::format("the dataset lacks {}.", join_path(entry.first, std::ranges::min(names))),
                  kFinishGenerating);
  }
}

/// Listing millions of files would take minutes, so there only some are looked for; the run names any other.
Task<void> check_some_files(Storage& storage, const Dataset& dataset, uint64_t files) {
  constexpr uint64_t kMostListedFiles = 20'000;
  constexpr uint64_t kLookedFor = 64;
  const uint64_t count = dataset.group().count(files);
  if (dataset.spec().files <= kMostListedFiles && dataset.spec().subfolders <= kLookedFor) {
    co_await check_every_file(storage, dataset, count);
    co_return;
  }
  const uint64_t samples = std::min(count, kLookedFor);
  for (uint64_t sample = 0; sample < samples; ++sample) {
    const std::string path = dataset.path_of(dataset.group().file(spread_position(sample, samples, count)));
    const std::optional<Entry> entry = co_await storage.stat(path);
    if (!entry) throw Refusal(fmt::format("the dataset lacks {}.", path), kFinishGenerating);
  }
}

/// A user's own files may hold zeros, which some file systems keep as holes. So only the sum tells.
Task<void> refuse_sparse_data(Storage& storage, std::vector<std::string> suspects, double suspect_share) {
  constexpr size_t kMostHoles = 4096;
  const OpenSpec buffered;
  double bytes = 0;
  double in_holes = 0;
  for (const std::string& path : suspects) {
    const std::unique_ptr<File> file = co_await storage.open(path, buffered);
    const uint64_t size = co_await file->size();
    const std::vector<Hole> holes = co_await file->holes(kMostHoles);
    co_await file->close();
    bytes += static_cast<double>(size);
    for (const Hole& hole : holes) in_holes += static_cast<double>(hole.length);
  }
  const double share = ratio(in_holes, bytes).value_or(0) * suspect_share;
  if (share <= 0.5) co_return;
  throw Refusal(
      fmt::format("about {:.0f}% of this dataset is holes, as in {}. Reading them never reaches the "
                  "storage.",
                  100 * share, printable(suspects.front())),
      "Copy the data again with its contents, as with cp --sparse=never.");
}

/// Opening a file warms caches, so it is left to those that take less space than they should.
Task<void> check_for_holes(Storage& storage, const Dataset& dataset, uint64_t files) {
  constexpr uint64_t kMostExamined = 1024;
  constexpr size_t kMostOpened = 32;
  const uint64_t count = dataset.group().count(files);
  const uint64_t samples = std::min(count, kMostExamined);
  std::vector<std::pair<uint64_t, Entry>> suspects;
  for (uint64_t sample = 0; sample < samples; ++sample) {
    const uint64_t file = dataset.group().file(spread_position(sample, samples, count));
    const std::string path = dataset.path_of(file);
    const std::optional<Entry> entry = co_await storage.stat(path);
    if (entry && entry->kind == Entry::Kind::file && may_have_holes(*entry))
      suspects.emplace_back(file, *entry);
  }
  const double suspect_share =
      ratio(static_cast<double>(suspects.size()), static_cast<double>(samples)).value_or(0);
  // Where every file is compressed a little, the hollow ones are the emptiest.
  std::ranges::stable_sort(suspects, {}, [](const auto& one) {
    return static_cast<double>(one.second.stored_bytes.value_or(0)) / static_cast<double>(one.second.size);
  });
  suspects.resize(std::min(suspects.size(), kMostOpened));
  std::vector<std::string> paths;
  for (const std::pair<uint64_t, Entry>& suspect : suspects) {
    const std::string& path = paths.emplace_back(dataset.path_of(suspect.first));
    if (dataset.is_found()) continue;
    const std::unique_ptr<Content> content = dataset.content_of(suspect.first);
    const bool hollow = co_await is_hollow(storage, path, suspect.second, *content);
    if (hollow) {
      throw Refusal(
          fmt::format("{} has holes where its data should be. Reading them never reaches the storage.", path),
          kFinishGenerating);
    }
  }
  if (dataset.is_found()) co_await refuse_sparse_data(storage, paths, suspect_share);
}

}  // namespace

Task<void> check_dataset(Session& session, const Dataset& dataset, uint64_t files, bool direct) {
  if (!session.storage().keeps_data()) co_return;
  for (size_t index = 0; index < dataset.folders().size(); ++index) {
    if (!dataset.is_found()) co_await check_manifest(session, dataset, index, files);
    const std::string& folder = dataset.folders()[index];
    const std::string a_file = dataset.is_found() ? dataset.path_of(0) : join_path(folder, kManifestFile);
    if (const auto obstacle = direct ? direct_io_obstacle(a_file) : std::nullopt) {
      throw Refusal(fmt::format("direct I/O is not possible in {}: {}.", folder, *obstacle),
                    "Use buffered I/O, or another file system.");
    }
  }
  if (!dataset.is_found()) co_await check_some_files(session.storage(), dataset, files);
  if (is_folder(dataset.folders().front())) co_await check_for_holes(session.storage(), dataset, files);
}

}  // namespace stoker::training
