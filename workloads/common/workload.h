#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "engine/run/job.h"
#include "workloads/common/ownership.h"

namespace stoker {

struct SuiteSupport;
struct WorkloadReport;
namespace search {
class Strategy;
struct Planner;
}  // namespace search

/// What `stoker quick` may spend on one workload.
struct QuickBudget {
  std::string folder;  ///< made for it, and removed afterwards
  uint64_t bytes = 0;  ///< at once on the storage
  double seconds = 0;
  double bytes_per_s = 0;  ///< a rough write rate of this storage, to size fixed amounts of work
};

/// How long a mix needs one of its workloads to keep working.
struct MixSpan {
  double seconds = 0;
  std::optional<double> pause_s;  ///< between bursts, if the mix says

  /// The conductor ends a workload, and may do so after its time.
  double ample_s() const { return 2 * seconds + 10; }
};

/// The stores that a user may name, less those that do not have what a workload needs.
std::vector<std::string> store_words(bool (*suits)(const StoreKind& store) = nullptr);

/// All that the command line, suites, `quick` and `clean` know of a workload.
struct Workload {
  std::string name;
  std::string summary;
  std::string model_word = "MODEL";  ///< how --help calls the positional name
  std::vector<std::string> models;   ///< for --help and completion
  std::vector<Action> actions;
  std::vector<std::string> stores = store_words();
  std::string folder_flag;          ///< such as "--data-dir"
  std::vector<OptionSpec> options;  ///< beside common_options()
  std::string examples;

  /// Checks the options and plans the job; throws a Refusal. The rules are checked later, on the plan.
  std::unique_ptr<Job> (*plan)(const Request& request, const Site& site) = nullptr;
  /// The what-if requests of `stoker quick`, in order.
  std::vector<Request> (*quick)(const QuickBudget& budget) = nullptr;
  /// Removes the files that the claim covers and that still are Stoker's, and folders left empty.
  /// The caller removes the claim and the manifest.
  Task<Removed> (*clean)(Session& session, const Claim& claim) = nullptr;
  /// Whether a server keeps the request's data. Its folder is then the server's, and is never made up.
  bool (*uses_server)(const Request& request) = nullptr;
  /// For the action `search`. It checks the flags and the rules, and touches nothing.
  std::unique_ptr<search::Strategy> (*search)(const Request& request,
                                              const search::Planner& planner) = nullptr;
  /// For a mix: makes the request ask for enough work. Null if it already lasts until it is ended.
  void (*last_for)(Request& run, const MixSpan& span) = nullptr;
  const WorkloadReport* report = nullptr;
  const SuiteSupport* suite = nullptr;  ///< see workloads/common/suite_support.h

  bool pauses = false;            ///< between bursts, for as long as a mix's `pause` says
  bool prepares_drives = false;   ///< it is no load, lies outside every division, and its files stay
  bool sized_first = false;       ///< the rules want its `datasize` in the tree before its runs
  bool removes_its_data = false;  ///< as each run ends
};

}  // namespace stoker
