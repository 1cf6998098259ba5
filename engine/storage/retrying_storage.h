#pragma once

#include <memory>

#include "engine/storage/storage.h"

namespace stoker {

class ErrorLog;
class Loop;
class Meter;

/// Goes on after each IoError that the log tolerates, as an application would: it pauses, opens the file
/// again and repeats the request, whose latency includes all that. A read goes on where it stopped. A write
/// starts its file afresh, since a failed fsync may have dropped any of it.
std::unique_ptr<Storage> make_retrying_storage(std::unique_ptr<Storage> inner, Loop& loop, Meter& meter,
                                               ErrorLog& log);

}  // namespace stoker
