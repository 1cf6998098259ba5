#pragma once

#include <string>
#include <vector>

#include "runner/suite/campaign.h"

namespace stoker::suite {

/// A closed training, checkpoint and KV-cache suite at full size, run once on the virtual clock.
const SuiteOutcome& full_size_outcome();

/// The evidence of one workload's steps, oldest first, altered to look as if a real closed suite had left it.
/// The vector runs are a small native index's, relabelled as Milvus's.
std::vector<Evidence> sound_evidence(const std::string& workload);

}  // namespace stoker::suite
