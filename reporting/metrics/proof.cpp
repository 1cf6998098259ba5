#include "reporting/metrics/proof.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "engine/base/text.h"
#include "engine/base/units.h"
#include "engine/record/common_findings.h"
#include "engine/record/stack_evidence.h"
#include "reporting/metrics/replays.h"
#include "reporting/metrics/run_metrics.h"
#include "reporting/text/figures.h"

namespace stoker {
namespace {

/// The bytes that one phase read, and how many of them the counters saw.
struct PhaseTraffic {
  std::string name;
  std::string cache_method;
  uint64_t read_bytes = 0;
  std::optional<uint64_t> from_storage = 0;
  std::string uncounted;
};

/// Ranks on one host see the same device, so it is counted once for them all.
PhaseTraffic traffic_of(const Evidence& evidence, size_t index) {
  PhaseTraffic traffic;
  std::set<std::string> counted;
  for (const RankEvidence& rank : evidence.ranks) {
    if (index >= rank.phases.size()) continue;
    const Phase& phase = rank.phases[index];
    traffic.name = phase.name;
    if (traffic.cache_method.empty() || phase.cache_method == "failed")
      traffic.cache_method = phase.cache_method;
    traffic.read_bytes += phase.read_bytes;
    if (phase.counter == "memory" || !traffic.from_storage) continue;
    if (!phase.device_read_bytes) {
      if (phase.read_bytes == 0 && !rank.stack.is_null()) continue;
      traffic.from_storage.reset();
      const bool names_host = evidence.ranks.size() > 1 && !phase.uncounted.empty();
      traffic.uncounted = (names_host ? "On " + rank.host.name + ": " : "") + phase.uncounted;
    } else if (phase.own_device_read_bytes) {
      *traffic.from_storage += std::min(*phase.own_device_read_bytes, *phase.device_read_bytes);
    } else if (counted.insert(rank.host.name + "\n" + phase.counter).second) {
      *traffic.from_storage += *phase.device_read_bytes;
    }
  }
  return traffic;
}

/// The rules' 5 × memory, less the batches that an epoch leaves over. Only a pass over the data, before which
/// the cache may be emptied, reads each byte once.
bool outgrows_caches(const PhaseTraffic& phase, const Evidence& evidence) {
  double memory = 0;
  for (const Host& host : distinct_hosts(evidence.plan.hosts))
    memory += static_cast<double>(host.memory_bytes);
  return !phase.cache_method.empty() && memory > 0 &&
         static_cast<double>(phase.read_bytes) >= 0.98 * 5 * memory;
}

/// All that the counters say of a run's reads.
struct RunTraffic {
  explicit RunTraffic(const Evidence& evidence) {
    size_t count = 0;
    for (const RankEvidence& rank : evidence.ranks) {
      count = std::max(count, rank.phases.size());
      for (const Phase& phase : rank.phases) {
        if (!phase.counter.empty()) counters.insert(phase.counter);
      }
    }
    for (size_t index = 0; index < count; ++index) {
      if (PhaseTraffic traffic = traffic_of(evidence, index); traffic.read_bytes > 0) add(std::move(traffic));
    }
    bool by_size = counters_were_tried(evidence);
    for (const PhaseTraffic& phase : phases) {
      const bool matters = phase.read_bytes * phases.size() * 10 >= total.read_bytes;
      const auto first_reads = static_cast<uint64_t>(
          static_cast<double>(phase.read_bytes) * kFirstReadShare.number(evidence.plan.sizing).value_or(1));
      if (matters && !cached && phase.from_storage && !covers_read(*phase.from_storage, first_reads))
        cached = phase;
      if (matters && !phase.from_storage && !outgrows_caches(phase, evidence)) by_size = false;
    }
    const bool uncounted = !total.from_storage && evidence.run.store_kind().has_file_system;
    cold_by_size = uncounted && by_size && std::ranges::any_of(phases, [&](const PhaseTraffic& phase) {
                     return outgrows_caches(phase, evidence);
                   });
    proof = cached || counters.contains("memory") ? ReadProof::cached
            : uncounted && !cold_by_size          ? ReadProof::unproven
                                                  : ReadProof::cold;
  }

  void add(PhaseTraffic phase) {
    total.read_bytes += phase.read_bytes;
    total.from_storage = total.from_storage && phase.from_storage
                             ? std::optional(*total.from_storage + *phase.from_storage)
                             : std::nullopt;
    if (!phase.cache_method.empty() && total.cache_method != "failed")
      total.cache_method = phase.cache_method;
    if (total.uncounted.empty()) total.uncounted = phase.uncounted;
    phases.push_back(std::move(phase));
  }

