#include "workloads/io/job.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "engine/async/offload.h"
#include "engine/base/text.h"
#include "engine/host/file_system.h"
#include "engine/promises/keeper.h"
#include "engine/run/run_flags.h"
#include "workloads/common/teamwork.h"
#include "workloads/io/sender.h"
#include "workloads/io/settings.h"

namespace stoker::io {
namespace {

constexpr uint64_t kUsualDepth = 32;
/// With more files than this, each is opened when it is needed.
constexpr uint64_t kMostHeldFiles = 256;

const FindingKind kWritesUnchecked{
    "writes_unchecked", Effect::informs,
    "`io` wrote without a flush during a mix's events, so no loss could show."};

/// The mix still reads back the data that was made first, and "none lost" would seem to cover these writes.
void note_unchecked_writes(Session& session) {
  KeptStorage* const kept = KeptStorage::of(session.storage());
  if (kept == nullptr || kept->keeper().blocks || kept->keeper().edges.load().count == 0) return;
  session.note(
      {kWritesUnchecked,
       "Its writes were never flushed, so storage did not promise them, and their loss would not show. "
       "Add `sync: true`."});
}

class IoJob final : public Job {
 public:
  IoJob(const Request& request, const Site& site);

  uint64_t useful_lanes() const override { return lanes_; }
  Task<void> preflight(Session& session) override;
  Task<void> run(Session& session) override;
  Json evidence() const override;

 private:
  void read_load(const Request& request);
  std::optional<Layout> place_on_devices(const Request& request, const Site& site);
  Layout place_in_folders(const Request& request, const Site& site);
  [[noreturn]] void refuse_block_size(uint64_t unit, const std::string& why) const;
  void check_small_blocks() const;
  Layout new_layout() const;
  void choose_blocks(const Layout& layout);
  void plan_senders(const Site& site);
  void describe_plan(const Layout& layout);
  Task<void> prepare_writes(Session& session);
  Task<void> prepare_lane(Lane& lane, uint64_t lanes, uint64_t seed);

