#include "runner/backends.h"

#include "engine/base/files.h"
#include "engine/storage/null/null_backend.h"
#include "engine/storage/posix/posix_backend.h"
#include "engine/storage/s3/s3_backend.h"

namespace stoker {

std::unique_ptr<Backend> make_backend(const std::string& store, const BackendConfig& config) {
  if (store == "null") return make_null_backend();
  if (store == "file") return make_posix_backend(config);
  return make_s3_backend(config);
}

std::optional<std::string> peek(const std::string& store, const std::string& path) {
  const std::unique_ptr<Backend> backend = make_backend(store, {.folders = {parent_path(path)}});
  Loop loop(backend->make_poller());
  Timeline timeline;
  Meter meter(loop, timeline);
  const std::unique_ptr<Storage> storage = backend->make_storage(loop, meter);
  try {
    return loop.run(storage->read_text(path));
  } catch (const Failure& failure) {
    throw Refusal(failure.what(), failure.fix());
  }
}

}  // namespace stoker
