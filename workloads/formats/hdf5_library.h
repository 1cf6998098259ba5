#pragma once

// The HDF5 library, loaded on first use: linked, it would add thirty shared objects to the start of every
// command. Include this only where STOKER_HDF5_LIBRARY is defined.
#include <dlfcn.h>
#include <hdf5.h>

#include <mutex>

#include "engine/base/error.h"

/// A function or variable of the library: `STOKER_H5(H5Dopen2)(file, name, H5P_DEFAULT)`.
#define STOKER_H5(name) reinterpret_cast<decltype(&(name))>(::stoker::hdf5::symbol(#name))

namespace stoker::hdf5 {

// H5F_ACC_RDONLY and H5F_ACC_TRUNC, whose macros call into the library.
inline constexpr unsigned kReadOnly = 0;
inline constexpr unsigned kTruncate = 2;

inline void* symbol(const char* name, const char* fix = "Install the HDF5 library.") {
  static void* const library = dlopen(STOKER_HDF5_LIBRARY, RTLD_NOW);
  void* found = library == nullptr ? nullptr : dlsym(library, name);
  if (found == nullptr) throw Refusal("cannot load " STOKER_HDF5_LIBRARY ".", fix);
  return found;
}

/// Hold this while calling the library, which is not safe from several threads. It also keeps the library
/// from printing its errors.
inline std::unique_lock<std::mutex> enter() {
  static std::mutex mutex;
  std::unique_lock lock(mutex);
  STOKER_H5(H5open)();
  STOKER_H5(H5Eset_auto2)(H5E_DEFAULT, nullptr, nullptr);
  return lock;
}

/// Owns an identifier of any kind. A negative one is the library's failure.
class Handle {
 public:
  explicit Handle(hid_t id = -1) : id_(id) {}
  Handle(const Handle&) = delete;
  ~Handle() { reset(-1); }
  void reset(hid_t id) {
    if (id_ >= 0) STOKER_H5(H5Idec_ref)(id_);
    id_ = id;
  }
  operator hid_t() const { return id_; }

 private:
  hid_t id_;
};

}  // namespace stoker::hdf5
