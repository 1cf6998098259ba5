#include "workloads/modelload/safetensors.h"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <map>
#include <set>

#include "engine/base/error.h"
#include "engine/base/json.h"
#include "engine/base/random.h"
#include "engine/base/text.h"
#include "engine/base/units.h"
#include "engine/run/folder_check.h"

namespace stoker::modelload {
namespace {

/// The format's own limit.
constexpr uint64_t kLongestHeader = 100'000'000;
constexpr uint64_t kMostTensors = 2'000'000;
constexpr uint64_t kLengthBytes = 8;

[[noreturn]] void refuse_file(const std::string& path, const std::string& problem) {
  throw Refusal(fmt::format("{} {}.", printable(path), problem),
                "Download or copy the model again. A clone needs `git lfs pull`.");
}

std::string in_quotes(std::string_view name) { return "'" + printable(name.substr(0, 100)) + "'"; }

/// Walks JSON without building it: a mixture of experts has more keys than parse_json() allows.
class JsonWalk final : public nlohmann::json_sax<Json> {
 public:
  /// Gets each value with the keys that lead to it; a list's items have an empty one. An object or a list
  /// comes empty, before its contents.
  using Visit = std::function<void(const std::vector<std::string>& keys, const Json& value)>;

  JsonWalk(std::string path, Visit visit) : path_(std::move(path)), visit_(std::move(visit)) {}

  bool null() override { return take(nullptr); }
  bool boolean(bool value) override { return take(value); }
  bool number_integer(int64_t value) override { return take(value); }
  bool number_unsigned(uint64_t value) override { return take(value); }
  bool number_float(double value, const std::string& /*text*/) override { return take(value); }
  bool string(std::string& value) override { return take(std::move(value)); }
  bool binary(binary_t& /*value*/) override { return take(nullptr); }
  bool start_object(size_t /*size*/) override { return enter(Json::object()); }
  bool start_array(size_t /*size*/) override { return enter(Json::array()); }
  bool end_object() override { return leave(); }
  bool end_array() override { return leave(); }
  bool key(std::string& name) override {
    keys_.back() = std::move(name);
    return true;
  }
  bool parse_error(size_t position, const std::string& /*token*/, const Json::exception& /*error*/) override {
    refuse_file(path_, fmt::format("has JSON that breaks at its byte {}", format_count(position)));
  }

 private:
  bool take(const Json& value) {
    if (keys_.empty() && !value.is_object()) refuse_file(path_, "has JSON that is not an object");
    visit_(keys_, value);
    return true;
  }
  bool enter(const Json& empty) {
    if (keys_.size() == 16) refuse_file(path_, "has JSON that nests deeper than 16 levels");
    take(empty);
    keys_.emplace_back();
    return true;
  }
  bool leave() {
    keys_.pop_back();
    return true;
  }

