#pragma once

#include "reporting/regress/judgement.h"

// What a night's fingerprint and evidence add to its judgement.
namespace stoker::regress {

/// Explains each case that regressed, or that the client or other traffic left undecided, against the good
/// nights before it.
void find_causes(const Archive& archive, Judgement& judgement);

/// A fingerprint is there to explain the workloads. Where it runs beside some, it becomes a note if it cannot
/// be judged, so that adding it to a suite costs no night's verdict.
void excuse_fingerprints(Judgement& judgement);

}  // namespace stoker::regress
