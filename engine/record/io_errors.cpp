#include "engine/record/io_errors.h"

namespace stoker {

STOKER_JSON_FIELDS(IoErrors, by_second, spells, first)

}  // namespace stoker
