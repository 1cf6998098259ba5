#pragma once

#include "engine/storage/backend.h"

namespace stoker {

/// Answers at once and stores nothing. Written data is still made, because that is the client's work.
std::unique_ptr<Backend> make_null_backend();

}  // namespace stoker
