// Makes one of a job's calls again, on its stand-in.
#pragma once

#include <memory>

#include "engine/base/files.h"
#include "engine/storage/buffer.h"
#include "workloads/replay/stand_ins.h"

namespace stoker::replay {

/// One open of a file. Whichever thread uses it last closes it.
struct OpenFile {
  Descriptor descriptor;
  bool direct = false;
};

struct Made {
  capture::Op op = capture::Op::open;
  bool diverged = false;
  bool opens_file = false;
  uint64_t bytes = 0;
  Duration took{};
};

/// One thread's. Its calls block, as the job's did, and so cost what they cost the job. Without a root, as
/// on the null store, they succeed at once.
class Caller {
 public:
  Caller(const StandIns& stand_ins, int root) : stand_ins_(stand_ins), root_(root) {}

  /// Throws a Failure for an error of the storage's.
  Made make(const capture::Call& call, std::shared_ptr<OpenFile>& file);

 private:
  int64_t call_by_name(const capture::Call& call, OpenFile* file, Duration& took) const;
  int64_t transfer(const capture::Call& call, const OpenFile& file, Duration& took);

  const StandIns& stand_ins_;
  int root_;
  Buffer buffer_;
};

}  // namespace stoker::replay
