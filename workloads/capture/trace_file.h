// Stoker's trace of a job: a header in JSON, and then lines of tab-separated fields.
// docs/reference/capture.md has them.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "workloads/capture/call.h"
#include "workloads/common/archive_lines.h"

namespace stoker::capture {

inline constexpr int kTraceFormat = 1;
inline constexpr std::string_view kTraceOpening = R"({"format":"stoker-trace")";

/// A file or folder of a trace. Number 0 is the traced folder itself.
struct FileEntry {
  uint32_t parent = 0;
  uint32_t name = 0;  ///< equal for equal names in any folder
};

struct TraceEnd {
  int64_t duration_ns = 0;
  uint64_t lost_calls = 0;
};

/// Numbers a job's files and threads, and writes its calls in the order that they ended.
class TraceWriter {
 public:
  /// `source` is the tracer. Without names, a file keeps only an extension that many files have.
  TraceWriter(std::function<void(std::string_view)> sink, std::string_view source, bool with_names);

  /// Its time counts from the job's start, and its paths from the traced folder. Handles count up from 1.
  void add(Call call, std::string_view path = {}, std::string_view target = {});
  void flush();
  void finish(const TraceEnd& end);
  uint64_t calls() const { return calls_; }

 private:
  uint32_t file_number(std::string_view path);

  std::function<void(std::string_view)> sink_;
  bool with_names_;
  std::string text_;
  uint64_t calls_ = 0;
  std::unordered_map<std::string, uint32_t> names_;
  std::unordered_map<uint64_t, uint32_t> files_;  ///< by parent and name
  std::unordered_map<uint32_t, uint32_t> threads_;
  std::vector<uint32_t> file_of_handle_;
};

/// Streams a trace. Every number that it hands out is within its bounds.
class TraceReader {
 public:
  explicit TraceReader(const std::string& path);

  /// Nothing at the end, or where the trace is cut short. Refuses a damaged line, with its number.
  std::optional<Call> next();
  /// Those named so far.
  const std::vector<FileEntry>& files() const { return files_; }
  /// Is shown each file's name, which is not kept.
  std::function<void(uint32_t file, std::string_view name)> on_file;
  const std::string& source() const { return source_; }
  /// Once next() has given nothing, this is missing only if the trace is cut short.
  const std::optional<TraceEnd>& end() const { return end_; }

 private:
  class Fields;
  void read_file(Fields& fields);
  Call read_call(Op op, Fields& fields);

  ArchiveLines lines_;
  std::string source_;
  std::vector<FileEntry> files_{1};
  std::vector<uint8_t> depths_{0};
  uint32_t threads_ = 0;
  std::optional<TraceEnd> end_;
};

}  // namespace stoker::capture
