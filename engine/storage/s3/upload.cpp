#include "engine/storage/s3/upload.h"

#include <fmt/format.h>

#include <algorithm>

#include "engine/base/log.h"
#include "engine/base/text.h"
#include "engine/base/units.h"
#include "engine/storage/io_error.h"
#include "engine/storage/s3/download.h"

namespace stoker::s3 {
namespace {

using Guard = Store::Guard;

constexpr uint64_t kUsualPart = 32 * kMiB;  // The reference's, for checkpoints.
constexpr uint64_t kSmallestPart = 5 * kMiB;
constexpr uint64_t kLargestPart = 5'000'000'000;
constexpr uint64_t kMostParts = 10'000;
/// For the requests that even a cancelled run waits for.
constexpr Duration kTidyingLimit = std::chrono::seconds(10);

class Upload {
 public:
  Upload(Client& client, Meter& meter, std::string_view path, Content& content, const WriteSpec& spec)
      : client_(client),
        meter_(meter),
        path_(path),
        content_(content),
        spec_(spec),
        part_bytes_(part_bytes_for(content.size(), spec.request_bytes)),
        single_(content.size() <= part_bytes_ && (spec.parts_at_once == 1 || content.size() == 0)),
        guarded_(single_ && !spec.replace && client.store().guard == Guard::honoured),
        started_(client.loop().now()) {}

  Task<WriteOutcome> run() {
    if (started_ >= spec_.give_up_at) co_return outcome_;
    if (!spec_.replace && !guarded_) co_await require_absent();
    try {
      Task<void> putting = single_ ? put_whole() : put_in_parts();
      co_await putting;
    } catch (IoError& error) {
      error.moved_bytes = outcome_.bytes;
      error.may_replace = !guarded_;
      throw;
    }
    co_return outcome_;
  }

 private:
  Task<void> require_absent() {
    const Meter::Operation operation(meter_, Meter::Kind::other, path_);
    const std::optional<uint64_t> size = co_await client_.head(path_);
    if (size) throw already_there();
  }

  /// A PUT of part of the content. Bytes that a retry sends again are counted once.
  Call put_call(uint64_t start, uint64_t length, Meter::Operation* operation) {
    Call call{.method = "PUT", .path = path_};
    call.flow.upload_bytes = length;
    call.flow.give_up_at = spec_.give_up_at;
    call.flow.produce = [this, start, operation, counted = uint64_t{0}](uint64_t offset,
                                                                        std::span<std::byte> out) mutable {
      content_.fill(start + offset, out);
      if (operation == nullptr || offset + out.size() <= counted) return;
      const uint64_t fresh = offset + out.size() - counted;
      counted += fresh;
      outcome_.bytes += fresh;
      operation->wrote(fresh);
    };
    return call;
  }

  Task<void> put_whole() {
    {
      Meter::Operation operation(meter_, Meter::Kind::transfer, path_);
      operation.stream();
      Call call = put_call(0, content_.size(), &operation);
      co_await commit(call);
    }
    outcome_.writing = client_.loop().now() - started_;
    Guard unknown = Guard::unknown;
    if (outcome_.finished && !spec_.replace &&
        client_.store().guard.compare_exchange_strong(unknown, Guard::probing)) {
      co_await probe_guard();
    }
  }

  /// Sends the call that makes the object appear.
  Task<void> commit(Call& call) {
    if (guarded_) call.headers.emplace_back("if-none-match", "*");
    const Reply reply = co_await client_.send(call);
    if (reply.given_up()) co_return;
    const bool in_the_way = reply.http.status == 412 || reply.code == "PreconditionFailed";
    if (reply.sends > 1 && (in_the_way || reply.code == "NoSuchUpload")) {
      // An earlier attempt may have worked, and only its answer been lost.
      outcome_.finished = co_await object_holds(client_, path_, content_);
      if (outcome_.finished) co_return;
    }
    if (in_the_way) throw already_there();
    client_.require(reply, "write", path_);
    outcome_.finished = true;
  }

  /// Learns, on the object just written, whether later writes can do without their HEAD.
  Task<void> probe_guard() {
    const Meter::Operation operation(meter_, Meter::Kind::other, path_);
    Call call = put_call(0, content_.size(), nullptr);
    call.headers.emplace_back("if-none-match", "*");
    const Reply reply = co_await client_.send(call);
    client_.store().guard = reply.http.status == 412 ? Guard::honoured : Guard::absent;
  }

  Task<void> put_in_parts() {
    endpoint_ = client_.next_endpoint();
    co_await begin();
    std::exception_ptr error;
    try {
      co_await put_parts();
      outcome_.writing = client_.loop().now() - started_;
      if (!stopping_) co_await complete();
    } catch (...) {
      error = std::current_exception();
    }
    if (!outcome_.finished) co_await abort();
    if (error) std::rethrow_exception(error);
  }

