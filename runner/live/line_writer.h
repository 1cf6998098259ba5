#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>

#include "engine/base/files.h"
#include "runner/live_run.h"

namespace stoker::live {

/// How each line begins, by which a file is known as Stoker's own.
inline constexpr std::string_view kLineStart = "{\"t_s\":";
/// Whether the text is only such lines, of which a kill may have cut the last.
bool is_own_lines(std::string_view text);

/// --live: a line of JSON for each second. A thread of its own writes them, and drops those that a reader
/// leaves waiting for too long.
class LineWriter final : public LiveFeed {
 public:
  /// That thread calls `open` for the first line, so a command that is refused replaces nothing. `open` must
  /// own all that it uses, and may throw.
  explicit LineWriter(std::function<Descriptor()> open);
  /// Gives the reader a moment for the last lines.
  ~LineWriter() override;

  void show(const LiveLine& line) override;
  void show_probe(const std::string& name, std::optional<double> value) override;

 private:
  struct Queue;
  std::shared_ptr<Queue> queue_;
  std::mutex mutex_;  ///< guards what follows
  std::optional<TimePoint> first_origin_;
  std::map<std::string, std::optional<double>> probes_;
};

}  // namespace stoker::live
