#pragma once

#include <memory>
#include <mutex>

#include "workloads/formats/format.h"

namespace stoker::formats {

/// A layout that is costly to work out, made from the shape without its seed. The latest is kept, because
/// the files of most datasets all have the same shape. Safe from any thread.
template <typename Layout>
std::shared_ptr<const Layout> layout_for(const FileShape& shape) {
  static std::mutex mutex;
  static std::shared_ptr<const Layout> latest;
  static FileShape its_shape;
  static Arrangement its_arrangement;
  const std::lock_guard lock(mutex);
  if (!latest || shape.height != its_shape.height || shape.width != its_shape.width ||
      shape.samples != its_shape.samples || *shape.arrangement != its_arrangement) {
    latest = std::make_shared<const Layout>(shape);
    its_shape = shape;
    its_arrangement = *shape.arrangement;
  }
  return latest;
}

}  // namespace stoker::formats
