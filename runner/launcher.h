#pragma once

#include "engine/cluster/launch.h"
#include "runner/ranks.h"

// A request with --hosts: this process starts a rank on each through mpirun, and keeps the results.
namespace stoker {

class GateKeeper;

/// Of common_options(), those that say where and how to launch.
std::vector<OptionSpec> launch_options();

/// How the flags say to reach the hosts; its arguments and briefing are left to the caller.
LaunchSpec launch_spec_of(const Options& options, std::vector<HostEntry> hosts);

/// The name that {host} stands for, and that results show.
std::string known_name(const HostEntry& host);

/// Each host's folders, from text as a folder flag takes it.
std::vector<std::vector<std::string>> folders_on_hosts(const std::string& folders,
                                                       const std::vector<HostEntry>& hosts);

/// For a job that ended before rank 0 had reported anything.
[[noreturn]] void throw_launch_failure(const LaunchOutcome& outcome, const LaunchSpec& spec);

/// False for a request that this process can serve alone.
bool needs_launch(const Request& request);

/// As run_on_cluster() on rank 0. A rank that dies after the start makes evidence of a run that broke.
Evidence run_through_mpirun(const Request& request, const StartListener& on_start,
                            const SecondListener& on_second = {}, GateKeeper* keeper = nullptr,
                            const std::string& record = {});

/// The other end: all that a launched process does.
void serve_launcher(Request request);

}  // namespace stoker
