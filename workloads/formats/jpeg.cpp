// A real JPEG of exactly the record's size: one grey 8 × 8 block, padded by comments of random bytes.
// Nothing is decoded in a run, so only the size and the incompressibility matter to storage.
#include "engine/base/data_generator.h"
#include "engine/base/units.h"
#include "workloads/formats/bytes.h"
#include "workloads/formats/format.h"

namespace stoker::formats {
namespace {

using namespace std::string_literals;

constexpr uint64_t kCommentHeader = 4;
constexpr uint64_t kLongestComment = 2 + 0xFFFF;

std::string jpeg_segment(char marker, const std::string& body) {
  const size_t length = body.size() + 2;
  return "\xFF"s + marker + static_cast<char>(length >> 8) + static_cast<char>(length) + body;
}

const std::string& jpeg_head() {
  // Each Huffman table has one code, of one bit, for the symbol 0: "no difference" and "end of block".
  static const std::string one_code = "\x01"s + std::string(16, '\0');
  static const std::string head = "\xFF\xD8"s + jpeg_segment('\xE0', "JFIF\0\x01\x01\0\0\x01\0\x01\0\0"s) +
                                  jpeg_segment('\xDB', "\0"s + std::string(64, '\x01')) +
                                  jpeg_segment('\xC0', "\x08\0\x08\0\x08\x01\x01\x11\0"s) +
                                  jpeg_segment('\xC4', "\0"s + one_code + "\x10" + one_code);
  return head;
}

const std::string& jpeg_tail() {
  static const std::string tail = jpeg_segment('\xDA', "\x01\x01\0\0\x3F\0"s) + "\x3F\xFF\xD9";
  return tail;
}

uint64_t jpeg_bytes(const FileShape& shape) {
  constexpr uint64_t kSmallest = 256;
  return std::max(shape.record_bytes(), kSmallest);
}

class JpegContent final : public Content {
 public:
  explicit JpegContent(const FileShape& shape) : seed_(shape.seed), size_(jpeg_bytes(shape)) {}
  uint64_t size() const override { return size_; }

  void fill(uint64_t offset, std::span<std::byte> out) override {
    generate_data(seed_, offset, out);
    const uint64_t start = jpeg_head().size();
    const uint64_t padding = size_ - start - jpeg_tail().size();
    // Comments of nearly equal length, so that none is too short to hold its own header.
    const uint64_t comments = divide_up(padding, kLongestComment);
    const auto start_of = [&](uint64_t comment) {
      return start + static_cast<uint64_t>(__uint128_t{padding} * comment / comments);
    };
    for (uint64_t comment =
             (std::max(offset, start + kCommentHeader) - start - kCommentHeader) / kLongestComment;
         comment < comments && start_of(comment) < offset + out.size(); ++comment) {
      const uint64_t length = start_of(comment + 1) - start_of(comment) - 2;
      overlay("\xFF\xFE"s + static_cast<char>(length >> 8) + static_cast<char>(length), start_of(comment),
              offset, out);
    }
    overlay(jpeg_head(), 0, offset, out);
    overlay(jpeg_tail(), size_ - jpeg_tail().size(), offset, out);
  }

 private:
  uint64_t seed_;
  uint64_t size_;
};

}  // namespace

Format jpeg_format() {
  return {.name = "jpeg",
          .other_extensions = {"jpg"},
          .file_bytes = jpeg_bytes,
          .content = [](const FileShape& shape) -> std::unique_ptr<Content> {
            return std::make_unique<JpegContent>(shape);
          }};
}

}  // namespace stoker::formats
