#include "engine/storage/posix/posix_storage.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <deque>
#include <numeric>

#include "engine/async/offload.h"
#include "engine/base/files.h"
#include "engine/storage/direct_buffers.h"
#include "engine/storage/io_error.h"
#include "engine/storage/posix/posix_file.h"

namespace stoker {
namespace {

std::optional<Entry> examine(const std::string& path) {
  struct stat status {};
  if (lstat(path.c_str(), &status) != 0) {
    if (errno == ENOENT || errno == ENOTDIR) return std::nullopt;
    throw_io_failure("examine", path, errno);
  }
  const Entry::Kind kind = S_ISREG(status.st_mode)   ? Entry::Kind::file
                           : S_ISDIR(status.st_mode) ? Entry::Kind::folder
                                                     : Entry::Kind::other;
  return Entry{file_name(path), kind, static_cast<uint64_t>(status.st_size),
               static_cast<uint64_t>(status.st_blocks) * S_BLKSIZE};
}

void list_entries(const std::string& folder, const std::function<bool(const Entry&)>& visit,
                  Meter::Operation& operation) {
  const std::unique_ptr<DIR, int (*)(DIR*)> stream(opendir(folder.c_str()), closedir);
  if (!stream && errno == ENOENT) return;
  if (!stream) throw_io_failure("list", folder, errno);
  for (;;) {
    errno = 0;
    const dirent* found = readdir(stream.get());
    if (found == nullptr && errno != 0) throw_io_failure("list", folder, errno);
    if (found == nullptr) return;
    operation.still_working();
    Entry entry{.name = found->d_name,
                .kind = found->d_type == DT_REG   ? Entry::Kind::file
                        : found->d_type == DT_DIR ? Entry::Kind::folder
                                                  : Entry::Kind::other};
    if (entry.name == "." || entry.name == "..") continue;
    if (found->d_type == DT_UNKNOWN) entry = examine(join_path(folder, entry.name)).value_or(entry);
    if (!visit(entry)) return;
  }
}

void make_folder_durably(const std::string& path) {
  if (is_folder(path)) return;
  const std::string parent = parent_path(path);
  if (parent != path) make_folder_durably(parent);
  if (mkdir(path.c_str(), 0777) != 0 && !(errno == EEXIST && is_folder(path)))
    throw_io_failure("make the folder", path, errno);
  if (const Descriptor above(::open(parent.c_str(), O_RDONLY | O_CLOEXEC)); above) fsync(above.get());
}

class PosixStorage final : public Storage, public DirectBuffers {
 public:
  PosixStorage(Loop& loop, Meter& meter, MountKind mount, const HeldMounts& held, uint64_t buffer_budget)
      : context_{loop,
                 meter,
                 static_cast<Driver&>(loop.poller()),
                 mount,
                 held,
                 BufferPool(buffer_budget),
                 Buffer(kPieceBytes)} {}

  void stock(std::span<const uint64_t> sizes) override {
    context_.buffers = BufferPool(std::reduce(sizes.begin(), sizes.end()));
    std::deque<BufferPool::Lease> leases;
    for (const uint64_t size : sizes) {
      const std::span<std::byte> bytes = leases.emplace_back(context_.buffers, size).first(size);
      for (size_t at = 0; at < size; at += kDirectAlignment) bytes[at] = std::byte{1};
    }
  }

  void pin(std::shared_ptr<const Buffer> buffer) override { context_.driver.pin(std::move(buffer)); }

  Task<std::unique_ptr<File>> open(std::string_view path, const OpenSpec& spec) override {
    return open_posix_file(context_, path, spec);
  }

  Task<WriteOutcome> write(std::string_view path, Content& content, const WriteSpec& spec) override {
    return write_posix_file(context_, path, content, spec);
  }

  Task<void> publish(std::string_view path, std::string_view text) override {
    return blocking(path, [text](const std::string& file, Meter::Operation&) { write_file(file, text); });
  }

  Task<std::optional<Entry>> stat(std::string_view path) override {
    std::optional<Entry> entry;
    const Blocking work = [&](const std::string& file, Meter::Operation&) { entry = examine(file); };
    co_await blocking(path, work, context_.mount == MountKind::memory);
    if (entry) entry->name = file_name(path);
    co_return entry;
  }

  Task<void> list(std::string_view folder, const std::function<bool(const Entry&)>& visit) override {
    return blocking(folder, [&visit](const std::string& path, Meter::Operation& operation) {
      list_entries(path, visit, operation);
    });
  }

  Task<bool> remove(std::string_view path) override {
    bool existed = false;
    const Blocking work = [&](const std::string& file, Meter::Operation&) {
      existed = unlink(file.c_str()) == 0;
      if (!existed && errno != ENOENT) throw_io_failure("remove", file, errno);
    };
    co_await blocking(path, work);
    co_return existed;
  }

  Task<void> make_folder(std::string_view path) override {
    return blocking(path, [](const std::string& folder, Meter::Operation&) { make_folder_durably(folder); });
  }

  Task<void> remake_folder(std::string_view path) override {
    return blocking(path, [](const std::string& folder, Meter::Operation&) {
      if (is_folder(parent_path(folder)) && mkdir(folder.c_str(), 0777) != 0) is_folder(folder);
    });
  }

  Task<void> remove_folder(std::string_view path) override {
    return blocking(path, [](const std::string& folder, Meter::Operation&) { rmdir(folder.c_str()); });
  }

  Task<void> sync_folder(std::string_view path) override {
    return blocking(path, [](const std::string& folder, Meter::Operation&) {
      const Descriptor opened(::open(folder.c_str(), O_RDONLY | O_CLOEXEC));
      if (!opened || syncfs(opened.get()) != 0) throw_io_failure("sync", folder, errno);
    });
  }

 private:
  using Blocking = std::function<void(const std::string& path, Meter::Operation& operation)>;

  /// For calls that are too rare to be worth a ring's entry, or that have none. One that `never_waits` costs
  /// far less than the two thread switches of an offload.
  Task<void> blocking(std::string_view path, Blocking work, bool never_waits = false) {
    context_.loop.throw_if_cancelled();
    const std::string terminated(path);
    Meter::Operation operation(context_.meter, Meter::Kind::other, terminated);
    const std::function<void()> bound = [&] {
      try {
        work(context_.held.pinned_path(terminated), operation);
      } catch (const IoError& error) {
        throw IoError(context_.held.unpin(error.what()), error.fix());
      } catch (const Failure& failure) {
        throw Failure(context_.held.unpin(failure.what()), failure.fix());
      }
    };
    if (never_waits) {
      bound();
      co_await context_.loop.yield();
    } else {
      co_await offload(context_.loop, bound);
    }
  }

  PosixContext context_;
};

}  // namespace

std::unique_ptr<Storage> make_posix_storage(Loop& loop, Meter& meter, MountKind mount, const HeldMounts& held,
                                            uint64_t buffer_budget) {
  return std::make_unique<PosixStorage>(loop, meter, mount, held, buffer_budget);
}

}  // namespace stoker
