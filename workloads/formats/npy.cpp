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

/// What the header promises. Nothing for arrays of objects or structures, whose size it does not state.
std::optional<double> array_bytes(std::string_view header) {
  const auto type = text_between(header, "'descr': '", '\'');
  const auto shape = text_between(header, "'shape': (", ')');
  if (!type || !shape || type->size() < 3) return std::nullopt;
  std::vector<std::string> factors = split(*shape, ",");
  factors.emplace_back(type->substr(2));
  double bytes = (*type)[1] == 'U' ? 4 : 1;
  for (const std::string& text : factors) {
    uint64_t factor = 0;
    if (std::from_chars(text.data(), text.data() + text.size(), factor).ec != std::errc())
      return std::nullopt;
    bytes *= static_cast<double>(factor);
  }
  return bytes;
}

void check_npy_ends(const FileEnds& ends) {
  const std::string_view head = ends.head;
  if (head.size() < 12 || !head.starts_with("\x93NUMPY")) reject_file(ends.path, "is not an npy file");
  const size_t length_bytes = head[6] == 1 ? 2 : 4;
  const uint64_t header_end = 8 + length_bytes + from_little_endian(head.substr(8, length_bytes));
  const double promised =
      static_cast<double>(header_end) + array_bytes(head.substr(0, header_end)).value_or(0);
  if (promised > static_cast<double>(ends.size)) {
    reject_file(ends.path, fmt::format("is truncated: its header claims {:.0f} bytes, but it holds {}",
                                       promised, ends.size));
  }
}

}  // namespace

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
