#include "workloads/io/dataset.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "engine/async/group.h"
#include "engine/base/files.h"
#include "engine/base/text.h"
#include "engine/base/units.h"
#include "engine/promises/promise.h"
#include "workloads/common/teamwork.h"
#include "workloads/io/report/load.h"

namespace stoker::io {
namespace {

constexpr uint64_t kFilesAtOnce = 16;
constexpr uint64_t kSampledFiles = 64;
constexpr uint64_t kFillRequestBytes = 4 * kMiB;

}  // namespace

FileSet claimed_blocks(const Claim& claim) { return kFiles.claimed(claim); }

Layout Layout::of_large_files(uint64_t size, uint64_t block_bytes, uint64_t folders) {
  constexpr uint64_t kLeastFileBytes = 16 * kMiB;
  constexpr uint64_t kMostFiles = 32;
  const uint64_t fitting = size / folders / std::max(kLeastFileBytes, block_bytes);
  const uint64_t files =
      folders * std::bit_floor(std::clamp<uint64_t>(fitting, 1, divide_up(kMostFiles, folders)));
  return {size, files, round_up(divide_up(size, files), kDirectAlignment)};
}

Layout Layout::in(const Claim& manifest) {
  const Value stated = claim_details(manifest);
  const auto files = static_cast<uint64_t>(stated["files"].integer(1, NumberedFiles::kMost));
  const uint64_t file_bytes = stated["file_size"].bytes();
  return {std::min<uint64_t>(stated["size"].bytes(), files * file_bytes), files, file_bytes};
}

Dataset::Dataset(const Plan& plan, int rank, const Layout& layout, bool on_device)
    : plan_(plan),
      rank_(rank),
      layout_(layout),
      on_device_(on_device),
      folders_(kName, claimed_blocks, plan.folders, rank) {}

std::string Dataset::path_of(uint64_t file) const {
  return on_device_ ? folders_.folders()[file] : folders_.path_of(file, kFiles.subfolder, kFiles.name(file));
}

FileContent Dataset::content_of(uint64_t file) const {
  return {file_seed(seed_, kFiles.subfolder, kFiles.name(file)), layout_.file_bytes, turns_};
}

Share Dataset::own_part(uint64_t count) const {
  const FolderGroups groups(plan_);
  const std::vector<int>& peers = groups.peers(rank_);
  return Share{0, count}.part(std::ranges::find(peers, rank_) - peers.begin(), peers.size());
}

bool Dataset::has_small_files() const { return layout_.file_bytes < kMiB; }

Task<void> Dataset::check_files(Storage& storage, Share files, uint64_t stride, std::string& damage) const {
  for (uint64_t nth = files.first; nth < files.end() && damage.empty(); ++nth) {
    const std::string path = path_of(nth * stride);
    RandomContent content(content_of(nth * stride).seed, layout_.file_bytes);
    const Ownership found = co_await check_ownership(storage, path, content);
    if (found == Ownership::whole) continue;
    damage = fmt::format("{} is {}", printable(path),
                         found == Ownership::missing   ? "missing"
                         : found == Ownership::partial ? "cut short or hollow"
                                                       : "not Stoker's");
  }
}

Task<std::string> Dataset::find_damage(Session& session, bool every_file) {
  std::string damage;
  for (const std::string& folder : folders_.folders()) {
    const std::string path = join_path(folder, kFiles.subfolder);
    const std::optional<Entry> entry = co_await session.storage().stat(path);
    if (entry && entry->kind != Entry::Kind::folder) damage = printable(path) + " is not Stoker's";
  }
  const uint64_t stride = every_file ? 1 : std::max<uint64_t>(layout_.files / kSampledFiles, 1);
  const Share own = own_part(layout_.files / stride);
  TaskGroup group(session.loop());
  for (uint64_t task = 0; task < kFilesAtOnce; ++task)
    group.spawn(check_files(session.storage(), own.part(task, kFilesAtOnce), stride, damage));
  co_await group.join();
  co_return damage;
}

Task<void> Dataset::adopt(Session& session, bool for_writing) {
  if (on_device_ || !session.storage().keeps_data()) co_return;
  const std::optional<Claim> manifest = co_await folders_.find_finished(session, !for_writing);
  std::string damage =
      fmt::format("the data in {} is not all from one datagen", join(folders_.folders(), ", "));
  if (manifest && Layout::in(*manifest) == layout_) {
    seed_ = claim_details(*manifest)["seed"].integer();
    const std::optional<Claim> claim = co_await folders_.find_claimed(session);
    turns_ = claim ? claim->mark.overwrites : BlockVersion::kTurns;
    damage = co_await find_damage(session, for_writing);
  }
  if (!damage.empty())
    throw Refusal(damage + ". Nothing was changed.", "Run `io datagen` again, with the same folders.");
}

Task<bool> Dataset::is_there(Session& session) {
  if (!session.storage().keeps_data()) co_return false;
  const std::optional<Claim> manifest = co_await folders_.find_finished(session, false);
  bool whole = manifest && Layout::in(*manifest) == layout_;
  if (whole) {
    seed_ = claim_details(*manifest)["seed"].integer();
    const std::string damage = co_await find_damage(session, true);
    whole = damage.empty();
  }
  const Json answer = whole;
  const std::vector<Json> answers = co_await gather_json(session, answer);
  co_return std::ranges::all_of(answers, [](const Json& each) { return each.get<bool>(); });
}

Task<void> Dataset::check_room(Session& session) {
  const std::vector<std::string> subfolders(1, kFiles.subfolder);
  const uint64_t freed = co_await folders_.inspect(session, subfolders);
  const uint64_t bytes = plan_.needs.space_bytes;
  session.require_space(bytes - std::min(freed, bytes), plan_.needs.files,
                        fmt::format("the data takes {}", format_bytes(static_cast<double>(bytes))),
                        "Or lower --size.");
}

Task<void> Dataset::write_files(Lane& lane, Share files) const {
  const WriteSpec spec{.request_bytes = kFillRequestBytes,
                       .direct = plan_.direct && !has_small_files(),
                       .sync = !has_small_files()};
  for (uint64_t file = files.first; file < files.end(); ++file) {
    const std::string path = path_of(file);
    RandomContent content(content_of(file).seed, layout_.file_bytes);
    co_await lane.storage().write(path, content, spec);
  }
}

Task<void> Dataset::generate(Session& session, bool timed) {
  Json details = NumberedFiles::details(layout_.files, layout_.file_bytes);
  details["size"] = layout_.size;
  seed_ = co_await folders_.take_over(session, details);
  co_await folders_.make_subfolder(session, kFiles.subfolder);
  const Share own = own_part(layout_.files);
  const PhaseSpec phase{
      .name = "writing the data", .timed = timed, .total_bytes = own.count * layout_.file_bytes};
  const Share writers{0, kFilesAtOnce};
  const UnitWork work = [&](Lane& lane, uint64_t writer) {
    return write_files(lane, own.part(writer, kFilesAtOnce));
  };
  co_await run_units(session, phase, writers, work);
  for (size_t i = 0; has_small_files() && i < folder_count(); ++i)
    co_await session.storage().sync_folder(folders_.folders()[i]);
  const Json outcome = Json::object();
  co_await folders_.finish(session, outcome);
}

Task<uint64_t> Dataset::begin_overwrites(Session& session) {
  turns_ = co_await folders_.begin_overwrites(session);
  co_return BlockVersion::first(turns_, rank_);
}

}  // namespace stoker::io
