#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "engine/async/offload.h"
#include "engine/base/files.h"
#include "engine/base/units.h"
#include "engine/storage/io_error.h"
#include "engine/storage/posix/posix_file.h"

namespace stoker {
namespace {

class PosixFile final : public File {
 public:
  PosixFile(PosixContext& context, std::string_view path, bool direct)
      : context_(context), path_(path), direct_(direct) {}

  Task<void> open(const OpenSpec& spec) {
    const int flags = (spec.writable ? O_RDWR | O_NOFOLLOW : O_RDONLY) | (direct_ ? O_DIRECT : 0);
    const int fd = co_await context_.open(path_, flags);
    file_ = Descriptor(fd);
    if (spec.busy) {
      slot_ = context_.driver.enlist(fd);
      // Each read would weigh updating the access time. Only the owner may turn that off, and others go on.
      fcntl(fd, F_SETFL, flags | O_NOATIME);
    }
    if (direct_) alignment_ = context_.held.direct_alignment(path_, fd);
    if (spec.fstats > 0 || spec.stat_by_path) co_await examine(spec.fstats, spec.stat_by_path);
    if (spec.drop_cache) co_await advise(Call::Code::drop_cache);
    reads_ahead_ = !spec.no_read_ahead;
    if (!reads_ahead_) co_await advise(Call::Code::no_read_ahead);
  }

  Task<uint64_t> size() override { return examine(1, false); }

  Task<uint64_t> read(const ReadSpec& spec) override {
    uint64_t done = 0;
    try {
      Task<void> reading = direct_ ? read_direct(spec, done) : read_buffered(spec, done);
      co_await reading;
    } catch (IoError& error) {
      error.moved_bytes = done;
      throw;
    }
    co_return done;
  }

  Task<void> read_batch(std::span<const Extent> extents) override {
    context_.loop.throw_if_cancelled();
    Meter::Operation operation(context_.meter, Meter::Kind::transfer, path_);
    std::vector<Call> calls(extents.size());
    Completion completion;
    for (size_t i = 0; i < extents.size(); ++i) {
      calls[i] = context_.transfer(Call::Code::read, file_.get(), extents[i].offset, extents[i].into);
      context_.driver.start(calls[i], completion);
    }
    co_await completion.all();
    uint64_t bytes = 0;
    for (const Call& call : calls) {
      if (int tries = 0; call.result < 0 && !should_retry(call.result, tries))
        throw_io_failure("read", path_, -call.result);
      bytes += std::max(call.result, 0);
    }
    operation.read(bytes, calls.size());
    for (size_t i = 0; i < extents.size(); ++i) {
      const size_t got = std::max(calls[i].result, 0);
      const std::span<std::byte> rest = extents[i].into.subspan(got);
      if (!rest.empty()) co_await fill(operation, extents[i].offset + got, rest, rest.size());
    }
  }

  Task<void> read_at(const Extent& extent) override { return move_all(Call::Code::read, extent); }
  Task<void> overwrite(const Extent& extent) override { return move_all(Call::Code::write, extent); }

  Task<void> flush() override {
    const Call call{.code = Call::Code::fdatasync, .fd = file_.get(), .slot = slot_};
    const int result = co_await context_.perform(call, Meter::Kind::sync, path_);
    if (result < 0) throw_io_failure("fsync", path_, -result);
  }

  Task<std::vector<Hole>> holes(size_t most) override {
    const Meter::Operation operation(context_.meter, Meter::Kind::other, path_);
    std::vector<Hole> found;
    const std::function<void()> seek = [&] {
      const off_t end = lseek(file_.get(), 0, SEEK_END);
      for (off_t at = 0; at < end && found.size() < most;) {
        const off_t start = lseek(file_.get(), at, SEEK_HOLE);
        if (start < 0 || start >= end) return;
        at = lseek(file_.get(), start, SEEK_DATA);
        if (at <= start) at = end;
        found.push_back({static_cast<uint64_t>(start), static_cast<uint64_t>(at - start)});
      }
    };
    co_await offload(context_.loop, seek);
    co_return found;
  }

  Task<void> close() override {
    if (slot_ >= 0) context_.driver.discharge(std::exchange(slot_, -1));
    const Call call{.code = Call::Code::close, .fd = file_.release()};
    const int result = co_await context_.perform(call, Meter::Kind::close, path_);
    if (result < 0) throw_io_failure("close", path_, -result);
  }

