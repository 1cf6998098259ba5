#include "runner/live/line_writer.h"

#include <fmt/core.h>
#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cmath>
#include <condition_variable>
#include <deque>
#include <thread>

#include "engine/base/error.h"
#include "engine/base/log.h"
#include "engine/base/text.h"
#include "engine/base/units.h"
#include "reporting/text/figures.h"

namespace stoker::live {
namespace {

double to_milliseconds_precision(double seconds) { return std::round(seconds * 1e3) / 1e3; }

/// False if the reader has gone, and so wants no more.
bool write_line(const Descriptor& file, std::string_view line) {
  while (!line.empty()) {
    const ssize_t wrote = write(file.get(), line.data(), line.size());
    if (wrote >= 0) {
      line.remove_prefix(wrote);
    } else if (errno == EPIPE) {
      return false;
    } else if (errno == EAGAIN) {
      pollfd room{.fd = file.get(), .events = POLLOUT, .revents = 0};
      poll(&room, 1, -1);
    } else if (errno != EINTR) {
      throw Failure(errno_text(errno) + ".");
    }
  }
  return true;
}

}  // namespace

bool is_own_lines(std::string_view text) {
  const std::vector<std::string> lines = split(text, "\n");
  const auto is_own = [](const std::string& line) {
    return line.starts_with(kLineStart) && line.find(R"(,"stalled_s":)") != std::string::npos;
  };
  const bool is_cut = lines.size() > 1 && !text.ends_with('\n') && lines.back().starts_with('{');
  return !lines.empty() && std::all_of(lines.begin(), lines.end() - (is_cut ? 1 : 0), is_own);
}

/// The thread shares it, since one that a reader holds up is left behind.
struct LineWriter::Queue {
  std::mutex mutex;
  std::condition_variable changed;
  std::deque<std::string> lines;
  uint64_t dropped = 0;
  bool is_closed = false;
  bool has_ended = false;
  std::string error;

  std::optional<std::string> next() {
    std::unique_lock lock(mutex);
    changed.wait(lock, [this] { return is_closed || !lines.empty(); });
    if (lines.empty()) return std::nullopt;
    std::string line = std::move(lines.front());
    lines.pop_front();
    return line;
  }

  void write_all(const std::function<Descriptor()>& open) {
    std::string cause;
    try {
      Descriptor file;
      while (const std::optional<std::string> line = next()) {
        if (!file) file = open();
        if (!write_line(file, *line)) break;
      }
    } catch (const std::exception& failure) {
      cause = failure.what();
    }
    const std::lock_guard lock(mutex);
    error = cause;
    has_ended = true;
    changed.notify_all();
  }
};

LineWriter::LineWriter(std::function<Descriptor()> open) : queue_(std::make_shared<Queue>()) {
  std::thread([queue = queue_, open = std::move(open)] { queue->write_all(open); }).detach();
}

LineWriter::~LineWriter() {
  std::unique_lock lock(queue_->mutex);
  queue_->is_closed = true;
  queue_->changed.notify_all();
  if (!queue_->changed.wait_for(lock, std::chrono::seconds(2), [this] { return queue_->has_ended; }))
    queue_->dropped += queue_->lines.size() + 1;
  queue_->lines.clear();
  if (!queue_->error.empty()) {
    log::warn("--live ended early: " + queue_->error);
  } else if (queue_->dropped > 0) {
    log::warn(
        fmt::format("the reader of --live fell behind, and missed {}. `stoker report --by second` has them.",
                    plural(queue_->dropped, "line")));
  }
}

void LineWriter::show_probe(const std::string& name, std::optional<double> value) {
  const std::lock_guard lock(mutex_);
  probes_[name] = value;
}

void LineWriter::show(const LiveLine& line) {
  constexpr size_t kMostWaiting = 600;
  const std::lock_guard lock(mutex_);
  if (!first_origin_) first_origin_ = line.origin;
  const TimePoint end = line.origin + std::chrono::seconds(line.second + 1);
  const Json json = {
      {"t_s", to_milliseconds_precision(to_seconds(end - *first_origin_))},
      {"workload", line.run.workload},
      {"read_bytes_per_s", line.total.read_bytes},
      {"write_bytes_per_s", line.total.write_bytes},
      {"iops", line.total.transfers},
      {"latency_s", latency_summary(line.total.latency)},
      {"stalled_s",
       to_milliseconds_precision(std::ranges::max(line.ranks, {}, &LiveSecond::stalled_s).stalled_s)},
      {"timed_s", to_milliseconds_precision(line.ranks.front().timed_s)},
      {"time", to_milliseconds_precision(unix_time() + to_seconds(end - std::chrono::steady_clock::now()))},
      {"model", text_or_null(line.run.model)},
      {"action", line.run.action},
      {"phase", text_or_null(line.ranks.front().phase)},
      {"probes", probes_}};
  const std::lock_guard queue_lock(queue_->mutex);
  if (queue_->has_ended) return;
  queue_->lines.push_back(dump_json(json, -1) + "\n");
  if (queue_->lines.size() > kMostWaiting) {
    queue_->lines.pop_front();
    ++queue_->dropped;
  }
  queue_->changed.notify_all();
}

}  // namespace stoker::live
