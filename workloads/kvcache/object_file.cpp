#include "workloads/kvcache/object_file.h"

#include <fmt/core.h>

#include <cinttypes>
#include <cstdio>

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

void ObjectFile::fill(uint64_t offset, std::span<std::byte> out) {
  generate_data(derive_seed(owner_, serial_), offset, out);
  if (offset < kHeaderBytes)
    formats::overlay(formats::npy_header("<f2", {payload_bytes_ / 2}), 0, offset, out);
}

uint64_t footprint_of(uint64_t payload_bytes) {
  return round_up(ObjectFile::kHeaderBytes + payload_bytes, 4 * kKiB);
}

}  // namespace stoker::kvcache
