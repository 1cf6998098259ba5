#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "engine/async/offload.h"
#include "engine/base/files.h"
#include "engine/base/units.h"
#include "engine/storage/cut_content.h"
#include "engine/storage/io_error.h"
#include "engine/storage/posix/posix_file.h"

namespace stoker {
namespace {

/// Writes one file with one write in flight, making the next write's data meanwhile.
class PosixWriter {
 public:
  PosixWriter(PosixContext& context, std::string_view path, Content& content, const WriteSpec& spec)
      : context_(context),
        final_path_(path),
        path_(final_path_ + std::string(spec.draft_suffix)),
        content_(content),
        spec_(spec),
        size_(content.size()) {}

  Task<WriteOutcome> run() {
    const TimePoint started = context_.loop.now();
    const int flags =
        O_WRONLY | O_CREAT | O_NOFOLLOW | (spec_.replace ? O_TRUNC : O_EXCL) | (spec_.direct ? O_DIRECT : 0);
    if (spec_.make_folders) co_await blocking(&PosixWriter::make_missing_folders);
    const int fd = co_await context_.open(path_, flags);
    file_ = Descriptor(fd);
    created_ = true;
    choose_sizes();
    if (size_ > 0) co_await write_pieces();
    if (spec_.reserve_bytes > 0) co_await blocking(&PosixWriter::reserve);
    WriteOutcome outcome{
        .finished = written_ == size_, .bytes = written_, .writing = context_.loop.now() - started};

    if (outcome.finished && spec_.sync) {
      const Call sync{.code = Call::Code::fsync, .fd = fd};
      const int synced = co_await context_.perform(sync, Meter::Kind::sync, path_);
      if (synced < 0) throw_io_failure("fsync", path_, -synced);
    }
    // Network file systems may report a full disk only now.
    const Call close{.code = Call::Code::close, .fd = file_.release()};
    const int closed = co_await context_.perform(close, Meter::Kind::close, path_);
    if (closed < 0) throw_io_failure("close", path_, -closed);
    if (outcome.finished && path_ != final_path_) co_await blocking(&PosixWriter::rename_draft);
    outcome.syncing = context_.loop.now() - started - outcome.writing;
    co_return outcome;
  }

  void describe_progress(IoError& error) const {
    error.moved_bytes = written_;
    error.may_replace = created_;
  }

 private:
  Task<void> blocking(void (PosixWriter::*call)() const) {
    const Meter::Operation operation(context_.meter, Meter::Kind::other, path_);
    const std::function<void()> work = [&] { (this->*call)(); };
    co_await offload(context_.loop, work);
  }

  void make_missing_folders() const {
    std::error_code error;
    std::filesystem::create_directories(parent_path(context_.held.pinned_path(path_)), error);
    if (error) throw_io_failure("make the folder of", path_, error.value());
  }

  /// Where a file system cannot reserve room, the file only gets its size.
  void reserve() const {
    const auto bytes = static_cast<off_t>(spec_.reserve_bytes);
    if (fallocate(file_.get(), 0, 0, bytes) != 0 &&
        (errno != EOPNOTSUPP || ftruncate(file_.get(), bytes) != 0))
      throw_io_failure("reserve room in", path_, errno);
  }

  void rename_draft() const {
    const std::string from = context_.held.pinned_path(path_);
    const std::string to = context_.held.pinned_path(final_path_);
    if (rename(from.c_str(), to.c_str()) != 0) throw_io_failure("rename", path_, errno);
  }

  void choose_sizes() {
    if (spec_.direct) alignment_ = context_.held.direct_alignment(path_, file_.get());
    const uint64_t asked = spec_.request_bytes == 0 ? size_ : spec_.request_bytes;
    request_bytes_ = round_up(std::max<uint64_t>(asked, 1), alignment_);
    // A draft is a cache's block, which servers write in one call.
    const bool whole_requests = spec_.direct || !spec_.draft_suffix.empty();
    piece_bytes_ = std::min({request_bytes_, whole_requests ? kToEnd : Storage::kPieceBytes, size_});
  }

