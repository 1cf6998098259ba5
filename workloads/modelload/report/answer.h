#pragma once

#include "reporting/metrics/answer.h"

namespace stoker::modelload {

Answer answer_for(const Result& result);

}  // namespace stoker::modelload
