#include "workloads/vectordb/native/fetcher.h"

#include <algorithm>
#include <numeric>

#include "engine/async/group.h"

namespace stoker::vectordb {

Task<std::shared_ptr<OpenSet>> OpenSet::open(Storage& storage, const RecordSet& set,
                                             const SetChecksums& sums) {
  auto opened = std::make_shared<OpenSet>();
  opened->set = &set;
  opened->direct_buffers = DirectBuffers::of(storage);
  for (size_t part = 0; part < set.parts.size(); ++part) {
    const std::vector<uint32_t>* part_sums = sums.empty() ? nullptr : &sums[part];
    std::unique_ptr<OpenRecordFile> file = co_await OpenRecordFile::open(storage, set.parts[part], part_sums);
    opened->parts.push_back(std::move(file));
  }
  co_return opened;
}

RecordFetcher::RecordFetcher(Loop& loop, std::shared_ptr<OpenSet> open, size_t most_at_once, Sharing sharing)
    : loop_(loop),
      open_(std::move(open)),
      sharing_(sharing),
      buffer_(std::make_shared<Buffer>(most_at_once * read_bytes())) {
  if (open_->direct_buffers != nullptr) open_->direct_buffers->pin(buffer_);
}

void RecordFetcher::plan_reads(std::span<const uint32_t> ids) {
  const RecordSet& set = *open_->set;
  order_.resize(ids.size());
  std::iota(order_.begin(), order_.end(), 0);
  if (set.parts.size() > 1 || sharing_ == Sharing::by_block) {
    std::sort(order_.begin(), order_.end(), [ids](uint32_t a, uint32_t b) { return ids[a] < ids[b]; });
  }
  extents_.clear();
  parts_.clear();
  records_.resize(ids.size());
  for (const uint32_t i : order_) {
    const uint32_t part = ids[i] / set.per_part;
    const uint64_t number = ids[i] % set.per_part;
    const uint64_t offset = set.layout.offset_of_block(number / set.layout.per_block);
    if (sharing_ == Sharing::never || extents_.empty() || parts_.back() != part ||
        extents_.back().offset != offset) {
      extents_.push_back({offset, buffer_->bytes().subspan(extents_.size() * read_bytes(), read_bytes())});
      parts_.push_back(part);
    }
    records_[i] = extents_.back().into.data() + number % set.layout.per_block * set.layout.record_bytes;
  }
}

Task<void> RecordFetcher::read_from_several_parts() {
  TaskGroup reads(loop_);
  for (size_t first = 0, end = 0; first < parts_.size(); first = end) {
    while (end < parts_.size() && parts_[end] == parts_[first]) ++end;
    reads.spawn(
        open_->parts[parts_[first]]->file().read_batch(std::span(extents_).subspan(first, end - first)));
  }
  co_await reads.join();
}

Task<uint64_t> RecordFetcher::fetch(std::span<const uint32_t> ids) {
  plan_reads(ids);
  if (parts_.front() == parts_.back()) {
    const std::span<const Extent> extents = extents_;
    co_await open_->parts[parts_.front()]->file().read_batch(extents);
  } else {
    co_await read_from_several_parts();
  }
  for (size_t i = 0; i < extents_.size(); ++i) open_->parts[parts_[i]]->verify(extents_[i]);
  co_return extents_.size();
}

}  // namespace stoker::vectordb
