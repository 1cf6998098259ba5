#pragma once

#include "runner/doctor/checks.h"
#include "runner/doctor/trial.h"

// Stoker against two witnesses that share none of its code: fio, and the kernel's count of the device.
namespace stoker::doctor {

/// The same direct reads by each, in turns.
struct CrossCheck {
  std::string name;          ///< "16.0 MiB files"
  double bytes_on_disk = 0;  ///< what a pass should read
  std::vector<Pass> stoker;
  std::vector<Pass> fio;
};

/// Throws a Refusal if fio is not installed.
void require_fio();

CrossCheck cross_check(const TrialSet& files, double seconds_a_pass);

/// `cross_check_bytes` and `cross_check_rate`.
std::vector<Check> judge(const CrossCheck& check);

/// The medians, and each pass's rate.
Json cross_check_json(const CrossCheck& check);

}  // namespace stoker::doctor
