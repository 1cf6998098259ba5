#include "workloads/checkpoint/torch_dcp.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "engine/base/files.h"
#include "engine/base/text.h"
#include "engine/storage/cut_content.h"

namespace stoker::checkpoint::dcp {
namespace {

// Measured with torch 2.13. An archive's directory is aligned to 64 bytes, and takes up the tensor's rest.
constexpr uint64_t kArchiveHeadBytes = 704;
constexpr uint64_t kArchiveFrameBytes = 1577;
constexpr uint64_t kArchiveAlignment = 64;
constexpr uint64_t kMetadataFixedBytes = 400;
constexpr uint64_t kMetadataTensorBytes = 166;
constexpr uint64_t kMetadataShardBytes = 162;
/// Python's buffer, on a file system with blocks of this size.
constexpr uint64_t kPythonBufferBytes = 4096;

uint64_t archive_bytes(uint64_t tensor) {
  return kArchiveFrameBytes + tensor / kArchiveAlignment * kArchiveAlignment;
}

/// Under --scale a file ends early, so that its tensors and its calls keep their sizes.
FileSpec tensor_file(const Layout& layout, uint64_t process, const std::vector<uint64_t>& tensors) {
  uint64_t bytes = 0;
  for (const uint64_t tensor : tensors) bytes += archive_bytes(tensor);
  return {fmt::format("__{}_0.distcp", process), scaled_size(bytes, layout.scale)};
}

FileSpec metadata_file(const Layout& layout) {
  const TensorCount count = layout.count_tensors();
  return {kMetadata, scaled_size(kMetadataFixedBytes + count.tensors * kMetadataTensorBytes +
                                     count.shards * kMetadataShardBytes,
                                 layout.scale)};
}

Task<void> load_metadata(Lane& lane, const Target& target, uint64_t& counted) {
  const RangeRead whole{target.path(0, {kMetadata}), file_seed(target.seed, target.subfolder, kMetadata), 0,
                        metadata_file(target.layout).bytes};
  co_await read_range(lane, whole, target.pattern, counted);
}

/// torch looks at an archive's start, then at the directory at its end, and then reads the tensor. It does
/// so in a dozen small reads, of which the page cache answers all the others.
Task<void> load_archive(File& file, uint64_t start, uint64_t end, Sink* sink) {
  const uint64_t body = std::min(start + kPythonBufferBytes, end);
  const uint64_t tail = end - std::min(kPythonBufferBytes, end - body);
  const std::array<ReadSpec, 3> parts = {ReadSpec{.offset = start, .length = body - start, .sink = sink},
                                         ReadSpec{.offset = tail, .length = end - tail, .sink = sink},
                                         ReadSpec{.offset = body, .length = tail - body, .sink = sink}};
  for (const ReadSpec& part : parts) {
    if (part.length > 0) co_await file.read(part);
  }
}

}  // namespace

std::vector<FileSpec> files_of(const Layout& layout, uint64_t process) {
  std::vector<FileSpec> files = {tensor_file(layout, process, layout.tensors_of(process))};
  if (process == 0) files.push_back(metadata_file(layout));
  return files;
}

void check_plan(const Layout& layout, const IoPattern& pattern,
                const std::vector<std::vector<std::string>>& folders) {
  if (!layout.is_torch_dcp) return;
  if (pattern.direct) throw Refusal("the layout torch_dcp has no direct I/O.", "Leave out one of the two.");
  if (FolderGroups(Plan{.folders = folders}).count() > 1) {
    throw Refusal("in the layout torch_dcp every host reads one .metadata, but these have separate folders.",
                  "Give one folder that all of them share.");
  }
}

Task<void> save_tensors(Lane& lane, const Target& target, uint64_t process, ProcessTime& time) {
  const std::vector<uint64_t> tensors = target.layout.tensors_of(process);
  const FileSpec file = tensor_file(target.layout, process, tensors);
  std::vector<uint64_t> cuts;
  uint64_t start = 0;
  for (const uint64_t tensor : tensors) {
    if (archive_bytes(tensor) > kPythonBufferBytes)
      cuts.insert(cuts.end(), {start + kArchiveHeadBytes, start + kArchiveHeadBytes + tensor});
    cuts.push_back(start += archive_bytes(tensor));
  }
  std::erase_if(cuts, [&](uint64_t cut) { return cut >= file.bytes; });
  RandomContent bytes(file_seed(target.seed, target.subfolder, file.name), file.bytes);
  CutContent content(bytes, std::move(cuts));

  const std::string path = target.path(process, file);
  const std::string folder = parent_path(path);
  const std::string metadata = join_path(folder, kMetadata);
  co_await lane.storage().remake_folder(folder);
  co_await lane.storage().stat(metadata);
  const WriteSpec spec{.request_bytes = target.pattern.has_objects ? target.pattern.write_request_bytes : 0,
                       .sync = target.pattern.fsync,
                       .parts_at_once = target.pattern.write_streams};
  const WriteOutcome outcome = co_await lane.storage().write(path, content, spec);
  time.bytes += outcome.bytes;
  time.sync_s += to_seconds(outcome.syncing);
  lane.meter().histogram("file_write").record(outcome.writing + outcome.syncing);
}

Task<void> save_metadata(Storage& storage, const Target& target, ProcessTime& time) {
  const std::string path = target.path(0, {kMetadata});
  // torch looks too, and would remove what it finds.
  const std::optional<Entry> earlier = co_await storage.stat(path);
  if (earlier) {
    throw Failure(fmt::format("{} is not Stoker's, and lies where this run would write.", printable(path)),
                  "Choose another folder, or move it away yourself.");
  }
  RandomContent content(file_seed(target.seed, target.subfolder, kMetadata),
                        metadata_file(target.layout).bytes);
  // pickle writes in frames of this size.
  const WriteSpec spec{
      .request_bytes = 64 * kKiB, .sync = target.pattern.fsync, .draft_suffix = kDraftSuffix};
  const WriteOutcome outcome = co_await storage.write(path, content, spec);
  time.bytes += outcome.bytes;
}

Task<void> load(Lane& lane, const Target& target, uint64_t process, ProcessTime& time) {
  // All read it, but it is a part of the checkpoint only once.
  uint64_t uncounted = 0;
  co_await load_metadata(lane, target, process == 0 ? time.bytes : uncounted);

  const std::vector<uint64_t> tensors = target.layout.tensors_of(process);
  const FileSpec file = tensor_file(target.layout, process, tensors);
  if (file.bytes == 0) co_return;
  const TimePoint asked = lane.loop().now();
  const RangeRead whole{target.path(process, file), file_seed(target.seed, target.subfolder, file.name), 0,
                        file.bytes};
  if (target.pattern.has_objects) {
    co_await read_range(lane, whole, target.pattern, time.bytes);
  } else {
    RandomContent expected(whole.seed, file.bytes);
    Verifier verifier(expected, whole.path);
    const OpenSpec how{.fstats = 1};
    const std::unique_ptr<File> opened = co_await lane.storage().open(whole.path, how);
    for (uint64_t nth = 0, start = 0; start < file.bytes; ++nth) {
      const uint64_t end = std::min(start + archive_bytes(tensors[nth]), file.bytes);
      co_await load_archive(*opened, start, end, target.pattern.verify ? &verifier : nullptr);
      start = end;
    }
    co_await opened->close();
    time.bytes += file.bytes;
  }
  lane.meter().histogram("file_read").record(lane.loop().now() - asked);
}

}  // namespace stoker::checkpoint::dcp
