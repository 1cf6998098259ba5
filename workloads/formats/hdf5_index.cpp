#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>

#include "engine/base/error.h"
#include "engine/base/text.h"
#include "engine/base/units.h"
#include "workloads/formats/bytes.h"
#include "workloads/formats/hdf5.h"

#ifdef STOKER_HDF5_LIBRARY
#include "workloads/formats/hdf5_image.h"
#endif

namespace stoker::formats {
namespace {

constexpr std::string_view kHdf5Signature = "\x89HDF\r\n\x1A\n";

/// The superblock is at the start, or after a block of the user's of 512 bytes times a power of two.
uint64_t next_superblock_place(uint64_t at) { return std::max<uint64_t>(2 * at, 512); }

class SuperblockChecker final : public Checker {
 public:
  explicit SuperblockChecker(std::string path) : path_(std::move(path)) {}

  void take(uint64_t offset, std::span<const std::byte> bytes) override {
    const std::string_view text(reinterpret_cast<const char*>(bytes.data()), bytes.size());
    size_ = offset + text.size();
    while (seen_.size() < kSuperblockBytes && at_ + seen_.size() < size_) {
      seen_ += text.substr(at_ + seen_.size() - offset, kSuperblockBytes - seen_.size());
      if (seen_.size() < kSuperblockBytes || seen_.starts_with(kHdf5Signature)) return;
      seen_.clear();
      at_ = next_superblock_place(at_);
    }
  }

  void finish() override { check_superblock(path_, seen_, size_); }

 private:
  std::string path_;
  std::string seen_;  ///< of the bytes at `at_`
  uint64_t at_ = 0;
  uint64_t size_ = 0;
};

}  // namespace

std::unique_ptr<Checker> make_hdf5_checker(std::string path) {
  return std::make_unique<SuperblockChecker>(std::move(path));
}

void check_superblock(std::string_view path, std::string_view superblock, uint64_t file_bytes) {
  if (!superblock.starts_with(kHdf5Signature)) reject_file(path, "is not an HDF5 file");
  if (superblock.size() < kSuperblockBytes) reject_file(path, "is truncated: it ends inside its superblock");
  const char version = superblock[8];
  const size_t address_bytes = static_cast<uint8_t>(superblock[version < 2 ? 13 : 9]);
  if (address_bytes > 8) return;
  const size_t addresses_at = version == 0 ? 24 : version == 1 ? 28 : 12;
  const uint64_t end = from_little_endian(superblock.substr(addresses_at + 2 * address_bytes, address_bytes));
  if (end > file_bytes) {
    reject_file(path, fmt::format("is truncated: it claims {}, but holds only {}", plural(end, "byte"),
                                  format_count(file_bytes)));
  }
}

#ifdef STOKER_HDF5_LIBRARY
namespace {

using hdf5::Handle;
using Extents = std::array<hsize_t, H5S_MAX_RANK>;

ByteRange find_superblock(ByteSource& file) {
  for (uint64_t at = 0; at < file.size(); at = next_superblock_place(at)) {
    const std::string bytes = file.read(at, std::min(kSuperblockBytes, file.size() - at));
    if (!bytes.starts_with(kHdf5Signature)) continue;
    check_superblock(file.path(), bytes, file.size());
    return {at, bytes.size()};
  }
  reject_file(file.path(), "is not an HDF5 file");
}

/// Whether the array holds only addresses of its values, which lie elsewhere in the file.
bool is_indirect(hid_t array) {
  const Handle type(STOKER_H5(H5Dget_type)(array));
  return STOKER_H5(H5Tis_variable_str)(type) > 0 || STOKER_H5(H5Tdetect_class)(type, H5T_VLEN) > 0 ||
         STOKER_H5(H5Tdetect_class)(type, H5T_REFERENCE) > 0;
}

struct StoredArray {
  std::string name;  ///< with its groups: "train/images"
  uint64_t bytes = 0;
  bool is_indirect = false;
};

std::string list_of_largest(const std::vector<StoredArray>& sorted) {
  std::vector<std::string> parts;
  for (size_t i = 0; i < std::min<size_t>(sorted.size(), 8); ++i)
    parts.push_back(fmt::format("'{}' ({})", printable(sorted[i].name),
                                format_bytes(static_cast<double>(sorted[i].bytes))));
  return join(parts, ", ");
}

class Hdf5Indexer {
 public:
  explicit Hdf5Indexer(ByteSource& file)
      : file_(file), index_{.file_bytes = file.size(), .metadata = find_superblock(file)}, image_(&file) {
    if (image_.file() < 0) reject("is damaged: the HDF5 library cannot open it");
  }

