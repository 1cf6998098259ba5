#pragma once

#include "engine/storage/posix/calls.h"
#include "engine/storage/storage.h"

namespace stoker {

Task<std::unique_ptr<File>> open_posix_file(PosixContext& context, std::string_view path,
                                            const OpenSpec& spec);

Task<WriteOutcome> write_posix_file(PosixContext& context, std::string_view path, Content& content,
                                    const WriteSpec& spec);

}  // namespace stoker
