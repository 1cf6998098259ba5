#include "engine/storage/s3/s3_backend.h"

#include "engine/base/error.h"

namespace stoker {

std::unique_ptr<Backend> make_s3_backend(const BackendConfig& /*config*/) {
  throw Refusal("this build of Stoker cannot use object stores.", "Build it with -DSTOKER_S3=ON.");
}

}  // namespace stoker
