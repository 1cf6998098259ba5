#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "engine/async/open_loop.h"
#include "engine/storage/buffer.h"
#include "workloads/io/dataset.h"
#include "workloads/io/report/load.h"

namespace stoker {
class BlockTable;
class KeptStorage;
}  // namespace stoker

namespace stoker::io {

/// The blocks that requests choose from: the first few of each of the first files.
struct BlockSpace {
  uint64_t files = 0;
  uint64_t blocks_in_a_file = 0;

  uint64_t blocks() const { return files * blocks_in_a_file; }
};

/// What all the senders of one rank go by.
struct SendPlan {
  Load load;
  BlockSpace space;
  Duration duration{};
  bool direct = false;
  bool whole_objects = false;  ///< a write replaces an object, and no file stays open
  bool on_device = false;
  bool verify = false;
  bool in_mix = false;  ///< where events may put writes at risk
  uint64_t first_generation = 1;
};

/// One lane's part of the load.
struct SenderShare {
  uint64_t workers = 0;      ///< the most requests in flight
  uint64_t arrivals = 0;     ///< at a rate
  uint64_t first_block = 0;  ///< of a sequential load
  uint64_t seed = 0;
};

/// Sends one lane's requests. Only run() is timed.
class Sender {
 public:
  Sender(Lane& lane, const SendPlan& plan, const Dataset& dataset, const SenderShare& share);

  Task<void> prepare();
  Task<void> run();
  Task<void> close();
  Backlog backlog() const;

 private:
  struct Place {
    uint64_t file = 0;
    uint64_t offset = 0;
  };
  struct HeldFile {
    std::unique_ptr<File> file;
    FileContent content;
    uint64_t entry = 0;  ///< in the record of promises
  };

  Task<void> work(std::span<std::byte> buffer);
  /// These two open the file if it is not held.
  Task<void> write_block(Place place, uint64_t generation, std::span<std::byte> buffer);
  Task<void> read_and_check(Place place, std::span<std::byte> buffer);
  Place next_place();
  uint64_t number_of(Place place) const;
  uint64_t enter_in_record(uint64_t file) const;
  void note_promise(Place place);
  FileContent content_of(uint64_t file) const;
  OpenSpec open_spec(bool held) const;

  Lane& lane_;
  Loop& loop_;
  Meter& meter_;
  const SendPlan& plan_;
  const Dataset& dataset_;
  SenderShare share_;
  Histogram& read_times_;
  Histogram& write_times_;
  Random random_;
  uint64_t cursor_;
  uint64_t generation_;  ///< of the last write; each has its own
  KeptStorage* kept_;
  BlockTable* promises_;  ///< null unless each write is one
  TimePoint end_{};
  uint64_t writes_waiting_ = 0;
  TimePoint writes_waiting_since_{};
  std::shared_ptr<Buffer> buffers_;
  std::vector<HeldFile> held_;
  std::optional<OpenLoop> arrivals_;
};

}  // namespace stoker::io
