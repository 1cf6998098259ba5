#pragma once

#include "engine/storage/meter.h"
#include "engine/storage/s3/client.h"

namespace stoker::s3 {

/// The size of each part but the last. An object no larger than this goes in one PUT.
uint64_t part_bytes_for(uint64_t object_bytes, uint64_t request_bytes);

/// Storage::write(). An upload that fails, is cancelled or is given up is aborted, and leaves no object.
Task<WriteOutcome> upload(Client& client, Meter& meter, std::string_view path, Content& content,
                          const WriteSpec& spec);

}  // namespace stoker::s3
