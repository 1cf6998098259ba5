#include "engine/storage/storage.h"

#include <fmt/core.h>

#include "engine/base/error.h"
#include "engine/base/units.h"

namespace stoker {

Task<std::vector<Hole>> File::holes(size_t /*most*/) { co_return std::vector<Hole>(); }

Task<void> File::overwrite(const Extent& /*extent*/) {
  throw Failure("this store cannot change a part of an object.", "This is a bug in Stoker.");
}

Task<void> File::flush() { co_return; }

Task<void> Storage::remake_folder(std::string_view /*path*/) { co_return; }

Task<uint64_t> Storage::read(std::string_view path, const OpenSpec& how, const ReadSpec& spec) {
  const std::unique_ptr<File> file = co_await open(path, how);
  const uint64_t bytes = co_await file->read(spec);
  co_await file->close();
  co_return bytes;
}

Task<std::optional<std::string>> Storage::read_text(std::string_view path) {
  const std::optional<Entry> entry = co_await stat(path);
  if (!entry) co_return std::nullopt;
  if (entry->kind != Entry::Kind::file || entry->size > 64 * kMiB) {
    throw Refusal(fmt::format("{} is not a small, regular file.", path), "Move it away.");
  }
  TextSink sink;
  const OpenSpec how;
  const ReadSpec whole{.length = entry->size, .sink = &sink};
  if (entry->size > 0) co_await read(path, how, whole);
  co_return std::move(sink.text);
}

}  // namespace stoker
