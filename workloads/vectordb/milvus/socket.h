#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string_view>

#include "engine/base/error.h"
#include "engine/base/files.h"
#include "engine/base/time.h"
#include "workloads/vectordb/milvus/server.h"

struct ssl_st;

namespace stoker::milvus {

/// How long blocking work may go on.
struct WaitLimit {
  TimePoint deadline = TimePoint::max();
  std::function<bool()> stopping;  ///< polled ten times a second; the work then throws Stopped
};

/// No connection could be made.
class Unreachable : public Failure {
 public:
  using Failure::Failure;
};

/// A connection broke, or its peer stopped answering. The message is only the reason.
class Disconnected : public Failure {
 public:
  using Failure::Failure;
};

/// A TCP connection straight to the server, with TLS for HTTP/2 if that is asked for. Its calls block.
class Socket {
 public:
  Socket(const Server& server, const WaitLimit& wait_limit);

  void send(std::string_view bytes, const WaitLimit& wait_limit);
  /// Waits for input. It returns zero if that held nothing for the caller.
  size_t receive(std::span<char> into, const WaitLimit& wait_limit);
  /// Whether receive() has something to report at once, be it the end.
  bool has_input() const;

 private:
  void connect_to(const Server& server, const WaitLimit& wait_limit);
  void start_tls(const Server& server, const WaitLimit& wait_limit);
  void await(short events, const WaitLimit& wait_limit) const;
  /// Waits for what a TLS call that returned `result` lacks, or throws.
  void await_tls(int result, const WaitLimit& wait_limit) const;

  Descriptor fd_;
  std::unique_ptr<ssl_st, void (*)(ssl_st*)> tls_;
};

}  // namespace stoker::milvus
