#include <gmock/gmock.h>

#include <cstdlib>

#include "engine/base/log.h"
#include "tests/support/support.h"

int main(int argc, char** argv) {
  // Property tests are repeatable unless a seed is given.
  setenv("RC_PARAMS", stoker::kIsOptimised ? "seed=20261225" : "seed=20261225 max_success=20", 0);
  stoker::log::set_level(stoker::log::Level::quiet);
  testing::InitGoogleMock(&argc, argv);
  return RUN_ALL_TESTS();
}
