// The files of ann-benchmarks: matrices `train` and `test`, and an attribute `distance`.
#include <fmt/core.h>

#include "engine/base/error.h"
#include "engine/base/text.h"
#include "workloads/vectordb/vector_file.h"

#ifdef STOKER_HDF5_LIBRARY
#include "workloads/formats/hdf5_library.h"

namespace stoker::vectordb {
namespace {

std::string text_attribute(hid_t file, const char* name) {
  if (STOKER_H5(H5Aexists)(file, name) <= 0) return {};
  const hdf5::Handle attribute(STOKER_H5(H5Aopen)(file, name, H5P_DEFAULT));
  const hdf5::Handle type(STOKER_H5(H5Aget_type)(attribute));
  const hdf5::Handle space(STOKER_H5(H5Aget_space)(attribute));
  if (STOKER_H5(H5Tget_class)(type) != H5T_STRING || STOKER_H5(H5Sget_simple_extent_npoints)(space) != 1)
    return {};
  if (STOKER_H5(H5Tis_variable_str)(type) <= 0) {
    std::string text(STOKER_H5(H5Tget_size)(type), '\0');
    return STOKER_H5(H5Aread)(attribute, type, text.data()) < 0 ? "" : text.substr(0, text.find('\0'));
  }
  char* letters = nullptr;
  if (STOKER_H5(H5Aread)(attribute, type, &letters) < 0 || letters == nullptr) return {};
  std::string text = letters;
  STOKER_H5(H5free_memory)(letters);
  return text;
}

class Hdf5Vectors final : public VectorFile {
 public:
  Hdf5Vectors(const std::string& path, const char* matrix) : name_(printable(path)) {
    const auto lock = hdf5::enter();
    file_.reset(STOKER_H5(H5Fopen)(path.c_str(), hdf5::kReadOnly, H5P_DEFAULT));
    if (file_ < 0) refuse("is missing, truncated or not an HDF5 file");
    matrix_.reset(STOKER_H5(H5Dopen2)(file_, matrix, H5P_DEFAULT));
    const hdf5::Handle space(STOKER_H5(H5Dget_space)(matrix_));
    if (STOKER_H5(H5Sget_simple_extent_ndims)(space) != 2)
      refuse(fmt::format("has no matrix named '{}'", matrix));
    STOKER_H5(H5Sget_simple_extent_dims)(space, shape_, nullptr);
    if (shape_[0] == 0 || shape_[0] > kMostVectors || shape_[1] == 0 || shape_[1] > kLargestDimension) {
      refuse(fmt::format("has {} vectors of dimension {} in '{}'", shape_[0], shape_[1], matrix));
    }
    const std::string distance = text_attribute(file_, "distance");
    if (distance == "angular" || distance == "cosine") {
      metric_type_ = "COSINE";
    } else if (distance == "euclidean") {
      metric_type_ = "L2";
    } else if (distance == "dot" || distance == "ip") {
      metric_type_ = "IP";
    } else if (!distance.empty()) {
      refuse(fmt::format("is made for the distance '{}', not for COSINE, L2 or IP", printable(distance)));
    }
  }

  uint64_t count() const override { return shape_[0]; }
  uint32_t dimension() const override { return static_cast<uint32_t>(shape_[1]); }
  std::string metric_type() const override { return metric_type_; }

  void read(uint64_t first, std::span<float> out) const override {
    const auto lock = hdf5::enter();
    const hsize_t start[] = {first, 0};
    const hsize_t shape[] = {out.size() / shape_[1], shape_[1]};
    const hdf5::Handle stored(STOKER_H5(H5Dget_space)(matrix_));
    const hdf5::Handle memory(STOKER_H5(H5Screate_simple)(2, shape, nullptr));
    if (STOKER_H5(H5Sselect_hyperslab)(stored, H5S_SELECT_SET, start, nullptr, shape, nullptr) < 0 ||
        STOKER_H5(H5Dread)(matrix_, *STOKER_H5(H5T_NATIVE_FLOAT_g), memory, stored, H5P_DEFAULT, out.data()) <
            0) {
      refuse(fmt::format("cannot be read as numbers at vector {}", first));
    }
  }

 private:
  [[noreturn]] void refuse(const std::string& problem) const {
    throw Refusal(fmt::format("{} {}.", name_, problem),
                  "Give a whole file of ann-benchmarks, with dense vectors in 'train' and 'test'.");
  }

  std::string name_;
  hdf5::Handle file_;
  hdf5::Handle matrix_;
  hsize_t shape_[2] = {};
  std::string metric_type_;
};

}  // namespace

std::unique_ptr<VectorFile> open_hdf5_vectors(const std::string& path, VectorRole role) {
  hdf5::symbol("H5open", "Install HDF5, or convert the file to .npy.");
  return std::make_unique<Hdf5Vectors>(path, role == VectorRole::data ? "train" : "test");
}

}  // namespace stoker::vectordb
#else
namespace stoker::vectordb {

std::unique_ptr<VectorFile> open_hdf5_vectors(const std::string& path, VectorRole) {
  throw Refusal(fmt::format("{} is an HDF5 file, and this Stoker was built without HDF5.", printable(path)),
                "Convert it to .npy, or build with -DSTOKER_HDF5=ON.");
}

}  // namespace stoker::vectordb
#endif