  FileIndex index(const std::vector<std::string>& wanted) {
    for (const std::string& name : wanted.empty() ? default_arrays() : wanted) add_array(name);
    image_.rethrow();
    return std::move(index_);
  }

 private:
  [[noreturn]] void reject(const std::string& problem) const {
    image_.rethrow();
    reject_file(file_.path(), problem);
  }

  /// Adds the arrays in a group and in those below it. Links may form a circle, so the search is bounded.
  void list_arrays(const std::string& group, int depth, std::vector<StoredArray>& arrays) {
    constexpr int kDeepest = 16;
    constexpr uint64_t kMostObjects = 5000;
    const std::string place = "/" + group;
    std::array<char, 1024> name{};
    for (hsize_t nth = 0;
         depth < kDeepest && objects_++ < kMostObjects &&
         STOKER_H5(H5Lget_name_by_idx)(image_.file(), place.c_str(), H5_INDEX_NAME, H5_ITER_INC, nth,
                                       name.data(), name.size(), H5P_DEFAULT) > 0;
         ++nth) {
      const std::string path = group + name.data();
      const Handle object(STOKER_H5(H5Oopen)(image_.file(), path.c_str(), H5P_DEFAULT));
      // Passing over it could make the labels the largest array.
      if (object < 0)
        reject(fmt::format("has '{}', which is in another file, damaged or too new for {}", printable(path),
                           STOKER_HDF5_LIBRARY));
      const bool is_alias =
          STOKER_H5(H5Lget_val)(image_.file(), path.c_str(), name.data(), name.size(), H5P_DEFAULT) >= 0;
      const H5I_type_t type = is_alias ? H5I_BADID : STOKER_H5(H5Iget_type)(object);
      if (type == H5I_GROUP) list_arrays(path + "/", depth + 1, arrays);
      if (type != H5I_DATASET) continue;
      const Handle creation(STOKER_H5(H5Dget_create_plist)(object));
      if (STOKER_H5(H5Pget_layout)(creation) == H5D_VIRTUAL || STOKER_H5(H5Pget_external_count)(creation) > 0)
        reject(fmt::format("keeps the data of '{}' in other files", printable(path)));
      const uint64_t bytes = std::min<uint64_t>(STOKER_H5(H5Dget_storage_size)(object), file_.size());
      if (bytes > 0) arrays.push_back({path, bytes, is_indirect(object)});
    }
  }

  /// DLIO's records, or else the largest array. Either must be most of the file's data: a run that read
  /// only a small part of each file would pass on storage that cannot feed the real job.
  std::vector<std::string> default_arrays() {
    constexpr uint64_t kRoomForHeaders = 64 * kKiB;
    std::vector<std::string> names;
    const auto next = [&] { return fmt::format("records_{}", names.size()); };
    while (STOKER_H5(H5Lexists)(image_.file(), next().c_str(), H5P_DEFAULT) > 0) names.push_back(next());
    const bool has_records = !names.empty();
    std::vector<StoredArray> arrays;
    list_arrays("", 0, arrays);
    if (arrays.empty()) reject("has no array with data in it");
    std::ranges::stable_sort(arrays, std::greater(), &StoredArray::bytes);
    if (!has_records) names.push_back(arrays[0].name);

    uint64_t chosen = 0;
    uint64_t others = 0;
    for (const StoredArray& array : arrays) {
      if (std::ranges::count(names, array.name) > 0) {
        chosen += array.bytes;
      } else if (!has_records || array.name != "labels") {
        others += array.bytes;
      }
    }
    // The size of an indirect array leaves out its values.
    const auto indirect = std::ranges::find_if(arrays, &StoredArray::is_indirect);
    if (indirect != arrays.end() && file_.size() > 2 * chosen + others + kRoomForHeaders)
      return {indirect->name};
    if (others <= chosen && (has_records || file_.size() <= 10 * chosen + kRoomForHeaders)) return names;
    throw Failure(
        fmt::format("{} has {}, and '{}' holds only {} of them, so it is not clear what a sample is. Its "
                    "largest arrays are {}.",
                    printable(file_.path()), format_bytes(static_cast<double>(file_.size())),
                    printable(names[0]), format_bytes(static_cast<double>(chosen)), list_of_largest(arrays)),
        "Name those that a sample is read from with dataset.hdf5.arrays=A,B, or set dataset.format=raw to "
        "read each file whole.");
  }

