#pragma once

#include <string>
#include <string_view>

#include "reporting/system/description.h"

namespace stoker {

/// The bytes of the PDF that goes beside a system's YAML file. Equal descriptions give equal bytes.
std::string system_pdf(const SystemDescription& system);

/// Whether a file's bytes are such a PDF, and so may be replaced.
bool is_system_pdf(std::string_view bytes);

}  // namespace stoker
