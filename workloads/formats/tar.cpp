// WebDataset's shards: tar files in which the neighbouring members of one name are a sample.
#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <utility>

#include "engine/base/data_generator.h"
#include "engine/base/text.h"
#include "engine/base/units.h"
#include "workloads/formats/bytes.h"
#include "workloads/formats/format.h"

namespace stoker::formats {
namespace {

constexpr uint64_t kTarBlock = 512;
constexpr ByteRange kTarName{0, 100};
constexpr ByteRange kTarSize{124, 12};
constexpr ByteRange kTarChecksum{148, 8};
constexpr size_t kTarType = 156;
constexpr ByteRange kTarMagic{257, 6};
constexpr ByteRange kTarPrefix{345, 155};
/// Marks a number that is too large for its field in octal.
constexpr char kTarBinaryNumber = '\x80';

std::string_view tar_field(std::string_view header, ByteRange field) {
  return header.substr(field.offset, field.length);
}

std::string_view up_to_null(std::string_view text) { return text.substr(0, text.find('\0')); }

/// The checksum's own field counts as spaces.
uint64_t tar_checksum(std::string_view header) {
  uint64_t sum = kTarChecksum.length * ' ';
  for (const char byte : header) sum += static_cast<unsigned char>(byte);
  for (const char byte : tar_field(header, kTarChecksum)) sum -= static_cast<unsigned char>(byte);
  return sum;
}

std::optional<uint64_t> tar_number(std::string_view field) {
  uint64_t value = 0;
  if (field.front() == kTarBinaryNumber) {
    for (const char byte : field.substr(1)) {
      if (value >> 48 != 0) return std::nullopt;
      value = value << 8 | static_cast<unsigned char>(byte);
    }
    return value;
  }
  for (const char digit : up_to_null(field)) {
    if (digit == ' ') continue;
    if (digit < '0' || digit > '7') return std::nullopt;
    value = value * 8 + static_cast<uint64_t>(digit - '0');
  }
  return value;
}

uint64_t tar_stride(const FileShape& shape) { return kTarBlock + round_up(shape.record_bytes(), kTarBlock); }

/// Two empty blocks end it.
uint64_t tar_bytes(const FileShape& shape) { return tar_stride(shape) * shape.samples + 2 * kTarBlock; }

class TarContent final : public Content {
 public:
  explicit TarContent(const FileShape& shape) : shape_(shape), header_(kTarBlock, '\0') {
    std::string size = fmt::format("{:011o}", shape.record_bytes());
    if (size.size() >= kTarSize.length) {
      size = little_endian({{shape.record_bytes(), 8}, {0, 3}}) + kTarBinaryNumber;
      std::ranges::reverse(size);
    }
    // The mode, the owner, the group, the size, the time, the type, and the format with its version.
    put(100, "0000444");
    put(108, "0000000");
    put(116, "0000000");
    put(kTarSize.offset, size);
    put(136, "00000000000");
    put(kTarType, "0");
    put(kTarMagic.offset, "ustar");
    put(263, "00");
  }

  uint64_t size() const override { return tar_bytes(shape_); }

  void fill(uint64_t offset, std::span<std::byte> out) override {
    static const std::string zeros(2 * kTarBlock, '\0');
    const uint64_t stride = tar_stride(shape_);
    const std::string_view padding(zeros.data(), stride - kTarBlock - shape_.record_bytes());
    generate_data(shape_.seed, offset, out);
    const uint64_t end = std::min(shape_.samples, divide_up(offset + out.size(), stride));
    for (uint64_t sample = offset / stride; sample < end; ++sample) {
      put(kTarName.offset, fmt::format("{:016x}_{:010}.bin", shape_.seed, sample));
      put(kTarChecksum.offset, fmt::format("{:06o}{} ", tar_checksum(header_), '\0'));
      overlay(header_, sample * stride, offset, out);
      overlay(padding, (sample + 1) * stride - padding.size(), offset, out);
    }
    overlay(zeros, stride * shape_.samples, offset, out);
  }

 private:
  void put(size_t at, std::string_view text) { header_.replace(at, text.size(), text); }

  FileShape shape_;
  std::string header_;
};

/// What a member's name has before its extensions. Empty for a member that WebDataset skips.
std::string_view sample_key(std::string_view name) {
  const std::string_view top = name.substr(0, name.find('/'));
  if (top.size() >= 4 && top.starts_with("__") && top.ends_with("__")) return {};
  const size_t base = name.rfind('/') + 1;
  const size_t dot = name.find('.', base);
  return dot == std::string_view::npos || dot == base ? std::string_view() : name.substr(0, dot);
}

/// Goes from header to header. As in WebDataset, a sample is whole once the next one begins.
class TarCounter final : public RecordCounter {
 public:
  explicit TarCounter(std::string path) : path_(std::move(path)) {}