 private:
  static constexpr uint64_t kMostPieces = 64;

  /// Returns the size.
  Task<uint64_t> examine(int fstats, bool by_path) {
    const Meter::Operation operation(context_.meter, Meter::Kind::other, path_);
    struct stat status {};
    const auto ask = [&] {
      bool failed = by_path && stat(context_.held.pinned_path(path_).c_str(), &status) != 0;
      for (int left = fstats; left > 0 && !failed; --left) failed = fstat(file_.get(), &status) != 0;
      if (failed) throw_io_failure("examine", path_, errno);
    };
    if (context_.mount == MountKind::remote) {
      const std::function<void()> blocking = ask;
      co_await offload(context_.loop, blocking);
    } else {
      ask();
    }
    co_return status.st_size;
  }

  /// A length of 0 reaches the end of the file.
  Task<int> advise(Call::Code code, uint64_t offset = 0, uint64_t length = 0) {
    const Call advice{.code = code,
                      .fd = file_.get(),
                      .length = static_cast<uint32_t>(std::min(length, 2 * kGiB)),
                      .offset = offset};
    return context_.perform(advice, Meter::Kind::close, path_);
  }

  Task<void> move_all(Call::Code code, Extent rest) {
    const bool reads = code == Call::Code::read;
    Meter::Operation operation(context_.meter, Meter::Kind::transfer, path_);
    Completion completion;
    for (int tries = 0; !rest.into.empty();) {
      context_.loop.throw_if_cancelled();
      Call call = context_.transfer(code, file_.get(), rest.offset, rest.into);
      call.slot = slot_;
      context_.driver.start(call, completion);
      co_await completion.all();
      if (should_retry(call.result, tries)) continue;
      if (call.result < 0 || (call.result == 0 && !reads))
        throw_io_failure(reads ? "read" : "write", path_, call.result == 0 ? EIO : -call.result);
      reads ? operation.read(call.result) : operation.wrote(call.result);
      rest = {rest.offset + call.result, rest.into.subspan(call.result)};
      if (reads && !rest.into.empty() && (call.result == 0 || call.result % alignment_ != 0))
        throw_short(rest.offset, rest.offset + rest.into.size());
    }
  }

  Task<void> read_buffered(const ReadSpec& spec, uint64_t& done) {
    Meter::Operation operation(context_.meter, Meter::Kind::transfer, path_);
    const uint64_t request_bytes = spec.request_bytes == 0 ? kToEnd : spec.request_bytes;
    const uint64_t piece_bytes = std::min({spec.length, request_bytes, Storage::kPieceBytes});
    std::optional<BufferPool::Lease> own;
    if (spec.sink != nullptr || context_.mount == MountKind::remote)
      own.emplace(context_.buffers, piece_bytes);
    const std::span<std::byte> buffer =
        own ? own->first(piece_bytes) : context_.discard.bytes().first(piece_bytes);

    // A request size of kToEnd asks for the range in one call.
    const bool whole_requests = spec.request_bytes == kToEnd;
    // Without read-ahead, the device is given only what one call asks for.
    const bool in_vectors = spec.sink == nullptr && (!own || !reads_ahead_ || whole_requests);
    const uint64_t most_pieces = whole_requests ? kMostPieces : reads_ahead_ ? 8 : 16;

    uint64_t advised = done;
    while (done < spec.length && !gives_up(spec)) {
      const uint64_t left = std::min(request_bytes - done % request_bytes, spec.length - done);
      uint64_t got = 0;
      const uint64_t in_one_call = std::min(whole_requests ? left : left - left % Storage::kPieceBytes,
                                            most_pieces * Storage::kPieceBytes);
      if (in_vectors && in_one_call > Storage::kPieceBytes)
        got = co_await drop_pieces(operation, spec.offset + done, in_one_call, buffer);
      if (got == 0) {
        const std::span<std::byte> piece = buffer.first(std::min(piece_bytes, left));
        got = co_await fill(operation, spec.offset + done, piece, spec.length == kToEnd ? 0 : piece.size());
        if (got == 0) break;
        if (spec.sink != nullptr) spec.sink->take(spec.offset + done, piece.first(got));
      }
      done += got;
      if (!spec.drop_cache || got < left) continue;
      co_await advise(Call::Code::drop_cache, spec.offset + advised, done - advised);
      advised = done;
    }
  }

