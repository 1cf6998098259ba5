#include <fmt/core.h>
#include <gmock/gmock.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <map>

#include "engine/base/data_generator.h"
#include "engine/base/random.h"
#include "engine/base/units.h"
#include "engine/promises/fingerprint.h"
#include "engine/promises/keeper.h"
#include "engine/storage/modelled/modelled_backend.h"
#include "workloads/common/rewrite.h"

namespace stoker {
namespace {

using Bytes = std::vector<std::byte>;
using Disk = std::map<std::string, Bytes, std::less<>>;
using Losses = std::map<std::string, Loss>;

enum class Fault { none, drop, cut, zero, fail };

class DiskFile final : public File {
 public:
  explicit DiskFile(const Bytes& bytes) : bytes_(bytes) {}
  Task<uint64_t> size() override { co_return bytes_.size(); }
  Task<void> close() override { co_return; }
  Task<void> read_batch(std::span<const Extent>) override { throw Failure("not modelled."); }
  /// In pieces that no alignment helps.
  Task<uint64_t> read(const ReadSpec& spec) override {
    constexpr uint64_t kPiece = 1003;
    for (uint64_t at = 0; at < spec.length; at += kPiece)
      spec.sink->take(spec.offset + at,
                      std::span(bytes_).subspan(spec.offset + at, std::min(kPiece, spec.length - at)));
    co_return spec.length;
  }

 private:
  const Bytes& bytes_;
};

/// The modelled store with a disk behind it, to which a write does not always come as it was acknowledged.
class FaultyStore final : public Storage {
 public:
  FaultyStore(std::unique_ptr<Storage> model, Disk& disk, const Fault& fault)
      : model_(std::move(model)), disk_(disk), fault_(fault) {}

  Task<WriteOutcome> write(std::string_view path, Content& content, const WriteSpec& spec) override {
    const WriteOutcome outcome = co_await model_->write(path, content, spec);
    Bytes bytes(content.size());
    content.fill(0, bytes);
    if (fault_ == Fault::cut || fault_ == Fault::fail) bytes.resize(bytes.size() / 3);
    if (fault_ == Fault::zero) std::ranges::fill(std::span(bytes).last(512), std::byte{});
    if (fault_ != Fault::drop) disk_[std::string(path)] = bytes;
    if (fault_ == Fault::fail) throw Failure("the write failed.");
    co_return outcome;
  }
  Task<std::unique_ptr<File>> open(std::string_view path, const OpenSpec&) override {
    co_return std::make_unique<DiskFile>(disk_.find(path)->second);
  }
  Task<std::optional<Entry>> stat(std::string_view path) override {
    std::optional<Entry> entry;
    if (const auto found = disk_.find(path); found != disk_.end())
      entry = Entry{.size = found->second.size()};
    co_return entry;
  }
  Task<bool> remove(std::string_view path) override { co_return disk_.erase(std::string(path)) > 0; }
  Task<void> publish(std::string_view, std::string_view) override { co_return; }
  Task<void> list(std::string_view, const std::function<bool(const Entry&)>&) override { co_return; }
  Task<void> make_folder(std::string_view) override { co_return; }
  Task<void> remove_folder(std::string_view) override { co_return; }
  Task<void> sync_folder(std::string_view) override { co_return; }

 private:
  std::unique_ptr<Storage> model_;
  Disk& disk_;
  const Fault& fault_;
};

struct Rig {
  explicit Rig(uint64_t most_bytes = PromiseRecord::kMostBytes) {
    keeper.record = std::make_unique<PromiseRecord>(stem, PromiseRecord::Writer{}, most_bytes);
  }

  void write(const std::string& path, Content&& content, const WriteSpec& spec = {}) {
    loop.run(storage.write(path, content, spec));
  }

  /// From the record's file, as after a kill.
  PromiseCheck verify(const FolderMark& then = {}, const FolderMark& now = {}) {
    PromiseChecker checker(KeptStorage::plain(storage));
    PromiseCheck check;
    for (Promise& promise : read_record(stem).promises) {
      promise.mark = then;
      loop.run(checker.count(promise, now, {}, check));
    }
    return check;
  }

  uint64_t record_bytes() const { return std::filesystem::file_size(stem + std::string(kRecordSuffix)); }

