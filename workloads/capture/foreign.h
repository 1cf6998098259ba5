// The logs of other tracers, turned into Stoker's trace.
#pragma once

#include <map>
#include <memory>

#include "engine/base/files.h"
#include "workloads/capture/trace_file.h"

namespace stoker::capture {

/// A trace in any of the formats. One that is not Stoker's is converted, into a file that goes with this.
class OpenedTrace {
 public:
  /// `folder` is where the job's data was. Without it, all but the system's and Python's files count.
  OpenedTrace(const std::vector<std::string>& paths, const std::optional<std::string>& folder);
  const std::string& path() const { return path_; }

 private:
  std::unique_ptr<TemporaryFolder> converted_;
  std::string path_;
};

/// Follows descriptors and their positions through dup and fork, since such logs give neither offsets nor
/// which open a call belongs to.
class Descriptors {
 public:
  Descriptors(TraceWriter& trace, const std::optional<std::string>& folder);

  // Each call comes with its thread, its times since any origin, and its result.
  void open(Call call, int64_t fd, const std::string& path);
  /// `path` is the descriptor's, if the log says. A negative offset is the descriptor's position.
  void use(Call call, int64_t fd, const std::string& path);
  void seek(const Call& call, int64_t fd, const std::string& path);
  void duplicate(const Call& call, int64_t fd, int64_t copy);
  void by_path(Call call, const std::string& path, const std::string& target = {});
  void start_thread(uint32_t parent, uint32_t child, bool shares_descriptors);
  void end_thread(const Call& call);
  bool knows(uint32_t thread) const { return tables_.contains(thread); }
  /// Notes the time of any line, so that the job's start and end are known.
  void note_time(int64_t time_ns);
  TraceEnd end() const { return {latest_ns_ - origin_ns_.value_or(0), 0}; }

 private:
  struct OpenFile {
    uint64_t handle = 0;
    std::string path;
    int64_t position = 0;
  };
  using Table = std::map<int64_t, std::shared_ptr<OpenFile>>;

  std::optional<std::string> below_folder(const std::string& path) const;
  Table& table_of(uint32_t thread);
  Table* holder_of(const Call& call, int64_t fd, const std::string& path);
  void close(Call call, Table& table, int64_t fd);
  void write(Call call, std::string_view path = {}, std::string_view target = {});

  TraceWriter& trace_;
  std::vector<std::string> roots_;
  std::map<uint32_t, std::shared_ptr<Table>> tables_;
  uint64_t handles_ = 0;
  std::optional<int64_t> origin_ns_;
  int64_t latest_ns_ = 0;
};

/// Both return whether the log is whole.
bool read_strace(ArchiveLines& lines, Descriptors& descriptors);
bool read_dftracer(ArchiveLines& lines, Descriptors& descriptors);

}  // namespace stoker::capture
