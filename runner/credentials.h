#pragma once

#include "engine/base/options.h"

namespace stoker {

/// Flags are saved with the results and shown by `ps`, so one that holds a key or a password is refused,
/// without being repeated.
void refuse_credentials(const Options& options);

}  // namespace stoker
