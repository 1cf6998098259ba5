#pragma once

#include "reporting/metrics/metric.h"

namespace stoker::mix::metric {

inline const MetricGroup kGroup{"Mixes"};

inline const ListedMetric kDuration{
    kGroup,
    {"duration_s", "Duration", Unit::seconds},
    "How long the workloads ran together, and the stretch over which SLOs are also judged"};
inline const ListedMetric kWindow{kGroup, {"window_s", "Window", Unit::seconds}};
inline const ListedMetric kRate{
    kGroup,
    {"bytes_per_s", "All workloads' bandwidth", Unit::bytes_per_s, Metric::Role::rate},
    "The bytes of all workloads ÷ `duration_s`"};
inline const ListedMetric kSlos{
    kGroup, {"slos", "SLOs"}, "How many [SLOs](mixes.md#slos) there were, and how many were missed"};
inline const ListedMetric kSlosMissed{kGroup, {"slos_missed", "SLOs missed"}};
inline const ListedMetric kWorkloads{
    kGroup, {"workloads", "Workloads"}, "[Each workload](#mixes-each-workload), by its name"};
inline const ListedMetric kPhases{kGroup, {"phases", "Phases"}, "The schedule as it happened"};
inline const ListedMetric kEvents{kGroup, {"events", "Events"}};
inline const ListedMetric kPhaseLengths{
    kGroup,
    {"phase_lengths_s", "Phase lengths", Unit::seconds, Metric::Role::latency},
    "How long each phase with an `until` took, by its name; null if it did not finish"};
inline const ListedMetric kOutage{kGroup,
                                  {"outage_s", "Longest outage", Unit::seconds, Metric::Role::latency},
                                  "The longest outage of any workload, and the errors of all"};
inline const ListedMetric kErrors{kGroup, {"errors", "Errors"}};

}  // namespace stoker::mix::metric

// Keys of an entry of `workloads`.
namespace stoker::mix::member_metric {

inline const MetricGroup kGroup{"Mixes: each workload", "Each entry of a mix's `workloads` has these."};

inline const ListedMetric kWorkload{kGroup, {"workload", "Workload"}, "What ran, from when and for how long"};
inline const ListedMetric kModel{kGroup, {"model", "Model"}};
inline const ListedMetric kStart{kGroup, {"start_s", "Start", Unit::seconds}};
inline const ListedMetric kDuration{kGroup, {"duration_s", "Duration", Unit::seconds}};
inline const ListedMetric kBrokeAt{
    kGroup, {"broke_at_s", "Broke at", Unit::seconds}, "When it ended on an error, if it did"};
inline const ListedMetric kRecall{kGroup, {"recall", "Recall", Unit::fraction}, "A vector search's recall"};
inline const ListedMetric kAlone{kGroup,
                                 {"alone", "Alone"},
                                 "[Its figures](#mixes-figures-of-a-stretch) alone, in the whole mix, and in "
                                 "the mix until the first event"};
inline const ListedMetric kTogether{kGroup, {"together", "Together"}};
inline const ListedMetric kShared{kGroup, {"shared", "Before events"}};
inline const ListedMetric kBeside{
    kGroup,
    {"beside", "Beside"},
    "The same while each other workload was at work, and in each phase, by name"};
inline const ListedMetric kPhases{kGroup, {"phases", "Phases"}};
inline const ListedMetric kSlos{
    kGroup, {"slos", "SLOs"}, "Each SLO [with its figure and its misses](mixes.md#reading-the-result)"};
inline const ListedMetric kStalls{kGroup, {"stalls", "Stalls"}, "Each stall's start and length"};
inline const ListedMetric kErrorSpells{kGroup,
                                       {"error_spells", "Errors"},
                                       "From when to when its requests failed, and when it was [in "
                                       "trouble](mixes.md#outage-and-recovery) of any kind"};
inline const ListedMetric kTrouble{kGroup, {"trouble", "Trouble"}};
inline const ListedMetric kRepeats{
    kGroup,
    {"repeats", "Repeats"},
    "For each event that repeats, by its phase: `outage_s`, `recovery_s` and `undo_outage_s`, each as "
    "`{count, min, p50, max, each}` over the rounds"};

}  // namespace stoker::mix::member_metric

