// Each record is a length, its checksum, a tf.train.Example with `size` and `image`, and its checksum.
#include <fmt/core.h>

#include <bit>

#include "engine/base/units.h"
#include "workloads/formats/bytes.h"
#include "workloads/formats/format.h"
#include "workloads/formats/steered_payload.h"

namespace stoker::formats {
namespace {

constexpr int kChecksumBytes = 4;

uint32_t masked(uint32_t crc) { return std::rotr(crc, 15) + 0xA282EAD8; }
uint32_t crc32c_of(std::string_view text) { return crc32c(0, std::as_bytes(std::span(text))); }

/// A Protocol Buffers field that holds `start`, and `more` bytes that follow later.
std::string nested_field(int number, const std::string& start, uint64_t more = 0) {
  return static_cast<char>(number << 3 | 2) + varint(start.size() + more) + start;
}

/// An Example up to the bytes of its image, which end it.
std::string example_start(uint64_t image_bytes) {
  const std::string size =
      nested_field(1, "size") + nested_field(2, nested_field(3, nested_field(1, varint(image_bytes))));
  const std::string bytes_list = nested_field(1, nested_field(1, "", image_bytes), image_bytes);
  const std::string image = nested_field(1, "image") + nested_field(2, bytes_list, image_bytes);
  return nested_field(1, nested_field(1, size) + nested_field(1, image, image_bytes), image_bytes);
}

class TfRecordContent final : public Content {
 public:
  explicit TfRecordContent(const FileShape& shape) : shape_(shape) {
    const std::string example = example_start(shape.record_bytes());
    const std::string length = little_endian({{example.size() + shape.record_bytes(), 8}});
    head_ = length + little_endian({{masked(crc32c_of(length)), kChecksumBytes}}) + example;
    example_crc_ = crc32c_of(example);
    stride_ = head_.size() + shape.record_bytes() + kChecksumBytes;
  }

  uint64_t size() const override { return stride_ * shape_.samples; }

  void fill(uint64_t offset, std::span<std::byte> out) override {
    for (uint64_t start = offset / stride_ * stride_; start < offset + out.size(); start += stride_) {
      const uint64_t checksum_at = start + stride_ - kChecksumBytes;
      const SteeredPayload image(shape_.seed, start + head_.size(), checksum_at, crc32c, example_crc_);
      overlay(head_, start, offset, out);
      image.fill(offset, out);
      overlay(little_endian({{masked(image.final_crc()), kChecksumBytes}}), checksum_at, offset, out);
    }
  }

 private:
  FileShape shape_;
  std::string head_;
  uint32_t example_crc_;
  uint64_t stride_;
};

/// Checks each length against its checksum.
class TfRecordCounter final : public RecordCounter {
 public:
  explicit TfRecordCounter(std::string path) : path_(std::move(path)) {}

  void take(uint64_t offset, std::span<const std::byte> bytes) override;
  void finish() override;
  uint64_t records() const override { return records_ - (next_record_ > size_ ? 1 : 0); }
  uint64_t record_end() const override { return next_record_; }

 private:
  /// A record's length, and the checksum of that.
  static constexpr uint64_t kRecordHeaderBytes = 12;

  void begin_record();

  std::string path_;
  std::string header_;        ///< of the next record, as far as it has come
  uint64_t next_record_ = 0;  ///< its offset
  uint64_t size_ = 0;
  uint64_t records_ = 0;
};

void TfRecordCounter::take(uint64_t offset, std::span<const std::byte> bytes) {
  const std::string_view text(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  size_ = offset + text.size();
  while (next_record_ + header_.size() < size_) {
    header_ += text.substr(next_record_ + header_.size() - offset, kRecordHeaderBytes - header_.size());
    if (header_.size() == kRecordHeaderBytes) begin_record();
  }
}

void TfRecordCounter::begin_record() {
  constexpr uint64_t kLongestRecord = uint64_t{1} << 48;
  const std::string_view length = std::string_view(header_).substr(0, 8);
  if (masked(crc32c_of(length)) != from_little_endian(std::string_view(header_).substr(8)) ||
      from_little_endian(length) > kLongestRecord) {
    reject_file(path_, records_ == 0 ? "is not an uncompressed TFRecord file"
                                     : fmt::format("is damaged: no record starts at byte {}", next_record_));
  }
  next_record_ += kRecordHeaderBytes + from_little_endian(length) + kChecksumBytes;
  ++records_;
  header_.clear();
}

void TfRecordCounter::finish() {
  if (records_ == 0) reject_file(path_, "is not a TFRecord file: it holds no record");
  if (next_record_ != size_)
    reject_file(path_, fmt::format("is truncated: it ends inside a record, at byte {}", format_count(size_)));
}

}  // namespace

Format tfrecord_format() {
  return {.name = "tfrecord",
          .other_extensions = {"tfrecords", "tfrec"},
          .access = Access::stream,
          .holds_many_samples = true,
          .file_bytes = [](const FileShape& shape) { return TfRecordContent(shape).size(); },
          .content = [](const FileShape& shape) -> std::unique_ptr<Content> {
            return std::make_unique<TfRecordContent>(shape);
          },
          .counter = [](std::string path) -> std::unique_ptr<RecordCounter> {
            return std::make_unique<TfRecordCounter>(std::move(path));
          }};
}

}  // namespace stoker::formats
