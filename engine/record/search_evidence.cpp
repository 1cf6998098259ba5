#include "engine/record/search_evidence.h"

namespace stoker::search {

STOKER_JSON_FIELDS(Probe, kind, load, passed, value, sustained_au_percent, bytes_per_s, latency_s, open_share,
                   request_bytes, recall, list, client_limited, invalid, findings, refusal, workload)
STOKER_JSON_FIELDS(SearchEvidence, format_version, probes, confirmed, step, ceiling, ceiling_by, saturated)

}  // namespace stoker::search