// What one workload did in a stretch of time: `alone`, `together`, a phase.
namespace stoker::mix::stretch {

inline const MetricGroup kGroup{"Mixes: figures of a stretch",
                                "What one workload did alone, together, beside another or in a phase."};

inline const ListedMetric kActive{
    kGroup,
    {"active_s", "at work", Unit::seconds},
    "Its time at work, without the pauses between bursts, epochs or trials. Rates are over this time"};
inline const ListedMetric kRead{kGroup, {"read_bytes", "read", Unit::bytes}, "Its traffic"};
inline const ListedMetric kWritten{kGroup, {"write_bytes", "written", Unit::bytes}};
inline const ListedMetric kRate{kGroup, {"bytes_per_s", "bandwidth", Unit::bytes_per_s, Metric::Role::rate}};
inline const ListedMetric kWork{
    kGroup,
    {"work_per_s", "work", Unit::per_second, Metric::Role::rate, "", Metric::Scaling::unknown},
    "Samples, tokens or queries a second, and the accelerators' utilization"};
inline const ListedMetric kAu{kGroup, {"au_percent", "AU", Unit::percent, Metric::Role::quality}};
inline const ListedMetric kLatency{
    kGroup,
    {"latency_s", "latency", Unit::seconds, Metric::Role::latency, "", Metric::Scaling::unknown},
    "Of a request, or of a whole save, restore or load"};
inline const ListedMetric kLongestStall{
    kGroup,
    {"longest_stall_s", "longest stall", Unit::seconds},
    "The longest stall, the calls that failed, and for how long they did"};
inline const ListedMetric kErrors{kGroup, {"errors", "errors"}};
inline const ListedMetric kErrorTime{kGroup, {"errors_s", "errors lasted", Unit::seconds}};
inline const ListedMetric kOutage{kGroup,
                                  {"outage_s", "outage", Unit::seconds, Metric::Role::latency},
                                  "In a phase: the longest time in which its I/O stalled or failed"};
inline const ListedMetric kCost{
    kGroup,
    {"cost", "cost"},
    "What it lost against running alone, or in a phase against its healthy level, as "
    "`au_points`, `p99_s`, `bytes_per_s` and `work_per_s`"};
inline const Metric kAuCost{"au_points", "AU lost"};
inline const Metric kP99Cost{"p99_s", "P99 added", Unit::seconds};
inline const Metric kRateCost{"bytes_per_s", "bandwidth lost", Unit::bytes_per_s};
inline const Metric kWorkCost{"work_per_s", "work lost", Unit::per_second};
inline const ListedMetric kRecovery{kGroup,
                                    {"recovery_s", "time to recover", Unit::seconds, Metric::Role::latency},
                                    "In a phase that an event began: the time until rate and latency were "
                                    "back at their healthy level, and whether they ever were"};
inline const ListedMetric kRecovered{kGroup, {"recovered", "recovered"}};

}  // namespace stoker::mix::stretch

// One figure over the rounds of an event that repeats.
namespace stoker::mix::spread {

inline const Metric kUndoOutage{"undo_outage_s", "outage at the undo", Unit::seconds};
inline const Metric kCount{"count", "Rounds"};
inline const Metric kLeast{"min", "Least", Unit::seconds};
inline const Metric kMedian{"p50", "Median", Unit::seconds, Metric::Role::latency};
inline const Metric kMost{"max", "Most", Unit::seconds};
inline const Metric kEach{"each", "Each", Unit::seconds};

}  // namespace stoker::mix::spread
