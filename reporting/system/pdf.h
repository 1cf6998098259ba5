#pragma once

#include <string>

#include "reporting/system/description.h"

namespace stoker {

/// The bytes of the PDF that goes beside a system's YAML file. Equal descriptions give equal bytes.
std::string system_pdf(const SystemDescription& system);

}  // namespace stoker
