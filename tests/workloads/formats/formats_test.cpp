#include <rapidcheck.h>

#include "engine/base/files.h"
#include "engine/base/random.h"
#include "tests/support/support.h"
#include "tests/workloads/formats/parse_file.h"
#include "workloads/formats/bytes.h"

namespace stoker::formats {
namespace {

using testing::HasSubstr;
using testing::StartsWith;

const Arrangement kArrangement{.columns = {{"id", "int64"}, {"flag", "int8"}, {"vector", "float32", 9}},
                               .row_group_rows = 4,
                               .chunk_dims = {2, 8, 8}};

/// Those with a structure to check, as far as this build has them.
std::vector<Format> structured_formats() {
  std::vector<Format> formats = {npz_format(), npy_format(), tfrecord_format(), parquet_format(),
                                 hdf5_format()};
  std::erase_if(formats, [](const Format& format) { return format.content == nullptr; });
  return formats;
}

std::string make_file(const Format& format, FileShape shape, uint64_t piece = 1 << 30) {
  if (shape.arrangement == nullptr) shape.arrangement = &kArrangement;
  const std::unique_ptr<Content> content = format.content(shape);
  std::string bytes(content->size(), '\0');
  for (uint64_t at = 0; at < bytes.size(); at += piece)
    content->fill(at,
                  std::as_writable_bytes(std::span(bytes)).subspan(at, std::min(piece, bytes.size() - at)));
  return bytes;
}

FileIndex index_bytes(const Format& format, const std::string& bytes,
                      const std::vector<std::string>& wanted = {}) {
  TextContent content(bytes);
  ContentSource source("file", content);
  return format.index(source, wanted);
}

TEST(Formats, GiveTheSameSoundFileInPiecesOfAnySize) {
  for (const Format& format : structured_formats()) {
    EXPECT_TRUE(rc::check([&] {
      const auto up_to = [](uint64_t most) { return *rc::gen::inRange<uint64_t>(1, most); };
      const FileShape shape{up_to(30), up_to(30), up_to(12), up_to(1000), &kArrangement};
      const std::string whole = make_file(format, shape);
      RC_ASSERT(whole.size() == format.file_bytes(shape));
      RC_ASSERT(whole == make_file(format, shape, 20 + up_to(900)));
      RC_ASSERT(parse_file(format, whole, up_to(900)).empty());
    })) << format.name;
  }
}

TEST(Formats, NameAFileThatIsCutShortOrForeign) {
  for (const Format& format : structured_formats()) {
    const std::string whole = make_file(format, {7, 9, 1});
    for (size_t size = 0; size < whole.size(); size += 1 + size / 40)
      EXPECT_THAT(parse_file(format, whole.substr(0, size)), StartsWith("bad." + format.name)) << size;
    EXPECT_THAT(parse_file(format, whole.substr(0, whole.size() - 1)), StartsWith("bad." + format.name));
    EXPECT_THAT(parse_file(format, make_file(jpeg_format(), {40, 40})), HasSubstr("not a"));
  }
}

TEST(Formats, SurviveChangedBytes) {
  Random random(1);
  for (const Format& format :
       {npz_format(), npy_format(), tfrecord_format(), parquet_format(), tar_format()}) {
    const std::string whole = make_file(format, {3, 3, 6});
    int rejected = 0;
    for (int round = 0; round < 500; ++round) {
      std::string changed = whole;
      for (int left = 3; left > 0; --left)
        changed[random.below(changed.size())] = static_cast<char>(random.next());
      rejected += parse_file(format, changed).empty() ? 0 : 1;
    }
    EXPECT_GT(rejected, 0) << format.name;
  }
}

TEST(TarShards, AreTheSameInPiecesOfAnySizeAndCountTheirSamples) {
  EXPECT_TRUE(rc::check([] {
    const auto up_to = [](uint64_t most) { return *rc::gen::inRange<uint64_t>(1, most); };
    const FileShape shape{1, up_to(1500), up_to(12), up_to(1000)};
    const std::string whole = make_file(tar_format(), shape);
    RC_ASSERT(whole == make_file(tar_format(), shape, 20 + up_to(900)));
    const std::unique_ptr<RecordCounter> counter = tar_format().counter("a.tar");
    for (size_t at = 0, piece = up_to(2000); at < whole.size(); at += piece)
      counter->take(at, std::as_bytes(std::span(std::string_view(whole).substr(at, piece))));
    counter->finish();
    RC_ASSERT(counter->records() == shape.samples);
  }));
}

TEST(TarShards, AreRejectedIfCutShortOrForeign) {
  const std::string whole = make_file(tar_format(), {1, 700, 3});
  EXPECT_THAT(parse_file(tar_format(), whole.substr(0, 2500)), HasSubstr("is truncated"));
  EXPECT_THAT(parse_file(tar_format(), whole.substr(0, 100)), HasSubstr("not a tar file"));
  EXPECT_THAT(parse_file(tar_format(), std::string(1024, '\0')), HasSubstr("not a WebDataset shard"));
  EXPECT_THAT(parse_file(tar_format(), make_file(jpeg_format(), {40, 40})), HasSubstr("not an uncompressed"));
}

TEST(TarShards, StateTheSizeOfAMemberBeyondEightGiB) {
  std::string header(512, '\0');
  tar_format().content({1, uint64_t{9} << 30})->fill(0, std::as_writable_bytes(std::span(header)));
  const std::unique_ptr<RecordCounter> counter = tar_format().counter("a.tar");
  counter->take(0, std::as_bytes(std::span(header)));
  EXPECT_EQ(counter->record_end(), (uint64_t{9} << 30) + 1024);
}

TEST(TokenTables, MayNotPointOutsideTheirFile) {
  const auto tables = [](uint64_t offset, uint64_t size) { return little_endian({{offset, 8}, {size, 8}}); };
  for (const Format& format : {indexed_binary_format(), mmap_indexed_binary_format()}) {
    EXPECT_EQ(parse_file(format, tables(96, 4000)), "");
    EXPECT_THAT(parse_file(format, tables(97, 4000)), HasSubstr("puts sample 0 at byte 97"));
    EXPECT_THAT(parse_file(format, tables(2, ~uint64_t{0})), HasSubstr("holds only 4,096 bytes"));
    const std::string header = std::string("MMIDIDX\0\0", 9) + little_endian({{1, 8}, {8, 1}});
    EXPECT_THAT(parse_file(format, header + tables(uint64_t{1} << 62, 0)), HasSubstr("is truncated"));
  }
}

TEST(ParquetIndex, SpansTheWantedColumnsOfEachRowGroup) {
  const std::string bytes = make_file(parquet_format(), {.samples = 10});
  const auto groups = [&](const std::vector<std::string>& wanted) {
    return index_bytes(parquet_format(), bytes, wanted).arrays.at(0);
  };
  const std::vector<SampleGroup> all = groups({});
  ASSERT_EQ(all.size(), 3);
  EXPECT_EQ(all[0].offset, 4);
  EXPECT_EQ(all[2].first_sample, 8);
  EXPECT_EQ(all[2].samples, 2);
  EXPECT_EQ(groups({"id", "vector"})[1].bytes, all[1].bytes);
  EXPECT_EQ(groups({"id"})[1].bytes + groups({"flag"})[1].bytes + groups({"vector"})[1].bytes, all[1].bytes);
  EXPECT_THROW(groups({"vectors"}), Failure);
}

TEST(ParquetIndex, RejectsAFooterLongerThanTheFile) {
  std::string bytes = make_file(parquet_format(), {.samples = 10});
  bytes.replace(bytes.size() - 8, 4, little_endian({{0xFFFFFFF0, 4}}));
  EXPECT_THAT(parse_file(parquet_format(), bytes), HasSubstr("claims a footer of 4,294,967,280 bytes"));
}

TEST(Hdf5Checker, FindsTheSuperblockBehindAnyBlockOfTheUsers) {
  Format format = hdf5_format();
  if (format.content == nullptr) GTEST_SKIP() << "built without HDF5";
  format.index = nullptr;
  const std::string file = make_file(format, {7, 9, 1});
  for (const size_t piece : {7, 1000, 1 << 20}) {
    for (const size_t before : {0, 512, 4096, 65536})
      EXPECT_EQ(parse_file(format, std::string(before, 'u') + file, piece), "") << before;
    EXPECT_THAT(parse_file(format, std::string(1536, 'u') + file, piece), HasSubstr("not an HDF5 file"));
  }
}

TEST(Hdf5Index, TakesASliceOfAnArrayButWholeSmallChunks) {
  if (hdf5_format().content == nullptr) GTEST_SKIP() << "built without HDF5";
  const auto lengths = [](const Arrangement& arrangement) {
    std::vector<ByteRange> ranges;
    index_bytes(hdf5_format(), make_file(hdf5_format(), {16, 8, 6, 0, &arrangement})).ranges_of(3, ranges);
    std::vector<uint64_t> bytes(ranges.size());
    std::ranges::transform(ranges, bytes.begin(), &ByteRange::length);
    return bytes;
  };
  EXPECT_THAT(lengths({}), testing::ElementsAre(16 * 8));
  EXPECT_THAT(lengths(kArrangement), testing::ElementsAre(2 * 8 * 8, 2 * 8 * 8));
}

}  // namespace
}  // namespace stoker::formats
