#include "engine/base/json.h"

#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <utility>
#include <vector>

#include "engine/base/error.h"
#include "engine/base/files.h"
#include "engine/base/large_json.h"
#include "engine/base/text.h"
#include "engine/base/units.h"

namespace stoker {
namespace {

constexpr const char* kJsonFix = "Restore the file from a copy, or move it away.";

struct JsonLimits {
  uint64_t file_bytes;
  uint64_t values;
  uint64_t string_bytes;
  uint64_t copies;  ///< of the tree that its readers hold at once
};
/// Results and the like, of which thousands are read at once.
constexpr JsonLimits kSmallJson = {64 * kMiB, 2'000'000, kMiB, 4};
constexpr JsonLimits kLargeJson = {kGiB, kGiB, kGiB, 2};

/// Running out of memory within the library aborts, since it allocates even to free a tree. So the kernel is
/// asked first: a mapping that is never touched costs nothing, and meets every limit but a container's.
bool has_memory_for(uint64_t bytes) {
  if (bytes < 16 * kMiB) return true;
  const auto container = parse_integer(try_read_file("/sys/fs/cgroup/memory.max").value_or(""));
  if (container && std::cmp_greater(bytes, *container)) return false;
  void* room = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  return room != MAP_FAILED && munmap(room, bytes) == 0;
}

/// The position of the quote that closes the string which opens at `at`.
size_t end_of_json_string(std::string_view text, size_t at) {
  for (++at; at < text.size() && text[at] != '"'; ++at) at += text[at] == '\\' ? 1 : 0;
  return at;
}

/// Copying or printing a value recurses, each key is compared with those before it, and a tree takes many
/// times the memory of its text. So all of these are bounded before anything is built.
void check_json_shape(std::string_view text, std::string_view source, const JsonLimits& limits) {
  constexpr size_t kDeepest = 64;
  constexpr uint64_t kMostKeys = 20'000;
  // A list has up to twice the room of its items, and a string, a list or a key has a block of its own.
  constexpr uint64_t kValueBytes = 2 * sizeof(Json);
  constexpr uint64_t kBlockBytes = 64;
  const auto refuse = [&](const std::string& problem) {
    throw Refusal(fmt::format("{} {}.", source, problem), kJsonFix);
  };
  std::vector<uint64_t> keys;  // of each open object or array
  uint64_t values = 0;
  uint64_t comparisons = 0;
  uint64_t tree_bytes = 0;
  for (size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    if (c == '"') {
      const size_t start = std::exchange(at, end_of_json_string(text, at));
      if (at - start > limits.string_bytes)
        refuse("has a text longer than the limit of " +
               format_bytes(static_cast<double>(limits.string_bytes)));
      tree_bytes += kBlockBytes + at - start;
    } else if (c == '[' || c == '{') {
      keys.push_back(0);
      if (keys.size() > kDeepest) refuse("nests deeper than 64 levels");
      tree_bytes += kBlockBytes;
    } else if (c == ':' && !keys.empty()) {
      comparisons += ++keys.back();
      if (keys.back() > kMostKeys) refuse("has more than the limit of 20,000 keys in an object");
      if (comparisons > kMostKeys * kMostKeys + 64 * values)
        refuse("has too many objects of thousands of keys");
    } else if ((c == ']' || c == '}') && !keys.empty()) {
      keys.pop_back();
    }
    if ((c == ',' || c == '[') && ++values > limits.values)
      refuse(fmt::format("has more than the limit of {} values", format_count(limits.values)));
  }
  const uint64_t needed = (tree_bytes + values * kValueBytes) * limits.copies;
  if (!has_memory_for(needed)) {
    refuse(fmt::format("would take {} of memory to read, which is more than this process may have",
                       format_bytes(static_cast<double>(needed))));
  }
}

Json parse_json_within(std::string_view text, std::string_view source, const JsonLimits& limits) {
  check_json_shape(text, source, limits);
  try {
    return Json::parse(text);
  } catch (const Json::exception& error) {
    const std::string_view reason = error.what();
    throw Refusal(
        fmt::format("{} is not valid JSON: {}.", source, printable(reason.substr(reason.find(']') + 2, 160))),
        kJsonFix);
  }
}

Json read_json_within(const std::string& path, const JsonLimits& limits) {
  // A pipe would be waited on for ever, and a device read without end.
  if (struct stat status{}; stat(path.c_str(), &status) == 0 && !S_ISREG(status.st_mode))
    throw Refusal(fmt::format("{} is not a regular file.", path), kJsonFix);
  return parse_json_within(read_file(path, limits.file_bytes), path, limits);
}

}  // namespace

Json parse_json(std::string_view text, std::string_view source) {
  return parse_json_within(text, source, kLargeJson);
}

Json read_json_file(const std::string& path) { return read_json_within(path, kSmallJson); }

Json read_large_json_file(const std::string& path) { return read_json_within(path, kLargeJson); }

std::string dump_json(const Json& json, int indent) {
  return json.dump(indent, ' ', false, Json::error_handler_t::replace);
}

const Json& lookup(const Json& json, std::string_view dotted_path) {
  static const Json kMissing;
  const Json* node = &json;
  while (!dotted_path.empty()) {
    const size_t dot = std::min(dotted_path.find('.'), dotted_path.size());
    const auto found = node->find(std::string(dotted_path.substr(0, dot)));
    if (found == node->end()) return kMissing;
    node = &*found;
    dotted_path.remove_prefix(std::min(dot + 1, dotted_path.size()));
  }
  return *node;
}

std::optional<double> lookup_number(const Json& json, std::string_view dotted_path) {
  const Json& value = lookup(json, dotted_path);
  return value.is_number() ? std::optional(value.get<double>()) : std::nullopt;
}

std::string lookup_text(const Json& json, std::string_view dotted_path) {
  const Json& value = lookup(json, dotted_path);
  return value.is_string() ? value.get<std::string>() : std::string();
}

Json& slot_at(Json& json, std::string_view path) {
  Json* slot = &json;
  for (const std::string& step : split(path, ".")) slot = &(*slot)[step];
  return *slot;
}

std::optional<double> ratio(double numerator, double denominator) {
  return denominator > 0 ? std::optional(numerator / denominator) : std::nullopt;
}

}  // namespace stoker
