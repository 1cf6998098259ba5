#pragma once

#include "workloads/training/sample_reader.h"

namespace stoker::training {

/// One TFRecord file or tar shard, read from front to back.
class RecordStream {
 public:
  RecordStream(SampleReader& reader, uint64_t file);

  Task<void> open();
  /// One request. Returns how many records it completed.
  Task<uint64_t> read(uint64_t bytes);
  /// Likewise, but as many requests as the next record seems to need.
  Task<uint64_t> read_record(uint64_t request_bytes);
  bool at_end() const { return position_ == size_; }
  Task<void> close() { return opened_->close(); }

 private:
  /// 0 if that is not known yet.
  uint64_t rest_of_record() const;
  Task<uint64_t> read_on(uint64_t bytes, uint64_t request_bytes);

  SampleReader& reader_;
  uint64_t file_;
  std::string path_;
  Inspection inspection_;
  /// Null where it would see no bytes. The file is then Stoker's own, and its records are all of one size.
  std::unique_ptr<formats::RecordCounter> counter_;
  std::unique_ptr<File> opened_;
  uint64_t size_ = 0;
  uint64_t position_ = 0;
  uint64_t records_ = 0;
};

}  // namespace stoker::training
