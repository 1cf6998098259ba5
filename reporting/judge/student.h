#pragma once

namespace stoker {

/// The value that Student's t exceeds with the given chance. `freedom` need not be whole.
double student_limit(double chance, double freedom);

}  // namespace stoker
