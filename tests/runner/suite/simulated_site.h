#pragma once

#include <string>

#include "runner/suite/campaign.h"
#include "tests/support/simulate.h"

namespace stoker::suite {

/// Runs every step on the virtual clock, one after another, and saves it.
class SimulatedLauncher : public Launcher {
 public:
  Evidence plan(const Request& request) override;
  Result run(const Request& request) override;
  Result clean(const Request& request) override;
  double now() override { return clock; }

  double clock = 1'800'000'000;
  StoreModel model = {.open_time = std::chrono::microseconds(100), .bytes_per_s = 20e9};
};

/// A valid description of client-local storage.
extern const char* const kLabDescription;

/// A closed suite of Acme's on the system "lab", with its tree and its description in `folder`.
Suite closed_suite(const std::string& folder, const std::string& workloads_yaml);

}  // namespace stoker::suite