  std::string path_;
  Visit visit_;
  std::vector<std::string> keys_;
};

void walk_json(const std::string& text, const std::string& path, const JsonWalk::Visit& visit) {
  JsonWalk walk(path, visit);
  Json::sax_parse(text, &walk);
}

/// A pipe would be waited on for ever, so only a regular file, or a link to one, has a size here.
uint64_t regular_size(const std::string& path) {
  std::error_code error;
  const uint64_t size = std::filesystem::file_size(path, error);
  if (error) refuse_file(path, path_exists(path) ? "is not a regular file" : "is missing");
  return size;
}

std::string header_of(const std::string& path, uint64_t size) {
  if (size < kLengthBytes) refuse_file(path, "is too short for a safetensors file");
  std::ifstream file(path, std::ios::binary);
  const auto next = [&](uint64_t length) {
    std::string bytes(length, '\0');
    if (file.read(bytes.data(), static_cast<std::streamsize>(length))) return bytes;
    const std::string reason = errno_text(errno);
    throw Refusal(fmt::format("cannot read {}: {}.", printable(path), reason),
                  "Check the file and its permissions.");
  };
  const std::string little_endian = next(kLengthBytes);
  uint64_t length = 0;
  for (size_t i = kLengthBytes; i-- > 0;) length = length << 8 | static_cast<uint8_t>(little_endian[i]);
  if (length > std::min(kLongestHeader, size - kLengthBytes)) {
    refuse_file(path, fmt::format("has {} bytes and states a header of {}, so it is no safetensors file",
                                  format_count(size), format_count(length)));
  }
  return next(length);
}

/// What a header says of one tensor.
struct Stated {
  uint64_t bits = 0;
  std::optional<std::vector<uint64_t>> shape;
  std::vector<uint64_t> offsets;
};

/// The first number in a type's name is its width, as in BF16 and F8_E4M3. 0 if it is no type.
uint64_t bits_of(const std::string& type) {
  if (type == "BOOL") return 8;
  const size_t digits = type.find_first_of("123456789");
  if (digits == std::string::npos) return 0;
  const int64_t bits = parse_integer(type.substr(digits, type.find('_') - digits)).value_or(0);
  return bits <= 128 ? bits : 0;
}

std::map<std::string, Stated> stated_tensors(const std::string& header, const std::string& path) {
  constexpr size_t kMostDimensions = 64;
  std::map<std::string, Stated> all;
  Stated* tensor = nullptr;
  walk_json(header, path, [&](const std::vector<std::string>& keys, const Json& value) {
    if (keys.empty() || keys[0] == "__metadata__") return;
    if (keys.size() == 1) {
      const auto [place, is_new] = all.try_emplace(keys[0]);
      if (!is_new) refuse_file(path, fmt::format("names the tensor {} twice", in_quotes(keys[0])));
      if (all.size() > kMostTensors) refuse_file(path, "has more than 2 million tensors");
      tensor = &place->second;
    } else if (keys[1] == "dtype") {
      tensor->bits = keys.size() == 2 && value.is_string() ? bits_of(value.get<std::string>()) : 0;
    } else if (keys[1] == "shape" || keys[1] == "data_offsets") {
      const bool is_shape = keys[1] == "shape";
      if (is_shape && !tensor->shape) tensor->shape.emplace();
      std::vector<uint64_t>& list = is_shape ? *tensor->shape : tensor->offsets;
      if (keys.size() == 2 ? !value.is_array()
                           : !value.is_number_unsigned() || list.size() == kMostDimensions)
        refuse_file(path, fmt::format("has a bad {} for {}", keys[1], in_quotes(keys[0])));
      if (keys.size() > 2) list.push_back(value.get<uint64_t>());
    }
  });
  return all;
}

Tensor checked_tensor(const std::string& name, const Stated& stated, const Shard& shard, uint64_t start) {
  if (stated.bits == 0 || !stated.shape || stated.offsets.size() != 2)
    refuse_file(shard.path,
                fmt::format("lacks a valid dtype, shape or data_offsets for {}", in_quotes(name)));
  const std::vector<uint64_t>& shape = *stated.shape;
  if (stated.offsets[0] > stated.offsets[1] || stated.offsets[1] > shard.bytes - start)
    refuse_file(shard.path,
                fmt::format("is cut short or broken: {} does not lie within it", in_quotes(name)));
  const uint64_t bytes = stated.offsets[1] - stated.offsets[0];
  uint64_t bits = stated.bits;
  bool overflows = false;
  for (const uint64_t extent : shape) overflows = __builtin_mul_overflow(bits, extent, &bits) || overflows;
  if (overflows || bits % 8 != 0 || bits / 8 != bytes)
    refuse_file(shard.path, fmt::format("gives {} a size that its shape does not have", in_quotes(name)));
  uint64_t rows = bytes == 0 || shape.empty() ? 1 : bits / stated.bits / shape.back();
  if (bytes % rows != 0) rows = 1;
  return {start + stated.offsets[0], rows, bytes / rows, split_of(name, shape.size())};
}

void check_cover(const Shard& shard) {
  std::vector<std::pair<uint64_t, uint64_t>> ranges;
  ranges.reserve(shard.tensors.size() + 1);
  for (const Tensor& tensor : shard.tensors)
    ranges.emplace_back(tensor.offset, tensor.rows * tensor.row_bytes);
  ranges.emplace_back(shard.bytes, 0);
  std::ranges::sort(ranges);
  uint64_t end = 0;
  for (const auto& [offset, bytes] : ranges) {
    if (offset != end) {
      refuse_file(shard.path,
                  fmt::format("has {} at byte {}", offset < end ? "tensors that overlap" : "a gap",
                              format_count(std::min(offset, end))));
    }
    end += bytes;
  }
}

Shard read_shard(const std::string& path, const std::vector<std::string>& expected) {
  Shard shard{.path = path, .bytes = regular_size(path)};
  const std::string header = header_of(path, shard.bytes);
  const uint64_t start = kLengthBytes + header.size();
  const std::map<std::string, Stated> stated = stated_tensors(header, path);
  shard.tensors.push_back({.row_bytes = start});
  for (const auto& [name, tensor] : stated)
    shard.tensors.push_back(checked_tensor(name, tensor, shard, start));
  check_cover(shard);
  for (const std::string& name : expected) {
    if (!stated.contains(name))
      refuse_file(path, fmt::format("lacks the tensor {}, which the index puts there", in_quotes(name)));
  }
  return shard;
}

/// Files, each with the tensors that it must have.
using Listing = std::map<std::string, std::vector<std::string>>;

Listing read_index(const std::string& path) {
  regular_size(path);
  Listing files;
  walk_json(read_file(path, kLongestHeader), path,
            [&](const std::vector<std::string>& keys, const Json& value) {
              if (keys.size() != 2 || keys[0] != "weight_map") return;
              const std::string name = value.is_string() ? value.get<std::string>() : "";
              if (name.empty() || name.find('/') != std::string::npos || name.find('\0') != std::string::npos)
                refuse_file(path, fmt::format("names no file of its own folder for {}", in_quotes(keys[1])));
              files[name].push_back(keys[1]);
            });
  if (files.empty()) refuse_file(path, "has no weight_map");
  return files;
}

Listing list_shards(const std::string& folder) {
  if (!is_folder(folder)) {
    throw Refusal(fmt::format("{} is not a folder.", printable(folder)),
                  "Name the folder that holds the model's .safetensors files.");
  }
  Listing files;
  std::vector<std::string> indexes;
  for (const std::string& name : list_folder(folder)) {
    if (name.starts_with('.')) continue;
    if (name == "model.safetensors.index.json") return read_index(join_path(folder, name));
    if (name.ends_with(".safetensors.index.json")) indexes.push_back(name);
    if (name.ends_with(".safetensors")) files.try_emplace(name);
  }
  if (indexes.size() == 1) return read_index(join_path(folder, indexes[0]));
  if (indexes.size() > 1) {
    throw Refusal(fmt::format("{} has the indexes of several models.", printable(folder)),
                  "Link the files of one into a folder of their own, and name that.");
  }
  if (files.empty()) {
    throw Refusal(fmt::format("{} has no .safetensors file that can be listed.", printable(folder)),
                  "Name the folder that holds them, and check its permissions.");
  }
  return files;
}

}  // namespace

OwnWeights read_safetensors(const std::string& folder) {
  OwnWeights own;
  std::set<std::string> targets;
  for (const auto& [name, expected] : list_shards(folder)) {
    const Shard& shard = own.shards.emplace_back(read_shard(join_path(folder, name), expected));
    require_one_storage(folder, shard.path);
    if (!targets.insert(absolute_path(shard.path)).second) {
      throw Refusal(fmt::format("{} and another shard are one file.", printable(shard.path)),
                    "Remove the link, or add an index that names the model's files.");
    }
    own.bytes += shard.bytes;
    own.tensors += shard.tensors.size() - 1;
    if (own.tensors > kMostTensors) refuse_file(folder, "has more than 2 million tensors");
    for (const Tensor& tensor : shard.tensors) {
      for (const uint64_t part :
           {tensor.offset, tensor.rows, tensor.row_bytes, static_cast<uint64_t>(tensor.split)})
        own.digest = derive_seed(own.digest, part);
    }
  }
  return own;
}

}  // namespace stoker::modelload
