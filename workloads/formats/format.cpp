#include "workloads/formats/format.h"

#include <fmt/core.h>

#include "engine/base/error.h"
#include "engine/base/text.h"

namespace stoker::formats {
namespace {

const std::vector<Format>& all_formats() {
  static const std::vector<Format> formats = {npz_format(), jpeg_format()};
  return formats;
}

}  // namespace

std::vector<std::string> format_names() {
  std::vector<std::string> names;
  for (const Format& format : all_formats()) names.push_back(format.name);
  return names;
}

const Format& find_format(const std::string& name) {
  for (const Format& format : all_formats()) {
    if (format.name == name) return format;
  }
  throw Refusal(fmt::format("unknown format '{}'.", printable(name)), suggest(name, format_names()));
}

}  // namespace stoker::formats
