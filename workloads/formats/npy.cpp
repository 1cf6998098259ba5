// One array of height × width × samples bytes, as numpy.save writes it.
#include <charconv>
#include <optional>

#include "engine/base/data_generator.h"
#include "engine/base/text.h"
#include "workloads/formats/format.h"
#include "workloads/formats/npy_header.h"

namespace stoker::formats {
namespace {

uint64_t npy_bytes(const FileShape& shape) { return kNpyHeaderBytes + shape.record_bytes() * shape.samples; }

class NpyContent final : public Content {
 public:
  explicit NpyContent(const FileShape& shape)
      : seed_(shape.seed),
        size_(npy_bytes(shape)),
        header_(npy_header("|u1", {shape.height, shape.width, shape.samples})) {}
  uint64_t size() const override { return size_; }

  void fill(uint64_t offset, std::span<std::byte> out) override {
    generate_data(seed_, offset, out);
    overlay(header_, 0, offset, out);
  }

 private:
  uint64_t seed_;
  uint64_t size_;
  std::string header_;
};

std::optional<std::string_view> text_between(std::string_view text, std::string_view opener, char closer) {
  const size_t start = text.find(opener);
  const size_t end = start == std::string_view::npos ? start : text.find(closer, start + opener.size());
  if (end == std::string_view::npos) return std::nullopt;
  return text.substr(start + opener.size(), end - start - opener.size());
}

/// Nothing unless the text starts with a number.
std::optional<uint64_t> leading_number(std::string_view text) {
  uint64_t number = 0;
  if (std::from_chars(text.data(), text.data() + text.size(), number).ec != std::errc()) return std::nullopt;
  return number;
}

/// What the header promises; 0 for arrays of objects or structures, whose size it does not state.
double array_bytes(const NpyDescription& array) {
  if (array.type.size() < 3 || !array.shape) return 0;
  auto bytes = static_cast<double>(leading_number(std::string_view(array.type).substr(2)).value_or(0));
  for (const uint64_t extent : *array.shape) bytes *= static_cast<double>(extent);
  return array.type[1] == 'U' ? 4 * bytes : bytes;
}

void check_npy_ends(const FileEnds& ends) {
  const std::string_view head = ends.head;
  if (head.size() < 12 || !head.starts_with("\x93NUMPY")) reject_file(ends.path, "is not an npy file");
  const size_t length_bytes = head[6] == 1 ? 2 : 4;
  const uint64_t header_end = 8 + length_bytes + from_little_endian(head.substr(8, length_bytes));
  const double promised =
      static_cast<double>(header_end) + array_bytes(describe_npy(head.substr(0, header_end)));
  if (promised > static_cast<double>(ends.size)) {
    reject_file(ends.path, fmt::format("is truncated: its header claims {:.0f} bytes, but it holds {}",
                                       promised, ends.size));
  }
}

}  // namespace

NpyDescription describe_npy(std::string_view header) {
  const std::string text = replace_all(std::string(header), " ", "");
  NpyDescription array{.type = std::string(text_between(text, "'descr':'", '\'').value_or("")),
                       .is_row_major = text.find("'fortran_order':False") != std::string::npos};
  const auto extents = text_between(text, "'shape':(", ')');
  if (!extents) return array;
  std::vector<uint64_t> shape;
  for (const std::string& word : split(*extents, ",")) {
    const std::optional<uint64_t> extent = leading_number(word);
    if (!extent) return array;
    shape.push_back(*extent);
  }
  array.shape = std::move(shape);
  return array;
}

Format npy_format() {
  return {.name = "npy",
          .holds_many_samples = true,
          .file_bytes = npy_bytes,
          .content = [](const FileShape& shape) -> std::unique_ptr<Content> {
            return std::make_unique<NpyContent>(shape);
          },
          .checker = [](std::string path) { return make_ends_checker(std::move(path), check_npy_ends); }};
}

}  // namespace stoker::formats
