#pragma once

#include "runner/doctor/checks.h"

namespace stoker::doctor {

struct Examination {
  std::string folder;
  std::string accelerator = "b200";
  uint64_t trial_bytes = 0;  ///< the most that is written at once; 0 for no trials
  double seconds_a_pass = 0.5;
  bool cross_check = false;
};

/// How many accelerators of one model this client could feed if the storage were no limit.
struct Ceiling {
  std::string model;
  double demand_bytes_per_s = 0;             ///< of one accelerator
  std::optional<double> client_bytes_per_s;  ///< measured: buffered reads from the page cache
  std::optional<double> link_bytes_per_s;

  std::optional<double> accelerators() const;
};

struct Diagnosis {
  std::vector<Check> checks;
  std::vector<Ceiling> ceilings;
  Json cross_checks = Json::array();
  Json inventory;
};

/// Leaves the folder as it found it.
Diagnosis examine(const Examination& examination);

}  // namespace stoker::doctor
