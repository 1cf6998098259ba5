#include "engine/storage/s3/profile.h"

#include <fmt/format.h>

#include <sstream>

#include "engine/base/error.h"
#include "engine/base/files.h"
#include "engine/base/text.h"
#include "engine/base/units.h"

namespace stoker::s3 {
namespace {

/// "[profile dev]" in the config file is "[dev]" in the credentials file; either is taken in both.
std::string section_name(std::string_view line) {
  constexpr std::string_view kWord = "profile ";
  std::string_view name = trim(line.substr(1, line.find(']') - 1));
  if (name.starts_with(kWord)) name = trim(name.substr(kWord.size()));
  return std::string(name);
}

/// Any line may hold a secret, so none is ever quoted in a message: what is not understood is skipped.
bool merge_section(const std::string& text, Profile& profile) {
  bool found = false;
  bool inside = false;
  std::string parent;
  size_t parent_indent = 0;
  std::istringstream lines(text);
  for (std::string raw; std::getline(lines, raw);) {
    const std::string_view line = trim(raw);
    if (line.empty() || line.front() == '#' || line.front() == ';') continue;
    if (line.front() == '[') {
      inside = section_name(line) == profile.name;
      found |= inside;
      parent.clear();
      continue;
    }
    const size_t equals = line.find('=');
    if (!inside || equals == std::string_view::npos) continue;
    const std::string key = lower(trim(line.substr(0, equals)));
    const std::string_view value = trim(line.substr(equals + 1));
    const size_t indent = raw.find_first_not_of(" \t");
    if (!parent.empty() && indent > parent_indent) {
      profile.values[parent + "." + key] = value;
      continue;
    }
    profile.values[key] = value;
    parent = value.empty() ? key : "";
    parent_indent = indent;
  }
  return found;
}

std::string profile_file(const Environment& environment, const char* variable, std::string_view name) {
  const std::string home = environment("HOME");
  const std::string given = environment(variable);
  if (given.starts_with("~/")) return join_path(home, given.substr(2));
  return !given.empty() || home.empty() ? given : join_path(join_path(home, ".aws"), name);
}

}  // namespace

std::string Profile::get(const std::string& key) const {
  const auto found = values.find(key);
  return found == values.end() ? "" : found->second;
}

Profile read_profile(const Environment& environment) {
  const std::string asked = environment("AWS_PROFILE");
  Profile profile{.name = asked.empty() ? "default" : asked};
  const std::vector<std::string> files = {
      profile_file(environment, "AWS_CONFIG_FILE", "config"),
      profile_file(environment, "AWS_SHARED_CREDENTIALS_FILE", "credentials")};
  bool found = false;
  for (const std::string& file : files) {
    if (path_exists(file)) found |= merge_section(normalize_text(read_file(file, kMiB)), profile);
  }
  if (!found && !asked.empty()) {
    throw Refusal(fmt::format("AWS_PROFILE is '{}', but there is no such profile in '{}' or '{}'.",
                              printable(asked), printable(files[0]), printable(files[1])),
                  "Add the profile, or unset AWS_PROFILE.");
  }
  return profile;
}

}  // namespace stoker::s3
