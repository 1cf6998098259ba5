#include "engine/promises/checker.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

#include "engine/base/data_generator.h"
#include "engine/base/error.h"
#include "engine/base/units.h"
#include "engine/promises/fingerprint.h"

namespace stoker {
namespace {

/// Compares what is read with a promise.
class PromiseJudge final : public Sink {
 public:
  PromiseJudge(const Promise& promise, const FolderMark& now, const std::function<void()>& progress)
      : promise_(promise),
        progress_(progress),
        later_turns_(now.overwrites - std::min(now.overwrites, promise.mark.overwrites)),
        went_back_(now.rebuilds < promise.mark.rebuilds),
        had_earlier_(promise.replaced || promise.mark.rebuilds > 1),
        stream_(promise.seed.value_or(0) + promise.version) {}

  void take(uint64_t offset, std::span<const std::byte> bytes) override {
    if (progress_) progress_();
    if (!promise_.seed) {
      checksum_ = extend_checksum(checksum_, bytes);
      return copy_overlap(offset, bytes, sample_offset(promise_.bytes), sample_);
    }
    // A store may cut the bytes anywhere, and they are judged in whole units.
    if (!held_.empty()) {
      const size_t more = std::min(bytes.size(), kUnitBytes - held_.size());
      held_.insert(held_.end(), bytes.begin(), bytes.begin() + static_cast<ptrdiff_t>(more));
      offset += more;
      bytes = bytes.subspan(more);
      if (held_.size() < kUnitBytes) return;
      compare(held_at_, held_);
    }
    const size_t whole = bytes.size() / kUnitBytes * kUnitBytes;
    compare(offset, bytes.first(whole));
    held_.assign(bytes.begin() + static_cast<ptrdiff_t>(whole), bytes.end());
    held_at_ = offset + whole;
  }

  /// `size` is the file's, of which all that was promised has been read.
  std::optional<BrokenPromise> conclude(uint64_t size) {
    if (promise_.seed) {
      compare(held_at_, held_);
    } else if (checksum_ != promise_.checksum && size >= promise_.bytes) {
      // Another of the generator's streams in the middle of the file is that of another write.
      const bool is_another_write =
          std::memcmp(sample_.data(), &promise_.sample, sizeof promise_.sample) != 0 &&
          seed_of_unit(sample_offset(promise_.bytes), sample_);
      loss_ = went_back_ || (had_earlier_ && is_another_write) ? Loss::stale : Loss::wrong;
    }
    const uint64_t end = promise_.offset.value_or(0) + promise_.bytes;
    const bool misfits = size < end || (size > end && !promise_.offset);
    if (loss_ == Loss::stale || (misfits && went_back_ && !promise_.seed))
      return broken(Loss::stale, "holds an earlier write" + from_where());
    if (misfits) {
      return broken(size < end ? Loss::cut_short : Loss::wrong,
                    fmt::format("the file has {} bytes, not {}", format_count(size), format_count(end)));
    }
    if (loss_) return broken(Loss::wrong, "differs from what was written" + from_where());
    return std::nullopt;
  }

  BrokenPromise broken(Loss kind, std::string detail) const {
    return {kind, promise_.path, promise_.offset, promise_.bytes, promise_.acknowledged, std::move(detail)};
  }

 private:
  std::string from_where() const { return first_bad_ ? ", from byte " + format_count(*first_bad_) : ""; }

  void compare(uint64_t offset, std::span<const std::byte> bytes) {
    std::array<std::byte, BlockVersion::kKeptBytes> wanted;
    for (size_t at = 0; at < bytes.size() && loss_ != Loss::wrong;) {
      // What was right for the file's kept start is not for the rest.
      if (offset + at == BlockVersion::kKeptBytes && !std::exchange(is_past_start_, true))
        stream_ = *promise_.seed + promise_.version;
      const auto got =
          bytes.subspan(at, std::min(wanted.size() - (offset + at) % wanted.size(), bytes.size() - at));
      generate_data(stream_, offset + at, std::span(wanted).first(got.size()));
      if (std::memcmp(got.data(), wanted.data(), got.size()) == 0) {
        at += got.size();
        continue;
      }
      const size_t differs = at + (std::mismatch(got.begin(), got.end(), wanted.begin()).first - got.begin());
      at = differs / kUnitBytes * kUnitBytes;
      std::optional<uint64_t> stream;
      if (bytes.size() - at >= kUnitBytes)
        stream = seed_of_unit(offset + at, bytes.subspan(at).first<kUnitBytes>());
      const std::optional<Loss> loss =
          stream ? judge_version(*stream - *promise_.seed, offset + at) : Loss::wrong;
      if (loss && loss != loss_) first_bad_ = offset + differs;
      if (loss) loss_ = loss;
      stream_ = stream.value_or(stream_);
    }
  }

