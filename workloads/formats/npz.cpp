// A stored zip of x.npy (the records) and y.npy (their labels), laid out as numpy.savez does.
#include "workloads/formats/format.h"
#include "workloads/formats/npy_header.h"
#include "workloads/formats/steered_payload.h"

namespace stoker::formats {
namespace {

constexpr uint64_t kZipLimit = 0xFFFFFFFF;
constexpr uint64_t kZipVersion = 45;
constexpr uint64_t kZipDate = 0x21;  // 1980-01-01, so that equal seeds give equal files.
constexpr uint64_t kLocalHeaderBytes = 30 + 5 + 20;
constexpr uint64_t kDirectoryBytes = 2 * (46 + 5) + 22;
constexpr uint64_t kZip64Bytes = 2 * 28 + 56 + 20;

struct ZipMember {
  std::string_view name;
  uint64_t offset;
  uint64_t size;
  uint32_t crc;
};

std::string local_header(const ZipMember& member) {
  const uint64_t size = std::min(member.size, kZipLimit);
  return "PK\x03\x04" +
         little_endian({{kZipVersion, 2},
                        {0, 2},
                        {0, 2},
                        {0, 2},
                        {kZipDate, 2},
                        {member.crc, 4},
                        {size, 4},
                        {size, 4},
                        {member.name.size(), 2},
                        {20, 2}}) +
         std::string(member.name) + little_endian({{1, 2}, {16, 2}, {member.size, 8}, {member.size, 8}});
}

std::string directory_entry(const ZipMember& member, bool zip64) {
  const std::string extra =
      zip64 ? little_endian({{1, 2}, {24, 2}, {member.size, 8}, {member.size, 8}, {member.offset, 8}}) : "";
  const uint64_t size = zip64 ? kZipLimit : member.size;
  constexpr uint64_t kOwnerMayReadAndWrite = 0600U << 16;
  return "PK\x01\x02" +
         little_endian({{0x0300 | kZipVersion, 2},
                        {kZipVersion, 2},
                        {0, 2},
                        {0, 2},
                        {0, 2},
                        {kZipDate, 2},
                        {member.crc, 4},
                        {size, 4},
                        {size, 4},
                        {member.name.size(), 2},
                        {extra.size(), 2},
                        {0, 6},
                        {kOwnerMayReadAndWrite, 4},
                        {zip64 ? kZipLimit : member.offset, 4}}) +
         std::string(member.name) + extra;
}

std::string zip_directory(const ZipMember& first, const ZipMember& second, uint64_t offset) {
  const bool zip64 = offset >= kZipLimit;
  std::string text = directory_entry(first, zip64) + directory_entry(second, zip64);
  const uint64_t size = text.size();
  if (zip64) {
    text +=
        "PK\x06\x06" +
        little_endian(
            {{44, 8}, {kZipVersion, 2}, {kZipVersion, 2}, {0, 8}, {2, 8}, {2, 8}, {size, 8}, {offset, 8}});
    text += "PK\x06\x07" + little_endian({{0, 4}, {offset + size, 8}, {1, 4}});
  }
  return text + "PK\x05\x06" +
         little_endian({{0, 4}, {2, 2}, {2, 2}, {size, 4}, {std::min(offset, kZipLimit), 4}, {0, 2}});
}

constexpr uint64_t kRecordsStart = kLocalHeaderBytes + kNpyHeaderBytes;
uint64_t records_end(const FileShape& shape) { return kRecordsStart + shape.record_bytes() * shape.samples; }
uint64_t labels_end(const FileShape& shape) { return records_end(shape) + kRecordsStart + 8 * shape.samples; }

uint64_t npz_bytes(const FileShape& shape) {
  return labels_end(shape) + kDirectoryBytes + (labels_end(shape) >= kZipLimit ? kZip64Bytes : 0);
}

uint32_t crc_of_text(const std::string& text) { return zip_crc32(0, std::as_bytes(std::span(text))); }

class NpzContent final : public Content {
 public:
  explicit NpzContent(const FileShape& shape)
      : size_(npz_bytes(shape)),
        head_(npy_header("|u1", {shape.height, shape.width, shape.samples})),
        records_(shape.seed, kRecordsStart, records_end(shape), zip_crc32, crc_of_text(head_)) {
    const std::string labels = npy_header("<i8", {shape.samples}) + std::string(8 * shape.samples, '\0');
    const ZipMember x{"x.npy", 0, records_end(shape) - kLocalHeaderBytes, records_.final_crc()};
    const ZipMember y{"y.npy", records_end(shape), labels.size(), crc_of_text(labels)};
    head_.insert(0, local_header(x));
    tail_ = local_header(y) + labels + zip_directory(x, y, labels_end(shape));
  }

  uint64_t size() const override { return size_; }

  void fill(uint64_t offset, std::span<std::byte> out) override {
    overlay(head_, 0, offset, out);
    records_.fill(offset, out);
    overlay(tail_, size_ - tail_.size(), offset, out);
  }

 private:
  uint64_t size_;
  std::string head_;
  SteeredPayload records_;
  std::string tail_;
};

void check_zip_ends(const FileEnds& ends) {
  constexpr size_t kEndRecordBytes = 22;
  if (!ends.head.starts_with("PK\x03\x04")) reject_file(ends.path, "is not an npz file");
  const std::string_view tail = ends.tail;
  const size_t at = tail.size() < kEndRecordBytes ? std::string::npos
                                                  : tail.rfind("PK\x05\x06", tail.size() - kEndRecordBytes);
  if (at == std::string::npos) reject_file(ends.path, "is truncated: its zip directory is missing");
  const uint64_t size = from_little_endian(tail.substr(at + 12, 4));
  const uint64_t offset = from_little_endian(tail.substr(at + 16, 4));
  if (offset != kZipLimit && size != kZipLimit && offset + size > ends.size)
    reject_file(ends.path, "claims a zip directory beyond its end");
}

}  // namespace

Format npz_format() {
  return {.name = "npz",
          .holds_many_samples = true,
          .file_bytes = npz_bytes,
          .content = [](const FileShape& shape) -> std::unique_ptr<Content> {
            return std::make_unique<NpzContent>(shape);
          },
          .checker = [](std::string path) { return make_ends_checker(std::move(path), check_zip_ends); }};
}

}  // namespace stoker::formats
