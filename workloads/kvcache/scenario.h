#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/base/json.h"
#include "engine/base/time.h"
#include "engine/record/plan.h"
#include "engine/run/request.h"
#include "workloads/kvcache/load.h"
#include "workloads/kvcache/model.h"
#include "workloads/kvcache/prefill.h"

namespace stoker::kvcache {

enum class Mode {
  reference,  ///< MLPerf's open-loop load
  serving,    ///< users wait for their answers, and contexts grow
  returning,  ///< users come back to one long stored context each
  trace,      ///< recorded requests on their own clock
};

/// One of the benchmark's three options, for one client.
struct Option {
  int number = 0;
  Model model;
  uint64_t users = 0;
  double gpu_gib = 0;  ///< both before --scale
  double cpu_gib = 0;
  uint64_t concurrent_allocs = 0;  ///< 0 is as many as there can be workers
};

struct KvSettings;

/// What a run plays, with every default worked out.
struct Scenario {
  Mode mode = Mode::reference;
  std::vector<Option> options;
  Load load;
  Prefill prefill;  ///< outside the reference mode
  Duration duration{};
  int trials = 0;
  Duration option_delay{};
  uint64_t seed = 0;
  std::string generation_mode;
  Duration token_time{};
  uint64_t documents = 0;       ///< for RAG; 0 is off
  uint64_t context_tokens = 0;  ///< that a returning user has
  double scale = 1;
  std::optional<uint64_t> capacity_bytes;  ///< of each file system
  /// The most of a file system's free space that it may take, whatever the capacity.
  double share_of_free = 0.95;
  bool direct = false;
  bool verify = false;
  bool object_store = false;

  /// The payload of an object, after --scale.
  uint64_t scaled(uint64_t bytes) const;
  uint64_t bytes_of(const Option& option, uint64_t tokens) const;
  /// The limit of a memory tier, which shrinks with the objects.
  uint64_t tier_bytes(double gib) const;
  /// The requests that the reference's load works on at once.
  static uint64_t workers(const Option& option);
  /// The most objects that one client writes at once.
  uint64_t writers(const Option& option) const;

  /// Plan::settings, but for the load.
  Json to_json() const;
  /// Puts in the plan what first tokens assume.
  void describe_prefill(Plan& plan) const;
};

Scenario scenario_of(const Request& request, const KvSettings& settings);

}  // namespace stoker::kvcache