  void take(uint64_t offset, std::span<const std::byte> bytes) override {
    const std::string_view text(reinterpret_cast<const char*>(bytes.data()), bytes.size());
    size_ = offset + text.size();
    while (!ended_ && next_ + part_.size() < size_) {
      part_ += text.substr(next_ + part_.size() - offset, wanted_ - part_.size());
      if (part_.size() < wanted_) return;
      extension_type_ == 0 ? read_header() : read_extension();
      part_.clear();
    }
  }

  void finish() override {
    if (next_ == 0 && !ended_) reject_file(path_, "is not a tar file: it is shorter than a header");
    if (!ended_ && (next_ != size_ || extension_type_ != 0))
      reject_file(path_,
                  fmt::format("is truncated: it ends inside a member, at byte {}", format_count(size_)));
    if (begun_ == 0) reject_file(path_, "is not a WebDataset shard: no member has a name like key.jpg");
    finished_ = true;
  }

  uint64_t records() const override { return finished_ || begun_ == 0 ? begun_ : begun_ - 1; }
  uint64_t record_end() const override { return ended_ ? 0 : next_ + wanted_; }

 private:
  static constexpr uint64_t kLongestMember = uint64_t{1} << 56;

  [[noreturn]] void reject_part() const {
    reject_file(path_, next_ == 0 ? "is not an uncompressed tar file"
                                  : fmt::format("is damaged: no header starts at byte {}", next_));
  }

  void read_header() {
    ended_ = part_.find_first_not_of('\0') == std::string::npos;
    if (ended_) return;
    const std::optional<uint64_t> size = tar_number(tar_field(part_, kTarSize));
    if (!size || tar_number(tar_field(part_, kTarChecksum)) != tar_checksum(part_)) reject_part();
    const char type = part_[kTarType];
    const bool is_extension = type == 'x' || type == 'L';
    if (is_extension && *size > kMiB) reject_part();
    next_ += kTarBlock;
    if (is_extension && *size > 0) {
      extension_type_ = type;
      wanted_ = *size;
    } else if (type == 'K' || type == 'g' || is_extension) {
      next_ += round_up(*size, kTarBlock);
    } else {
      read_member(type, std::exchange(long_size_, std::nullopt).value_or(*size));
    }
  }

  void read_member(char type, uint64_t size) {
    std::string name = std::exchange(long_name_, {});
    if (name.empty()) {
      // GNU's own headers have other things there.
      if (up_to_null(tar_field(part_, kTarMagic)) == "ustar") name = up_to_null(tar_field(part_, kTarPrefix));
      name.append(name.empty() ? "" : "/").append(up_to_null(tar_field(part_, kTarName)));
    }
    // Links, devices and folders have no data.
    if (type < '1' || type > '6') next_ += round_up(size, kTarBlock);
    const std::string_view key = sample_key(name);
    if ((type != '0' && type != '\0' && type != '7' && type != 'S') || key.empty() || key == key_) return;
    key_ = key;
    ++begun_;
  }

  /// GNU's long name, or pax's lines of "LENGTH KEY=VALUE". They describe the next member.
  void read_extension() {
    if (extension_type_ == 'L') long_name_ = up_to_null(part_);
    for (std::string_view rest = part_; extension_type_ == 'x' && !rest.empty() && rest[0] != '\0';) {
      const size_t digits = rest.find(' ');
      const auto length = static_cast<size_t>(parse_integer(std::string(rest.substr(0, digits))).value_or(0));
      if (digits == std::string_view::npos || length < digits + 2 || length > rest.size()) reject_part();
      const std::string_view line = rest.substr(digits + 1, length - digits - 2);
      if (line.starts_with("path=")) long_name_ = line.substr(5);
      if (line.starts_with("size=")) {
        long_size_ = static_cast<uint64_t>(parse_integer(std::string(line.substr(5))).value_or(-1));
        if (long_size_ > kLongestMember) reject_part();
      }
      rest.remove_prefix(length);
    }
    next_ += round_up(wanted_, kTarBlock);
    wanted_ = kTarBlock;
    extension_type_ = 0;
  }

  std::string path_;
  std::string part_;   ///< the next header or extension, as far as it has come
  uint64_t next_ = 0;  ///< its offset
  uint64_t wanted_ = kTarBlock;
  char extension_type_ = 0;  ///< 0 if the part is a header
  std::string long_name_;
  std::optional<uint64_t> long_size_;
  std::string key_;
  uint64_t begun_ = 0;  ///< samples
  uint64_t size_ = 0;
  bool ended_ = false;
  bool finished_ = false;
};

}  // namespace

Format tar_format() {
  return {.name = "tar",
          .access = Access::shards,
          .holds_many_samples = true,
          .has_square_records = false,
          .file_bytes = tar_bytes,
          .content = [](const FileShape& shape) -> std::unique_ptr<Content> {
            return std::make_unique<TarContent>(shape);
          },
          .counter = [](std::string path) -> std::unique_ptr<RecordCounter> {
            return std::make_unique<TarCounter>(std::move(path));
          }};
}

}  // namespace stoker::formats
