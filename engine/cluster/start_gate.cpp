#include "engine/cluster/start_gate.h"

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "engine/base/json.h"
#include "engine/cluster/launch.h"

namespace stoker {

STOKER_JSON_FIELDS(GateTerms, whole_phases, rehearsal, without_mpi)

std::string encode_terms(const GateTerms& terms) { return dump_json(terms, -1); }

std::string start_order(Duration delay) { return dump_json({{"delay_s", to_seconds(delay)}}, -1) + "\n"; }

std::string end_order() { return "end\n"; }

std::string edges_order(uint64_t edges) { return dump_json({{"edges", edges}}, -1) + "\n"; }

StartGate::StartGate(const char* encoded_terms)
    : terms_(parse_json(encoded_terms, kGateVariable).get<GateTerms>()) {}

StartGate* StartGate::own() {
  static const char* const terms = launch_briefing() ? std::getenv(kGateVariable) : nullptr;
  if (terms == nullptr) return nullptr;
  static StartGate gate(terms);
  return &gate;
}

void StartGate::take_order(const std::string& line) {
  if (line == end_order()) told_to_end_ = true;
  const Json order = Json::parse(line, nullptr, false);
  if (const auto edges = lookup_number(order, "edges")) event_edges_ = static_cast<uint64_t>(*edges);
  if (const auto delay = lookup_number(order, "delay_s"))
    starts_ = std::min(starts_.load(), std::chrono::steady_clock::now() + from_seconds(*delay));
}

void StartGate::report_trouble(bool stalled, bool failing) {
  const std::pair now(stalled, failing);
  if (now != std::exchange(trouble_, now)) report_to_launcher({{"stalled", stalled}, {"failing", failing}});
}

Task<TimePoint> StartGate::share_start(Loop& loop, Cluster& cluster) const {
  const Duration own = cluster.rank() == 0 ? starts_.load() - std::chrono::steady_clock::now() : Duration();
  const std::string text = std::to_string(own.count());
  const std::vector<std::string> delays = co_await cluster.all_gather(loop, text);
  co_return cluster.rank() == 0 ? starts_.load()
                                : std::chrono::steady_clock::now() + Duration(std::stoll(delays.at(0)));
}

Task<void> StartGate::pass(Loop& loop, Cluster& cluster) {
  constexpr Duration kLookEvery = std::chrono::milliseconds(20);
  if (passed_) co_return;
  passed_ = true;
  co_await cluster.barrier(loop);
  if (cluster.rank() == 0) {
    report_to_launcher({{"at_gate", true}});
    while (starts_.load() == TimePoint::max()) co_await loop.sleep_for(kLookEvery);
  }
  // All ranks sleep: waiting in a barrier would take CPU from the jobs that have started.
  const TimePoint due = co_await share_start(loop, cluster);
  co_await loop.sleep_until(due);
  co_await cluster.barrier(loop);
  // Asked again, because the first order or a rank may have been held up.
  cue_ = co_await share_start(loop, cluster);
  if (cluster.rank() == 0) report_to_launcher({{"past_gate", true}});
}

}  // namespace stoker
