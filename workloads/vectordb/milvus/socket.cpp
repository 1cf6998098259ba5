#include "workloads/vectordb/milvus/socket.h"

#include <fmt/format.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>
#include <poll.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <map>
#include <mutex>

#include "engine/base/text.h"

namespace stoker::milvus {
namespace {

constexpr Duration kConnectLimit = std::chrono::seconds(10);

/// One for each set of authorities, because loading them takes far longer than a handshake.
SSL_CTX* tls_context(const std::string& ca_file) {
  static std::mutex mutex;
  static auto& contexts = *new std::map<std::string, SSL_CTX*>;  // Never destroyed: threads may outlive main.
  const std::lock_guard lock(mutex);
  if (const auto found = contexts.find(ca_file); found != contexts.end()) return found->second;
  SSL_CTX* context = SSL_CTX_new(TLS_client_method());
  const int loaded = ca_file.empty() ? SSL_CTX_set_default_verify_paths(context)
                                     : SSL_CTX_load_verify_locations(context, ca_file.c_str(), nullptr);
  if (loaded != 1) {
    SSL_CTX_free(context);
    throw Unreachable(fmt::format("cannot read certificates from '{}'.", printable(ca_file)),
                      "Give --tls-ca a PEM file.");
  }
  constexpr std::array<unsigned char, 3> kHttp2 = {2, 'h', '2'};
  SSL_CTX_set_alpn_protos(context, kHttp2.data(), kHttp2.size());
  SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
  SSL_CTX_set_verify(context, SSL_VERIFY_PEER, nullptr);
  // A read then returns after a record that holds no data, instead of waiting for one that does.
  SSL_CTX_clear_mode(context, SSL_MODE_AUTO_RETRY);
  return contexts[ca_file] = context;
}

bool would_block() { return errno == EAGAIN || errno == EINTR; }

}  // namespace

Socket::Socket(const Server& server, const WaitLimit& wait_limit) : tls_(nullptr, &SSL_free) {
  const WaitLimit briefly{
      std::min(wait_limit.deadline, TimePoint(std::chrono::steady_clock::now() + kConnectLimit)),
      wait_limit.stopping};
  try {
    connect_to(server, briefly);
  } catch (const Disconnected& reason) {
    throw Unreachable(fmt::format("cannot reach Milvus at {}: {}.", server.address(), reason.what()),
                      "Start the server, or give its --host and --port.");
  }
  try {
    if (server.tls) start_tls(server, briefly);
  } catch (const Disconnected& reason) {
    const long verdict = SSL_get_verify_result(tls_.get());
    if (verdict == X509_V_OK) {
      throw Unreachable(fmt::format("TLS with {} failed: {}.", server.address(), reason.what()),
                        "If the server does not use TLS, leave out --tls and --tls-ca.");
    }
    throw Unreachable(fmt::format("the certificate of {} is not trusted: {}.", server.address(),
                                  X509_verify_cert_error_string(verdict)),
                      "Give --tls-ca its authority's certificate, and --host a name that it covers.");
  }
}

void Socket::connect_to(const Server& server, const WaitLimit& wait_limit) {
  const addrinfo hints{.ai_flags = AI_NUMERICSERV, .ai_family = AF_UNSPEC, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  const int code = getaddrinfo(server.host.c_str(), std::to_string(server.port).c_str(), &hints, &found);
  if (code != 0) throw Disconnected(gai_strerror(code));
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> addresses(found, &freeaddrinfo);
  int error = 0;
  for (const addrinfo* address = found; address != nullptr; address = address->ai_next) {
    fd_ = Descriptor(socket(address->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
    error = fd_ && connect(fd_.get(), address->ai_addr, address->ai_addrlen) == 0 ? 0 : errno;
    if (error == EINPROGRESS) {
      await(POLLOUT, wait_limit);
      socklen_t size = sizeof error;
      getsockopt(fd_.get(), SOL_SOCKET, SO_ERROR, &error, &size);
    }
    if (error == 0) break;
  }
  if (error != 0) throw Disconnected(errno_text(error));
  const int on = 1;
  setsockopt(fd_.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
}

void Socket::start_tls(const Server& server, const WaitLimit& wait_limit) {
  tls_.reset(SSL_new(tls_context(server.ca_file)));
  SSL_set_fd(tls_.get(), fd_.get());
  if (X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(tls_.get()), server.host.c_str()) != 1) {
    SSL_set1_host(tls_.get(), server.host.c_str());
    SSL_set_tlsext_host_name(tls_.get(), server.host.c_str());
  }
  ERR_clear_error();
  for (int result = 0; (result = SSL_connect(tls_.get())) != 1;) await_tls(result, wait_limit);
}

void Socket::send(std::string_view bytes, const WaitLimit& wait_limit) {
  while (!bytes.empty()) {
    size_t sent = 0;
    if (tls_) {
      ERR_clear_error();
      const int result = SSL_write_ex(tls_.get(), bytes.data(), bytes.size(), &sent);
      if (result != 1) await_tls(result, wait_limit);
    } else if (const ssize_t result = ::send(fd_.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
               result >= 0) {
      sent = result;
    } else {
      if (!would_block()) throw Disconnected(errno_text(errno));
      await(POLLOUT, wait_limit);
    }
    bytes.remove_prefix(sent);
  }
}

size_t Socket::receive(std::span<char> into, const WaitLimit& wait_limit) {
  if (!tls_ || SSL_pending(tls_.get()) == 0) await(POLLIN, wait_limit);
  if (tls_) {
    size_t received = 0;
    ERR_clear_error();
    const int result = SSL_read_ex(tls_.get(), into.data(), into.size(), &received);
    if (result != 1 && SSL_get_error(tls_.get(), result) != SSL_ERROR_WANT_READ)
      await_tls(result, wait_limit);
    return received;
  }
  const ssize_t result = recv(fd_.get(), into.data(), into.size(), 0);
  if (result == 0) throw Disconnected("the server closed the connection");
  if (result < 0 && !would_block()) throw Disconnected(errno_text(errno));
  return std::max<ssize_t>(result, 0);
}

bool Socket::has_input() const {
  pollfd watched{fd_.get(), POLLIN, 0};
  return (tls_ && SSL_pending(tls_.get()) > 0) || poll(&watched, 1, 0) > 0;
}

void Socket::await(short events, const WaitLimit& wait_limit) const {
  for (;;) {
    if (wait_limit.stopping && wait_limit.stopping()) throw Stopped();
    if (std::chrono::steady_clock::now() >= wait_limit.deadline) throw Disconnected("no answer in time");
    pollfd watched{fd_.get(), events, 0};
    if (poll(&watched, 1, 100) > 0) return;
  }
}

void Socket::await_tls(int result, const WaitLimit& wait_limit) const {
  const int lack = SSL_get_error(tls_.get(), result);
  if (lack != SSL_ERROR_WANT_READ && lack != SSL_ERROR_WANT_WRITE) {
    const char* reason = ERR_reason_error_string(ERR_peek_error());
    throw Disconnected(reason != nullptr ? reason : "the server closed the connection");
  }
  await(lack == SSL_ERROR_WANT_READ ? POLLIN : POLLOUT, wait_limit);
}

}  // namespace stoker::milvus
