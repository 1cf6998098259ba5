#pragma once

#include <string>
#include <thread>
#include <vector>

#include "engine/base/value.h"
#include "engine/record/finding.h"
#include "engine/record/telemetry.h"

// --probe NAME=COMMAND: any number on a run's timeline. A search's probes are another thing.
namespace stoker {

class LiveFeed;

/// Refuses a flag whose words are not NAME=COMMAND with a name each of their own.
void check_probe_flag(const Value& flag);

/// Runs each command once a second on this host. One that fails, hangs or floods leaves a gap.
class ProbeRecorder {
 public:
  /// `feed` may be null.
  ProbeRecorder(const Value& flag, LiveFeed* feed);
  ProbeRecorder(const ProbeRecorder&) = delete;
  ~ProbeRecorder();

  /// Ends the commands, and puts their numbers on the timeline of the evidence's first rank.
  void finish(Evidence& evidence);

 private:
  struct Command;
  void record(const std::stop_token& stop);
  void collect(Command& command, double now_s);
  void fail(Command& command, const std::string& how, const std::string& printed = {});

  LiveFeed* feed_;
  std::vector<Command> commands_;
  double started_ = 0;  ///< on the wall clock
  Telemetry numbers_;
  std::jthread thread_;
};

}  // namespace stoker
