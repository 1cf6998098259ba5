#pragma once

#include <optional>

#include "engine/cluster/cluster.h"
#include "engine/record/result.h"
#include "engine/run/request.h"
#include "engine/storage/modelled/modelled_backend.h"

namespace stoker {

class LiveFeed;
class StartGate;

/// What stands in for the real world in tests and simulations. The default is the real one.
struct Environment {
  /// Replaces the store, and the clock with a virtual one. The result says so; nothing can hide it.
  std::optional<StoreModel> model;
  std::optional<Host> host;
  Cluster* cluster = nullptr;  ///< null: this process alone
  /// Whether the run gets a folder in the results tree. A search's probes do not.
  bool save = true;
  /// Whether a saved run logs its plan as it starts.
  bool announce = true;
  /// A run on one host that takes longer ends with an error.
  std::optional<Duration> time_limit;
  /// On the virtual clock: the moment that the run is said to start.
  std::optional<double> started;
  StartGate* gate = nullptr;     ///< for one workload of a mix
  bool outlasts_errors = false;  ///< as one of those does
  LiveFeed* live = nullptr;      ///< is shown each second; on all ranks or on none
  /// RunSettings::record, for a run that is part of another. A saved run has its own.
  std::function<std::string()> record;
};

/// Plans the request and checks the rules, touching nothing. The evidence has no ranks. Throws a Refusal.
Evidence plan_request(const Request& request, const Environment& environment = {});

/// One request from options to saved result: plan, rules, preflight, run, evidence, assessment.
/// Throws a Refusal if nothing ran; a run that broke is a result with the verdict `error`.
Execution execute(const Request& request, const Environment& environment = {});

}  // namespace stoker
