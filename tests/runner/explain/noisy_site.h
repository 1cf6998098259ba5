#pragma once

#include <map>
#include <random>
#include <string>

#include "reporting/explain/pairing.h"

namespace stoker::explain {

/// A store and a client on the virtual clock, whose traits follow from a seed. Each run finds them a few
/// percent off, each operation's time scatters, and now and then everything stops for a moment.
class NoisySite {
 public:
  explicit NoisySite(uint64_t seed);

  /// Runs the built-in fingerprint with a cause injected at 30%, into `side`.
  void fingerprint(Operand& side, Cause cause = Cause::none);
  /// The same for a command line, a minute after the last run.
  Result& run(Operand& side, const std::string& words, Cause cause = Cause::none);
  void next_night() { clock_ += 86400; }

  Explanation explain(const Operand& good, const Operand& bad) const;
  EvidenceSource evidence() const;

  double bytes_per_s;
  double iops;
  double read_s;
  double open_s;
  double flush_s;

 private:
  double between(double low, double high) { return std::uniform_real_distribution(low, high)(random_); }

  std::mt19937_64 random_;
  double clock_ = 1'800'000'000;
  std::map<double, Evidence> evidence_;  ///< by start
};

}  // namespace stoker::explain
