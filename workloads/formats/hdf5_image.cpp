#ifdef STOKER_HDF5_LIBRARY
#include "workloads/formats/hdf5_image.h"

#if __has_include(<H5FDdevelop.h>)
#include <H5FDdevelop.h>
#endif

#include <algorithm>

#include "engine/base/units.h"
#include "engine/storage/buffer.h"
#include "workloads/formats/bytes.h"

namespace stoker::hdf5 {

/// The library's virtual file driver, for the one image that exists.
struct Image::Driver {
  static constexpr const char* kFileName = "stoker-image";
  static inline Image* image = nullptr;

  static H5FD_t* open(const char* name, unsigned, hid_t, haddr_t) {
    return std::string_view(name) == kFileName ? new H5FD_t{} : nullptr;
  }
  static herr_t close(H5FD_t* file) {
    delete file;
    return 0;
  }
  static herr_t query(const H5FD_t*, unsigned long* features) {
    *features = H5FD_FEAT_AGGREGATE_METADATA;
    return 0;
  }
  static haddr_t get_eoa(const H5FD_t*, H5FD_mem_t) { return image->allocated_; }
  static herr_t set_eoa(H5FD_t*, H5FD_mem_t, haddr_t end) {
    image->allocated_ = end;
    return 0;
  }
  static haddr_t get_eof(const H5FD_t*, H5FD_mem_t) { return image->size(); }

  static herr_t read(H5FD_t*, H5FD_mem_t type, hid_t, haddr_t offset, size_t size, void* into) {
    try {
      image->read(type, offset, {static_cast<std::byte*>(into), size});
      return 0;
    } catch (...) {
      image->error_ = std::current_exception();
      return -1;
    }
  }
  static herr_t write(H5FD_t*, H5FD_mem_t, hid_t, haddr_t offset, size_t size, const void* bytes) {
    image->writes.emplace_back(offset, std::string(static_cast<const char*>(bytes), size));
    return 0;
  }

  static hid_t enrol() {
    H5FD_class_t driver{};
#ifdef H5FD_CLASS_VERSION
    driver.version = H5FD_CLASS_VERSION;
    driver.value = H5_VFD_RESERVED;
#endif
    driver.name = "stoker";
    driver.maxaddr = haddr_t{1} << 62;
    driver.fc_degree = H5F_CLOSE_STRONG;
    driver.open = open;
    driver.close = close;
    driver.query = query;
    driver.get_eoa = get_eoa;
    driver.set_eoa = set_eoa;
    driver.get_eof = get_eof;
    driver.read = read;
    driver.write = write;
    return STOKER_H5(H5FDregister)(&driver);
  }
};

Image::Image(formats::ByteSource* source) : source_(source) {
  static const hid_t driver = Driver::enrol();
  Driver::image = this;
  const Handle access(STOKER_H5(H5Pcreate)(*STOKER_H5(H5P_CLS_FILE_ACCESS_ID_g)));
  if (STOKER_H5(H5Pset_driver)(access, driver, nullptr) < 0)
    throw Refusal("this HDF5 library does not accept Stoker's file driver.", "Use version 1.10.");
  file_.reset(source != nullptr ? STOKER_H5(H5Fopen)(Driver::kFileName, kReadOnly, access)
                                : STOKER_H5(H5Fcreate)(Driver::kFileName, kTruncate, H5P_DEFAULT, access));
}

bool Image::close() {
  const bool flushed = STOKER_H5(H5Fflush)(file_, H5F_SCOPE_GLOBAL) >= 0;
  file_.reset(-1);
  return flushed;
}

void Image::rethrow() const {
  if (error_) std::rethrow_exception(error_);
}

void Image::read(H5FD_mem_t type, uint64_t offset, std::span<std::byte> out) {
  if (locating_ && type == H5FD_MEM_DRAW) {
    located_ = {offset, out.size()};
    return;
  }
  if (source_ != nullptr && out.size() > 64 * kMiB)
    formats::reject_file(source_->path(),
                         "claims a header of " + format_bytes(static_cast<double>(out.size())));
  // The library reads ahead, and expects zeros past the end.
  std::ranges::fill(out, std::byte{});
  for (const auto& [at, bytes] : writes) formats::overlay(bytes, at, offset, out);
  if (source_ != nullptr && offset < size())
    formats::overlay(source_->read(offset, std::min<uint64_t>(out.size(), size() - offset)), offset, offset,
                     out);
}

std::optional<formats::ByteRange> Image::locate_chunk(hid_t array, const hsize_t* corner) {
  hsize_t stored = 0;
  if (STOKER_H5(H5Dget_chunk_storage_size)(array, corner, &stored) < 0 || stored == 0) return std::nullopt;
  source_->require_within(0, stored, "a chunk");
  const Buffer untouched(stored);
  uint32_t filters = 0;
  located_.reset();
  locating_ = true;
  STOKER_H5(H5Dread_chunk)(array, H5P_DEFAULT, corner, &filters, untouched.bytes().data());
  locating_ = false;
  if (!located_) formats::reject_file(source_->path(), "claims a chunk beyond its end");
  source_->require_within(located_->offset, located_->length, "a chunk");
  return located_;
}

}  // namespace stoker::hdf5
#endif
