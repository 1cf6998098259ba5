#pragma once

#include "accelerators/time_law.h"
#include "engine/run/lane.h"
#include "workloads/training/schedule.h"

namespace stoker::training {

class DepthMeter;

class MappedFiles;
class ObjectRanges;

struct ReadMode {
  bool direct = false;
  bool verify = false;
  TimeLaw preprocessing;       ///< after each sample
  uint64_t request_bytes = 0;  ///< the most that one call asks for; 0 is no limit
  const char* latency_name = "sample_read";
  std::shared_ptr<ObjectRanges> ranges;  ///< if whole objects are fetched in ranges
  DepthMeter* depths = nullptr;
  MappedFiles* mapped = nullptr;  ///< the lane's
};

/// What watches a file's bytes go by: --verify, the check of a found file's format, or nothing.
struct Inspection {
  std::unique_ptr<Content> expected;
  std::unique_ptr<Verifier> verifier;
  std::unique_ptr<formats::Checker> checker;

  Sink* sink() const { return verifier ? static_cast<Sink*>(verifier.get()) : checker.get(); }
};

/// Reads one accelerator's samples as the reference does: open, read, close, each time.
class SampleReader {
 public:
  SampleReader(Lane& lane, const Schedule& schedule, uint64_t accelerator, const ReadMode& mode,
               uint64_t seed)
      : lane_(lane),
        schedule_(schedule),
        accelerator_(accelerator),
        mode_(mode),
        random_(seed),
        latency_(lane.meter().histogram(mode.latency_name)) {}

  Loop& loop() { return lane_.loop(); }
  Storage& storage() { return lane_.storage(); }
  const Dataset& dataset() const { return schedule_.dataset(); }
  std::vector<Portion> portions() const { return schedule_.portions(accelerator_); }
  /// For a run that was dealt whole files.
  uint64_t file_count() const { return schedule_.samples_each() / dataset().spec().samples_per_file; }
  uint64_t file_at(uint64_t nth) const {
    return schedule_.at(accelerator_, nth * dataset().spec().samples_per_file).file;
  }

  /// Reads `count` samples one after another, from a position of the accelerator's run. Each takes its
  /// whole file, unless that is indexed.
  Task<void> read(uint64_t position, uint64_t count = 1);
  /// Without a block, the whole file.
  Task<void> read_block(uint64_t file, const formats::SampleGroup* block);
  Task<void> read_footer(uint64_t file);

  bool preprocesses() const { return mode_.preprocessing.mean > 0 || mode_.preprocessing.spread > 0; }
  /// One sample. A late timer is the client's fault, so the next sample makes up for what it `overslept`.
  Task<void> preprocess(Duration& overslept);

  uint64_t request_bytes() const { return mode_.request_bytes; }
  OpenSpec open_spec() const { return {.direct = mode_.direct}; }
  Inspection inspect(uint64_t file, const std::string& path, bool whole) const;
  /// Returns the time now.
  TimePoint record_read(TimePoint started);

 private:
  /// Returns its size.
  Task<uint64_t> read_whole(const std::string& path, uint64_t file);
  Task<void> read_ranges(const std::string& path, uint64_t file, uint64_t sample);
  Task<void> read_tokens(const std::string& path, uint64_t file, uint64_t sample);
  Task<void> touch_tokens(const std::string& path, uint64_t file, uint64_t sample);

  Lane& lane_;
  const Schedule& schedule_;
  uint64_t accelerator_;
  ReadMode mode_;
  Random random_;
  Histogram& latency_;
};

}  // namespace stoker::training