  TemporaryFolder folder;
  std::string stem = folder / "run-0";
  Disk disk;
  Fault fault = Fault::none;
  std::unique_ptr<Backend> model = make_modelled_backend({.write_time = std::chrono::milliseconds(1)});
  Loop loop{model->make_poller()};
  Timeline timeline;
  Meter meter{loop, timeline};
  PromiseKeeper keeper;
  KeptStorage storage{keeper,
                      [this](Loop& own_loop, Meter& own_meter) {
                        return std::make_unique<FaultyStore>(model->make_storage(own_loop, own_meter), disk,
                                                             fault);
                      },
                      loop, meter};
};

Losses losses_in(const PromiseCheck& check) {
  Losses losses;
  for (const BrokenPromise& one : check.broken)
    losses[one.offset ? std::to_string(*one.offset) : one.path] = one.kind;
  return losses;
}

/// What a test knows of one file, without the record.
struct FileTruth {
  bool is_promised = false;
  bool awaits_sync = false;
  std::optional<Loss> loss;
  std::optional<Bytes> whole_before;  ///< the write before the last, if that one reached the disk whole
  bool is_whole = false;              ///< the disk holds some write whole
};

void write_with_a_fault(Rig& rig, Random& random, uint64_t number, FileTruth& file) {
  const std::string path = fmt::format("/data/{}", number);
  const uint64_t size = 12 * kKiB + number * 37;
  RandomContent seeded(random.next(), size);
  Rewrite summed(number, random.next(), size);
  Content& content = number % 2 == 0 ? static_cast<Content&>(seeded) : summed;
  const bool exists = rig.disk.contains(path);
  rig.fault = random.below(2) == 0 ? Fault::none : static_cast<Fault>(1 + random.below(4));
  if (rig.fault == Fault::drop && exists && !file.is_whole) rig.fault = Fault::none;
  file.whole_before.reset();
  if (exists && file.is_whole) file.whole_before = rig.disk[path];
  const WriteSpec spec{.sync = random.below(4) != 0, .replace = exists};
  if (rig.fault == Fault::fail) {
    EXPECT_THROW(rig.loop.run(rig.storage.write(path, content, spec)), Failure);
  } else {
    rig.loop.run(rig.storage.write(path, content, spec));
  }
  file.is_promised = rig.fault != Fault::fail && spec.sync;
  file.awaits_sync = rig.fault != Fault::fail && !spec.sync;
  file.is_whole = rig.fault == Fault::none || (rig.fault == Fault::drop && exists);
  file.loss.reset();
  if (rig.fault == Fault::drop) file.loss = exists ? Loss::stale : Loss::missing;
  if (rig.fault == Fault::cut) file.loss = Loss::cut_short;
  if (rig.fault == Fault::zero) file.loss = Loss::wrong;
}

TEST(Promises, EveryBrokenOneOfAFileIsFoundAndNoOther) {
  std::array<uint64_t, 4> seen{};
  for (uint64_t seed = 0; seed < 20; ++seed) {
    Random random(seed);
    Rig rig;
    std::map<uint64_t, FileTruth> files;
    for (int step = 0; step < 60; ++step) {
      const uint64_t number = random.below(16);
      const std::string path = fmt::format("/data/{}", number);
      FileTruth& file = files[number];
      const uint64_t act = random.below(12);
      if (act == 0) {
        rig.loop.run(rig.storage.remove(path));
        file = {};
      } else if (act == 1) {
        rig.loop.run(rig.storage.sync_folder("/data"));
        for (auto& [other, truth] : files) truth.is_promised |= std::exchange(truth.awaits_sync, false);
      } else if (act == 2 && file.whole_before) {  // The write before the last lands after it.
        rig.disk[path] = *file.whole_before;
        file.loss = Loss::stale;
        file.is_whole = true;
      } else {
        write_with_a_fault(rig, random, number, file);
      }
    }
    Losses expected;
    uint64_t promised = 0;
    for (const auto& [number, file] : files) {
      promised += file.is_promised ? 1 : 0;
      if (file.is_promised && file.loss) expected[fmt::format("/data/{}", number)] = *file.loss;
    }
    const PromiseCheck check = rig.verify();
    EXPECT_EQ(check.promised, promised) << "seed " << seed;
    EXPECT_EQ(losses_in(check), expected) << "seed " << seed;
    for (size_t kind = 0; kind < seen.size(); ++kind) seen[kind] += check.lost[kind];
  }
  EXPECT_THAT(seen, testing::Each(testing::Gt(0)));
}

struct BlockRig : Rig {
  static constexpr uint64_t kSeed = 77;
  static constexpr uint64_t kBlock = 4 * kKiB;
  static constexpr uint64_t kBlocks = 24;
  static constexpr FolderMark kMark{.rebuilds = 1, .overwrites = 3};

