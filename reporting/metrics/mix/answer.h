#pragma once

#include "reporting/metrics/answer.h"

namespace stoker::mix {

/// What its events cost, or else whether its workloads can share the storage.
Answer answer_for(const Result& result);

}  // namespace stoker::mix
