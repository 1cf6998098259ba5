#include <fmt/core.h>

#include <algorithm>
#include <atomic>

#include "engine/base/files.h"
#include "engine/base/text.h"
#include "engine/base/units.h"
#include "workloads/common/folder_claims.h"
#include "workloads/common/teamwork.h"
#include "workloads/training/config.h"
#include "workloads/training/workload.h"

namespace stoker::training {
namespace {

constexpr uint64_t kWritersPerCore = 4;
/// Larger files are synced one by one, which costs them little; smaller ones all together at the end.
constexpr uint64_t kSyncedFileBytes = 16 * kMiB;
constexpr uint64_t kDirectRequestBytes = 8 * kMiB;

/// Writes this rank's part of a dataset. After an interruption it keeps every file that is whole.
class DatagenJob final : public Job {
 public:
  DatagenJob(const Config& config, const Site& site)
      : dataset_(config.dataset, config.folders[site.rank]), claims_("training", dataset_.folders()) {
    plan_ = base_plan(config, site);
    const FolderGroups groups(plan_);
    const std::vector<int>& peers = groups.peers(site.rank);
    leads_ = groups.leads(site.rank);
    const Share of_group{0, dataset_.group().count(config.dataset.all_files()) * dataset_.parts_of_a_file()};
    own_ = of_group.part(std::find(peers.begin(), peers.end(), site.rank) - peers.begin(), peers.size());
    // The reference's -np counts writing processes over all hosts; here it can only add writers.
    const uint64_t asked = divide_up(config.keys.writers.value_or(1), site.hosts.size());
    writers_ =
        std::clamp<uint64_t>(own_.count, 1, std::max(asked, kWritersPerCore * site.hosts[site.rank].cores));

    const uint64_t bytes = dataset_.total_bytes(config.dataset.all_files()) +
                           config.dataset.all_files() * dataset_.companion_bytes();
    plan_.needs.files = config.dataset.all_files() * dataset_.parts_of_a_file();
    plan_.units.assign(site.hosts.size(), 1);
    plan_.writes = true;
    plan_.direct = config.keys.direct.value_or(false);
    plan_.needs.space_bytes = plan_.needs.write_bytes = bytes;
    plan_.needs.in_flight = writers_;
    plan_.needs.memory_bytes = writers_ * 2 * (plan_.direct ? kDirectRequestBytes : Storage::kPieceBytes);
    plan_.facts = {
        {"Dataset",
         fmt::format("{} in {}", plural(config.dataset.all_files(), config.dataset.format + " file"),
                     join(dataset_.folders(), ", "))}};
    reason_ = config.files == config.sizing.files()
                  ? fmt::format(" (rule 3.1.2: {})", sizing_reason(config.sizing))
                  : "";
  }

  uint64_t useful_lanes() const override { return writers_; }

  Task<void> preflight(Session& session) override {
    pending_files_ = own_.count;
    pending_bytes_ = scaled(plan_.needs.write_bytes, own_.count, plan_.needs.files);
    if (!session.storage().keeps_data()) co_return;
    co_await claims_.inspect(session);
    for (size_t folder = 0; folder < dataset_.folders().size(); ++folder)
      co_await inspect_folder(session, folder);
    if (resumes_) {
      state_.resize(own_.count);
      pending_files_ = 0;
      pending_bytes_ = 0;
      co_await for_each_file(session, "checking existing files", false, &DatagenJob::inspect_files);
    }
    const uint64_t files = scaled(pending_files_, plan_.needs.files, own_.count);
    const uint64_t bytes =
        scaled(pending_bytes_, plan_.needs.files, own_.count) + files * kDirectAlignment / 2;
    session.require_space(
        bytes, files,
        fmt::format("{} of {} need {}{}", plural(files, "file"), plan_.model,
                    format_bytes(static_cast<double>(bytes)), reason_),
        "Or generate fewer files, with `stoker whatif` and --params dataset.num_files_train=N.");
  }