  void add_array(const std::string& name) {
    constexpr uint64_t kMostSamples = uint64_t{1} << 40;
    const Handle array(STOKER_H5(H5Dopen2)(image_.file(), name.c_str(), H5P_DEFAULT));
    const Handle space(STOKER_H5(H5Dget_space)(array));
    const Handle creation(STOKER_H5(H5Dget_create_plist)(array));
    Extents extents{};
    const int rank = STOKER_H5(H5Sget_simple_extent_dims)(space, extents.data(), nullptr);
    if (rank < 1 || extents[0] == 0 || extents[0] > kMostSamples)
      reject(fmt::format("has no readable array '{}'", printable(name)));
    if (is_indirect(array)) {
      throw Failure(
          fmt::format("{} has values of variable length or references in '{}', which Stoker does not follow.",
                      printable(file_.path()), printable(name)),
          "Name other arrays with dataset.hdf5.arrays, or set dataset.format=raw to read each file whole.");
    }
    if (!index_.arrays.empty() && extents[0] != index_.samples)
      reject(fmt::format("has arrays of {} and of {} samples", index_.samples, extents[0]));
    index_.samples = extents[0];
    const H5D_layout_t layout = STOKER_H5(H5Pget_layout)(creation);
    if (layout == H5D_CHUNKED) {
      index_.arrays.push_back(chunks_of(array, creation, extents, rank));
    } else if (layout == H5D_COMPACT) {
      index_.arrays.emplace_back(1, SampleGroup{.samples = index_.samples, .bytes = file_.size()});
    } else {
      index_.arrays.emplace_back(1, contiguous_block(array));
    }
    if (index_.arrays.back().empty() || index_.arrays.back()[0].bytes == 0)
      reject(fmt::format("stores no data of '{}' in itself", printable(name)));
  }

  SampleGroup contiguous_block(hid_t array) const {
    const haddr_t offset = STOKER_H5(H5Dget_offset)(array);
    const hsize_t stored = STOKER_H5(H5Dget_storage_size)(array);
    if (offset == HADDR_UNDEF || stored < index_.samples) return {};
    file_.require_within(offset, stored, "an array");
    return {.samples = index_.samples, .offset = offset, .bytes = stored, .sliced = true};
  }

  std::vector<SampleGroup> chunks_of(hid_t array, hid_t creation, const Extents& extents, int rank) {
    // The library reads a chunk whole if it is compressed or fits its cache.
    constexpr uint64_t kChunkCacheBytes = kMiB;
    const bool filtered = STOKER_H5(H5Pget_nfilters)(creation) != 0;
    Extents chunk{};
    double count = STOKER_H5(H5Pget_chunk)(creation, rank, chunk.data()) == rank ? 1 : 0;
    for (int axis = 0; axis < rank; ++axis)
      count *= chunk[axis] == 0
                   ? 0
                   : std::ceil(static_cast<double>(extents[axis]) / static_cast<double>(chunk[axis]));
    if (count > kMostChunksInFile)
      reject(
          fmt::format("has over {} chunks, the most that Stoker indexes", format_count(kMostChunksInFile)));
    std::vector<SampleGroup> blocks;
    Extents corner{};
    for (auto left = static_cast<uint64_t>(count); left > 0; --left) {
      if (const auto stored = image_.locate_chunk(array, corner.data())) {
        const bool sliced = !filtered && stored->length > std::max<uint64_t>(kChunkCacheBytes, chunk[0]);
        blocks.push_back({corner[0], chunk[0], stored->offset, stored->length, sliced});
      }
      for (int axis = rank - 1; axis >= 0; --axis) {
        corner[axis] += chunk[axis];
        if (corner[axis] < extents[axis]) break;
        corner[axis] = 0;
      }
    }
    return blocks;
  }

  ByteSource& file_;
  FileIndex index_;
  hdf5::Image image_;
  uint64_t objects_ = 0;  ///< that list_arrays() has looked for
};

}  // namespace

FileIndex index_hdf5(ByteSource& file, const std::vector<std::string>& wanted) {
  return Hdf5Indexer(file).index(wanted);
}
#endif

}  // namespace stoker::formats
