#include "workloads/formats/format.h"

#include <fmt/core.h>

#include <algorithm>

#include "engine/base/error.h"
#include "engine/base/text.h"

namespace stoker::formats {
namespace {

/// Nothing is decoded in a run, so any file can be a sample.
Format read_only_format(std::string name) {
  return {.name = std::move(name), .file_bytes = [](const FileShape& shape) { return shape.record_bytes(); }};
}

const std::vector<Format>& all_formats() {
  static const std::vector<Format> formats = {npz_format(),
                                              jpeg_format(),
                                              npy_format(),
                                              hdf5_format(),
                                              tfrecord_format(),
                                              parquet_format(),
                                              tar_format(),
                                              indexed_binary_format(),
                                              mmap_indexed_binary_format(),
                                              read_only_format("png"),
                                              read_only_format("csv"),
                                              read_only_format("raw")};
  return formats;
}

}  // namespace

std::vector<std::string> format_names() {
  std::vector<std::string> names;
  for (const Format& format : all_formats()) names.push_back(format.name);
  return names;
}

const Format& find_format(const std::string& name) {
  const auto format = std::ranges::find(all_formats(), name, &Format::name);
  if (format == all_formats().end())
    throw Refusal(fmt::format("unknown format '{}'.", printable(name)), suggest(name, format_names()));
  if (format->file_bytes == nullptr) {
    throw Refusal(fmt::format("this Stoker was built without the format {}.", name),
                  "Build it with -DSTOKER_HDF5=ON, or choose another dataset.format.");
  }
  return *format;
}

std::string_view without_shard_number(std::string_view name) {
  const auto strip_number = [](std::string_view text, std::string_view before) {
    const std::string_view rest = text.substr(0, text.find_last_not_of("0123456789") + 1);
    return rest.size() < text.size() && rest.ends_with(before) ? rest.substr(0, rest.size() - before.size())
                                                               : std::string_view();
  };
  const std::string_view bare = strip_number(strip_number(name, "-of-"), "-");
  return bare.empty() ? name : bare;
}

const Format* format_of_file(std::string_view name) {
  name = without_shard_number(name);
  const size_t dot = name.rfind('.');
  if (dot == std::string_view::npos) return nullptr;
  const std::string extension = lower(name.substr(dot + 1));
  for (const Format& format : all_formats()) {
    if (format.name == extension || std::ranges::count(format.other_extensions, extension) > 0)
      return &format;
  }
  return nullptr;
}

}  // namespace stoker::formats
