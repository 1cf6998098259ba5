#include "workloads/training/record_stream.h"

#include <algorithm>

#include "engine/base/units.h"

namespace stoker::training {

RecordStream::RecordStream(SampleReader& reader, uint64_t file)
    : reader_(reader),
      file_(file),
      path_(reader.dataset().path_of(file)),
      inspection_(reader.inspect(file, path_, false)) {
  if (inspection_.sink() == nullptr && reader.storage().keeps_data())
    counter_ = reader.dataset().format().counter(path_);
}

Task<void> RecordStream::open() {
  const OpenSpec how = reader_.open_spec();
  opened_ = co_await reader_.storage().open(path_, how);
  size_ = reader_.dataset().length_to_read(file_);
  if (size_ == kToEnd) size_ = co_await opened_->size();
  if (size_ == 0) counter_->finish();
}

uint64_t RecordStream::rest_of_record() const {
  const uint64_t samples = reader_.dataset().spec().samples_per_file;
  const uint64_t end = counter_
                           ? counter_->record_end()
                           : static_cast<uint64_t>((__uint128_t{size_} * (records_ + 1) - 1) / samples + 1);
  return end - std::min(end, position_);
}

Task<uint64_t> RecordStream::read(uint64_t bytes) {
  // Without a buffer, TensorFlow reads a record's header, and then the rest of it.
  constexpr uint64_t kHeaderBytes = 12;
  if (bytes == 0) {
    const bool is_between = counter_ ? rest_of_record() == 0
                                     : position_ % (size_ / reader_.dataset().spec().samples_per_file) == 0;
    bytes = is_between ? kHeaderBytes : rest_of_record();
  }
  return read_on(bytes, reader_.request_bytes());
}

Task<uint64_t> RecordStream::read_record(uint64_t request_bytes) {
  return read_on(round_up(std::max<uint64_t>(rest_of_record(), 1), request_bytes), request_bytes);
}

Task<uint64_t> RecordStream::read_on(uint64_t bytes, uint64_t request_bytes) {
  const ReadSpec request{.offset = position_,
                         .length = std::min(bytes, size_ - position_),
                         .request_bytes = request_bytes,
                         .sink = counter_ ? counter_.get() : inspection_.sink()};
  const TimePoint started = reader_.loop().now();
  co_await opened_->read(request);
  reader_.record_read(started);
  position_ += request.length;
  if (counter_ && at_end()) counter_->finish();
  const uint64_t samples = reader_.dataset().spec().samples_per_file;
  const uint64_t whole =
      counter_ ? counter_->records() : static_cast<uint64_t>(__uint128_t{position_} * samples / size_);
  co_return whole - std::exchange(records_, whole);
}

}  // namespace stoker::training