  Task<void> run(Session& session) override {
    const bool keeps_data = session.storage().keeps_data();
    const FolderClaims::Details spec = [this](size_t folder) { return Json(dataset_.spec_in(folder)); };
    const ClaimRemover keep_files;
    if (pending_files_ == 0) claims_.keep_manifests();
    if (leads_ && keeps_data) co_await claims_.take(session, spec, keep_files);
    co_await session.cluster().barrier(session.loop());
    if (keeps_data) co_await make_subfolders(session.storage());
    co_await for_each_file(session, "generating", true, &DatagenJob::write_files);
    // Even if nothing was written: an interrupted generation may have left its files in the cache.
    for (const std::string& folder : dataset_.folders()) co_await session.storage().sync_folder(folder);
    co_await session.cluster().barrier(session.loop());
    if (leads_ && keeps_data) co_await claims_.finish(session.storage(), spec);
  }

  Json evidence() const override {
    return {{"written_files", written_.load()}, {"kept_files", own_.count - pending_files_}};
  }

 private:
  static uint64_t scaled(uint64_t value, uint64_t times, uint64_t over) {
    return over == 0 ? 0 : static_cast<uint64_t>(__uint128_t{value} * times / over);
  }

  OwnedFile own_file(uint64_t nth) const {
    const uint64_t parts = dataset_.parts_of_a_file();
    return dataset_.part_of(dataset_.group().file((own_.first + nth) / parts), (own_.first + nth) % parts);
  }

  Task<void> inspect_folder(Session& session, size_t index) {
    const std::string& folder = dataset_.folders()[index];
    const std::optional<Claim>& claim = claims_.earlier(index);
    if (!claim) {
      co_await refuse_foreign_dataset(session.storage(), join_path(folder, "train"), true);
      if (dataset_.spec().eval_files > 0)
        co_await refuse_foreign_dataset(session.storage(), join_path(folder, "valid"), true);
      co_return;
    }
    const DatasetSpec found = spec_of(*claim);
    std::string differs = differences(found, dataset_.spec_in(index));
    if (differs.empty() && found.files != dataset_.spec().files) {
      differs =
          fmt::format("{} rather than {}", plural(found.files, "file"), format_count(dataset_.spec().files));
    }
    if (!differs.empty()) {
      throw Refusal(
          fmt::format("{} already holds another dataset of Stoker's, with {}.", folder, differs),
          fmt::format(
              "Use it as it is (a run may read the first part of a larger one), choose another folder, or "
              "remove it with `stoker clean {}`.",
              shell_word(folder)));
    }
    resumes_ = true;
  }

  Task<void> refuse_foreign_dataset(Storage& storage, std::string folder, bool descend) {
    std::vector<std::string> subfolders;
    std::string clash;
    const std::function<bool(const Entry&)> visit = [&](const Entry& entry) {
      if (entry.kind == Entry::Kind::folder && descend) subfolders.push_back(join_path(folder, entry.name));
      if (entry.name.starts_with(dataset_.spec().prefix + "_") &&
          entry.name.find("_of_") != std::string::npos)
        clash = entry.name;
      return clash.empty();
    };
    co_await storage.list(folder, visit);
    if (!clash.empty()) refuse_foreign_file(join_path(folder, clash));
    for (const std::string& subfolder : subfolders)
      co_await refuse_foreign_dataset(storage, subfolder, false);
  }

  [[noreturn]] static void refuse_foreign_file(const std::string& path) {
    throw Refusal(
        fmt::format("{} was not made by Stoker, which will not overwrite it or mix its own files with it.",
                    printable(path)),
        "Choose another --data-dir, or move that data away yourself.");
  }

  /// Every rank asks: on a bucket's mount, an empty folder exists only for the host that made it.
  Task<void> make_subfolders(Storage& storage) const {
    for (size_t index = 0; index < dataset_.folders().size(); ++index) {
      const std::vector<std::string> subfolders = dataset_.file_folders(index);
      for (const std::string& subfolder : subfolders) co_await storage.make_folder(subfolder);
    }
  }

  using Worker = Task<void> (DatagenJob::*)(Lane&);

  Task<void> for_each_file(Session& session, const char* name, bool timed, Worker worker) {
    next_ = 0;
    PhaseSpec phase;
    phase.name = name;
    phase.timed = timed;
    (timed ? phase.total_bytes : phase.total_work) = timed ? pending_bytes_.load() : own_.count;
    const Share writers{0, writers_};
    const UnitWork work = [this, worker](Lane& lane, uint64_t) { return (this->*worker)(lane); };
    co_await run_units(session, phase, writers, work);
  }