  /// One call that reads several pieces over each other, since storage idles between calls.
  /// Returns 0 at the end of the file, or if the call should be made again.
  Task<uint64_t> drop_pieces(Meter::Operation& operation, uint64_t offset, uint64_t bytes,
                             std::span<std::byte> buffer) {
    context_.loop.throw_if_cancelled();
    std::array<iovec, kMostPieces> parts{};
    const uint64_t pieces = divide_up(bytes, buffer.size());
    for (uint64_t i = 0; i < pieces; ++i)
      parts[i] = {buffer.data(), std::min<uint64_t>(buffer.size(), bytes - i * buffer.size())};
    Call call{.code = Call::Code::read_vector,
              .fd = file_.get(),
              .data = parts.data(),
              .length = static_cast<uint32_t>(pieces),
              .offset = offset,
              .slow = true};
    Completion completion;
    context_.driver.start(call, completion);
    co_await completion.all();
    if (int tries = 0; should_retry(call.result, tries)) co_return 0;
    if (call.result < 0) throw_io_failure("read", path_, -call.result);
    operation.read(call.result);
    co_return call.result;
  }

  Task<void> read_direct(const ReadSpec& spec, uint64_t& done) {
    uint64_t end = spec.offset + spec.length;
    if (spec.length == kToEnd) end = co_await size();
    if (end <= spec.offset) co_return;
    Meter::Operation operation(context_.meter, Meter::Kind::transfer, path_);
    const uint64_t first = spec.offset / alignment_ * alignment_;
    const uint64_t request_bytes = round_up(
        spec.request_bytes == 0 ? end - first : std::min(spec.request_bytes, end - first), alignment_);
    const BufferPool::Lease buffer(context_.buffers, request_bytes);

    uint64_t delivered = spec.offset;
    for (uint64_t at = first; at < end && !gives_up(spec); at += request_bytes) {
      const uint64_t needed = std::min(request_bytes, end - at);
      const std::span<std::byte> request = buffer.first(round_up(needed, alignment_));
      co_await fill(operation, at, request, needed);
      while (spec.sink != nullptr && delivered < at + needed) {
        const uint64_t slice = std::min(Storage::kPieceBytes, at + needed - delivered);
        spec.sink->take(delivered, request.subspan(delivered - at, slice));
        delivered += slice;
        co_await context_.loop.yield();
      }
      delivered = at + needed;
      done = delivered - spec.offset;
    }
  }

  /// Reads until it has `needed` bytes, or once if that is 0. Returns how many it has.
  Task<uint64_t> fill(Meter::Operation& operation, uint64_t offset, std::span<std::byte> into,
                      uint64_t needed) {
    uint64_t got = 0;
    int tries = 0;
    Completion completion;
    for (;;) {
      context_.loop.throw_if_cancelled();
      Call call = context_.transfer(Call::Code::read, file_.get(), offset + got, into.subspan(got));
      context_.driver.start(call, completion);
      co_await completion.all();
      if (should_retry(call.result, tries)) continue;
      if (call.result < 0) throw_io_failure("read", path_, -call.result);
      operation.read(call.result);
      got += call.result;
      if (got >= needed) co_return got;
      // A direct read stops off the alignment only at the end of the file.
      if (call.result == 0 || (direct_ && got % alignment_ != 0)) throw_short(offset + got, offset + needed);
    }
  }

  bool gives_up(const ReadSpec& spec) const {
    return spec.give_up_at != TimePoint::max() && context_.loop.now() >= spec.give_up_at;
  }

  [[noreturn]] void throw_short(uint64_t ends_at, uint64_t wanted) const {
    throw Failure(fmt::format("{} is short: it ends by byte {}, and should reach at least {}.", path_,
                              format_count(ends_at), format_count(wanted)),
                  "It was truncated, or never finished. Generate it again.");
  }

  PosixContext& context_;
  std::string path_;
  bool direct_;
  bool reads_ahead_ = true;
  uint64_t alignment_ = 1;
  Descriptor file_;
  int slot_ = -1;
};

}  // namespace

Task<std::unique_ptr<File>> open_posix_file(PosixContext& context, std::string_view path,
                                            const OpenSpec& spec) {
  auto file = std::make_unique<PosixFile>(context, path, spec.direct);
  co_await file->open(spec);
  co_return std::move(file);
}

}  // namespace stoker
