#include "workloads/vectordb/milvus/grpc.h"

#include <fmt/format.h>
#include <nghttp2/nghttp2.h>
#include <openssl/evp.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <optional>
#include <vector>

#include "engine/base/text.h"
#include "engine/base/units.h"

namespace stoker::milvus {
namespace {

/// Before each message: a compression flag, and its length in four bytes, the highest first.
constexpr size_t kPrefixBytes = 5;
constexpr size_t kLongestReply = 512 * kMiB;
/// So wide that a reply never waits for this client's permission.
constexpr int32_t kWindowBytes = 1 << 30;

std::string prefix_for(size_t size) {
  std::string prefix(kPrefixBytes, '\0');
  for (size_t i = 1; i < kPrefixBytes; ++i) prefix[i] = static_cast<char>(size >> (8 * (4 - i)));
  return prefix;
}

std::string base64(std::string_view text) {
  std::string encoded(4 * divide_up(text.size(), 3) + 1, '\0');
  encoded.resize(EVP_EncodeBlock(reinterpret_cast<unsigned char*>(encoded.data()),
                                 reinterpret_cast<const unsigned char*>(text.data()),
                                 static_cast<int>(text.size())));
  return encoded;
}

nghttp2_nv header_of(std::string_view name, std::string_view value) {
  const auto octets = [](std::string_view text) {
    return reinterpret_cast<uint8_t*>(const_cast<char*>(text.data()));
  };
  return {octets(name), octets(value), name.size(), value.size(), NGHTTP2_NV_FLAG_NONE};
}

std::string_view text_of(const uint8_t* bytes, size_t size) {
  return {reinterpret_cast<const char*>(bytes), size};
}

/// One call in progress.
struct Stream {
  std::string prefix;
  std::string_view unsent;
  std::string http_status;
  std::optional<int64_t> status;
  std::string reason;
  std::string received;
  std::optional<uint32_t> closed;  ///< HTTP/2's error code

  GrpcReply reply() {
    if (!status && *closed != NGHTTP2_NO_ERROR) {
      throw Disconnected(fmt::format("the server dropped the call ({})", nghttp2_http2_strerror(*closed)));
    }
    if (!status) throw Disconnected(fmt::format("the answer is HTTP {}, not gRPC", printable(http_status)));
    if (*status != 0) return {static_cast<int>(*status), replace_all(reason, "%20", " "), {}};
    if (received.size() < kPrefixBytes || !received.starts_with(prefix_for(received.size() - kPrefixBytes))) {
      throw Disconnected("the answer is not one whole, uncompressed message");
    }
    return {0, {}, std::move(received.erase(0, kPrefixBytes))};
  }
};

}  // namespace

class Channel::Connection {
 public:
  Connection(const Server& server, const WaitLimit& wait_limit)
      : socket_(server, wait_limit),
        scheme_(server.tls ? "https" : "http"),
        authority_(server.address()),
        authorization_(base64(server.token)) {
    nghttp2_session_callbacks* callbacks = nullptr;
    nghttp2_session_callbacks_new(&callbacks);
    nghttp2_session_callbacks_set_on_header_callback(callbacks, &on_header);
    nghttp2_session_callbacks_set_on_data_chunk_recv_callback(callbacks, &on_data);
    nghttp2_session_callbacks_set_on_stream_close_callback(callbacks, &on_close);
    nghttp2_session_client_new(&session_, callbacks, &stream_);
    nghttp2_session_callbacks_del(callbacks);
    const std::array<nghttp2_settings_entry, 2> settings = {
        {{NGHTTP2_SETTINGS_ENABLE_PUSH, 0}, {NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE, kWindowBytes}}};
    nghttp2_submit_settings(session_, NGHTTP2_FLAG_NONE, settings.data(), settings.size());
    nghttp2_session_set_local_window_size(session_, NGHTTP2_FLAG_NONE, 0, kWindowBytes);
  }
  Connection(const Connection&) = delete;
  ~Connection() { nghttp2_session_del(session_); }

  /// Takes in what came while it was idle: servers ping, and retire old connections.
  bool is_usable(const WaitLimit& wait_limit) {
    try {
      while (socket_.has_input()) receive(wait_limit);
    } catch (const Disconnected&) {
      return false;
    }
    return stream_.closed && nghttp2_session_check_request_allowed(session_) != 0;
  }

