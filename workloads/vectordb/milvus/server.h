#pragma once

#include <optional>
#include <string>

#include "engine/base/time.h"
#include "engine/run/request.h"

namespace stoker::vectordb {
struct VectorSettings;
}

namespace stoker::milvus {

/// How to reach one Milvus.
struct Server {
  std::string host;
  int port = 0;
  bool tls = false;
  std::string ca_file;                 ///< empty for the system's certificates
  std::string token;                   ///< "user:password" or an API key; never put it in a message
  std::optional<Duration> io_timeout;  ///< if given, it shortens the limit of every call but the long ones

  /// "host:port"
  std::string address() const;
};

// Both throw a Refusal.
Server read_server(const Request& request, const vectordb::VectorSettings& settings);
std::string read_collection_name(const vectordb::VectorSettings& settings);

}  // namespace stoker::milvus
