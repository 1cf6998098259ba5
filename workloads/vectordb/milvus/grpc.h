#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "workloads/vectordb/milvus/socket.h"

namespace stoker::milvus {

struct GrpcReply {
  static constexpr int kPermissionDenied = 7;
  static constexpr int kUnauthenticated = 16;

  int status = 0;  ///< zero for success
  std::string reason;
  std::string message;
};

/// Blocking unary gRPC calls, one at a time, on one HTTP/2 connection that is made when it is needed.
class Channel {
 public:
  explicit Channel(Server server);
  ~Channel();

  /// `path` is "/package.Service/Method". Throws Unreachable, Disconnected or Stopped, and never sends twice.
  GrpcReply call(const std::string& path, std::string_view message, const WaitLimit& wait_limit);
  const Server& server() const { return server_; }

 private:
  class Connection;

  Server server_;
  std::unique_ptr<Connection> connection_;
};

}  // namespace stoker::milvus
