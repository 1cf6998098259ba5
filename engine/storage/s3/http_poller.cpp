#include "engine/storage/s3/http_poller.h"

#include <poll.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <span>

#include "engine/base/error.h"

namespace stoker::s3 {
namespace {

CURLM* make_multi() {
  static const CURLcode started = curl_global_init(CURL_GLOBAL_DEFAULT);
  CURLM* multi = started == CURLE_OK ? curl_multi_init() : nullptr;
  if (multi == nullptr) throw Failure("libcurl does not start.");
  return multi;
}

Descriptor checked_descriptor(int fd) {
  if (fd < 0) throw Failure("cannot wait for sockets: " + errno_text(errno) + ".", "Raise `ulimit -n`.");
  return Descriptor(fd);
}

}  // namespace

HttpPoller::HttpPoller(uint64_t connections)
    : sockets_(checked_descriptor(epoll_create1(EPOLL_CLOEXEC))),
      wakes_(checked_descriptor(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK))),
      multi_(make_multi()) {
  curl_multi_setopt(multi_, CURLMOPT_SOCKETFUNCTION, &watch_socket);
  curl_multi_setopt(multi_, CURLMOPT_SOCKETDATA, this);
  curl_multi_setopt(multi_, CURLMOPT_TIMERFUNCTION, &set_timer);
  curl_multi_setopt(multi_, CURLMOPT_TIMERDATA, this);
  curl_multi_setopt(multi_, CURLMOPT_PIPELINING, long{CURLPIPE_NOTHING});
  curl_multi_setopt(multi_, CURLMOPT_MAXCONNECTS, static_cast<long>(connections));
}

HttpPoller::~HttpPoller() {
  for (CURL* handle : idle_) curl_easy_cleanup(handle);
  curl_multi_cleanup(multi_);
}

CURL* HttpPoller::borrow() {
  CURL* handle = idle_.empty() ? curl_easy_init() : idle_.back();
  if (handle == nullptr) throw Failure("libcurl is out of memory.");
  if (!idle_.empty()) idle_.pop_back();
  ++borrowed_;
  return handle;
}

void HttpPoller::start(CURL* handle, const Done& done) {
  curl_easy_setopt(handle, CURLOPT_PRIVATE, &done);
  if (const CURLMcode code = curl_multi_add_handle(multi_, handle); code != CURLM_OK) {
    throw Failure(std::string("libcurl cannot start a request: ") + curl_multi_strerror(code) + ".");
  }
}

void HttpPoller::give_back(CURL* handle) {
  curl_multi_remove_handle(multi_, handle);
  curl_easy_reset(handle);
  idle_.push_back(handle);
  --borrowed_;
}

bool HttpPoller::exchange() {
  if (borrowed_ == 0) {
    timer_.reset();
    return false;
  }
  int running = 0;
  const bool due = timer_ && *timer_ <= now();
  if (due) {
    timer_.reset();
    curl_multi_socket_action(multi_, CURL_SOCKET_TIMEOUT, 0, &running);
  }
  // Few at a time, so that timers stay punctual. epoll serves ready sockets in turn.
  std::array<epoll_event, 8> events{};
  const int ready = std::max(epoll_wait(sockets_.get(), events.data(), events.size(), 0), 0);
  for (const epoll_event& event : std::span(events).first(ready)) {
    // An error shows itself to whichever call comes next, which may first find the server's reason.
    const uint32_t broken = EPOLLERR | EPOLLHUP;
    const int what = ((event.events & (EPOLLIN | broken)) != 0 ? CURL_CSELECT_IN : 0) |
                     ((event.events & (EPOLLOUT | broken)) != 0 ? CURL_CSELECT_OUT : 0);
    curl_multi_socket_action(multi_, event.data.fd, what, &running);
  }
  report_finished();
  return due || ready > 0;
}

void HttpPoller::report_finished() {
  int left = 0;
  while (const CURLMsg* message = curl_multi_info_read(multi_, &left)) {
    char* done = nullptr;
    curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &done);
    (*reinterpret_cast<const Done*>(done))(message->data.result);
  }
}

void HttpPoller::wait(std::optional<TimePoint> deadline) {
  if (timer_) deadline = std::min(*timer_, deadline.value_or(*timer_));
  const int64_t left_ns = deadline ? std::max(*deadline - now(), Duration::zero()).count() : 0;
  const timespec left{.tv_sec = left_ns / 1'000'000'000, .tv_nsec = left_ns % 1'000'000'000};
  // epoll's own wait counts in milliseconds.
  std::array<pollfd, 2> watched = {{{wakes_.get(), POLLIN, 0}, {sockets_.get(), POLLIN, 0}}};
  ppoll(watched.data(), borrowed_ == 0 ? 1 : 2, deadline ? &left : nullptr, nullptr);
  eventfd_t count = 0;
  if (watched[0].revents != 0) eventfd_read(wakes_.get(), &count);
}

void HttpPoller::wake() { eventfd_write(wakes_.get(), 1); }

int HttpPoller::watch_socket(CURL* /*handle*/, curl_socket_t socket, int what, void* self, void* known) {
  auto& poller = *static_cast<HttpPoller*>(self);
  const int sockets = poller.sockets_.get();
  if (what == CURL_POLL_REMOVE) {
    epoll_ctl(sockets, EPOLL_CTL_DEL, socket, nullptr);
    return 0;
  }
  epoll_event event{};
  event.events = ((what & CURL_POLL_IN) != 0 ? EPOLLIN : 0U) | ((what & CURL_POLL_OUT) != 0 ? EPOLLOUT : 0U);
  event.data.fd = socket;
  // A socket that was closed and whose number came back is known to libcurl, but no longer to epoll.
  if (known == nullptr || epoll_ctl(sockets, EPOLL_CTL_MOD, socket, &event) != 0) {
    epoll_ctl(sockets, EPOLL_CTL_ADD, socket, &event);
    curl_multi_assign(poller.multi_, socket, self);
  }
  return 0;
}

int HttpPoller::set_timer(CURLM* /*multi*/, long milliseconds, void* self) {
  auto& poller = *static_cast<HttpPoller*>(self);
  poller.timer_.reset();
  if (milliseconds >= 0) poller.timer_ = poller.now() + std::chrono::milliseconds(milliseconds);
  return 0;
}

}  // namespace stoker::s3