  Task<void> inspect_files(Lane& lane) {
    for (uint64_t nth = next_++; nth < own_.count; nth = next_++) {
      const OwnedFile file = own_file(nth);
      const Ownership ownership = co_await check_ownership(lane.storage(), file.path, *file.content);
      if (ownership == Ownership::foreign) refuse_foreign_file(file.path);
      state_[nth] = static_cast<uint8_t>(ownership);
      lane.meter().add_work(1);
      if (ownership == Ownership::whole) continue;
      ++pending_files_;
      pending_bytes_ += file.content->size();
    }
  }

  Task<void> write_files(Lane& lane) {
    for (uint64_t nth = next_++; nth < own_.count; nth = next_++) {
      const Ownership ownership = resumes_ ? static_cast<Ownership>(state_[nth]) : Ownership::missing;
      if (ownership == Ownership::whole) continue;
      const OwnedFile file = own_file(nth);
      // Removing rather than truncating spares any other link to the file.
      if (ownership == Ownership::partial) co_await lane.storage().remove(file.path);
      const WriteSpec spec{.request_bytes = plan_.direct ? kDirectRequestBytes : 0,
                           .direct = plan_.direct,
                           .sync = file.content->size() >= kSyncedFileBytes};
      co_await lane.storage().write(file.path, *file.content, spec);
      ++written_;
    }
  }

  Dataset dataset_;
  FolderClaims claims_;
  Share own_;  ///< of the group's files and their companions
  bool leads_ = false;
  uint64_t writers_ = 1;
  std::string reason_;

  bool resumes_ = false;
  std::vector<uint8_t> state_;  ///< each file's Ownership, only when resuming
  std::atomic<uint64_t> next_ = 0;
  std::atomic<uint64_t> pending_files_ = 0;
  std::atomic<uint64_t> pending_bytes_ = 0;
  std::atomic<uint64_t> written_ = 0;
};

/// A claim may promise billions of files that were never made, and looking for each would take days.
Task<bool> holds_any_file(Storage& storage, const Dataset& dataset) {
  const auto ending_of = [&](uint64_t file) {
    const std::string example = dataset.path_of(file);
    return example.substr(example.rfind("_of_"));
  };
  const std::string first = ending_of(0);
  const std::string last = ending_of(dataset.spec().all_files() - 1);
  bool found = false;
  const std::function<bool(const Entry&)> visit = [&](const Entry& entry) {
    found = entry.name.find(first) != std::string::npos || entry.name.find(last) != std::string::npos;
    return !found;
  };
  const std::vector<std::string> folders = dataset.file_folders(0);
  for (size_t i = 0; i < folders.size() && !found; ++i) {
    const std::optional<Entry> folder = co_await storage.stat(folders[i]);
    if (!folder || folder->kind != Entry::Kind::file) co_await storage.list(folders[i], visit);
  }
  co_return found;
}

}  // namespace

std::unique_ptr<Job> plan_datagen(const Config& config, const Site& site) {
  return std::make_unique<DatagenJob>(config, site);
}

Task<Removed> clean_dataset(Session& session, const Claim& claim) {
  const Dataset dataset(spec_of(claim), std::vector<std::string>(1, claim.folder));
  const Shard& shard = dataset.spec().shard;
  const uint64_t parts = dataset.parts_of_a_file();
  const std::function<OwnedFile(uint64_t)> file = [&](uint64_t nth) {
    return dataset.part_of(shard.file(nth / parts), nth % parts);
  };
  const bool has_files = co_await holds_any_file(session.storage(), dataset);
  const uint64_t count = has_files ? shard.count(dataset.spec().all_files()) * parts : 0;
  const Removed removed = co_await remove_owned(session, claim.folder, count, file);
  const std::vector<std::string> subfolders = dataset.file_folders(0);
  for (const char* part : {"train", "valid"}) {
    const std::string top = join_path(claim.folder, part);
    const std::optional<Entry> entry = co_await session.storage().stat(top);
    if (entry && entry->kind == Entry::Kind::other) continue;
    for (const std::string& subfolder : subfolders) {
      if (subfolder.starts_with(top)) co_await session.storage().remove_folder(subfolder);
    }
  }
  co_return removed;
}

}  // namespace stoker::training