  BlockRig() { generate_data(kSeed, 0, file); }
  void land(uint64_t block, uint64_t version, uint64_t bytes = kBlock) {
    fill_block(kSeed, version, file.size(), block * kBlock, std::span(file).subspan(block * kBlock, bytes));
  }
  void write_block(uint64_t block) {
    land(block, table.begin(block));
    table.acknowledge(block, entry, block, keeper.edges);
  }

  Bytes& file = disk["/data/blocks"] = Bytes(kBlocks * kBlock);
  BlockTable table{*keeper.record, BlockVersion::first(kMark.overwrites, 0), kBlock, kBlocks};
  uint64_t entry = keeper.record->add_file_of_blocks("/data/blocks", kSeed, file.size());
};

TEST(Promises, EveryBrokenOneOfABlockIsFoundAndNoOther) {
  for (uint64_t seed = 0; seed < 20; ++seed) {
    Random random(seed);
    BlockRig rig;
    Losses expected;
    for (int step = 0; step < 40; ++step) {
      const uint64_t block = 1 + random.below(BlockRig::kBlocks - 2);
      const std::string name = std::to_string(block * BlockRig::kBlock);
      const auto acknowledge = [&] { rig.table.acknowledge(block, rig.entry, block, {}); };
      const uint64_t first = rig.table.begin(block);
      rig.land(block, first);
      expected.erase(name);
      const uint64_t act = random.below(6);
      if (act != 0) acknowledge();
      const uint64_t second = rig.table.begin(block);
      if (act == 0) {  // Two writes that overlap may land in either order.
        rig.land(block, second);
        rig.land(block, first);
        acknowledge();
      }
      if (act == 1) rig.land(block, second);
      if (act == 2) rig.land(block, second, 1024);  // torn
      if (act == 3) {                               // reordered
        rig.land(block, second);
        rig.land(block, first);
      }
      if (act == 5) rig.file[block * BlockRig::kBlock + random.below(BlockRig::kBlock)] ^= std::byte{4};
      acknowledge();
      if (act >= 2) expected[name] = act == 5 ? Loss::wrong : Loss::stale;
    }
    // At the kill, writes are under way that have landed in part.
    for (uint64_t block = 0; block < BlockRig::kBlocks; ++block) {
      if (!expected.contains(std::to_string(block * BlockRig::kBlock)))
        rig.land(block, rig.table.begin(block), 512 * random.below(9));
    }
    EXPECT_EQ(losses_in(rig.verify(BlockRig::kMark, BlockRig::kMark)), expected) << "seed " << seed;
  }
}

TEST(Promises, ABlockMayHoldALaterRunsWriteButNotAnEarlierOnes) {
  BlockRig rig;
  for (const uint64_t block : {0, 1, 2, 3, 4, 23}) rig.write_block(block);
  rig.land(1, BlockVersion::first(4, 0));
  rig.land(2, BlockVersion::first(2, 0) + 1000);
  rig.land(3, BlockVersion::first(3, 1));  // another rank's
  rig.land(4, 0);
  const FolderMark later{.rebuilds = 1, .overwrites = 4};
  const Losses stale = {{"8192", Loss::stale}, {"16384", Loss::stale}};
  EXPECT_EQ(losses_in(rig.verify(BlockRig::kMark, later)), stale);
  EXPECT_EQ(losses_in(rig.verify(BlockRig::kMark, BlockRig::kMark)).at("4096"), Loss::wrong);
}

TEST(Promises, OnlyWhatLivedThroughAnEventIsReadBackBeforeItGoes) {
  Rig rig;
  rig.write("/data/healthy", RandomContent(1, 100));
  rig.loop.run(rig.storage.remove("/data/healthy"));
  for (const char* path : {"/data/removed", "/data/replaced"}) rig.write(path, RandomContent(2, 100));
  rig.keeper.edges = EventEdges{2};
  rig.disk["/data/removed"].resize(10);
  rig.disk["/data/replaced"][7] ^= std::byte{1};
  rig.loop.run(rig.storage.remove("/data/removed"));
  for (const uint64_t seed : {3, 4}) rig.write("/data/replaced", RandomContent(seed, 100), {.replace = true});
  EXPECT_EQ(rig.keeper.checked.promised, 2);
  EXPECT_EQ(losses_in(rig.keeper.checked),
            (Losses{{"/data/removed", Loss::cut_short}, {"/data/replaced", Loss::wrong}}));
  EXPECT_EQ(rig.meter.totals().read_bytes, 0);
}

TEST(PromiseRecord, DoesNotGrowWithRewritesAndHasALimit) {
  Rig rig(4 * kKiB);
  const auto churn = [&](uint64_t from, uint64_t to) {
    for (uint64_t number = from; number < to; ++number) {
      rig.write(fmt::format("/data/{}", number), RandomContent(number, 16));
      rig.loop.run(rig.storage.remove(fmt::format("/data/{}", number - 8)));
    }
  };
  churn(100, 120);
  const uint64_t early = rig.record_bytes();
  churn(120, 900);
  EXPECT_EQ(rig.record_bytes(), early);
  for (uint64_t number = 0; number < 200; ++number)
    rig.write(fmt::format("/data/kept{}", number), RandomContent(number, 16));
  EXPECT_LE(rig.record_bytes(), 4 * kKiB);
  const SavedRecord saved = read_record(rig.stem);
  EXPECT_EQ(saved.promises.size() + saved.header.forgotten, 208);
  EXPECT_EQ(std::ranges::count(saved.promises, "/data/kept199", &Promise::path), 1);
}

TEST(PromiseRecord, CutOrDamagedAnywhereHoldsOnlyTruePromises) {
  Rig rig;
  for (uint64_t number = 0; number < 4; ++number)
    rig.write(fmt::format("/data/{}", number), RandomContent(number, 64));
  rig.loop.run(rig.storage.remove("/data/1"));
  const std::string path = rig.stem + std::string(kRecordSuffix);
  const std::string whole = read_file(path);
  const auto put = [&](const std::string& bytes) { std::ofstream(path, std::ios::binary) << bytes; };
  for (size_t at = 0; at < whole.size(); at += 7) {
    put(whole.substr(0, at));
    EXPECT_TRUE(read_record(rig.stem).is_cut_short) << at;
    EXPECT_EQ(rig.verify().losses(), 0) << at;
    if (at < sizeof(record_format::Header)) continue;
    put(whole.substr(0, at) + static_cast<char>(whole[at] ^ 0x40) + whole.substr(at + 1));
    EXPECT_EQ(rig.verify().losses(), 0) << at;
  }
}

TEST(SummedContent, GivesOneChecksumInWhateverOrderAndHoweverOftenPartsAreMade) {
  Rewrite content(1, 2, 20'000);
  Bytes whole(content.size());
  content.fill(0, whole);
  for (uint64_t seed = 0; seed < 20; ++seed) {
    Random random(seed);
    SummedContent summed(content);
    Bytes part(content.size());
    for (Promise unfinished; !summed.describe(unfinished); unfinished = {}) {
      const uint64_t at = random.below(content.size() / 500) * 500;
      summed.fill(at, std::span(part).first(std::min(1 + random.below(3000), content.size() - at)));
    }
    Promise promise;
    summed.describe(promise);
    EXPECT_EQ(promise.checksum, extend_checksum(0, whole));
  }
}

TEST(SeedOfUnit, UndoesTheGenerator) {
  Random random(1);
  for (int i = 0; i < 200; ++i) {
    const uint64_t seed = random.next();
    const uint64_t offset = random.next() / kUnitBytes * kUnitBytes;
    std::array<std::byte, kUnitBytes> unit{};
    generate_data(seed, offset, unit);
    EXPECT_EQ(seed_of_unit(offset, unit), seed);
    EXPECT_FALSE(seed_of_unit(offset ^ kUnitBytes, unit));
  }
}

}  // namespace
}  // namespace stoker
