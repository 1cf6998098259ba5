#pragma once

#include <string>

#include "engine/record/evidence.h"
#include "engine/record/mix_evidence.h"
#include "runner/mix/mix_file.h"

namespace stoker::mix {

/// After a mix's events have been undone: reads back the acknowledged writes that are still on the storage,
/// and adds what the workloads found before they removed or overwrote the others. It goes into the mix's
/// own evidence. `records` is the folder of their records.
void check_writes(const Mix& mix, const std::string& records, const Record& record, RankEvidence& own);

}  // namespace stoker::mix