  std::optional<Loss> judge_version(uint64_t found, uint64_t at) const {
    using Version = BlockVersion;
    const uint64_t ahead = (Version::turn_of(found) - promise_.mark.overwrites) % Version::kTurns;
    const bool is_later = found != 0 && ahead > 0 && ahead <= later_turns_;
    if (found == promise_.version || is_later) return std::nullopt;
    // The run that filled a file may go on to write into it.
    if (!promise_.offset && promise_.mark.overwrites > 0 && ahead == 0) return std::nullopt;
    if (!promise_.offset) return had_earlier_ ? Loss::stale : Loss::wrong;
    const bool is_kept = at < Version::kKeptBytes || at >= Version::start_of_kept_end(promise_.file_bytes);
    if (found == 0) return is_kept ? std::nullopt : std::optional(Loss::stale);
    if (Version::writer_of(found) == Version::writer_of(promise_.version))
      return found > promise_.version ? std::nullopt : std::optional(Loss::stale);
    // Nothing says in which order two ranks wrote one block.
    if (Version::turn_of(found) == Version::turn_of(promise_.version)) return std::nullopt;
    return Version::turn_of(found) < Version::turn_of(promise_.version) ? Loss::stale : Loss::wrong;
  }

  const Promise& promise_;
  const std::function<void()>& progress_;
  uint64_t later_turns_;
  bool went_back_;  ///< the whole folder is as it was before the run
  bool had_earlier_;
  uint64_t stream_;  ///< that of the last unit
  std::vector<std::byte> held_;
  uint64_t held_at_ = 0;
  bool is_past_start_ = false;
  uint32_t checksum_ = 0;
  std::array<std::byte, kUnitBytes> sample_{};
  std::optional<Loss> loss_;
  std::optional<uint64_t> first_bad_;
};

}  // namespace

Task<std::shared_ptr<PromiseChecker::Opened>> PromiseChecker::open(const std::string& path) {
  const std::optional<Entry> entry = co_await storage_.stat(path);
  if (!entry || entry->kind != Entry::Kind::file) co_return nullptr;
  const auto opened = std::make_shared<Opened>();
  opened->size = entry->size;
  const OpenSpec direct{.direct = true};
  try {
    if (direct_) opened->file = co_await storage_.open(path, direct);
  } catch (const Failure&) {
    opened->file.reset();  // Some file systems have no direct I/O. Any other cause comes again below.
  }
  if (!opened->file) {
    const OpenSpec evicting{.drop_cache = true};
    opened->file = co_await storage_.open(path, evicting);
    direct_ = false;
  }
  // A network file system answers a stat from its cache, but asks its server at an open.
  if (entry->stored_bytes) opened->size = co_await opened->file->size();
  co_return opened;
}

Task<void> PromiseChecker::hold(const std::string& path) {
  const std::shared_ptr<Opened> opened = co_await open(path);
  if (opened && direct_) files_of_blocks_[path] = opened;
}

Task<std::optional<BrokenPromise>> PromiseChecker::check(const Promise& promise, const FolderMark& now,
                                                         const std::function<void()>& progress) {
  constexpr size_t kMostOpen = 64;
  PromiseJudge judge(promise, now, progress);
  std::shared_ptr<Opened> opened;
  if (const auto found = files_of_blocks_.find(promise.path); found != files_of_blocks_.end())
    opened = found->second;
  if (!opened) opened = co_await open(promise.path);
  if (!opened) co_return judge.broken(Loss::missing, "there is no such file");
  if (promise.offset && direct_ && !files_of_blocks_.contains(promise.path)) {
    if (files_of_blocks_.size() >= kMostOpen) files_of_blocks_.clear();
    files_of_blocks_[promise.path] = opened;
  }
  const uint64_t start = promise.offset.value_or(0);
  const ReadSpec spec{.offset = start,
                      .length = std::min(promise.bytes, opened->size - std::min(opened->size, start)),
                      .request_bytes = 4 * kMiB,
                      .sink = &judge};
  if (spec.length > 0) co_await opened->file->read(spec);
  co_return judge.conclude(opened->size);
}

Task<void> PromiseChecker::count(const Promise& promise, const FolderMark& now,
                                 const std::function<void()>& progress, PromiseCheck& tally) {
  std::optional<BrokenPromise> broken;
  // A file that was kept open may have shrunk or gone stale since. Opening it again tells.
  for (int tries = files_of_blocks_.contains(promise.path) ? 2 : 1; tries > 0; --tries) {
    try {
      broken = co_await check(promise, now, progress);
      break;
    } catch (const Failure& failure) {
      files_of_blocks_.erase(promise.path);
      if (tries > 1) continue;
      if (tally.unreadable++ == 0) tally.read_error = failure.what();
      co_return;
    }
  }
  ++tally.promised;
  if (!broken || broken->kind != Loss::missing) tally.read_bytes += promise.bytes;
  if (!broken) co_return;
  ++tally.lost.at(static_cast<size_t>(broken->kind));
  tally.broken.push_back(std::move(*broken));
}

}  // namespace stoker
