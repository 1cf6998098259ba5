#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/record/evidence.h"

// A mix is saved as a run of the workload "mix" with one rank, the conductor, whose `workload` is a Record.
// Times count from the moment that the workloads began to run together.
namespace stoker::mix {

inline constexpr const char* kWorkloadName = "mix";
/// The phase before any event.
inline constexpr const char* kFirstPhase = "healthy";

/// One workload of a mix.
struct MemberRecord {
  std::string name;
  double start_s = 0;
  double duration_s = 0;
  double alone_s = 0;             ///< how long it runs alone; 0 if it does not
  std::vector<std::string> slos;  ///< as the user wrote them
  // A rank that was stopped because the time was up has an empty error.
  std::optional<Evidence> alone;
  std::optional<Evidence> together;
  uint64_t generated_bytes = 0;  ///< written beforehand, to make its data

  double end_s() const { return start_s + duration_s; }
};
STOKER_JSON_CONVERSIONS(MemberRecord);

/// One of the user's commands. Its times are missing if it never started, or never ended.
struct CommandRecord {
  std::string command;  ///< empty if there is none
  std::optional<double> started_s;
  std::optional<double> ended_s;
  std::optional<int> exit_code;
  std::string output;  ///< the end of what it printed
};
STOKER_JSON_CONVERSIONS(CommandRecord);

struct EventRecord {
  double at_s = 0;
  std::string phase;  ///< that it begins; empty if none
  CommandRecord run;
  CommandRecord undo;
  CommandRecord until;  ///< from its first try to the one that succeeded
  int entry = 0;        ///< its place in the file, from 1, which the rounds of a repeated event share
  int round = 0;        ///< from 1; 0 if it is not repeated
};
STOKER_JSON_CONVERSIONS(EventRecord);

struct Record {
  /// In 1, the latencies of scaled workloads were judged as measured. Up to 2, recovery went by the SLOs.
  int format_version = 3;
  double duration_s = 0;
  double window_s = 0;
  std::vector<MemberRecord> members;
  std::vector<EventRecord> events;  ///< in time order
  uint64_t events_left = 0;         ///< that the mix ended before
};
STOKER_JSON_CONVERSIONS(Record);

/// Why a workload of a mix broke, if it did.
std::optional<std::string> cause_of_break(const Evidence& member);

}  // namespace stoker::mix
