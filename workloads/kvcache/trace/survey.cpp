#include "workloads/kvcache/trace/survey.h"

#include <algorithm>
#include <cmath>
#include <list>

#include "engine/base/random.h"

namespace stoker::kvcache::trace {
namespace {

struct Simulation {
  Policy policy;
  Tally tally;
  int64_t minute = 0;
  uint64_t minute_reads = 0;
  uint64_t minute_writes = 0;

  explicit Simulation(const TierRules& rules) : policy(rules), tally{rules.storage, rules.admit} {}

  void play(const TraceRequest& request, std::span<const uint8_t> seen, const Spec& spec,
            Decision& decision) {
    policy.decide(request.keys, seen, decision);
    // A prompt's blocks arrive before its evictions.
    const uint64_t held = policy.stored().size() + decision.evictions.size();
    tally.most_held = std::max(tally.most_held, std::min(held, tally.capacity));
    if (request.time_s < spec.warm_s) return;
    tally.hits += decision.hits;
    tally.hit_tokens += std::min(request.input_tokens, decision.hits * spec.block_tokens);
    tally.reads += decision.reads.size();
    tally.writes += decision.writes.size();
    tally.evictions += decision.evictions.size();
    const auto now = static_cast<int64_t>((request.time_s - spec.warm_s) / 60);
    if (std::exchange(minute, now) != now) minute_reads = minute_writes = 0;
    tally.peak_reads = std::max(tally.peak_reads, minute_reads += decision.reads.size());
    tally.peak_writes = std::max(tally.peak_writes, minute_writes += decision.writes.size());
  }
};

/// One admission rule at every capacity. A cache acts as an unlimited one until it is full, so each starts as
/// a copy of that at the last moment.
class Curve {
 public:
  explicit Curve(const TierRules& rules) : unlimited_(rules) {}

  void play(const TraceRequest& request, std::span<const uint8_t> seen, const Spec& spec,
            Decision& decision) {
    while (unlimited_.policy.stored().size() + request.keys.size() > next_capacity()) {
      Simulation& limited = limited_.emplace_back(unlimited_);
      limited.tally.capacity = next_capacity();
      limited.policy.set_capacity(next_capacity());
      ++steps_;
    }
    // A cache that cannot hold one prompt is of no interest, and the slowest to follow.
    longest_ = std::max<uint64_t>(longest_, request.keys.size());
    while (!limited_.empty() && limited_.front().tally.capacity < longest_) limited_.pop_front();
    for (Simulation& limited : limited_) limited.play(request, seen, spec, decision);
    unlimited_.play(request, seen, spec, decision);
  }

  void add_to(std::vector<Tally>& tallies) const {
    for (const Simulation& limited : limited_) {
      if (limited.tally.capacity < unlimited_.tally.most_held) tallies.push_back(limited.tally);
    }
    tallies.push_back(unlimited_.tally);
  }

 private:
  uint64_t next_capacity() const {
    constexpr uint64_t kLeading[] = {1, 2, 5};
    const int zeros = 1 + steps_ / 3;
    return kLeading[steps_ % 3] * std::llround(std::pow(10, zeros));
  }

  Simulation unlimited_;
  std::list<Simulation> limited_;
  int steps_ = 0;
  uint64_t longest_ = 0;
};

}  // namespace

Survey survey(Reader& reader, const Spec& spec, bool with_curve) {
  Survey found;
  TierRules rules = spec.rules;
  // A curve ends with a cache that holds every block, so numbering them all costs little more.
  rules.dense_keys = with_curve;
  Simulation own(rules);
  std::vector<Curve> curves;
  for (const Admit admit : {Admit::always, Admit::second_use, Admit::on_eviction}) {
    rules.admit = admit;
    rules.storage = kNoLimit;
    if (with_curve && (admit != Admit::on_eviction || rules.gpu + rules.memory > 0))
      curves.emplace_back(rules);
  }

  Decision decision;
  SeenKeys seen_keys;
  absl::flat_hash_map<uint64_t, uint64_t> numbers;
  while (std::optional<TraceRequest> request = reader.next()) {
    ++found.all_requests;
    found.length_s = request->time_s;
    for (const uint64_t part : {static_cast<uint64_t>(std::llround(request->time_s * 1e4)),
                                request->input_tokens, request->keys.empty() ? 0 : request->keys.back()})
      found.digest = derive_seed(found.digest, part);
    if (spec.is_after_end(request->time_s)) continue;
    std::span<const uint8_t> seen;
    if (with_curve || spec.rules.admit == Admit::second_use) seen = seen_keys.note(request->keys);
    if (with_curve) {
      for (uint64_t& key : request->keys) key = numbers.try_emplace(key, numbers.size()).first->second;
    }
    own.play(*request, seen, spec, decision);
    for (Curve& curve : curves) curve.play(*request, seen, spec, decision);
    if (request->time_s < spec.warm_s) continue;
    ++found.requests;
    found.blocks += request->keys.size();
    found.input_tokens += request->input_tokens;
    found.output_tokens += request->output_tokens;
  }
  found.span_s = spec.is_after_end(found.length_s) ? spec.duration_s.value_or(0) * spec.speed
                                                   : found.length_s - spec.warm_s;
  found.bunched = reader.bunched();
  found.tally = own.tally;
  for (const Curve& curve : curves) curve.add_to(found.curve);
  return found;
}

}  // namespace stoker::kvcache::trace
