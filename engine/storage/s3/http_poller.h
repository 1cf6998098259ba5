#pragma once

#include <curl/curl.h>

#include <functional>
#include <optional>
#include <vector>

#include "engine/async/poller.h"
#include "engine/base/files.h"

namespace stoker::s3 {

/// Drives libcurl's sockets from a loop's own wait, so bodies reach their sinks with no thread or copy
/// between.
class HttpPoller final : public Poller {
 public:
  using Done = std::function<void(CURLcode)>;

  /// Keeps up to that many connections open for reuse.
  explicit HttpPoller(uint64_t connections);
  HttpPoller(const HttpPoller&) = delete;
  ~HttpPoller() override;

  bool exchange() override;
  void wait(std::optional<TimePoint> deadline) override;
  void wake() override;

  /// A handle with no options set, but with the buffers of its earlier use.
  CURL* borrow();
  /// `done` is called from exchange(), unless the handle is given back first.
  void start(CURL* handle, const Done& done);
  /// Ends its transfer, if that is still going.
  void give_back(CURL* handle);

 private:
  static int watch_socket(CURL* handle, curl_socket_t socket, int what, void* self, void* known);
  static int set_timer(CURLM* multi, long milliseconds, void* self);
  void report_finished();

  Descriptor sockets_;
  Descriptor wakes_;
  CURLM* multi_;
  std::optional<TimePoint> timer_;
  std::vector<CURL*> idle_;
  size_t borrowed_ = 0;
};

}  // namespace stoker::s3
