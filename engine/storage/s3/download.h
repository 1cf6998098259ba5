#pragma once

#include "engine/storage/meter.h"
#include "engine/storage/s3/client.h"

namespace stoker::s3 {

/// Sends nothing: as in the reference, reading an object whole is one GET. A missing one shows at first use.
std::unique_ptr<File> open_object(Client& client, Meter& meter, std::string_view path);

/// Whether the object has the content's size and starts as it does. It is not metered.
Task<bool> object_holds(Client& client, std::string_view path, Content& content);

}  // namespace stoker::s3
