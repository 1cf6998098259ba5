#pragma once

#include <string>
#include <vector>

#include "runner/suite/resume.h"

namespace stoker::suite {

struct ExportedSuite {
  std::string script;
  std::string results_dir;  ///< mlpstorage's own tree
  std::vector<Finding> findings;
};

/// The suite as a shell script that makes a CLOSED submission with mlpstorage. It touches no storage, host or
/// server. Throws a Refusal if an entry breaks a rule of that division, or has not found its count yet.
ExportedSuite export_suite(const Suite& suite, const Selection& selection);

}  // namespace stoker::suite
