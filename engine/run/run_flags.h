#pragma once

#include "engine/base/settings.h"
#include "engine/run/request.h"

namespace stoker {

inline constexpr Field kResultsDirField{.flag = "--results-dir",
                                        .alias = "-rd",
                                        .argument = "DIR",
                                        .environment = "MLPSTORAGE_RESULTS_DIR",
                                        .help = "The results tree"};

/// The flags that every workload takes.
struct RunFlags : SettingTable {
  RunFlags();
  explicit RunFlags(const Options& options);
  explicit RunFlags(const Request& request) : RunFlags(request.options) {}

  Text model{
      this,
      {.flag = "--model", .alias = "-m", .argument = "NAME", .help = "In place of the positional name"}};
  Text results_dir{this, kResultsDirField, "results"};
  Text system{this,
              {.flag = "--systemname",
               .alias = "-sn",
               .argument = "NAME",
               .environment = "MLPSTORAGE_SYSTEMNAME",
               .help = "The system under test (default: this host's name)"}};
  Text config_file{this,
                   {.flag = "--config-file",
                    .argument = "FILE",
                    .help = "A YAML file laid over the model's configuration"}};
  Words params{this,
               {.flag = kParamsFlag,
                .alias = "-p",
                .argument = "KEY=VALUE...",
                .help = "Single keys of the configuration, as configview shows them"}};
  Count loops{this, {.flag = "--loops", .range = {1, 100'000}, .help = "Run N times in a row"}, 1};
  Text sweep{this,
             {.flag = "--sweep",
              .argument = "FLAG=A,B,C",
              .help = "Run once for each value of a flag or key, and give one table"}};
  Text label{this, {.flag = "--label", .help = "A note kept with the run, such as warm-up"}};
  Switch direct{this, {.flag = "--o-direct", .help = "Direct I/O, past this host's page cache"}};
  Switch dry_run{this,
                 {.flag = "--dry-run", .help = "Print the plan and check the rules, and touch nothing"}};
  Switch skip_separation_gate{
      this,
      {.flag = "--skip-fs-separation-gate", .help = "Run even though data and results share a file system"}};
  Count make_parents{this,
                     {.flag = "--make-parents",
                      .range = {0, 2048},
                      .help = "Make up to N missing folders above the one that is named"},
                     0};
  Text driver{this,
              {.flag = "--driver", .choices = "auto|io_uring|threads", .help = "What carries file I/O"},
              "auto"};
  Text numa{this,
            {.flag = "--numa",
             .argument = "auto|off|NODE",
             .help = "Where threads and buffers go (default: by the drives or network ports)"}};
  Text cache_control{this,
                     {.flag = "--cache-control",
                      .choices = "auto|drop|evict|none",
                      .help = "How the page cache is emptied: whole, file by file, or not"},
                     "auto"};
  Switch verify{this, {.flag = "--verify", .help = "Compare every byte read with what was written"}};
  TimeSpan io_timeout{
      this,
      {.flag = "--io-timeout", .range = kPositive, .help = "Stop if one operation hangs this long"},
      600};
  Words power{this,
              {.flag = "--power",
               .argument = "SOURCE...",
               .help = "Measure power: a meter's CSV, redfish:URL, ipmi[:HOST], cmd:COMMAND, hwmon or rapl"}};
  Words probe{this,
              {.flag = "--probe",
               .argument = "NAME=COMMAND...",
               .help = "Record the number that a command prints each second, such as the array's CPU"}};
  Words hosts{this,
              {.flag = "--hosts",
               .alias = "-s",
               .argument = "HOST...",
               .help = "Client hosts: a,b:4 or node[01-16], or a host file"}};
  Count host_count{this,
                   {.flag = "--num-client-hosts",
                    .alias = "-nc",
                    .range = kPositive,
                    .help = "How many client hosts there are"}};
  Number host_memory_gib{this,
                         {.flag = "--client-host-memory-in-gb",
                          .alias = "-cm",
                          .argument = "GIB",
                          .range = kPositive,
                          .help = "The memory of each client host (default: as measured)"}};
  Text mpi_bin{this, {.flag = "--mpi-bin", .argument = "PROGRAM", .help = "The MPI launcher"}, "mpirun"};
  Text mpi_params{this, {.flag = "--mpi-params", .help = "Further arguments for the MPI launcher"}};
  Switch oversubscribe{this, {.flag = "--oversubscribe", .help = "Let MPI start more ranks than cores"}};
  Switch allow_root{this, {.flag = "--allow-run-as-root", .help = "Let MPI run as root"}};
};

}  // namespace stoker
