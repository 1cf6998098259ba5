#pragma once

#include <chrono>
#include <functional>
#include <string>
#include <vector>

#include "engine/base/time.h"

namespace stoker::s3 {

struct Endpoint {
  std::string scheme;     ///< "http" or "https"
  std::string authority;  ///< the host, and its port unless that is the scheme's own

  std::string url() const { return scheme + "://" + authority; }
};

/// Never put any of these in a message.
struct Credentials {
  std::string access_key;
  std::string secret_key;
  std::string session_token;
  std::string source;  ///< for messages: where they came from
};

enum class Addressing { automatic, path, virtual_host };

struct Settings {
  std::vector<Endpoint> endpoints;
  Credentials credentials;
  std::string region = "us-east-1";
  std::string ca_bundle;  ///< empty for the system's
  Addressing addressing = Addressing::automatic;
  int max_attempts = 10;
  /// The longest wait before the first retry. It doubles with each further one.
  Duration first_backoff = std::chrono::milliseconds(50);
};

/// The value of a variable; empty if it is not set.
using Environment = std::function<std::string(const char* name)>;
std::string process_environment(const char* name);

/// Reads variables and profile files only: no endpoint is assumed, and no service is asked. Throws a Refusal.
Settings read_settings(const Environment& environment);

}  // namespace stoker::s3
