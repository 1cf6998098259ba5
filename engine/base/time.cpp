#include "engine/base/time.h"

#include <fmt/core.h>

#include <cstdlib>
#include <ctime>

namespace stoker {
namespace {

std::string format_utc(std::time_t whole_seconds, const char* pattern) {
  std::tm parts{};
  gmtime_r(&whole_seconds, &parts);
  char text[32];
  return {text, std::strftime(text, sizeof text, pattern, &parts)};
}

}  // namespace

double unix_time() { return to_seconds(std::chrono::system_clock::now().time_since_epoch()); }

std::string iso_time(double unix_seconds) {
  const long long micros = std::llround(unix_seconds * 1e6);
  return fmt::format("{}.{:06}Z", format_utc(micros / 1'000'000, "%Y-%m-%dT%H:%M:%S"), micros % 1'000'000);
}

std::string folder_stamp(double unix_seconds) {
  return format_utc(static_cast<std::time_t>(unix_seconds), "%Y%m%d_%H%M%S");
}

std::optional<double> parse_time(std::string_view text) {
  const std::string terminated(text);
  for (const char* pattern : {"%Y-%m-%dT%H:%M:%S", "%Y%m%d_%H%M%S"}) {
    std::tm parts{};
    char* rest = strptime(terminated.c_str(), pattern, &parts);
    if (rest == nullptr) continue;
    const double fraction = *rest == '.' ? std::strtod(rest, &rest) : 0;
    if (*rest == 'Z') ++rest;
    if (*rest == '\0') return static_cast<double>(timegm(&parts)) + fraction;
  }
  return std::nullopt;
}

}  // namespace stoker
