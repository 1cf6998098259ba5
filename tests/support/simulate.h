#pragma once

#include <string>

#include "runner/execute.h"

namespace stoker {

/// A request from the words of a command line, split at spaces, each flag as one word:
/// "whatif training unet3d run --num-accelerators=2 --params=train.epochs=1 --o-direct".
Request request_of(const std::string& words);

/// The virtual clock, with a host of 64 GiB and `cores` lanes; nothing is saved.
Environment simulated(StoreModel model = {}, int cores = 1);

Execution simulate(const std::string& words, StoreModel model = {}, int cores = 1);

}  // namespace stoker