  Task<void> write_pieces() {
    const CutContent* const cut = spec_.direct ? nullptr : CutContent::of(content_);
    const auto length_at = [&](uint64_t offset) {
      return std::min(piece_bytes_, (cut != nullptr ? cut->cut_after(offset) : size_) - offset);
    };
    const BufferPool::Lease first(context_.buffers, piece_bytes_);
    std::optional<BufferPool::Lease> second;
    if (size_ > length_at(0)) second.emplace(context_.buffers, piece_bytes_);
    const BufferPool::Lease* buffers[2] = {&first, second ? &*second : &first};

    std::span<std::byte> piece = first.first(length_at(0));
    co_await generate(0, piece);
    Meter::Operation operation(context_.meter, Meter::Kind::transfer, path_);
    uint64_t advised = 0;
    for (int turn = 1; !piece.empty() && context_.loop.now() < spec_.give_up_at; turn ^= 1) {
      const std::span<std::byte> next = buffers[turn]->first(length_at(written_ + piece.size()));
      co_await write_piece(operation, piece, next);
      if (spec_.drop_cache && !spec_.direct && (written_ - advised >= request_bytes_ || next.empty())) {
        const uint64_t length = written_ - advised;
        const Call advice{.code = Call::Code::drop_cache,
                          .fd = file_.get(),
                          .length = static_cast<uint32_t>(length > kGiB ? 0 : length),  // 0 reaches the end.
                          .offset = std::exchange(advised, written_)};
        co_await context_.perform(advice, Meter::Kind::close, path_);
      }
      piece = next;
    }
  }

  Task<void> write_piece(Meter::Operation& operation, std::span<std::byte> piece, std::span<std::byte> next) {
    const uint64_t next_offset = written_ + piece.size();
    int tries = 0;
    Completion completion;
    while (!piece.empty()) {
      context_.loop.throw_if_cancelled();
      const std::span<std::byte> part = writable_part(piece);
      Call call = context_.transfer(Call::Code::write, file_.get(), written_, part);
      context_.driver.start(call, completion);
      std::exception_ptr interruption;
      try {
        if (!next.empty()) co_await generate(next_offset, next);
      } catch (...) {
        interruption = std::current_exception();  // The kernel still reads the buffer.
      }
      next = {};
      co_await completion.all();
      if (call.result > 0) operation.wrote(call.result);
      if (interruption) std::rethrow_exception(interruption);
      if (should_retry(call.result, tries)) continue;
      if (call.result <= 0) throw_io_failure("write", path_, call.result == 0 ? EIO : -call.result);
      written_ += call.result;
      piece = piece.subspan(call.result);
    }
  }

  /// The last few bytes of a direct file go through the cache. Padding them instead would write bytes
  /// that the plan lacks, and a crash before the truncation would leave a file that is not ours.
  std::span<std::byte> writable_part(std::span<std::byte> piece) {
    if (!spec_.direct) return piece;
    if (piece.size() >= alignment_) return piece.first(piece.size() / alignment_ * alignment_);
    if (fcntl(file_.get(), F_SETFL, 0) != 0) throw_io_failure("write", path_, errno);
    return piece;
  }

  /// In slices, each after a turn of the loop: the write in flight gets submitted, and timers fire.
  Task<void> generate(uint64_t offset, std::span<std::byte> into) {
    for (size_t at = 0; at < into.size(); at += Storage::kPieceBytes) {
      if (offset + at > 0) co_await context_.loop.yield();
      content_.fill(offset + at, into.subspan(at, std::min<size_t>(Storage::kPieceBytes, into.size() - at)));
    }
  }

  PosixContext& context_;
  std::string final_path_;
  std::string path_;
  Content& content_;
  const WriteSpec& spec_;
  uint64_t size_;
  uint64_t alignment_ = 1;
  uint64_t request_bytes_ = 0;
  uint64_t piece_bytes_ = 0;
  Descriptor file_;
  bool created_ = false;
  uint64_t written_ = 0;
};

}  // namespace

Task<WriteOutcome> write_posix_file(PosixContext& context, std::string_view path, Content& content,
                                    const WriteSpec& spec) {
  PosixWriter writer(context, path, content, spec);
  try {
    const WriteOutcome outcome = co_await writer.run();
    co_return outcome;
  } catch (IoError& error) {
    writer.describe_progress(error);
    throw;
  }
}

}  // namespace stoker
