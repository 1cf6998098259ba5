#include "engine/record/mix_evidence.h"

namespace stoker::mix {

STOKER_JSON_FIELDS(MemberRecord, name, start_s, duration_s, alone_s, slos, alone, together, generated_bytes)
STOKER_JSON_FIELDS(CommandRecord, command, started_s, ended_s, exit_code, output)
STOKER_JSON_FIELDS(EventRecord, at_s, phase, run, undo, until, entry, round)
STOKER_JSON_FIELDS(Record, format_version, duration_s, window_s, members, events, events_left)

std::optional<std::string> cause_of_break(const Evidence& member) {
  for (const RankEvidence& rank : member.ranks) {
    if (!rank.error || rank.error->empty()) continue;
    return member.ranks.size() > 1 ? rank.host.name + ": " + *rank.error : *rank.error;
  }
  return std::nullopt;
}

}  // namespace stoker::mix