  GrpcReply call(const std::string& path, std::string_view message, const WaitLimit& wait_limit) {
    stream_ = {.prefix = prefix_for(message.size()), .unsent = message};
    std::vector<nghttp2_nv> headers = {header_of(":method", "POST"),
                                       header_of(":scheme", scheme_),
                                       header_of(":path", path),
                                       header_of(":authority", authority_),
                                       header_of("content-type", "application/grpc"),
                                       header_of("te", "trailers"),
                                       header_of("user-agent", "stoker")};
    if (!authorization_.empty()) headers.push_back(header_of("authorization", authorization_));
    const nghttp2_data_provider body{.read_callback = &on_room};
    require(nghttp2_submit_request(session_, nullptr, headers.data(), headers.size(), &body, nullptr));
    // A refusal can come before all is sent. The stream then stays open, and the connection is not reused.
    for (flush(wait_limit); !stream_.closed && !stream_.status; flush(wait_limit)) {
      if (nghttp2_session_want_read(session_) == 0) throw Disconnected("the answer is not gRPC");
      receive(wait_limit);
    }
    return stream_.reply();
  }

 private:
  static void require(ssize_t result) {
    if (result < 0) throw Disconnected(fmt::format("HTTP/2: {}", nghttp2_strerror(static_cast<int>(result))));
  }

  /// Joins frames, so that a query leaves in one system call.
  void flush(const WaitLimit& wait_limit) {
    for (ssize_t size = 1; size > 0;) {
      const uint8_t* frame = nullptr;
      size = nghttp2_session_mem_send(session_, &frame);
      require(size);
      if (size > 0) outgoing_ += text_of(frame, size);
      if (size > 0 && outgoing_.size() < 256 * kKiB) continue;
      socket_.send(outgoing_, wait_limit);
      outgoing_.clear();
    }
  }

  void receive(const WaitLimit& wait_limit) {
    const size_t size = socket_.receive(incoming_, wait_limit);
    require(nghttp2_session_mem_recv(session_, reinterpret_cast<const uint8_t*>(incoming_.data()), size));
  }

  static ssize_t on_room(nghttp2_session* /*session*/, int32_t /*id*/, uint8_t* out, size_t room,
                         uint32_t* flags, nghttp2_data_source* /*source*/, void* current) {
    Stream& stream = *static_cast<Stream*>(current);
    const size_t of_prefix = stream.prefix.copy(reinterpret_cast<char*>(out), room);
    const size_t of_message = stream.unsent.copy(reinterpret_cast<char*>(out) + of_prefix, room - of_prefix);
    stream.prefix.erase(0, of_prefix);
    stream.unsent.remove_prefix(of_message);
    if (stream.prefix.empty() && stream.unsent.empty()) *flags |= NGHTTP2_DATA_FLAG_EOF;
    return static_cast<ssize_t>(of_prefix + of_message);
  }

  static int on_header(nghttp2_session* /*session*/, const nghttp2_frame* /*frame*/, const uint8_t* name,
                       size_t name_size, const uint8_t* value, size_t value_size, uint8_t /*flags*/,
                       void* current) {
    Stream& stream = *static_cast<Stream*>(current);
    const std::string_view key = text_of(name, name_size);
    if (key == ":status") stream.http_status = text_of(value, value_size);
    if (key == "grpc-status") stream.status = parse_integer(text_of(value, value_size));
    if (key == "grpc-message") stream.reason = text_of(value, value_size);
    return 0;
  }

  static int on_data(nghttp2_session* /*session*/, uint8_t /*flags*/, int32_t /*id*/, const uint8_t* data,
                     size_t size, void* current) {
    std::string& received = static_cast<Stream*>(current)->received;
    received += text_of(data, size);
    return received.size() <= kLongestReply ? 0 : NGHTTP2_ERR_CALLBACK_FAILURE;
  }

  static int on_close(nghttp2_session* /*session*/, int32_t /*id*/, uint32_t error, void* current) {
    static_cast<Stream*>(current)->closed = error;
    return 0;
  }

  Socket socket_;
  std::string scheme_;
  std::string authority_;
  std::string authorization_;
  nghttp2_session* session_ = nullptr;
  Stream stream_;
  std::string outgoing_;
  std::array<char, 32 * kKiB> incoming_{};
};

Channel::Channel(Server server) : server_(std::move(server)) {}
Channel::~Channel() = default;

GrpcReply Channel::call(const std::string& path, std::string_view message, const WaitLimit& wait_limit) {
  // Held here meanwhile, so that an error leaves none to be reused.
  std::unique_ptr<Connection> connection = std::move(connection_);
  if (!connection || !connection->is_usable(wait_limit))
    connection = std::make_unique<Connection>(server_, wait_limit);
  GrpcReply reply = connection->call(path, message, wait_limit);
  connection_ = std::move(connection);
  return reply;
}

}  // namespace stoker::milvus