  std::set<std::string> counters;
  std::vector<PhaseTraffic> phases;  ///< those that read
  PhaseTraffic total;
  std::optional<PhaseTraffic> cached;  ///< the first that a cache served
  bool cold_by_size = false;
  ReadProof proof = ReadProof::unproven;
};

/// The first rank's word on something, such as what is memory.
std::string stack_text(const Evidence& evidence, const char* key) {
  for (const RankEvidence& rank : evidence.ranks) {
    if (std::string text = lookup_text(rank.stack, key); !text.empty()) return text;
  }
  return {};
}

/// Which cache it was and how to get past it, leaving out what the run did already.
std::string cache_and_fix(const Evidence& evidence, const PhaseTraffic& phase) {
  const bool emptied = phase.cache_method == "evict" || phase.cache_method == "drop_caches";
  const std::string lower = stack_text(evidence, "lower_cache");
  if (!lower.empty()) {
    const bool past_page_cache = emptied || evidence.plan.direct;
    return fmt::format("the rest came from {}{}. {}", past_page_cache ? "" : "the page cache or ", lower,
                       stack_text(evidence, "lower_cache_fix"));
  }
  if (evidence.plan.direct) {
    return "the rest never reached it, although the reads were direct. Look for a cache in the file system's "
           "client, and for files that are sparse or compressed.";
  }
  return fmt::format("the page cache served the rest. Use {}direct I/O or more data.",
                     emptied ? "" : "--cache-control evict, ");
}

std::string cached_message(const Evidence& evidence, const RunTraffic& traffic) {
  if (traffic.counters.contains("memory") || !traffic.cached) {
    const std::string memory = stack_text(evidence, "memory");
    return fmt::format(
        "The data is in memory ({}), so no storage was measured. Use a folder on the storage under test.",
        memory.empty() ? evidence.ranks[0].file_system : memory);
  }
  const PhaseTraffic& phase = *traffic.cached;
  return fmt::format("In {}, only {} of the {} read came from storage; {}", phase.name,
                     format_bytes(static_cast<double>(phase.from_storage.value_or(0))),
                     format_bytes(static_cast<double>(phase.read_bytes)), cache_and_fix(evidence, phase));
}

std::string unproven_message(const Evidence& evidence, const RunTraffic& traffic) {
  std::string text = "The reads are unproven: whether a cache served them is unknown. ";
  text += traffic.total.uncounted.empty()
              ? fmt::format(
                    "The kernel counts no traffic for {}. Compare the bytes read with the storage's own "
                    "counters.",
                    evidence.ranks[0].file_system)
              : traffic.total.uncounted;
  if (const std::string lower = stack_text(evidence, "lower_cache"); !lower.empty())
    text += fmt::format(" Eviction does not empty {}.", lower);
  if (!traffic.total.cache_method.empty()) text += " Data of 5 × the hosts' memory needs no counter.";
  return text;
}

/// Each distinct stack, as a line. Null where none was looked at.
Json stack_lines(const Evidence& evidence) {
  if (!counters_were_tried(evidence)) return {};
  constexpr size_t kMostListed = 16;
  std::vector<std::string> lines;
  for (const RankEvidence& rank : evidence.ranks) {
    if (rank.stack.is_null()) continue;
    const auto stack = rank.stack.get<StackEvidence>();
    for (const StackLayer& mount : stack.mounts) {
      const std::string line = describe_layers(mount);
      if (lines.size() < kMostListed && std::ranges::count(lines, line) == 0) lines.push_back(line);
    }
  }
  return lines;
}

}  // namespace

ReadProof prove_reads(const Evidence& evidence) { return RunTraffic(evidence).proof; }

bool counters_were_tried(const Evidence& evidence) {
  return std::ranges::any_of(evidence.ranks, [](const RankEvidence& rank) { return !rank.stack.is_null(); });
}

Json assess_cache(const Evidence& evidence, std::vector<Finding>& findings) {
  const RunTraffic traffic(evidence);
  // The workload may know better than the counters.
  if (traffic.proof == ReadProof::cached) {
    findings.push_back({kCacheServed, cached_message(evidence, traffic)});
  } else if (traffic.cold_by_size) {
    add_once(findings, {kColdBySize, "No counter saw the reads, but each pass read 5 × the hosts' memory."});
  } else if (traffic.proof == ReadProof::unproven && !has_finding(findings, kColdBySize)) {
    findings.push_back({kCacheUnknown, unproven_message(evidence, traffic)});
  }
  const bool cached = traffic.proof == ReadProof::cached ||
                      (traffic.proof == ReadProof::cold && has_finding(findings, kCacheServed));
  const bool unproven = !cached && has_finding(findings, kCacheUnknown);
  const bool read_storage = !traffic.phases.empty() && evidence.run.store_kind().is_real;

  Json rows = Json::array();
  for (const PhaseTraffic& phase : traffic.phases) {
    rows.push_back(
        {{"name", phase.name}, {"read_bytes", phase.read_bytes}, {"device_read_bytes", phase.from_storage}});
  }
  const std::set<std::string>& counters = traffic.counters;
  return metrics_of(
      {{run_metric::kProofStatus, text_or_null(cached         ? "cached"
                                               : unproven     ? "unproven"
                                               : read_storage ? "cold"
                                                              : "")},
       {run_metric::kCacheServed, unproven ? Json() : Json(cached)},
       {run_metric::kCacheMethod, text_or_null(traffic.total.cache_method)},
       {run_metric::kProofCounter,
        counters.empty() ? Json() : Json(join({counters.begin(), counters.end()}, ", "))},
       {run_metric::kProofRead, traffic.total.read_bytes},
       {run_metric::kDeviceRead, traffic.phases.empty() ? std::nullopt : traffic.total.from_storage},
       {run_metric::kProofStack, stack_lines(evidence)},
       {run_metric::kProofPhases, rows}});
}

}  // namespace stoker
