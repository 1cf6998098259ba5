#include "workloads/kvcache/report/evidence.h"

#include <algorithm>

namespace stoker::kvcache {

STOKER_JSON_FIELDS(Transfers, bytes, smallest, largest, latency)
STOKER_JSON_FIELDS(TierRecord, reads, writes, peak_bytes, limit_bytes)
STOKER_JSON_FIELDS(ClassRecord, users, queue_wait, end_to_end, first_token, cache_wait)
STOKER_JSON_FIELDS(Lookups, hits, misses)
STOKER_JSON_FIELDS(TrialRecord, option, trial, client, elapsed_s, offered, load_digest, tokens, tiers,
                   classes, history, prefixes, documents, shared_reads, device_read, device_write, host_read,
                   host_write, request_io, write_wait, room_wait, demotions, evictions, stored_objects,
                   unfinished_read_bytes, unfinished_write_bytes, offload)
STOKER_JSON_FIELDS(KvEvidence, format_version, trials)

void Transfers::add(uint64_t size, Duration took) {
  smallest = count() == 0 ? size : std::min(smallest, size);
  largest = std::max(largest, size);
  bytes += size;
  latency.record(took);
}

void Transfers::merge(const Transfers& other) {
  if (other.count() == 0) return;
  smallest = count() == 0 ? other.smallest : std::min(smallest, other.smallest);
  largest = std::max(largest, other.largest);
  bytes += other.bytes;
  latency.merge(other.latency);
}

void TierRecord::merge(const TierRecord& other) {
  reads.merge(other.reads);
  writes.merge(other.writes);
  peak_bytes = std::max(peak_bytes, other.peak_bytes);
  limit_bytes = std::max(limit_bytes, other.limit_bytes);
}

void ClassRecord::merge(const ClassRecord& other) {
  users += other.users;
  queue_wait.merge(other.queue_wait);
  end_to_end.merge(other.end_to_end);
  first_token.merge(other.first_token);
  cache_wait.merge(other.cache_wait);
}

void Lookups::merge(const Lookups& other) {
  hits += other.hits;
  misses += other.misses;
}

void TrialRecord::merge(const TrialRecord& other) {
  offered += other.offered;
  if (other.load_digest) load_digest = load_digest.value_or(0) + *other.load_digest;
  tokens += other.tokens;
  for (size_t i = 0; i < tiers.size(); ++i) tiers[i].merge(other.tiers[i]);
  for (size_t i = 0; i < classes.size(); ++i) classes[i].merge(other.classes[i]);
  history.merge(other.history);
  prefixes.merge(other.prefixes);
  documents.merge(other.documents);
  shared_reads += other.shared_reads;
  device_read.merge(other.device_read);
  device_write.merge(other.device_write);
  host_read.merge(other.host_read);
  host_write.merge(other.host_write);
  request_io.merge(other.request_io);
  write_wait.merge(other.write_wait);
  room_wait.merge(other.room_wait);
  demotions.merge(other.demotions);
  evictions.merge(other.evictions);
  stored_objects += other.stored_objects;
  unfinished_read_bytes += other.unfinished_read_bytes;
  unfinished_write_bytes += other.unfinished_write_bytes;
  offload.merge(other.offload);
}

std::vector<TrialRecord> trials_of(const Evidence& evidence) {
  std::vector<TrialRecord> all;
  for (const RankEvidence& rank : evidence.ranks) {
    auto seen = rank.workload.get<KvEvidence>();
    for (TrialRecord& trial : seen.trials) all.push_back(std::move(trial));
  }
  return all;
}

}  // namespace stoker::kvcache
