#include "engine/storage/s3/s3_backend.h"
#include "tests/support/support.h"

namespace stoker {

TEST(S3, ABuildWithoutItSaysSo) {
  EXPECT_THAT(refusal_of([] { make_s3_backend({}); }), testing::HasSubstr("-DSTOKER_S3=ON"));
}

}  // namespace stoker
