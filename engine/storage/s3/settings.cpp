#include "engine/storage/s3/settings.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <cstdlib>

#include "engine/base/error.h"
#include "engine/base/files.h"
#include "engine/base/text.h"
#include "engine/base/units.h"
#include "engine/storage/s3/profile.h"

namespace stoker::s3 {
namespace {

/// A setting, and the name to call it by in a message.
struct Given {
  std::string value;
  std::string source;
};

class Sources {
 public:
  explicit Sources(const Environment& environment)
      : environment_(environment), profile_(read_profile(environment)) {}

  /// The first of the variables that is set, or else the profile's key.
  Given find(std::initializer_list<const char*> variables, const std::string& key) const {
    for (const char* variable : variables) {
      const std::string value(trim(environment_(variable)));
      if (!value.empty()) return {value, variable};
    }
    return {profile_.get(key), fmt::format("{} in the profile '{}'", key, printable(profile_.name))};
  }
  std::string variable(const char* name) const { return std::string(trim(environment_(name))); }
  const Profile& profile() const { return profile_; }

 private:
  const Environment& environment_;
  Profile profile_;
};

bool only_letters_digits_and(std::string_view text, std::string_view others) {
  return std::ranges::all_of(text, [others](char c) {
    return std::isalnum(static_cast<unsigned char>(c)) != 0 || others.find(c) != std::string_view::npos;
  });
}

bool is_authority(std::string_view text) {
  const size_t host_end = text.starts_with('[') ? text.find(']') + 1 : std::min(text.find(':'), text.size());
  if (host_end == 0 || !only_letters_digits_and(text, ".-_:[]")) return false;
  const std::string_view rest = text.substr(host_end);
  if (rest.empty()) return true;
  if (rest.front() != ':' || rest.find_first_not_of("0123456789", 1) != std::string_view::npos) return false;
  const int64_t port = parse_integer(rest.substr(1)).value_or(0);
  return port >= 1 && port <= 65535;
}

Endpoint parse_endpoint(const std::string& text, const std::string& source) {
  if (text.find('@') != std::string::npos) {
    throw Refusal(
        fmt::format("{} has a user name or a password in it.", source),
        "Give only the address there, and the keys in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY.");
  }
  const size_t mark = text.find("://");
  Endpoint endpoint;
  if (mark != std::string::npos) endpoint = {lower(text.substr(0, mark)), lower(text.substr(mark + 3))};
  while (endpoint.authority.ends_with('/')) endpoint.authority.pop_back();
  if ((endpoint.scheme != "http" && endpoint.scheme != "https") || !is_authority(endpoint.authority)) {
    throw Refusal(fmt::format("'{}' in {} is not an endpoint.", printable(text), source),
                  "Write http://HOST[:PORT] or https://HOST[:PORT], without a bucket or a path.");
  }
  const std::string_view usual_port = endpoint.scheme == "http" ? ":80" : ":443";
  if (endpoint.authority.ends_with(usual_port)) {
    endpoint.authority.resize(endpoint.authority.size() - usual_port.size());
  }
  return endpoint;
}

std::vector<Endpoint> read_endpoints(const Sources& sources) {
  const Given given =
      sources.find({"S3_ENDPOINT_URIS", "AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL"}, "endpoint_url");
  // Checked whole, because a password may itself hold a separator.
  if (given.value.find('@') != std::string::npos) parse_endpoint(given.value, given.source);
  std::vector<Endpoint> endpoints;
  for (const std::string& text : split(given.value, ", \t\n")) {
    endpoints.push_back(parse_endpoint(text, given.source));
  }
  if (endpoints.empty()) {
    throw Refusal("no S3 endpoint is given, and Stoker assumes none.",
                  "Set AWS_ENDPOINT_URL to http://HOST:PORT or https://HOST, or list several in "
                  "S3_ENDPOINT_URIS.");
  }
  return endpoints;
}

Credentials read_credentials(const Sources& sources) {
  Credentials keys{sources.variable("AWS_ACCESS_KEY_ID"), sources.variable("AWS_SECRET_ACCESS_KEY"),
                   sources.variable("AWS_SESSION_TOKEN"), "AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"};
  if (keys.access_key.empty() != keys.secret_key.empty()) {
    throw Refusal(fmt::format("only one of {} is set.", keys.source),
                  "Set both, or neither to use a profile.");
  }
  if (keys.access_key.empty()) {
    const Profile& profile = sources.profile();
    keys = {profile.get("aws_access_key_id"), profile.get("aws_secret_access_key"),
            profile.get("aws_session_token"), fmt::format("the profile '{}'", printable(profile.name))};
  }
  if (keys.access_key.empty() || keys.secret_key.empty()) {
    throw Refusal(fmt::format("there are no S3 keys in the environment or in {}.", keys.source),
                  "Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY. Stoker does not fetch keys for roles or "
                  "single sign-on; `aws configure export-credentials --format env` prints those.");
  }
  const auto is_control = [](char c) { return std::iscntrl(static_cast<unsigned char>(c)) != 0; };
  if (std::ranges::any_of(keys.access_key + keys.session_token, is_control)) {
    throw Refusal(
        fmt::format("the keys from {} hold a line break or another control character.", keys.source),
        "Copy them again.");
  }
  return keys;
}

[[noreturn]] void refuse_setting(const Given& given, const std::string& fix) {
  throw Refusal(fmt::format("{} cannot be '{}'.", given.source, printable(given.value)), fix);
}

Addressing parse_addressing(const Given& given) {
  const std::string style = lower(given.value);
  if (style.empty() || style == "auto") return Addressing::automatic;
  if (style == "path") return Addressing::path;
  if (style == "virtual") return Addressing::virtual_host;
  refuse_setting(given, "Use path, virtual or auto.");
}

}  // namespace

std::string process_environment(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

Settings read_settings(const Environment& environment) {
  const Sources sources(environment);
  Settings settings;
  settings.endpoints = read_endpoints(sources);
  settings.credentials = read_credentials(sources);
  settings.addressing = parse_addressing(sources.find({"AWS_S3_ADDRESSING_STYLE"}, "s3.addressing_style"));

  const Given region = sources.find({"AWS_REGION", "AWS_DEFAULT_REGION"}, "region");
  if (!only_letters_digits_and(region.value, "-_.")) refuse_setting(region, "Give a name such as us-east-1.");
  if (!region.value.empty()) settings.region = region.value;

  const Given bundle = sources.find({"AWS_CA_BUNDLE"}, "ca_bundle");
  if (!bundle.value.empty() && (!path_exists(bundle.value) || is_folder(bundle.value))) {
    refuse_setting(bundle, "There is no such file. Give a PEM file of certificates.");
  }
  settings.ca_bundle = bundle.value;

  if (const Given attempts = sources.find({"AWS_MAX_ATTEMPTS"}, "max_attempts"); !attempts.value.empty()) {
    const int64_t count = parse_integer(attempts.value).value_or(0);
    if (count < 1 || count > 100) refuse_setting(attempts, "Give a whole number from 1 to 100.");
    settings.max_attempts = static_cast<int>(count);
  }
  return settings;
}

}  // namespace stoker::s3
