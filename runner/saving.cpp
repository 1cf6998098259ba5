#include "runner/saving.h"

#include <fmt/core.h>
#include <unistd.h>

#include <cstdlib>
#include <utility>

#include "engine/base/files.h"
#include "engine/base/log.h"
#include "engine/base/text.h"
#include "engine/base/units.h"
#include "engine/host/file_system.h"
#include "engine/record/common_findings.h"
#include "engine/record/official_tree.h"
#include "engine/run/results_dir.h"
#include "engine/run/run_flags.h"
#include "reporting/catalog/tree_path.h"
#include "reporting/metrics/assess.h"
#include "reporting/metrics/describe.h"
#include "reporting/metrics/shown_metrics.h"

namespace stoker {
namespace {

/// Hours of measuring must not be lost to a full disk.
std::string save_elsewhere(const Execution& execution, const std::vector<SavedFile>& files) {
  const char* temporary = std::getenv("TMPDIR");
  std::string folder = join_path(temporary != nullptr ? temporary : "/tmp", "stoker-unsaved-XXXXXX");
  try {
    if (mkdtemp(folder.data()) == nullptr) throw Failure(errno_text(errno));
    save_run(folder, execution.evidence, execution.result, files, qualifying_keys(execution.result));
    return fmt::format("The run is whole in {}; move its files to {}.", folder, *execution.result.run_dir);
  } catch (const Failure& failure) {
    return fmt::format("No copy could be kept either: {}", failure.what());
  }
}

void save_execution(Execution& execution) {
  Result& result = execution.result;
  std::vector<SavedFile> files = companion_files(execution.evidence, result);
  files.push_back({"stoker.log", log::take_transcript()});
  try {
    save_run(*result.run_dir, execution.evidence, result, files, qualifying_keys(result));
  } catch (const Failure& failure) {
    const std::string rescue = save_elsewhere(execution, files);
    result.findings.insert(result.findings.begin(), {kBroke, fmt::format("{}\n{}", failure.what(), rescue)});
    result.verdict = Verdict::error;
    result.metrics = Json::object();
  }
}

}  // namespace

bool keeps_results(const Request& request, const Environment& environment) {
  const RunFlags flags(request);
  if (!environment.save || *flags.dry_run || request.action == Action::configview) return false;
  // Sizing is only a question, unless it is asked of a results tree.
  return request.action != Action::datasize || flags.results_dir.given();
}

void check_results_dir(const std::string& results_dir) {
  constexpr const char* kFix = "Choose another folder with --results-dir.";
  refuse_official_tree(results_dir, kFix);
  const std::string existing = nearest_existing(results_dir);
  if (!is_folder(existing))
    throw Refusal(fmt::format("cannot keep results in {}: it is a file.", existing), kFix);
  if (access(existing.c_str(), W_OK) != 0) {
    throw Refusal(fmt::format("cannot keep results in {}: {}.", existing, errno_text(errno)), kFix);
  }
  constexpr uint64_t kLeastRoom = 256 * kKiB;
  if (const FileSystem disk = file_system_of(existing);
      disk.total_bytes > 0 && disk.free_bytes < kLeastRoom) {
    throw Refusal(fmt::format("cannot keep results in {}: no space is left there.", existing), kFix);
  }
}

void announce_plan(const Evidence& evidence) {
  log::info(title_of(evidence.run));
  for (const std::string& line : split(describe_plan(evidence.plan.facts, evidence.plan.needs), "\n"))
    log::info(line);
}

RunSaver::RunSaver(const Options& options, bool saves)
    : results_dir_(results_dir_of(options)), saves_(saves) {}

RunSaver::~RunSaver() {
  if (run_dir_) rmdir(run_dir_->c_str());
}

void RunSaver::begin(const Evidence& planned) {
  if (!saves_) return;
  check_results_dir(results_dir_);
  run_dir_ = make_run_folder(results_dir_, planned.run);
}

Execution RunSaver::finish(Evidence evidence) {
  Execution execution{.evidence = std::move(evidence)};
  execution.result = assess(execution.evidence);
  if (!saves_) return execution;
  if (!run_dir_) run_dir_ = make_run_folder(results_dir_, execution.evidence.run);
  execution.result.run_dir = std::exchange(run_dir_, std::nullopt);
  save_execution(execution);
  return execution;
}

}  // namespace stoker
