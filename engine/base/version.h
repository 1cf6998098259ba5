#pragma once

namespace stoker {

/// The release number, such as "1.0.0".
const char* version();

/// The commit that this binary was built from, or "unknown".
const char* commit();

}  // namespace stoker
