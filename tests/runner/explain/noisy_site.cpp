#include "tests/runner/explain/noisy_site.h"

#include <algorithm>
#include <cmath>

#include "engine/base/text.h"
#include "engine/base/units.h"
#include "engine/base/yaml.h"
#include "engine/record/interference.h"
#include "engine/record/telemetry.h"
#include "reporting/metrics/assess.h"
#include "runner/suite/suite.h"
#include "tests/support/simulate.h"

namespace stoker::explain {
namespace {

constexpr double kCut = 0.3;
constexpr double kWriteS = 0.001;

/// The queues of a controller and a link, which stand still during `stops`.
struct NoisyStore {
  double bytes_per_s, iops, read_s, open_s, flush_s;
  std::vector<Stall> stops;  ///< in time order
  std::mt19937_64 random;
  std::optional<TimePoint> origin;
  double controller_free_s = 0;
  double link_free_s = 0;

  double worked_by(double wall_s) const {
    double worked_s = wall_s;
    for (const Stall& stop : stops) worked_s -= std::clamp(wall_s - stop.start_s, 0.0, stop.length_s);
    return worked_s;
  }
  double wall_at(double worked_s) const {
    for (const Stall& stop : stops) worked_s += stop.start_s <= worked_s ? stop.length_s : 0;
    return worked_s;
  }
  /// A quarter either way, and one in 200 takes a tenth of a second more.
  double scattered(double seconds) {
    const double usual_s = seconds * std::lognormal_distribution(0.0, 0.25)(random);
    return usual_s + (random() % 200 == 0 ? 0.1 : 0);
  }

  Duration operator()(const ModelledOperation& operation) {
    using Kind = ModelledOperation::Kind;
    if (!origin) origin = operation.at;
    const double now_s = to_seconds(operation.at - *origin);
    double done_s = worked_by(now_s);
    if (operation.kind == Kind::open) done_s += scattered(open_s);
    if (operation.kind == Kind::sync) done_s += scattered(flush_s);
    if (operation.kind == Kind::read || operation.kind == Kind::write) {
      // Large requests are split, so a limit on IOPS can limit bandwidth too.
      const auto parts = static_cast<double>(divide_up(operation.bytes, 256 * kKiB));
      controller_free_s = std::max(controller_free_s, done_s) + parts / iops;
      link_free_s = std::max(link_free_s, done_s) + static_cast<double>(operation.bytes) / bytes_per_s;
      done_s = std::max(controller_free_s, link_free_s) +
               scattered(operation.kind == Kind::read ? read_s : kWriteS);
    }
    return from_seconds(std::max(0.0, wall_at(done_s) - now_s));
  }
};

/// The virtual clock has no kernel, so this writes what one would have counted.
void add_counters(Evidence& evidence, double held_share, double other_bytes_per_s) {
  RankEvidence& rank = evidence.ranks.at(0);
  Telemetry telemetry;
  for (Phase& phase : rank.phases) {
    phase.cpu_s = 0.1 * phase.duration_s;
    phase.interference =
        Interference{.run_queue_s = held_share * phase.duration_s, .host_cpu_s = phase.duration_s};
  }
  telemetry.add(0, {{Gauge::other_read_bytes, "", other_bytes_per_s}, {Gauge::other_write_bytes, "", 0}});
  rank.telemetry = telemetry;
}

const std::vector<std::string>& fingerprint_commands() {
  static const std::vector<std::string> commands = [] {
    Options flags;
    suite::Overrides overrides;
    overrides.storage_dir.set("/simulated");
    overrides.write_to(flags);
    std::vector<std::string> found;
    for (const suite::Entry& entry :
         suite::read_suite(load_config("suites", "fingerprint", "suite"), "", "/", flags).entries)
      found.push_back(
          join(std::ranges::find(entry.groups, "run", &suite::StepGroup::name)->steps.at(0).arguments, " "));
    return found;
  }();
  return commands;
}

}  // namespace

// A filer with disks, so that a trial has few operations. Any of its limits may bind a probe meant for
// another.
NoisySite::NoisySite(uint64_t seed) : random_(seed) {
  iops = between(500, 1500);
  bytes_per_s = between(60, 250) * kMiB;
  read_s = 0.002 * std::pow(12.0, between(0, 1));
  open_s = between(0.001, 0.01);
  flush_s = between(0.001, 0.01);
}

Result& NoisySite::run(Operand& side, const std::string& words, Cause cause) {
  const auto drifted = [&](double value) { return value * std::lognormal_distribution(0.0, 0.025)(random_); };
  const auto cut = [&](Cause injected) {
    return cause == injected || cause == Cause::neighbour ? 1 - kCut : 1;
  };
  const auto slowed = [&](Cause injected) { return cause == injected ? 1 + kCut : 1; };
  NoisyStore store{drifted(bytes_per_s) * cut(Cause::bandwidth),
                   drifted(iops) * cut(Cause::iops),
                   drifted(read_s + (slowed(Cause::latency) - 1) * (read_s + 1 / iops)),
                   drifted(open_s) * slowed(Cause::opens),
                   drifted(flush_s) * slowed(Cause::flushes),
                   {},
                   std::mt19937_64(random_())};
  if (cause == Cause::client) {
    for (int slice = 0; slice < 100; ++slice) store.stops.push_back({0.1 * slice + 0.03, 0.1 * kCut});
  } else if (cause == Cause::stall) {
    store.stops = {{between(0.2, 1), 3 * kCut}};
  } else if (random_() % 4 == 0) {
    store.stops = {{between(0, 3), between(0.02, 0.2)}};
  }
  Evidence evidence = simulate(words, {.observer = store}).evidence;
  // A neighbour's requests may be small or large.
  const double neighbour =
      cause != Cause::neighbour ? 0 : kCut * (iops < 1000 ? bytes_per_s : iops * 4 * kKiB);
  const double held_share = between(0, 0.05) + (cause == Cause::client ? kCut : 0);
  add_counters(evidence, held_share, between(0, 50'000) + neighbour);
  evidence.run.store = default_store().word;
  evidence.run.system = "lab";
  evidence.run.started = clock_ += 60;
  Result& result = side.named.emplace_back(assess(evidence));
  if (is_of_fingerprint(result)) side.fingerprints.push_back(result);
  evidence_[clock_] = std::move(evidence);
  return result;
}

void NoisySite::fingerprint(Operand& side, Cause cause) {
  const size_t stalled = random_() % 3;
  for (size_t i = 0; i < fingerprint_commands().size(); ++i)
    run(side, fingerprint_commands()[i], cause == Cause::stall && i != stalled ? Cause::none : cause);
}

Explanation NoisySite::explain(const Operand& good, const Operand& bad) const {
  return explain_pairs(pair_up(good, bad), evidence());
}

EvidenceSource NoisySite::evidence() const {
  return [this](const Result& run) { return evidence_.at(run.run.started); };
}

}  // namespace stoker::explain
