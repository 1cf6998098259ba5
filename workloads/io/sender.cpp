#include "workloads/io/sender.h"

#include <fmt/core.h>

#include <algorithm>

#include "engine/async/group.h"
#include "engine/base/text.h"
#include "engine/base/units.h"
#include "engine/promises/keeper.h"
#include "engine/storage/direct_buffers.h"
#include "engine/storage/io_error.h"

namespace stoker::io {
namespace {

/// A store without delays would never let the virtual clock reach the end of the run.
constexpr Duration kLeastVirtualRequest = std::chrono::milliseconds(1);
constexpr uint64_t kGenerationsOfALane = uint64_t{1} << 31;

class ObjectContent final : public Content {
 public:
  ObjectContent(const FileContent& content, uint64_t generation)
      : content_(content), generation_(generation) {}
  uint64_t size() const override { return content_.bytes; }
  void fill(uint64_t offset, std::span<std::byte> out) override { content_.fill(generation_, offset, out); }

 private:
  FileContent content_;
  uint64_t generation_;
};

}  // namespace

Sender::Sender(Lane& lane, const SendPlan& plan, const Dataset& dataset, const SenderShare& share)
    : lane_(lane),
      loop_(lane.loop()),
      meter_(lane.meter()),
      plan_(plan),
      dataset_(dataset),
      share_(share),
      read_times_(meter_.histogram(kReadTimes)),
      write_times_(meter_.histogram(kWriteTimes)),
      random_(share.seed),
      cursor_(share.first_block),
      generation_(plan.first_generation + (lane.index() % 64 * kGenerationsOfALane)),
      kept_(KeptStorage::of(lane.storage())),
      promises_(kept_ == nullptr ? nullptr : kept_->keeper().blocks.get()) {}

OpenSpec Sender::open_spec(bool held) const {
  // Cached pages, such as those by which the file was recognised, slow every direct request down.
  return {.direct = plan_.direct,
          .drop_cache = held && plan_.direct && !plan_.on_device,
          .no_read_ahead = plan_.load.buffered && !plan_.load.sequential,
          .writable = plan_.load.writes(),
          .busy = held};
}

Task<void> Sender::prepare() {
  buffers_ = std::make_shared<Buffer>(share_.workers * round_up(plan_.load.block_bytes, kDirectAlignment));
  std::ranges::fill(buffers_->bytes(), std::byte{});
  if (DirectBuffers* const direct = DirectBuffers::of(lane_.storage())) direct->pin(buffers_);
  if (plan_.load.open_each || plan_.whole_objects) co_return;
  const OpenSpec spec = open_spec(true);
  for (uint64_t index = 0; index < plan_.space.files; ++index) {
    const std::string path = dataset_.path_of(index);
    std::unique_ptr<File> file = co_await lane_.storage().open(path, spec);
    held_.push_back({std::move(file), dataset_.content_of(index), enter_in_record(index)});
    if (promises_ != nullptr && plan_.in_mix) co_await kept_->open_for_checks(path);
  }
}

Task<void> Sender::close() {
  for (const HeldFile& held : held_) co_await held.file->close();
  held_.clear();
}

Task<void> Sender::run() {
  end_ = loop_.now() + plan_.duration;
  if (plan_.load.rate) {
    const OpenLoop::Spec spec{.count = share_.arrivals, .span = plan_.duration, .seed = random_.next()};
    arrivals_.emplace(loop_, spec, meter_.histogram(kSendDelays));
  }
  const uint64_t stride = buffers_->size() / share_.workers;
  TaskGroup group(loop_);
  for (uint64_t worker = 0; worker < share_.workers; ++worker)
    group.spawn(work(buffers_->bytes().subspan(worker * stride, plan_.load.block_bytes)));
  if (arrivals_) group.spawn(arrivals_->dispatch());
  co_await group.join();
}

Backlog Sender::backlog() const {
  return arrivals_ ? Backlog{arrivals_->sent(), arrivals_->unsent(), arrivals_->most_backlog()} : Backlog{};
}

Task<void> Sender::work(std::span<std::byte> buffer) {
  const Load& load = plan_.load;
  const bool is_virtual = loop_.is_virtual();
  // In a closed loop a request is due when the one before it ends.
  for (TimePoint due = loop_.now(); arrivals_ || due < end_;) {
    if (arrivals_) {
      const std::optional<OpenLoop::Arrival> arrival = co_await arrivals_->next();
      if (!arrival) break;
      due = arrival->due;
    }
    const bool reads = !load.writes() || (load.reads() && 100 * random_.uniform() < load.read_percent);
    if (reads) {
      for (uint64_t link = 0; link < load.chain; ++link) {
        const Place place = next_place();
        const Extent extent{place.offset, buffer};
        Task<void> read = held_.empty() || plan_.verify ? read_and_check(place, buffer)
                                                        : held_[place.file].file->read_at(extent);
        co_await read;
      }
    } else {
      const Place place = next_place();
      std::optional<Promise> at_risk;
      if (promises_ != nullptr) at_risk = promises_->take_at_risk(number_of(place), kept_->keeper().edges);
      if (at_risk) {
        const TimePoint began = loop_.now();
        co_await kept_->check(*at_risk);
        due += loop_.now() - began;  // An application would not have read it first.
      }
      const uint64_t generation = promises_ == nullptr ? ++generation_ : promises_->begin(number_of(place));
      for (size_t at = 0; !plan_.whole_objects && at < buffer.size(); at += Storage::kPieceBytes) {
        if (at > 0) co_await loop_.yield();
        content_of(place.file)
            .fill(generation, place.offset + at,
                  buffer.subspan(at, std::min<size_t>(Storage::kPieceBytes, buffer.size() - at)));
      }
      if (!arrivals_) due = loop_.now();  // Making the bytes is not the storage's time.
      if (load.reads() && writes_waiting_++ == 0) writes_waiting_since_ = loop_.now();
      const Extent extent{place.offset, buffer};
      Task<void> write = held_.empty() || load.sync ? write_block(place, generation, buffer)
                                                    : held_[place.file].file->overwrite(extent);
      co_await write;
      if (load.reads()) {
        --writes_waiting_;
        meter_.note_write(writes_waiting_since_, loop_.now());
      }
      if (promises_ != nullptr) note_promise(place);
    }
    if (is_virtual && !arrivals_ && loop_.now() == due) co_await loop_.sleep_for(kLeastVirtualRequest);
    const TimePoint done = loop_.now();
    (reads ? read_times_ : write_times_).record(done - due);
    meter_.add_request(done - due, done);
    meter_.add_work(1, {}, done);
    due = done;
  }
}

Task<void> Sender::write_block(Place place, uint64_t generation, std::span<std::byte> buffer) {
  std::unique_ptr<File> opened;
  if (held_.empty()) {
    const std::string path = dataset_.path_of(place.file);
    if (plan_.whole_objects) {
      ObjectContent content(content_of(place.file), generation);
      const WriteSpec replacing{.replace = true};
      co_await KeptStorage::plain(lane_.storage()).write(path, content, replacing);
      co_return;
    }
    const OpenSpec spec = open_spec(false);
    opened = co_await lane_.storage().open(path, spec);
  }
  File& file = opened ? *opened : *held_[place.file].file;
  const Extent extent{place.offset, buffer};
  for (bool done = false; !done;) {
    co_await file.overwrite(extent);
    try {
      if (plan_.load.sync) co_await file.flush();
      done = true;
    } catch (const FlushFailed&) {
      continue;  // The block may be lost, and a second flush alone would not say so.
    }
  }
  if (opened) co_await file.close();
}

Task<void> Sender::read_and_check(Place place, std::span<std::byte> buffer) {
  const std::string path = dataset_.path_of(place.file);
  const OpenSpec spec = open_spec(false);
  std::unique_ptr<File> opened;
  if (held_.empty()) opened = co_await lane_.storage().open(path, spec);
  File& file = opened ? *opened : *held_[place.file].file;
  const Extent extent{place.offset, buffer};
  co_await file.read_at(extent);
  if (opened) co_await file.close();
  if (!plan_.verify) co_return;
  const FileContent content = content_of(place.file);
  for (size_t at = 0; at < buffer.size(); at += kSectorBytes) {
    if (content.generation_of(place.offset + at,
                              buffer.subspan(at, std::min(kSectorBytes, buffer.size() - at))))
      continue;
    throw Failure(fmt::format("{} differs from what was written, in the sector at byte {}.", printable(path),
                              format_count(place.offset + at)),
                  "The storage returned other data, or something else changed the file.");
  }
}

Sender::Place Sender::next_place() {
  const BlockSpace& space = plan_.space;
  if (!plan_.load.sequential)
    return {random_.below(space.files), random_.below(space.blocks_in_a_file) * plan_.load.block_bytes};
  // Folders take turns, so that all of their drives are at work.
  const uint64_t folders = space.files % dataset_.folder_count() == 0 ? dataset_.folder_count() : 1;
  const uint64_t block = cursor_++ % space.blocks();
  const uint64_t in_folder = block / folders;
  return {in_folder / space.blocks_in_a_file * folders + block % folders,
          in_folder % space.blocks_in_a_file * plan_.load.block_bytes};
}

uint64_t Sender::number_of(Place place) const {
  return place.file * plan_.space.blocks_in_a_file + place.offset / plan_.load.block_bytes;
}

uint64_t Sender::enter_in_record(uint64_t file) const {
  if (promises_ == nullptr) return 0;
  const FileContent content = dataset_.content_of(file);
  return kept_->keeper().record->add_file_of_blocks(dataset_.path_of(file), content.seed, content.bytes);
}

void Sender::note_promise(Place place) {
  promises_->acknowledge(number_of(place),
                         held_.empty() ? enter_in_record(place.file) : held_[place.file].entry,
                         place.offset / plan_.load.block_bytes, kept_->keeper().edges);
}

FileContent Sender::content_of(uint64_t file) const {
  return held_.empty() ? dataset_.content_of(file) : held_[file].content;
}

}  // namespace stoker::io
