#include "workloads/checkpoint/transfer.h"

#include <algorithm>

#include "engine/async/group.h"
#include "engine/async/offload.h"
#include "engine/base/files.h"
#include "workloads/checkpoint/torch_dcp.h"

namespace stoker::checkpoint {
namespace {

/// Direct ranges start on a page, so that they fetch no byte twice.
uint64_t range_bytes(uint64_t file_bytes, const IoPattern& pattern) {
  return round_up(divide_up(file_bytes, pattern.read_streams), pattern.direct ? kDirectAlignment : 1);
}

uint64_t largest_file(const Layout& layout, uint64_t process) {
  uint64_t largest = 0;
  for (const FileSpec& file : layout.files_of(process)) largest = std::max(largest, file.bytes);
  return largest;
}

uint64_t buffer_bytes(uint64_t length, uint64_t request_bytes, const IoPattern& pattern) {
  return std::min({length, request_bytes, pattern.direct ? kToEnd : Storage::kPieceBytes});
}

/// The reference makes the checkpoint's folder in each process, and again for each file that it writes.
Task<void> remake_folder(Lane& lane, const Target& target, uint64_t process) {
  const std::string folder = parent_path(target.folders.path_of(process, target.subfolder, "file"));
  co_await lane.storage().remake_folder(folder);
}

}  // namespace

uint64_t object_streams(const Layout& layout) {
  return std::max<uint64_t>(2, divide_up(16, layout.processes));
}

uint64_t save_memory(const Layout& layout, const IoPattern& pattern, const Share& processes) {
  uint64_t bytes = 0;
  for (uint64_t process = processes.first; process < processes.end(); ++process) {
    bytes += 2 * buffer_bytes(largest_file(layout, process), pattern.write_request_bytes, pattern);
  }
  return bytes;
}

uint64_t load_memory(const Layout& layout, const IoPattern& pattern, const Share& processes) {
  uint64_t bytes = 0;
  for (uint64_t process = processes.first; process < processes.end(); ++process) {
    const uint64_t range = range_bytes(largest_file(layout, process), pattern);
    bytes += pattern.read_streams * buffer_bytes(range, pattern.read_request_bytes, pattern);
  }
  return bytes;
}

std::string Target::path(uint64_t process, const FileSpec& file) const {
  return folders.path_of(process, subfolder, file.name);
}

Task<void> save_process(Lane& lane, const Target& target, uint64_t process, TimePoint start,
                        ProcessTime& time) {
  if (target.layout.is_torch_dcp) {
    co_await dcp::save_tensors(lane, target, process, time);
    time.elapsed_s = to_seconds(lane.loop().now() - start);
    co_return;
  }
  const WriteSpec spec{.request_bytes = target.pattern.write_request_bytes,
                       .direct = target.pattern.direct,
                       .sync = target.pattern.fsync,
                       .drop_cache = !target.pattern.direct,
                       .parts_at_once = target.pattern.write_streams};
  Histogram& latencies = lane.meter().histogram("file_write");
  const std::vector<FileSpec> files = target.layout.files_of(process);
  co_await remake_folder(lane, target, process);
  for (const FileSpec& file : files) {
    co_await remake_folder(lane, target, process);
    const std::string path = target.path(process, file);
    RandomContent content(file_seed(target.seed, target.subfolder, file.name), file.bytes);
    const WriteOutcome outcome = co_await lane.storage().write(path, content, spec);
    time.bytes += outcome.bytes;
    time.sync_s += to_seconds(outcome.syncing);
    latencies.record(outcome.writing + outcome.syncing);
  }
  time.elapsed_s = to_seconds(lane.loop().now() - start);
}

Task<void> commit_save(Lane& lane, const Target& target, uint64_t process, ProcessTime& time) {
  if (!target.layout.is_torch_dcp) co_return;
  co_await lane.barrier();
  const TimePoint all_saved = lane.barrier_opened();
  if (process == 0) co_await dcp::save_metadata(lane.storage(), target, time);
  co_await lane.barrier();
  // Without the wait for the others, so that the slowest can still be told.
  time.elapsed_s += to_seconds(lane.barrier_opened() - all_saved);
}

Task<void> load_process(Lane& lane, const Target& target, uint64_t process, TimePoint start,
                        ProcessTime& time) {
  if (target.layout.is_torch_dcp) {
    co_await dcp::load(lane, target, process, time);
    time.elapsed_s = to_seconds(lane.loop().now() - start);
    co_return;
  }
  Histogram& latencies = lane.meter().histogram("file_read");
  const std::vector<FileSpec> files = target.layout.files_of(process);
  co_await remake_folder(lane, target, process);
  for (const FileSpec& file : files) {
    const TimePoint asked = lane.loop().now();
    const uint64_t stride = range_bytes(file.bytes, target.pattern);
    RangeRead range{target.path(process, file), file_seed(target.seed, target.subfolder, file.name)};
    range.avoids_cache = !target.pattern.direct;
    TaskGroup streams(lane.loop());
    for (; range.offset < file.bytes; range.offset += stride) {
      range.length = std::min(stride, file.bytes - range.offset);
      streams.spawn(read_range(lane, range, target.pattern, time.bytes));
    }
    co_await streams.join();
    latencies.record(lane.loop().now() - asked);
  }
  time.elapsed_s = to_seconds(lane.loop().now() - start);
}

Task<void> read_range(Lane& lane, RangeRead range, const IoPattern& pattern, uint64_t& counted) {
  RandomContent expected(range.seed, range.offset + range.length);
  Verifier verifier(expected, range.path);
  const OpenSpec how{.direct = pattern.direct, .no_read_ahead = range.avoids_cache};
  const ReadSpec spec{.offset = range.offset,
                      .length = range.length,
                      .request_bytes = pattern.read_request_bytes,
                      .sink = pattern.verify ? &verifier : nullptr,
                      .drop_cache = range.avoids_cache};
  const uint64_t bytes = co_await lane.storage().read(range.path, how, spec);
  counted += bytes;
}

Task<void> make_cold(Session& session, const std::vector<std::string>& paths, uint64_t bytes,
                     Transfer& load) {
  const FileList files{paths.size(), [&paths](uint64_t index) { return paths[index]; }};
  load.cache_method = co_await session.empty_cache(files, bytes);
  // Looking opens the files, which `--cache-control none` promises not to do.
  if (load.cache_method == "none" || load.cache_method.starts_with("needless")) co_return;
  const std::function<void()> look = [&] { load.cached_share = cached_share(files); };
  co_await offload(session.loop(), look);
}

}  // namespace stoker::checkpoint