  Task<void> begin() {
    client_.loop().throw_if_cancelled();
    const Meter::Operation operation(meter_, Meter::Kind::open, path_);
    Call call{
        .method = "POST", .path = path_, .document = "InitiateMultipartUploadResult", .endpoint = endpoint_};
    call.query.emplace_back("uploads", "");
    // This waits even in a cancelled run, because aborting the upload needs the id in the answer.
    call.flow.must_finish = true;
    call.flow.time_limit = kTidyingLimit;
    Reply reply = co_await client_.send(call);
    id_ = field_of(reply.http.text, "UploadId");
    reply.malformed |= reply.ok() && id_.empty();
    client_.require(reply, "start the upload of", path_);
  }

  Task<void> put_parts() {
    etags_.resize(divide_up(content_.size(), part_bytes_));
    std::vector<Task<void>> streams;
    while (streams.size() < std::clamp<uint64_t>(spec_.parts_at_once, 1, etags_.size())) {
      streams.push_back(put_next_parts());
    }
    co_await run_together(client_.loop(), streams);
  }

  Task<void> put_next_parts() {
    try {
      while (!stopping_ && next_part_ < etags_.size()) {
        const uint64_t index = next_part_++;
        co_await put_part(index);
      }
    } catch (...) {
      stopping_ = true;
      throw;
    }
  }

  Task<void> put_part(uint64_t index) {
    if (client_.loop().now() >= spec_.give_up_at) {
      stopping_ = true;
      co_return;
    }
    Meter::Operation operation(meter_, Meter::Kind::transfer, path_);
    operation.stream();
    const uint64_t start = index * part_bytes_;
    Call call = put_call(start, std::min(part_bytes_, content_.size() - start), &operation);
    call.query.emplace_back("partNumber", std::to_string(index + 1));
    call.query.emplace_back("uploadId", id_);
    call.endpoint = endpoint_;
    call.needs_etag = true;
    const Reply reply = co_await client_.send(call);
    if (reply.given_up()) {
      stopping_ = true;
      co_return;
    }
    client_.require(reply, "write", path_);
    etags_[index] = reply.http.etag;
  }

  Task<void> complete() {
    const Meter::Operation operation(meter_, Meter::Kind::sync, path_);
    const std::string parts = completion_document(etags_);
    Call call{
        .method = "POST", .path = path_, .document = "CompleteMultipartUploadResult", .endpoint = endpoint_};
    call.query.emplace_back("uploadId", id_);
    call.headers.emplace_back("content-type", "application/xml");
    call.attach(parts);
    call.joined_bytes = content_.size();
    co_await commit(call);
    outcome_.syncing = client_.loop().now() - started_ - outcome_.writing;
  }

  Task<void> abort() {
    const Meter::Operation operation(meter_, Meter::Kind::other, path_);
    Call call{.method = "DELETE", .path = path_, .max_attempts = 3};
    call.query.emplace_back("uploadId", id_);
    call.flow.must_finish = true;
    call.flow.time_limit = kTidyingLimit;
    const Reply reply = co_await client_.send(call);
    if (reply.ok() || reply.missing()) co_return;
    log::warn(fmt::format("{} Its parts take space until the upload is aborted.",
                          failure_of(reply, "abort the upload of", path_, client_.store().settings).what()));
  }

  Failure already_there() const {
    return Failure(fmt::format("cannot create {}: it already exists.", printable(path_)),
                   "Stoker overwrites only what it made. Choose another prefix, or move the object.");
  }

  Client& client_;
  Meter& meter_;
  std::string_view path_;
  Content& content_;
  const WriteSpec& spec_;
  uint64_t part_bytes_;
  bool single_;   ///< one PUT; a writer that asks for parts gets them for any size, as in the reference
  bool guarded_;  ///< never for parts: fewer stores take the header there, and only once all is sent
  TimePoint started_;
  WriteOutcome outcome_;

  size_t endpoint_ = 0;  ///< all parts go to one, as in the reference
  std::string id_;
  std::vector<std::string> etags_;
  uint64_t next_part_ = 0;
  bool stopping_ = false;
};

}  // namespace

uint64_t part_bytes_for(uint64_t object_bytes, uint64_t request_bytes) {
  const uint64_t wanted = request_bytes >= kSmallestPart ? request_bytes : kUsualPart;
  return std::min(std::max(wanted, round_up(divide_up(object_bytes, kMostParts), kMiB)), kLargestPart);
}

Task<WriteOutcome> upload(Client& client, Meter& meter, std::string_view path, Content& content,
                          const WriteSpec& spec) {
  Upload job(client, meter, path, content, spec);
  const WriteOutcome outcome = co_await job.run();
  co_return outcome;
}

}  // namespace stoker::s3
