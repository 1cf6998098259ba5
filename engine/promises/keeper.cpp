#include "engine/promises/keeper.h"

#include <algorithm>

#include "engine/async/group.h"
#include "engine/async/offload.h"
#include "engine/base/time.h"
#include "engine/promises/fingerprint.h"
#include "engine/storage/cut_content.h"

namespace stoker {
namespace {

Task<void> retire_each(KeptStorage& storage, std::vector<std::string>& paths) {
  while (!paths.empty()) {
    const std::string path = std::move(paths.back());
    paths.pop_back();
    co_await storage.retire(path);
  }
}

}  // namespace

KeptStorage::KeptStorage(PromiseKeeper& keeper, StorageMaker make, Loop& loop, Meter& meter)
    : keeper_(keeper), make_(std::move(make)), loop_(loop), meter_(meter), store_(make_(loop, meter)) {}

KeptStorage* KeptStorage::of(Storage& storage) {
  auto* const kept = dynamic_cast<KeptStorage*>(&storage);
  return kept != nullptr && kept->keeper_.record ? kept : nullptr;
}

Storage& KeptStorage::plain(Storage& storage) {
  const KeptStorage* const kept = of(storage);
  return kept == nullptr ? storage : *kept->store_;
}

PromiseChecker& KeptStorage::checker() {
  if (!reader_) {
    reader_ = std::make_unique<Reader>();
    reader_->storage = make_(loop_, reader_->meter.emplace(loop_, reader_->untimed));
    reader_->checker.emplace(*reader_->storage);
  }
  return *reader_->checker;
}

Task<void> KeptStorage::check(const Promise& promise) {
  // So that a hung read is seen, and a long one is not taken for hung.
  Meter::Operation operation(meter_, Meter::Kind::check, promise.path);
  const std::function<void()> progress = [&operation] { operation.checked(); };
  PromiseCheck outcome;
  co_await checker().count(promise, promise.mark, progress, outcome);
  const std::lock_guard lock(keeper_.mutex);
  keeper_.checked.merge(outcome, PromiseKeeper::kMostNamed);
  if (keeper_.is_timing) keeper_.checked.meanwhile_bytes += promise.bytes;
}

Task<void> KeptStorage::retire(std::string_view path) {
  if (!keeper_.record) co_return;
  const std::optional<Promise> promise = keeper_.record->at_risk(path, keeper_.edges);
  if (promise) co_await check(*promise);
  keeper_.record->withdraw(path);
}

Task<void> KeptStorage::retire_under(const std::string& folder) {
  constexpr int kAtOnce = 16;
  std::vector<std::string> paths = keeper_.record->paths_under(folder);
  if (paths.empty()) co_return;
  TaskGroup group(loop_);
  for (int task = 0; task < kAtOnce; ++task) group.spawn(retire_each(*this, paths));
  co_await group.join();
  // Were this host to lose power, the files would otherwise pass for lost.
  const std::function<void()> sync = [this] { keeper_.record->sync(); };
  co_await offload(loop_, sync);
}

Task<std::unique_ptr<File>> KeptStorage::open(std::string_view path, const OpenSpec& spec) {
  return spec.writable && !keeper_.writes_versions ? open_to_change(path, spec) : store_->open(path, spec);
}

Task<std::unique_ptr<File>> KeptStorage::open_to_change(std::string_view path, const OpenSpec& spec) {
  co_await retire(path);
  std::unique_ptr<File> file = co_await store_->open(path, spec);
  co_return std::move(file);
}

Task<WriteOutcome> KeptStorage::write(std::string_view path, Content& content, const WriteSpec& spec) {
  co_await retire(path);
  // The generator's own bytes need no checksum: their seed gives them again.
  const CutContent* const cut = CutContent::of(content);
  const auto* const random = dynamic_cast<RandomContent*>(cut != nullptr ? &cut->whole() : &content);
  SummedContent summed(content);
  Content& written = random != nullptr || !keeper_.record ? content : summed;
  const WriteOutcome outcome = co_await store_->write(path, written, spec);
  if (!keeper_.record || !outcome.finished) co_return outcome;
  Promise promise{.path = std::string(path),
                  .bytes = content.size(),
                  .replaced = spec.replace,
                  .acknowledged = unix_time()};
  if (random != nullptr) promise.seed = random->seed();
  // The flush of a draft does not cover the name that it gets afterwards.
  const bool durable = keeper_.has_objects || (spec.sync && spec.draft_suffix.empty());
  if (random != nullptr || summed.describe(promise)) keeper_.record->add(promise, durable, keeper_.edges);
  co_return outcome;
}

Task<void> KeptStorage::publish(std::string_view path, std::string_view text) {
  co_await retire(path);
  co_await store_->publish(path, text);
  if (!keeper_.record) co_return;
  const Promise promise{.path = std::string(path),
                        .bytes = text.size(),
                        .checksum = extend_checksum(0, std::as_bytes(std::span(text))),
                        .acknowledged = unix_time()};
  keeper_.record->add(promise, true, keeper_.edges);
}

Task<bool> KeptStorage::remove(std::string_view path) {
  co_await retire(path);
  const bool existed = co_await store_->remove(path);
  co_return existed;
}

Task<void> KeptStorage::sync_folder(std::string_view path) {
  const std::string folder(path);
  if (keeper_.record) keeper_.record->begin_sync(folder);
  co_await store_->sync_folder(path);
  if (keeper_.record) keeper_.record->end_sync(folder, keeper_.edges);
}

void KeptStorage::stock(std::span<const uint64_t> sizes) {
  if (DirectBuffers* const buffers = DirectBuffers::of(*store_)) buffers->stock(sizes);
}

void KeptStorage::pin(std::shared_ptr<const Buffer> buffer) {
  if (DirectBuffers* const buffers = DirectBuffers::of(*store_)) buffers->pin(std::move(buffer));
}

}  // namespace stoker
