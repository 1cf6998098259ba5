#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/base/value.h"

// A system on paper and what is asked of it: the content of a plan file. Units are bytes and seconds.
namespace stoker::sizing {

inline constexpr int kPlanFormat = 1;

/// Where a figure came from. The order matters: from `measured` on, a run stands behind it.
enum class Source { stated, calculated, measured, calculated_from_measured };

struct Figure {
  double value = 0;
  Source source = Source::stated;
};

/// One stage that every byte crosses.
struct Link {
  std::string name;
  double read_bytes_per_s = 0;
  double write_bytes_per_s = 0;
  /// The share of it that is left with one controller down; nothing for the controllers' own share.
  std::optional<double> after_failover;
};

struct System {
  std::vector<Link> path;
  int controllers = 1;
  double link_efficiency = 0.9;
  // What the whole path delivers, where that is known.
  std::optional<Figure> read_bytes_per_s;
  std::optional<Figure> write_bytes_per_s;
  std::optional<Figure> read_p99_s;
};

struct CheckpointDemand {
  double bytes = 0;
  std::optional<double> interval_s;
};

struct SearchDemand {
  double budget_s = 0;
  double dependent_reads = 0;
};

struct Demand {
  std::optional<double> accelerators;
  std::optional<double> accelerators_per_node;
  std::optional<double> bytes_per_s_each;
  std::optional<double> price_per_hour;  ///< of one accelerator
  std::optional<double> model_bytes;
  std::optional<double> kv_cache_bytes;
  std::optional<std::string> cache_traffic;  ///< a file that gives the next two
  std::optional<double> cache_read_bytes_per_s;
  std::optional<double> cache_write_bytes_per_s;
  std::optional<CheckpointDemand> checkpoint;
  std::optional<SearchDemand> search;
};

struct Tier {
  std::string name;  ///< model, dataset, scratch, checkpoint or kv_cache
  std::optional<double> holds_bytes;
  double copies = 1;
  std::optional<double> capacity_bytes;
  std::optional<double> written_bytes_per_day;
  std::optional<double> rated_drive_writes_per_day;
};

struct Upgrade {
  std::string name;
  std::vector<Link> links;  ///< each replaces the path's link of its name
  std::optional<double> read_p99_s;
  std::optional<double> price;
};

struct Design {
  std::string name;
  std::string currency = "$";
  System system;
  Demand demand;
  std::vector<Tier> tiers;
  std::vector<Upgrade> upgrades;
  std::vector<std::string> measured;  ///< folders of runs, as the file gives them
};

/// Throws a Refusal that gives the line.
Design read_design(const Value& file);
/// Takes the KV cache's rates, space and wear from what `datasize --trace` printed.
void apply_cache_traffic(Design& design, const std::string& path);

}  // namespace stoker::sizing
