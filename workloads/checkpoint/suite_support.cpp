// How a suite rehearses this workload, and hands it over to mlpstorage.
#include "workloads/common/suite_support.h"

#include <fmt/core.h>

#include <algorithm>

#include "engine/base/files.h"
#include "engine/base/text.h"
#include "engine/base/units.h"
#include "workloads/checkpoint/checkpoint.h"
#include "workloads/checkpoint/options.h"
#include "workloads/checkpoint/report/transfers.h"
#include "workloads/common/official_script.h"

namespace stoker::checkpoint {
namespace {

void shrink_checkpoints(Request& request, uint64_t /*slots*/) {
  constexpr double kBytes = 16 * kMiB;
  CheckpointSettings small;
  small.scale.set(1);
  small.writes.set(1);
  small.reads.set(1);
  small.pause.set(0);
  small.keep_last.set(0);
  // It may fail a controller over, which is no part of a rehearsal.
  small.between_phases.reset();
  small.hook_timeout.reset();
  small.write_to(request.options);
  const auto full_bytes = static_cast<double>(read_options(request).layout.total_bytes());
  small.scale.set(std::min(1.0, std::stod(fmt::format("{:.1g}", kBytes / full_bytes))));
  small.write_to(request.options);
}

/// On all hosts at once, since only 30 s may pass before the reads.
void write_cache_drop(const OfficialRun& run, OfficialScript& script) {
  constexpr const char* kDrop = "sync && echo 3 | sudo tee /proc/sys/vm/drop_caches > /dev/null";
  const ShellWords names = run.host_names();
  if (names.empty()) return script.line(kDrop);
  std::string text = "printf '%s\\n'";
  for (const std::string& name : names) text += " " + shell_word(name);
  script.line(fmt::format("{} | xargs -P 0 -I HOST ssh HOST {}", text, shell_word(kDrop)));
}

void write_checkpoints(const OfficialRun& run, OfficialScript& script) {
  const Plan& plan = run.plan;
  const RunOptions options = read_options(run.request);
  const std::string folder = parent_path(plan.folders[0][0]);
  script.enter_folder(folder, run.request);
  ShellWords words = ShellWords{"checkpointing",
                                "run",
                                run.request.store,
                                "--model",
                                plan.model,
                                "--num-processes",
                                std::to_string(options.layout.processes),
                                "--client-host-memory-in-gb",
                                run.memory_gib(),
                                "--checkpoint-folder",
                                folder} +
                     run.hosts_with_slots();
  const bool has_cache = run.request.store_kind().has_file_system;
  if (has_cache) script.line("mkdir -p " + shell_word(folder));
  if (plan.direct && has_cache) words.emplace_back("--o-direct");
  const auto write_run = [&](uint64_t writes, uint64_t reads) {
    script.command(words + ShellWords{"--num-checkpoints-write", std::to_string(writes),
                                      "--num-checkpoints-read", std::to_string(reads)},
                   run.request);
  };
  script.comment(fmt::format("Releases that ask for --accelerator-type take {}{}.",
                             *options.table.accelerator,
                             options.subset ? ", and --checkpoint-subset declares the subset" : ""));

  constexpr double kSaves = 10;
  const bool must_drop = has_cache && too_little_written(plan, kSaves);
  if (options.reads == 0 || (!must_drop && !options.has_hook()))
    return write_run(options.writes, options.reads);
  if (options.writes > 0) write_run(options.writes, 0);
  if (options.has_hook()) {
    ShellWords hosts;
    for (const Host& host : distinct_hosts(plan.hosts)) hosts.push_back(host.name);
    script.line(fmt::format("STOKER_HOSTS={} STOKER_FOLDERS={} sh -c {} < /dev/null",
                            shell_word(join(hosts, ",")), shell_word(join(plan.folders[0], ",")),
                            shell_word(*options.table.between_phases)));
  }
  if (must_drop) {
    script.comment("A host writes under 3 times its memory, so rule 4.3.1 wants its cache emptied.");
    write_cache_drop(run, script);
  }
  write_run(0, options.reads);
}

}  // namespace

const SuiteSupport& suite_support() {
  static const SuiteSupport support = {.shrink = shrink_checkpoints, .write_official = write_checkpoints};
  return support;
}

}  // namespace stoker::checkpoint
