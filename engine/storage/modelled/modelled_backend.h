#pragma once

#include <functional>

#include "engine/storage/backend.h"

namespace stoker {

/// One operation on the modelled store, shown to its observer as it starts.
struct ModelledOperation {
  enum class Kind { open, create, read, write, sync, close, remove };
  Kind kind;
  std::string_view path;
  uint64_t offset = 0;
  uint64_t bytes = 0;
  TimePoint at{};
};

/// A store with known delays on the virtual clock, so that a run has an answer that can be worked out.
struct StoreModel {
  Duration open_time{};  ///< of each open for reading
  Duration read_time{};  ///< of each request
  Duration write_time{};
  Duration sync_time{};
  /// One link that all transfers of the rank queue for; 0 is unlimited.
  double bytes_per_s = 0;
  /// Longer requests take turns on the link in parts of this size.
  uint64_t largest_transfer = uint64_t{256} << 20;
  /// The operation with this number, counted from 1, fails; 0 is none.
  uint64_t fail_at = 0;
  /// Sees every operation, and returns any further delay for it.
  std::function<Duration(const ModelledOperation&)> observer;
};

std::unique_ptr<Backend> make_modelled_backend(StoreModel model);

}  // namespace stoker
