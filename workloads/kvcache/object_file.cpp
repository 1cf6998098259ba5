#include "workloads/kvcache/object_file.h"

#include <fmt/core.h>

#include <algorithm>
#include <cinttypes>
#include <cstdio>
#include <cstring>

#include "engine/base/data_generator.h"
#include "engine/base/random.h"
#include "engine/base/units.h"

namespace stoker::kvcache {

std::optional<ObjectFile> ObjectFile::from_name(const std::string& name) {
  uint64_t owner = 0;
  uint64_t serial = 0;
  uint64_t bytes = 0;
  if (std::sscanf(name.c_str(), "kv_%16" SCNx64 "_%18" SCNu64 "_%18" SCNu64, &owner, &serial, &bytes) != 3)
    return std::nullopt;
  const ObjectFile file(owner, serial, bytes);
  return file.name() == name ? std::optional(file) : std::nullopt;
}

std::string ObjectFile::name() const {
  return fmt::format("kv_{:016x}_{}_{}.npy", owner_, serial_, payload_bytes_);
}

std::string ObjectFile::header() const {
  using namespace std::string_view_literals;
  constexpr std::string_view kVersion1With118Bytes = "\x93NUMPY\x01\x00\x76\x00"sv;
  std::string text(kVersion1With118Bytes);
  text += fmt::format("{{'descr': '<f2', 'fortran_order': False, 'shape': ({},), }}", payload_bytes_ / 2);
  text.resize(kHeaderBytes - 1, ' ');
  return text + '\n';
}

void ObjectFile::fill(uint64_t offset, std::span<std::byte> out) {
  generate_data(derive_seed(owner_, serial_), offset, out);
  if (offset >= kHeaderBytes) return;
  const std::string text = header();
  std::memcpy(out.data(), text.data() + offset, std::min<size_t>(out.size(), kHeaderBytes - offset));
}

uint64_t footprint_of(uint64_t payload_bytes) {
  return round_up(ObjectFile::kHeaderBytes + payload_bytes, 4 * kKiB);
}

}  // namespace stoker::kvcache
