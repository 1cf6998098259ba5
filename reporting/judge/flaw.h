#pragma once

#include <optional>
#include <string>

#include "reporting/metrics/scorer.h"

// What a run's figures may be used for.
namespace stoker {

/// Why a run's figures are not the storage's. It holds in every division, whatever the verdict, and
/// follows from the findings' effects: `client_limited` is any that makes the figures a lower bound.
enum class Flaw { none, broken, not_real, cache_served, invalid, client_limited, cache_not_emptied };
Flaw flaw_of(const Result& result);
/// The id that scripts match: "cache_served".
std::string name_of(Flaw flaw);
/// A clause with the run as its subject: "was served from cache".
std::string describe_flaw(Flaw flaw);

/// The best that the metric can have been had neither the client nor other traffic held the run back. Nothing
/// if there is no telling.
std::optional<double> credited_value(const Result& result, const Metric& metric);

/// False for sizing, generation and warm-ups.
bool is_measurement(const Result& result);

/// Whether storage delivered all that was asked, so that a rate shows the demand and not the limit.
bool follows_demand(const Result& result);

/// Its accelerators, checkpoint ranks or clients, over all hosts.
double units_of(const Result& run);

bool higher_is_better(const Metric& metric);
/// The share by which a metric must move to matter.
double least_change(const Metric& metric);

/// "training unet3d search"; a plain run has no action, and only a store other than files is named.
std::string workload_title(const RunIdentity& run);

/// "2026-07-21 09:13", in UTC.
std::string short_time(double unix_seconds);
/// "+15.0%" for a ratio of 1.15.
std::string format_change(double ratio);

}  // namespace stoker
