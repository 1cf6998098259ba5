#include <gmock/gmock.h>

#include <cstdlib>

#include "engine/base/log.h"

int main(int argc, char** argv) {
  setenv("RC_PARAMS", "seed=20261225", 0);  // Property tests are repeatable unless a seed is given.
  stoker::log::set_level(stoker::log::Level::quiet);
  testing::InitGoogleMock(&argc, argv);
  return RUN_ALL_TESTS();
}
