#include "engine/storage/s3/download.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cstring>

#include "engine/base/text.h"
#include "engine/storage/io_error.h"

namespace stoker::s3 {
namespace {

/// The number after the first `mark` in a Content-Range such as "bytes 10-19/100".
std::optional<uint64_t> number_after(std::string_view text, char mark) {
  const size_t at = text.find(mark);
  uint64_t number = 0;
  if (at == std::string_view::npos) return std::nullopt;
  const auto parsed = std::from_chars(text.data() + at + 1, text.data() + text.size(), number);
  return parsed.ec == std::errc() ? std::optional(number) : std::nullopt;
}

/// One read, in as many GETs as it takes. A retry goes on from the byte that was reached, so the sink and
/// the meter see each byte once.
class Download {
 public:
  Download(Client& client, std::string_view path, const ReadSpec& spec, Meter::Operation* operation)
      : client_(client),
        path_(path),
        spec_(spec),
        operation_(operation),
        position_(spec.offset),
        end_(spec.length == kToEnd ? kToEnd : spec.offset + spec.length) {}

  Task<uint64_t> run() {
    while (position_ < std::min(end_, size_.value_or(kToEnd))) {
      if (client_.loop().now() >= spec_.give_up_at) co_return position_ - spec_.offset;
      try {
        co_await get_next();
      } catch (IoError& error) {
        error.moved_bytes = position_ - spec_.offset;
        throw;
      }
    }
    if (end_ != kToEnd && position_ < end_) {
      throw problem(fmt::format("it ends before byte {}", end_),
                    "It was cut short or replaced. Generate it again.");
    }
    co_return position_ - spec_.offset;
  }

 private:
  Task<void> get_next() {
    const bool whole = spec_.request_bytes == 0 || spec_.request_bytes >= end_ - position_;
    stop_ = whole ? end_ : position_ + spec_.request_bytes;
    const uint64_t started_at = position_;
    Call call{.method = "GET", .path = path_};
    call.flow.give_up_at = spec_.give_up_at;
    call.flow.consume = [this](const HttpReply& head, std::span<const std::byte> bytes) {
      take(head, bytes);
    };
    call.before_attempt = [this](Call& next) { ask_for_rest(next); };
    const Reply reply = co_await client_.send(call);
    if (reply.given_up() || position_ == stop_) co_return;
    if (reply.http.status == 416) {
      size_ = std::min(size_.value_or(position_), position_);
      co_return;
    }
    client_.require(reply, "read", path_);
    if (!head_checked_) check_head(reply.http);
    // Without a stated size, a reply that ends early is the end of the object.
    if (!size_) size_ = position_;
    if (position_ == started_at && position_ < *size_) throw problem("the store sent none of the range", "");
  }

  void ask_for_rest(Call& call) {
    head_checked_ = false;
    call.headers.clear();
    if (stop_ != kToEnd) {
      // The connection may break after the last byte. HTTP has no empty range, so the retry asks for that
      // byte again.
      repeated_ = position_ == stop_ ? 1 : 0;
      call.headers.emplace_back("range", fmt::format("bytes={}-{}", position_ - repeated_, stop_ - 1));
    } else if (position_ > 0) {
      call.headers.emplace_back("range", fmt::format("bytes={}-", position_));
    }
  }

  void check_head(const HttpReply& head) {
    head_checked_ = true;
    const bool partial = head.status == 206;
    const std::optional<uint64_t> first = partial ? number_after(head.content_range, ' ') : 0;
    if (first != position_ - repeated_) throw wrong_range();
    if (!etag_.empty() && head.etag != etag_) {
      throw problem("it was replaced while it was being read", "Let nothing else write there during a run.");
    }
    etag_ = head.etag;
    size_ = partial ? number_after(head.content_range, '/') : head.content_length;
  }

  void take(const HttpReply& head, std::span<const std::byte> bytes) {
    if (!head_checked_) check_head(head);
    if (repeated_ > 0) return;
    if (bytes.size() > stop_ - position_) throw wrong_range();
    if (spec_.sink != nullptr) spec_.sink->take(position_, bytes);
    if (operation_ != nullptr) operation_->read(bytes.size());
    position_ += bytes.size();
  }

  Failure problem(std::string_view cause, const std::string& fix) const {
    return Failure(fmt::format("cannot read {}: {}.", printable(path_), cause), fix);
  }
  Failure wrong_range() const {
    return problem("the store sent another range than the one asked for",
                   "It, or a gateway before it, must honour the Range header.");
  }

  Client& client_;
  std::string_view path_;
  const ReadSpec& spec_;
  Meter::Operation* operation_;
  uint64_t position_;
  uint64_t end_;
  uint64_t stop_ = 0;  ///< the end of the current request
  uint64_t repeated_ = 0;
  bool head_checked_ = false;
  std::optional<uint64_t> size_;
  std::string etag_;
};

class ExtentSink final : public Sink {
 public:
  explicit ExtentSink(const Extent& extent) : extent_(extent) {}
  void take(uint64_t offset, std::span<const std::byte> bytes) override {
    std::memcpy(extent_.into.data() + (offset - extent_.offset), bytes.data(), bytes.size());
  }

 private:
  const Extent& extent_;
};

class ObjectFile final : public File {
 public:
  ObjectFile(Client& client, Meter& meter, std::string_view path)
      : client_(client), meter_(meter), path_(path) {}

  Task<uint64_t> size() override {
    if (size_) co_return *size_;
    const Meter::Operation operation(meter_, Meter::Kind::other, path_);
    const std::optional<uint64_t> size = co_await client_.head(path_);
    if (!size) throw Failure(fmt::format("cannot read {}: there is no such object.", printable(path_)));
    size_ = size;
    co_return *size;
  }

  Task<uint64_t> read(const ReadSpec& spec) override {
    Meter::Operation operation(meter_, Meter::Kind::transfer, path_);
    operation.stream();
    Download download(client_, path_, spec, &operation);
    const uint64_t bytes = co_await download.run();
    co_return bytes;
  }

  Task<void> read_batch(std::span<const Extent> extents) override {
    std::vector<Task<void>> reads;
    for (const Extent& extent : extents) reads.push_back(read_extent(extent));
    co_await run_together(client_.loop(), reads);
  }

  Task<void> close() override { co_return; }

 private:
  Task<void> read_extent(const Extent& extent) {
    ExtentSink sink(extent);
    const ReadSpec spec{.offset = extent.offset, .length = extent.into.size(), .sink = &sink};
    co_await read(spec);
  }

  Client& client_;
  Meter& meter_;
  std::string path_;
  std::optional<uint64_t> size_;
};

}  // namespace

std::unique_ptr<File> open_object(Client& client, Meter& meter, std::string_view path) {
  return std::make_unique<ObjectFile>(client, meter, path);
}

Task<bool> object_holds(Client& client, std::string_view path, Content& content) {
  const std::optional<uint64_t> size = co_await client.head(path);
  if (size != content.size()) co_return false;
  std::string expected(std::min<uint64_t>(content.size(), 64 << 10), '\0');
  content.fill(0, std::as_writable_bytes(std::span(expected)));
  TextSink found;
  const ReadSpec spec{.length = expected.size(), .sink = &found};
  Download download(client, path, spec, nullptr);
  co_await download.run();
  co_return found.text == expected;
}

}  // namespace stoker::s3
