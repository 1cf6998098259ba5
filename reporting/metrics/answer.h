#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "reporting/metrics/scorer.h"

// What a run means, for a reader who does not know Stoker. A page opens with it, and `quick` ends with it.
namespace stoker {

/// What buyers ask of a system. Its summary names each of these, even if no run measured it.
namespace topic {
inline constexpr const char* kAcceleratorsFed = "Accelerators fed";
inline constexpr const char* kCheckpointStall = "Checkpoint stall";
inline constexpr const char* kFirstTokenSaving = "First-token saving";
inline constexpr const char* kQueries = "Queries a second";
inline constexpr const char* kLatencyKnee = "Latency knee";
inline constexpr const char* kFailover = "Failover";
}  // namespace topic

/// A workload fills this in from any result, even one without metrics. It words a scaled run and a lower
/// bound itself. answer_of() withdraws what it says of a run that broke or did not measure the storage.
struct Answer {
  std::string topic;  ///< one of those above, or the workload's own
  std::string title;  ///< "Training UNet3D on B200s", without the size or the changes to the load
  std::string question;
  std::string text;                  ///< one or two sentences; empty if the result lacks their figures
  std::string brief;                 ///< what follows "It" in a system's summary: "feeds 12 B200s of UNet3D"
  std::string scaled_brief;          ///< the same of a scaled run, as measured: "saved llama3-8b at 1 GiB/s"
  std::vector<std::string> caveats;  ///< what the text must not be read without
  std::vector<Fact> assumptions;     ///< beside the plan's facts

  // Which figures are which. Any may be empty.
  std::string measured;
  std::string projected;  ///< from a scaled run to full size
  std::string predicted;  ///< by a model, or by arithmetic on an assumption

  /// The command that gives a surer answer than `quick` does. kFolderWord stands for the user's folder.
  std::string sharper;
  bool is_withdrawn = false;
};
inline constexpr const char* kFolderWord = "DIR";

Answer answer_of(const Result& result);
/// Leaves the question, and answers that it is unknown. `why` is a clause: "the run did not finish".
void withdraw(Answer& answer, const std::string& why);

/// The answer's title with all that qualifies it: "Scaled to 0.01: checkpoints of llama3-8b, asynchronous".
std::string plain_title(const Result& result);
/// Turns each `key=value` of a label into words: "duration 25.0 s" from "duration_s=25".
std::string plain_settings(const std::string& label);

// For a workload's own answer:

/// "at least " and "at most " if the client or other traffic held the run back; otherwise empty.
std::string at_least(const Result& result);
std::string at_most(const Result& result);
/// "This storage serves" at full size, and "In a scaled-down run, it served" otherwise.
std::string storage_does(const Result& result, std::string_view present, std::string_view past);

/// Of a search: why it found no more. "The 13th is short of bandwidth." `most` is the load that held.
std::string why_no_more(const Result& result, uint64_t most);
/// The first load that a search tried.
uint64_t lightest_load(const Result& result);

}  // namespace stoker
