#include "workloads/training/folder_survey.h"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <set>

#include "engine/async/group.h"
#include "engine/base/files.h"
#include "engine/base/progress.h"
#include "engine/base/statistics.h"
#include "engine/base/text.h"
#include "workloads/formats/tokens.h"

namespace stoker::training {
namespace {

class StoredSource final : public formats::ByteSource {
 public:
  StoredSource(Loop& loop, Storage& storage, const std::string& path, uint64_t size)
      : ByteSource(path, size), loop_(loop) {
    const OpenSpec how;
    file_ = loop.run(storage.open(this->path(), how));
  }

 private:
  std::string fetch(uint64_t offset, uint64_t length) override {
    TextSink sink;
    const ReadSpec range{.offset = offset, .length = length, .sink = &sink};
    loop_.run(file_->read(range));
    return std::move(sink.text);
  }

  Loop& loop_;
  std::unique_ptr<File> file_;
};

/// Spark and its kin leave `_SUCCESS` and the like beside their data, and in a bucket a mark for each folder.
bool is_hidden(const std::string& name) {
  return name.starts_with('.') || name == "_SUCCESS" || name == "_metadata" || name == "_common_metadata" ||
         name.ends_with("_$folder$");
}

std::optional<uint64_t> file_size_of(const std::optional<Entry>& entry, const std::string& path) {
  if (!entry || entry->kind == Entry::Kind::folder) return std::nullopt;
  if (entry->kind == Entry::Kind::file) return entry->size;
  std::error_code not_a_file;
  const uint64_t size = std::filesystem::file_size(path, not_a_file);
  return not_a_file ? std::nullopt : std::optional(size);
}

[[noreturn]] void refuse_lost_file(const std::string& path) {
  throw Refusal(fmt::format("the dataset lacks {}.", printable(path)), "Restore it, or generate it again.");
}

/// Sizes of files that are spread evenly over the first `count`.
struct SizeSample {
  const FileNames& names;
  uint64_t count;
  std::vector<double> sizes;
  uint64_t next = 0;
  ProgressLine line{"measuring the files"};
};

Task<void> measure_next_files(Storage& storage, SizeSample& sample) {
  const uint64_t samples = sample.sizes.size();
  while (sample.next < samples) {
    const uint64_t nth = sample.next++;
    const std::string path = sample.names.path_of(spread_position(nth, samples, sample.count));
    const std::optional<Entry> entry = co_await storage.stat(path);
    const std::optional<uint64_t> size = file_size_of(entry, path);
    if (!size) refuse_lost_file(path);
    sample.sizes[nth] = static_cast<double>(*size);
    sample.line.update(static_cast<double>(sample.next) / static_cast<double>(samples));
  }
}

}  // namespace

bool FolderSurvey::has_entries(const std::string& folder) {
  if (size_if_file(folder)) return false;
  bool found = false;
  const std::function<bool(const Entry&)> visit = [&](const Entry& entry) {
    found = !is_hidden(entry.name);
    return !found;
  };
  loop_.run(storage_.list(folder, visit));
  return found;
}

std::optional<uint64_t> FolderSurvey::size_if_file(const std::string& path) {
  return file_size_of(loop_.run(storage_.stat(path)), path);
}

uint64_t FolderSurvey::size_of(const std::string& path) {
  if (const std::optional<uint64_t> size = size_if_file(path)) return *size;
  refuse_lost_file(path);
}

/// Listing millions of files takes minutes and gigabytes, so a large numbered dataset is only probed.
std::optional<FileNames> FolderSurvey::find_numbered(const std::string& folder) {
  constexpr uint64_t kLeastFiles = 10'000;
  constexpr uint64_t kProbes = 64;
  std::string name;
  std::string subfolder;
  uint64_t subfolders = 0;
  const std::function<bool(const Entry&)> visit = [&](const Entry& entry) {
    if (is_hidden(entry.name)) return true;
    const bool is_folder = entry.kind == Entry::Kind::folder;
    (is_folder ? subfolder : name) = entry.name;
    subfolders += is_folder ? 1 : 0;
    return is_folder;
  };
  loop_.run(storage_.list(folder, visit));
  if (const std::string below = join_path(folder, subfolder); name.empty() && subfolders > 0)
    loop_.run(storage_.list(below, visit));
  for (const std::string_view suffix : {formats::kOffsetsSuffix, formats::kSizesSuffix}) {
    if (name.ends_with(suffix)) name.resize(name.size() - suffix.size());
  }
  const std::optional<Numbering> numbering = Numbering::of_name(name, subfolders);
  if (!numbering || numbering->files() < kLeastFiles) return std::nullopt;
  FileNames names(folder, *numbering);
  for (uint64_t probe = 0; probe < kProbes; ++probe) {
    if (!size_if_file(names.path_of(spread_position(probe, kProbes, names.count())))) return std::nullopt;
  }
  return names;
}

void FolderSurvey::walk(const std::string& folder, FileNames& names) {
  std::vector<Entry> entries;
  const std::function<bool(const Entry&)> visit = [&](const Entry& entry) {
    entries.push_back(entry);
    return true;
  };
  loop_.run(storage_.list(folder, visit));
  std::set<std::string> subfolders;
  for (const Entry& entry : entries) {
    if (entry.kind == Entry::Kind::folder) subfolders.insert(entry.name);
  }
  // In a bucket, an empty object may mark the folder of its name.
  std::erase_if(entries, [&](const Entry& entry) {
    return entry.kind == Entry::Kind::file && entry.size == 0 && subfolders.contains(entry.name);
  });
  std::ranges::sort(entries, {}, &Entry::name);
  left_out_ += std::erase_if(entries, [&](const Entry& entry) {
    return entry.name.empty() || is_hidden(entry.name) ||
           (entry.kind == Entry::Kind::other && !size_if_file(join_path(folder, entry.name)));
  });
  names.add_folder(folder);
  for (const Entry& entry : entries) {
    if (entry.kind != Entry::Kind::folder) names.add(entry.name);
  }
  for (const Entry& entry : entries) {
    if (entry.kind == Entry::Kind::folder) walk(join_path(folder, entry.name), names);
  }
}

FileNames FolderSurvey::find_files(const std::vector<std::string>& folders) {
  if (folders.size() == 1) {
    if (std::optional<FileNames> numbered = find_numbered(folders[0])) return std::move(*numbered);
  }
  FileNames names;
  for (const std::string& folder : folders) walk(folder, names);
  return names;
}

FileSizes FolderSurvey::measure(const FileNames& names, uint64_t count) {
  // One at a time, a distant store would take minutes.
  constexpr int kAtOnce = 8;
  SizeSample sample{names, count, std::vector<double>(std::min<uint64_t>(count, 4096))};
  TaskGroup group(loop_);
  for (int nth = 0; nth < kAtOnce; ++nth) group.spawn(measure_next_files(storage_, sample));
  loop_.run(group.join());
  return {mean(sample.sizes), population_deviation(sample.sizes), sample.sizes.size()};
}

std::unique_ptr<formats::ByteSource> FolderSurvey::open(const std::string& path) {
  return std::make_unique<StoredSource>(loop_, storage_, path, size_of(path));
}

uint64_t FolderSurvey::count_records(const formats::Format& format, const std::string& path) {
  const std::unique_ptr<formats::RecordCounter> counter = format.counter(path);
  const OpenSpec how;
  const ReadSpec whole{.sink = counter.get()};
  loop_.run(storage_.read(path, how, whole));
  counter->finish();
  return counter->records();
}

}  // namespace stoker::training
