#pragma once

#include <vector>

#include "reporting/judge/differences.h"
#include "reporting/metrics/scorer.h"

// Which of a run's tunables change what the storage is asked to do.
namespace stoker::compare {

/// One system's repeats of one configuration, oldest first. They point into its Side.
using Repeats = std::vector<const Result*>;

/// Between a run of Stoker's and one of the reference's, only what the reference saved counts.
std::vector<Difference> settings_differences(const Result& a, const Result& b);

/// The tunables and the numbers of hosts in which two runs differ.
std::vector<Difference> setup_differences(const Result& a, const Result& b);

/// Those of them under which one storage could show two figures.
struct LoadDifferences {
  std::vector<Difference> all;
  /// Whether these are searches that differ only in their readers. A search adds readers until the rate
  /// stops rising, so its rates still compare.
  bool only_searched_readers = false;

  bool bear_on(Metric::Role role) const {
    return !all.empty() && !(only_searched_readers && role == Metric::Role::rate);
  }
};

/// A tunable counts unless it is known not to, so a new one cannot make a false winner.
LoadDifferences load_differences(const Repeats& a, const Repeats& b);

}  // namespace stoker::compare
