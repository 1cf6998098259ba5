#pragma once

#include <fmt/format.h>

#include <optional>
#include <string>
#include <vector>

#include "workloads/formats/bytes.h"

namespace stoker::formats {

/// What numpy pads the header of an array of up to three dimensions to.
inline constexpr uint64_t kNpyHeaderBytes = 128;

/// `type` is such as "|u1".
inline std::string npy_header(std::string_view type, const std::vector<uint64_t>& shape) {
  constexpr uint64_t kPreamble = 10;
  std::string header = std::string("\x93NUMPY\x01\x00", 8) +
                       little_endian({{kNpyHeaderBytes - kPreamble, 2}}) +
                       fmt::format("{{'descr': '{}', 'fortran_order': False, 'shape': ({}{}), }}", type,
                                   fmt::join(shape, ", "), shape.size() == 1 ? "," : "");
  header.resize(kNpyHeaderBytes - 1, ' ');
  return header + "\n";
}

/// What a header's dictionary says. A part that it lacks, or that is no plain type, is empty.
struct NpyDescription {
  std::string type;
  std::optional<std::vector<uint64_t>> shape;
  bool is_row_major = false;
};
NpyDescription describe_npy(std::string_view header);

}  // namespace stoker::formats
