#pragma once

#include <memory>
#include <string>
#include <vector>

#include "engine/async/loop.h"

namespace stoker {

/// The ranks of one job. Used only from the main thread, with collectives in the same order on every rank.
class Cluster {
 public:
  virtual ~Cluster() = default;
  virtual int rank() const = 0;
  virtual int size() const = 0;

  /// Both throw Stopped if the loop is cancelled or another rank has given up.
  virtual Task<void> barrier(Loop& loop) = 0;
  /// Every rank's text, in rank order.
  virtual Task<std::vector<std::string>> all_gather(Loop& loop, std::string text) = 0;

  /// Tells the others that this rank has broken and will join no further collective but conclude().
  virtual void give_up() = 0;
  /// Polled ten times a second, so that every rank stops promptly.
  virtual bool another_gave_up() = 0;

  /// Sends rank 0 a text from another rank, and never waits.
  virtual void post_news(const std::string& /*text*/) {}
  /// On rank 0: those that have come since the last call.
  virtual std::vector<std::string> take_news() { return {}; }

  /// Rank 0 passes a number that only rises, and gets it back. The others get the last that has reached them.
  /// It never waits.
  virtual uint64_t follow_count(uint64_t count) { return count; }
  /// A meeting that works after give_up() too. Polled with a number that only rises, it returns whether every
  /// other rank has come as far, has concluded, or is lost.
  virtual bool all_have_reached(uint64_t /*point*/) { return true; }

  /// Ends a job, whatever happened in it: every rank calls it once, and it blocks until all have.
  /// Rank 0 gets every rank's text. The cluster is then ready for another job.
  virtual std::vector<std::string> conclude(std::string text) = 0;
};

/// This process alone.
std::unique_ptr<Cluster> make_local_cluster();

}  // namespace stoker
