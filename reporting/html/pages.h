#pragma once

#include <string>

// The pages that --html writes.
namespace stoker {
class Report;
namespace compare {
struct Comparison;
}
namespace regress {
struct Judgement;
}
}  // namespace stoker

namespace stoker::html {

/// Reads each run's evidence from its `run_dir` for the charts, and does without if it has been pruned.
std::string report_page(const Report& report);
std::string compare_page(const compare::Comparison& comparison);
std::string regress_page(const regress::Judgement& judgement);

}  // namespace stoker::html
