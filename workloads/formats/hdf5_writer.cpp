// `records_0` of samples × height × width bytes, and `labels`. The library lays the file out without its
// data; the file is then random bytes with the library's headers laid over them.
#include "workloads/formats/hdf5.h"

#ifdef STOKER_HDF5_LIBRARY
#include <fmt/core.h>

#include <algorithm>

#include "engine/base/data_generator.h"
#include "engine/base/units.h"
#include "workloads/formats/bytes.h"
#include "workloads/formats/hdf5_image.h"
#include "workloads/formats/last_layout.h"

namespace stoker::formats {
namespace {

/// Allocated but never written, and without times, so that equal shapes give equal files.
hid_t create_array(hid_t file, const char* name, hid_t type, const std::vector<hsize_t>& extents,
                   const std::vector<hsize_t>& chunk) {
  const auto rank = static_cast<int>(extents.size());
  const hdf5::Handle space(STOKER_H5(H5Screate_simple)(rank, extents.data(), nullptr));
  const hdf5::Handle creation(STOKER_H5(H5Pcreate)(*STOKER_H5(H5P_CLS_DATASET_CREATE_ID_g)));
  if (!chunk.empty() && STOKER_H5(H5Pset_chunk)(creation, rank, chunk.data()) < 0) return -1;
  STOKER_H5(H5Pset_alloc_time)(creation, H5D_ALLOC_TIME_EARLY);
  STOKER_H5(H5Pset_fill_time)(creation, H5D_FILL_TIME_NEVER);
  STOKER_H5(H5Pset_obj_track_times)(creation, false);
  return STOKER_H5(H5Dcreate2)(file, name, type, space, H5P_DEFAULT, creation, H5P_DEFAULT);
}

/// A chunk may not be larger than its array.
std::vector<hsize_t> fitted_chunk(const std::vector<uint64_t>& wanted, const std::vector<hsize_t>& extents) {
  std::vector<hsize_t> chunk;
  double count = 1;
  for (size_t axis = 0; axis < wanted.size(); ++axis) {
    chunk.push_back(std::min<hsize_t>(wanted[axis], extents[axis]));
    count *= static_cast<double>(divide_up(extents[axis], chunk[axis]));
  }
  if (count > kMostChunksInFile) {
    throw Refusal(fmt::format("a file would have over {} chunks.", format_count(kMostChunksInFile)),
                  "Raise dataset.hdf5.chunk_dims.");
  }
  return chunk;
}

struct Hdf5Layout {
  explicit Hdf5Layout(const FileShape& shape) {
    const std::vector<hsize_t> extents = {shape.samples, shape.height, shape.width};
    const std::vector<hsize_t> chunk = fitted_chunk(shape.arrangement->chunk_dims, extents);
    hdf5::Image image(nullptr);
    hdf5::Handle records(create_array(image.file(), "records_0", *STOKER_H5(H5T_STD_U8LE_g), extents, chunk));
    hdf5::Handle numbers(
        create_array(image.file(), "labels", *STOKER_H5(H5T_STD_I64LE_g), {shape.samples}, {}));
    const bool created = records >= 0 && numbers >= 0;
    labels = {STOKER_H5(H5Dget_offset)(numbers), 8 * shape.samples};
    records.reset(-1);
    numbers.reset(-1);
    if (!created || !image.close()) {
      throw Refusal("the HDF5 library cannot lay out such a file.",
                    "Check dataset.hdf5.chunk_dims: a chunk must be under 4 GiB.");
    }
    size = image.size();
    headers = std::move(image.writes);
  }

  uint64_t size;
  ByteRange labels;
  std::vector<std::pair<uint64_t, std::string>> headers;
};

class Hdf5Content final : public Content {
 public:
  explicit Hdf5Content(const FileShape& shape) : seed_(shape.seed), layout_(layout_for<Hdf5Layout>(shape)) {}
  uint64_t size() const override { return layout_->size; }

  void fill(uint64_t offset, std::span<std::byte> out) override {
    generate_data(seed_, offset, out);
    const uint64_t first = std::max(offset, layout_->labels.offset);
    const uint64_t end = std::min(offset + out.size(), layout_->labels.offset + layout_->labels.length);
    if (first < end) std::ranges::fill(out.subspan(first - offset, end - first), std::byte{});
    for (const auto& [at, bytes] : layout_->headers) overlay(bytes, at, offset, out);
  }

 private:
  uint64_t seed_;
  std::shared_ptr<const Hdf5Layout> layout_;
};

}  // namespace
}  // namespace stoker::formats
#endif

namespace stoker::formats {

Format hdf5_format() {
  Format format{.name = "hdf5",
                .other_extensions = {"h5"},
                .access = Access::sample_ranges,
                .holds_many_samples = true};
#ifdef STOKER_HDF5_LIBRARY
  format.file_bytes = [](const FileShape& shape) { return Hdf5Content(shape).size(); };
  format.content = [](const FileShape& shape) -> std::unique_ptr<Content> {
    return std::make_unique<Hdf5Content>(shape);
  };
  format.index = index_hdf5;
  format.checker = make_hdf5_checker;
#endif
  return format;
}

}  // namespace stoker::formats