  IoSettings settings_;
  const StoreKind& store_;
  Action action_;
  int rank_;
  SendPlan send_;
  Load& load_ = send_.load;
  std::optional<uint64_t> file_bytes_;  ///< nothing for a few large files
  bool generates_ = false;
  uint64_t in_flight_ = 0;  ///< on this rank
  uint64_t lanes_ = 1;
  std::optional<Dataset> dataset_;
  std::vector<std::unique_ptr<Sender>> senders_;  ///< by lane
};

IoJob::IoJob(const Request& request, const Site& site)
    : settings_(request), store_(request.store_kind()), action_(request.action), rank_(site.rank) {
  require_whatif(request, "io workload");
  if (!request.model.empty())
    throw Refusal(fmt::format("io has no model, such as '{}'.", printable(request.model)), "Leave it out.");
  plan_.model = settings_.trait.has_value() ? "fingerprint-" + *settings_.trait : "blocks";
  plan_.hosts = site.hosts;
  read_load(request);
  const std::optional<Layout> devices = place_on_devices(request, site);
  const Layout layout = devices ? *devices : place_in_folders(request, site);
  choose_blocks(layout);
  plan_senders(site);
  describe_plan(layout);
  dataset_.emplace(plan_, rank_, layout, send_.on_device);
}

void IoJob::read_load(const Request& request) {
  const RunFlags flags(request);
  if (settings_.rate.has_value() && settings_.depth.has_value()) {
    settings_.rate.refuse("cannot go with --depth: requests either arrive at a rate, or follow each other.",
                          "Give one of them. With a rate, --max-depth limits what is in flight.");
  }
  if (action_ == Action::run && settings_.max_depth.has_value() && !settings_.rate.has_value())
    settings_.max_depth.refuse("applies only to a --rate or a search.", "Give --depth.");
  if (*settings_.buffered && *flags.direct)
    settings_.buffered.refuse("cannot go with --o-direct.", "Give one.");
  load_ = {.block_bytes = *settings_.block_size,
           .sequential = *settings_.pattern == "sequential",
           .read_percent = *settings_.read_percent,
           .buffered = *settings_.buffered && !store_.has_objects,
           .rate = settings_.rate.optional()};
  load_.trait = settings_.trait.optional();
  // What changes nothing for this load must not set its results apart.
  load_.chain = load_.reads() ? *settings_.chain : 1;
  load_.sync = load_.writes() && *settings_.sync;
  load_.open_each = *settings_.open_each && !store_.has_objects;
  if (!load_.rate) load_.depth = settings_.depth.value_or(kUsualDepth);
  send_.duration = from_seconds(*settings_.duration);
  send_.whole_objects = store_.has_objects;
  send_.direct = !load_.buffered && !store_.has_objects;
  send_.verify = *flags.verify && store_.keeps_data;

  const bool is_whole_object = store_.has_objects && !settings_.file_size.has_value();
  if (load_.block_bytes < kSectorBytes || (load_.block_bytes % kSectorBytes != 0 && !is_whole_object))
    refuse_block_size(kSectorBytes, send_.direct ? "direct I/O needs" : "a sector has");
  if (send_.verify && load_.writes())
    flags.verify.refuse("could read a block while it is being written.", "Verify in a run that only reads.");
}

void IoJob::refuse_block_size(uint64_t unit, const std::string& why) const {
  settings_.block_size.refuse(fmt::format("is {}, which is no multiple of the {} that {}.",
                                          plural(load_.block_bytes, "byte"), format_count(unit), why),
                              "Use a binary unit, as in 4KiB or 1MiB.");
}

/// The run's own check knows only of whole pages, and a block may be a few sectors.
void IoJob::check_small_blocks() const {
  for (uint64_t folder = 0; folder < std::min(dataset_->folder_count(), dataset_->layout().files); ++folder) {
    const std::string& named = plan_.folders[rank_][folder];
    const uint64_t unit = least_direct_transfer(generates_ ? named : dataset_->path_of(folder));
    if (load_.block_bytes % unit != 0) refuse_block_size(unit, "direct I/O needs in " + printable(named));
  }
}

std::optional<Layout> IoJob::place_on_devices(const Request& request, const Site& site) {
  if (!store_.has_file_system) return std::nullopt;
  Site unchecked = site;
  unchecked.admit = nullptr;
  const auto named = place_folders(request, settings_.data_dir.name(), "", unchecked);
  std::vector<uint64_t> sizes;
  for (const std::string& path : named[rank_]) {
    if (const std::optional<uint64_t> bytes = block_device_bytes(path)) sizes.push_back(*bytes);
  }
  if (sizes.empty()) return std::nullopt;
  const Text& flag = settings_.data_dir;
  if (load_.writes() || action_ == Action::datagen) {
    flag.refuse("is a block device, and Stoker never writes to one.",
                "Run with --read-percent 100, or make a file system on it and name a folder there.");
  }
  if (sizes.size() != named[rank_].size()) flag.refuse("names both devices and folders.", "Name one kind.");
  if (send_.verify || settings_.file_size.has_value())
    flag.refuse("is a block device, which holds no files of Stoker's.",
                "Leave out --verify and --file-size.");
  plan_.folders = place_folders(request, flag.name(), "", site);
  send_.on_device = true;
  const uint64_t each = std::ranges::min(sizes);
  return Layout{each * sizes.size(), sizes.size(), each};
}

Layout IoJob::place_in_folders(const Request& request, const Site& site) {
  file_bytes_ = load_.file_bytes = settings_.file_size.optional();
  if (store_.has_objects && !file_bytes_) file_bytes_ = load_.block_bytes;
  if (store_.has_objects && load_.writes() && file_bytes_ != load_.block_bytes)
    settings_.file_size.refuse("differs from the block, but an object is written whole.", "Leave it out.");
  // Each size of file has a folder of its own, so that one run's data does not replace another's.
  const std::string subfolder = file_bytes_ ? fmt::format("{}-{}", kName, *file_bytes_) : kName;
  plan_.folders = place_folders(request, settings_.data_dir.name(), subfolder, site);

  const std::string& folder = plan_.folders[rank_].front();
  const bool looks = action_ != Action::datagen && store_.keeps_data && settings_.data_dir.has_value();
  const auto manifest = looks ? site.peek(join_path(folder, kManifestFile)) : std::nullopt;
  if (manifest) {
    const Claim found = parse_claim(folder, kManifestFile, *manifest);
    if (found.workload == kName) return Layout::in(found);
  }
  if (!settings_.size.has_value() && store_.keeps_data && action_ != Action::configview) {
    settings_.size.refuse(
        looks ? fmt::format("is missing, and {} holds no data yet.", printable(folder)) : "is missing.",
        "Give one such as 100GiB. It should be larger than the storage's cache.");
  }
  generates_ = store_.keeps_data || action_ == Action::datagen;
  return new_layout();
}

Layout IoJob::new_layout() const {
  const uint64_t size = settings_.size.value_or(kGiB);
  if (!file_bytes_) return Layout::of_large_files(size, load_.block_bytes, plan_.folders[rank_].size());
  const uint64_t files = divide_up(size, *file_bytes_);
  if (files > NumberedFiles::kMost) {
    settings_.size.refuse(fmt::format("would take {} of {}, and the most is {}.", plural(files, "file"),
                                      short_bytes(*file_bytes_), format_count(NumberedFiles::kMost)),
                          "Lower it, or raise --file-size.");
  }
  return {size, files, *file_bytes_};
}

void IoJob::choose_blocks(const Layout& layout) {
  const uint64_t size = settings_.size.value_or(layout.size);
  if (size > layout.size) {
    settings_.size.refuse(
        fmt::format("is {}, but {} holds only {}.", short_bytes(size),
                    printable(join(plan_.folders[rank_], ", ")), short_bytes(layout.size)),
        send_.on_device ? "Lower it." : "Lower it, or run `io datagen` with this size first.");
  }
  if (load_.block_bytes > std::min(size, layout.file_bytes)) {
    const bool too_little = load_.block_bytes > size || send_.on_device;
    settings_.block_size.refuse(
        fmt::format("is larger than {} of {}.", too_little ? "the data" : "the data's files",
                    short_bytes(too_little ? size : layout.file_bytes)),
        too_little || generates_ || file_bytes_
            ? "Lower it, or use more data in larger files."
            : "Lower it, or run `io datagen` with this block size first.");
  }
  const uint64_t blocks = size / load_.block_bytes;
  BlockSpace& space = send_.space;
  space.files = std::min({layout.files, blocks, file_bytes_ ? divide_up(size, layout.file_bytes) : blocks});
  space.blocks_in_a_file = std::min(blocks / space.files, layout.file_bytes / load_.block_bytes);
  load_.data_bytes = size * FolderGroups(plan_).count();
  load_.open_each |= space.files > kMostHeldFiles && !store_.has_objects;
}

void IoJob::plan_senders(const Site& site) {
  const uint64_t ranks = site.hosts.size();
  in_flight_ = load_.depth ? *load_.depth : settings_.max_depth.value_or(usual_max_depth(load_.block_bytes));
  plan_.units.assign(ranks, in_flight_);
  // Few busy cores cost less than many idle ones, since each then submits and reaps in batches.
  const double block_cost = std::max({1.0, static_cast<double>(load_.block_bytes) / (128 * kKiB),
                                      store_.has_objects || load_.open_each ? 4.0 : 1.0});
  const double requests_for_a_core = store_.has_objects ? 10'000 : 100'000;
  const double cores = load_.rate ? *load_.rate * static_cast<double>(load_.chain) /
                                        static_cast<double>(ranks) / requests_for_a_core
                                  : static_cast<double>(in_flight_) / kUsualDepth;
  lanes_ =
      std::min(in_flight_, settings_.threads.value_or(static_cast<uint64_t>(std::ceil(cores * block_cost))));
  if (action_ == Action::datagen) lanes_ = settings_.threads.value_or(16);
  if (load_.rate && std::llround(*load_.rate * *settings_.duration) == 0 && action_ == Action::run)
    settings_.rate.refuse("would bring no request in the whole run.", "Raise it, or --duration.");
}

void IoJob::describe_plan(const Layout& layout) {
  constexpr uint64_t kFillInFlight = 16;
  const auto copies = static_cast<uint64_t>(FolderGroups(plan_).count());
  const bool runs = action_ != Action::datagen;
  plan_.settings = runs ? Json(load_) : Json{{"data_bytes", load_.data_bytes}, {"file_bytes", file_bytes_}};
  if (runs) plan_.tunables = settings_.saved(Role::tunable);
  if (send_.on_device) plan_.tunables[kOnDevice] = true;
  plan_.configuration = settings_.configuration();
  plan_.direct = send_.direct;
  plan_.direct_unit_bytes = load_.block_bytes % kDirectAlignment == 0 ? load_.block_bytes : 0;
  plan_.direct_unit = "--block-size";
  // On an object store the ranks must agree on this, whatever each of them found.
  plan_.writes = generates_ || load_.writes() || (store_.has_objects && settings_.size.has_value());
  const uint64_t made_bytes = generates_ ? layout.files * layout.file_bytes * copies : 0;
  plan_.needs = {
      .files = generates_ ? layout.files * copies : 0,
      .space_bytes = made_bytes,
      .write_bytes = made_bytes,
      .seconds = runs ? std::optional(*settings_.duration) : std::nullopt,
      .memory_bytes = std::max(runs ? in_flight_ * load_.block_bytes : 0,
                               generates_ ? kFillInFlight * std::min(layout.file_bytes, 8 * kMiB) : 0),
      .in_flight = std::max(runs ? in_flight_ : 0, kFillInFlight)};
  plan_.sizing = {
      {"data_bytes", load_.data_bytes}, {"files", layout.files * copies}, {"found_data", send_.on_device}};
  const char* noun = send_.on_device ? "device" : store_.has_objects ? "object" : "file";
  plan_.facts = {{"Data", fmt::format("{} in {}{}{}", short_bytes(load_.data_bytes / copies),
                                      plural(send_.space.files, noun),
                                      copies > 1 ? fmt::format(", in each of {} places", copies) : "",
                                      generates_ && runs ? "; written first" : "")}};
  if (runs)
    plan_.facts.push_back(
        {"Load", fmt::format("{}, for {}", load_.describe(), format_seconds(*settings_.duration))});
}

Task<void> IoJob::preflight(Session& session) {
  if (plan_.direct && plan_.direct_unit_bytes == 0 && session.storage().keeps_data()) {
    const std::function<void()> check = [this] { check_small_blocks(); };
    co_await offload(session.loop(), check);
  }
  if (action_ == Action::datagen) {
    const bool is_there = co_await dataset_->is_there(session);
    generates_ = !is_there;
  }
  const Json own = generates_;
  const std::vector<Json> all = co_await gather_json(session, own);
  if (std::ranges::count(all, own) < std::ssize(all))
    throw Refusal("only some of the hosts have the data.", "Run `io datagen` on all of them.");
  if (generates_) {
    co_await dataset_->check_room(session);
  } else if (action_ != Action::datagen) {
    co_await dataset_->adopt(session, load_.writes());
  }
}

Task<void> IoJob::prepare_lane(Lane& lane, uint64_t lanes, uint64_t seed) {
  const uint64_t ranks = plan_.hosts.size();
  const auto arrivals = static_cast<uint64_t>(std::llround(load_.rate.value_or(0) * *settings_.duration));
  const uint64_t blocks = send_.space.blocks();
  const SenderShare share{
      .workers = Share{0, in_flight_}.part(lane.index(), lanes).count,
      .arrivals = Share{0, arrivals}.part(rank_, ranks).part(lane.index(), lanes).count,
      .first_block = Share{seed % blocks, blocks}.part(rank_, ranks).part(lane.index(), lanes).first,
      .seed = derive_seed(derive_seed(seed, rank_), lane.index())};
  senders_[lane.index()] = std::make_unique<Sender>(lane, send_, *dataset_, share);
  return senders_[lane.index()]->prepare();
}

Task<void> IoJob::prepare_writes(Session& session) {
  send_.first_generation = co_await dataset_->begin_overwrites(session);
  send_.in_mix = session.is_in_mix();
  KeptStorage* const kept = KeptStorage::of(session.storage());
  if (kept == nullptr) co_return;
  PromiseKeeper& keeper = kept->keeper();
  keeper.writes_versions = true;
  if (!load_.sync && !send_.whole_objects) co_return;
  keeper.blocks = std::make_unique<BlockTable>(*keeper.record, send_.first_generation, load_.block_bytes,
                                               send_.space.blocks());
}

Task<void> IoJob::run(Session& session) {
  const bool only_data = action_ == Action::datagen;
  if (generates_ && (only_data || session.storage().keeps_data()))
    co_await dataset_->generate(session, only_data);
  if (only_data) co_return;
  // A run that repeated the last one's blocks would find them in the storage's cache.
  const Json offer = session.loop().is_virtual() ? 0 : fresh_seed();
  const std::vector<Json> offers = co_await gather_json(session, offer);
  const auto seed = offers.front().get<uint64_t>();
  if (load_.writes()) co_await prepare_writes(session);
  senders_.resize(session.lane_count());
  const PhaseSpec opening{.name = "opening the files", .timed = false};
  const LaneWork prepare = [&](Lane& lane) { return prepare_lane(lane, senders_.size(), seed); };
  co_await session.run_phase(opening, prepare);

  const FileList files{send_.space.files, [this](uint64_t file) { return dataset_->path_of(file); }};
  if (load_.reads()) co_await session.empty_cache(files, 0);
  const PhaseSpec phase{.name = "requests", .duration = send_.duration};
  const LaneWork send = [this](Lane& lane) { return senders_[lane.index()]->run(); };
  try {
    co_await session.run_phase(phase, send);
  } catch (...) {
    // A mix ends the phase by stopping it.
    if (load_.writes()) note_unchecked_writes(session);
    throw;
  }

  const PhaseSpec closing{.name = "closing the files", .timed = false};
  const LaneWork close = [this](Lane& lane) { return senders_[lane.index()]->close(); };
  co_await session.run_phase(closing, close);
}

Json IoJob::evidence() const {
  Backlog backlog;
  for (const std::unique_ptr<Sender>& sender : senders_) {
    if (sender) backlog += sender->backlog();
  }
  return backlog;
}

}  // namespace

uint64_t usual_max_depth(uint64_t block_bytes) {
  return std::clamp<uint64_t>(256 * kMiB / block_bytes, 4, 1024);
}

std::unique_ptr<Job> plan_job(const Request& request, const Site& site) {
  return std::make_unique<IoJob>(request, site);
}

}  // namespace stoker::io
