#include "runner/launcher.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "engine/base/files.h"
#include "engine/base/model_path.h"
#include "engine/base/private_text.h"
#include "engine/base/process.h"
#include "engine/base/signals.h"
#include "engine/base/text.h"
#include "engine/base/units.h"
#include "engine/cluster/start_gate.h"
#include "engine/cluster/world.h"
#include "engine/host/file_system.h"
#include "engine/record/tree.h"
#include "engine/run/client_profile_flag.h"
#include "engine/run/folder_list.h"
#include "engine/run/run_flags.h"
#include "runner/briefing.h"
#include "runner/credentials.h"
#include "runner/file_flags.h"
#include "runner/hosts.h"
#include "runner/placement.h"
#include "runner/planning.h"
#include "workloads/registry.h"

namespace stoker {
namespace {

Site site_of_names(const std::vector<HostEntry>& hosts) {
  Site site;
  for (const HostEntry& host : hosts) site.hosts.push_back({known_name(host)});
  return site;
}

/// Whether a folder that this host sees is on the same file system as its results.
bool shares_results_file_system(const Request& request, const std::vector<HostEntry>& hosts) {
  if (!request.store_kind().has_file_system || !request.options[find_workload(request.workload).folder_flag])
    return false;
  const auto folders =
      place_folders(request, find_workload(request.workload).folder_flag, "", site_of_names(hosts));
  const uint64_t results_device = file_system_of(results_dir_of(request.options)).device;
  for (size_t rank = 0; rank < hosts.size(); ++rank) {
    for (const std::string& folder : folders[rank]) {
      const bool seen_here = is_this_host(hosts[rank].name) || is_folder(folder);
      if (seen_here && file_system_of(folder).device == results_device) return true;
    }
  }
  return false;
}

Briefing brief(const Request& request, const std::vector<HostEntry>& hosts) {
  constexpr uint64_t kLongestFile = 32 * kKiB;  // Two of them must fit in one environment variable.
  Briefing briefing{.build = own_build(),
                    .shares_results_file_system = shares_results_file_system(request, hosts),
                    .mount_points = remembered_mount_points()};
  const RunFlags flags(request);
  if (flags.config_file.given())
    briefing.files[flags.config_file.name()] = normalize_text(read_file(*flags.config_file, kLongestFile));
  for (const std::string& path : split(request.options[kClientProfileField.flag].text_or(""), ","))
    briefing.client_profiles.push_back(normalize_text(read_file(path, 2 * kKiB)));
  const std::optional<ModelPath> config = find_model_config(request.model);
  if (config || (request.model.find_first_of("./") != std::string::npos && path_exists(request.model))) {
    briefing.files[flags.model.name()] =
        normalize_text(read_file(config ? config->file : request.model, kLongestFile));
    briefing.model_file = config ? config->name + ".json" : file_name(request.model);
  }
  return briefing;
}

/// Words with quotes as a shell has them, and nothing else that a shell would do.
std::vector<std::string> split_parameters(const Value& flag) {
  std::vector<std::string> words;
  char quote = 0;
  bool in_word = false;
  for (const char letter : flag.text_or("")) {
    const bool parts = quote == 0 && (letter == ' ' || letter == '\t' || letter == '\n');
    if (!parts && !in_word) words.emplace_back();
    in_word = !parts;
    if (letter == quote || (quote == 0 && (letter == '"' || letter == '\''))) {
      quote = quote == 0 ? letter : '\0';
    } else if (in_word) {
      words.back() += letter;
    }
  }
  if (quote != 0) flag.refuse("has a quote that is never closed.", "Close it.");
  return words;
}

std::vector<std::string> mpirun_parameters(const RunFlags& flags) {
  std::vector<std::string> words = split_parameters(flags.mpi_params.typed());
  for (const Switch* passed_on : {&flags.oversubscribe, &flags.allow_root}) {
    if (**passed_on) words.push_back(passed_on->name());
  }
  const bool allowed = std::ranges::any_of(
      words, [](const std::string& word) { return word.ends_with("-allow-run-as-root"); });
  if (geteuid() == 0 && !allowed && std::getenv("OMPI_ALLOW_RUN_AS_ROOT") == nullptr) {
    throw Refusal("Open MPI does not run as root unless it is told to.", "Add --allow-run-as-root.");
  }
  return words;
}

/// The request as a host with another working folder and none of our files must get it.
Request for_ranks(Request request, const std::vector<HostEntry>& hosts) {
  RunFlags flags;
  flags.hosts.set({format_host_list(hosts)});
  flags.mpi_bin.reset();
  flags.mpi_params.reset();
  flags.loops.reset();
  flags.probe.reset();
  flags.write_to(request.options);
  const std::string& flag = find_workload(request.workload).folder_flag;
  if (request.store_kind().has_file_system && request.options[flag]) {
    std::vector<std::string> names;
    names.reserve(hosts.size());
    for (const HostEntry& host : hosts) names.push_back(host.name);
    request.options.set(flag, anchor_folders(request.options[flag].text(), names));
  }
  return request;
}

LaunchSpec mpi_launch(const Request& request) {
  LaunchSpec spec = launch_spec_of(request.options, requested_hosts(request));
  spec.arguments = for_ranks(request, spec.hosts).arguments();
  return spec;
}

LaunchSpec lone_launch(const Request& request) {
  return {.hosts = {{this_host_name()}}, .program = own_executable(), .arguments = request.arguments()};
}

void account_for_losses(Evidence& evidence, const LaunchOutcome& outcome) {
  // mpirun may blame a rank that handed in its evidence and then left early, because another was lost.
  const bool confirmed =
      outcome.lost_rank && (evidence.ranks.empty() || evidence.ranks[*outcome.lost_rank].driver.empty());
  if (confirmed) {
    // On a busy host, rank 0 may have taken survivors for lost in the second that it had.
    for (RankEvidence& rank : evidence.ranks) {
      if (rank.driver.empty()) rank.error.reset();
    }
    record_lost_rank(evidence, *outcome.lost_rank, outcome.how_lost);
  } else if (evidence.ranks.empty()) {
    record_lost_rank(evidence, 0, "handed in no evidence");
    evidence.ranks[0].error =
        fmt::format("the job ended without a result (exit code {}).\n{}", outcome.exit_code,
                    trim((outcome.first_error + "\n" + outcome.diagnostics).substr(0, 2000)));
  }
  for (RankEvidence& rank : evidence.ranks) {
    if (rank.signal != 0 && stop_signal() != 0) rank.signal = stop_signal();
  }
}

/// Puts the launcher's files where this rank can read them, under their own names.
void unpack_files(Request& request, const Briefing& briefing, const TemporaryFolder& folder) {
  RunFlags flags(request);
  for (const auto& [flag, text] : briefing.files) {
    const bool is_model = flag == flags.model.name();
    const std::string path = join_path(folder / (is_model ? "model" : "config"),
                                       is_model ? briefing.model_file : file_name(*flags.config_file));
    make_folders(parent_path(path));
    write_file(path, text);
    if (is_model) {
      request.model = path;
    } else {
      flags.config_file.set(path);
    }
  }
  flags.write_to(request.options);
  std::vector<std::string> profiles;
  for (const std::string& text : briefing.client_profiles) {
    profiles.push_back(folder / fmt::format("client-profile-{}.json", profiles.size()));
    write_file(profiles.back(), text);
  }
  if (!profiles.empty()) request.options.set(std::string(kClientProfileField.flag), join(profiles, ","));
}

}  // namespace

std::vector<OptionSpec> launch_options() {
  const RunFlags flags;
  return flags_among(common_options(), {&flags.hosts, &flags.mpi_bin, &flags.mpi_params, &flags.oversubscribe,
                                        &flags.allow_root});
}

LaunchSpec launch_spec_of(const Options& options, std::vector<HostEntry> hosts) {
  require_mpi_support();
  refuse_credentials(options);
  const RunFlags flags(options);
  return {.hosts = std::move(hosts), .program = *flags.mpi_bin, .parameters = mpirun_parameters(flags)};
}

std::string known_name(const HostEntry& host) {
  return is_loopback(host.name) ? this_host_name() : host.name;
}

std::vector<std::vector<std::string>> folders_on_hosts(const std::string& folders,
                                                       const std::vector<HostEntry>& hosts) {
  const std::string operand = "DIR";
  Request request{.action = Action::run, .store = std::string(store_of_folder(folders).word)};
  request.options.set(operand, Value::scalar(operand, folders));
  return place_folders(request, operand, "", site_of_names(hosts));
}

void throw_launch_failure(const LaunchOutcome& outcome, const LaunchSpec& spec) {
  throw_if_interrupted();
  if (!outcome.first_error.empty()) throw Failure(outcome.first_error);
  const std::string said(trim(outcome.diagnostics.substr(0, 2000)));
  if (outcome.lost_rank && outcome.exit_code > 128) {
    throw Failure(fmt::format("{} (rank {}) {} before the run began.\n{}",
                              spec.hosts[*outcome.lost_rank].name, *outcome.lost_rank, outcome.how_lost,
                              said));
  }
  throw Refusal(
      fmt::format("{} could not start the ranks (exit code {}).\n{}", spec.program, outcome.exit_code, said),
      "Every host needs Open MPI, this binary at the same path, and ssh without a password.");
}

bool needs_launch(const Request& request) {
  const std::vector<HostEntry> hosts = requested_hosts(request);
  return touches_hosts(request) && (hosts.size() > 1 || (hosts.size() == 1 && !is_this_host(hosts[0].name)));
}

Evidence run_through_mpirun(const Request& request, const StartListener& on_start,
                            const SecondListener& on_second, GateKeeper* keeper, const std::string& record) {
  LaunchSpec spec =
      keeper != nullptr && keeper->terms().without_mpi ? lone_launch(request) : mpi_launch(request);
  spec.keeper = keeper;
  Briefing briefing = brief(request, spec.hosts);
  briefing.wants_seconds = on_second != nullptr;
  briefing.record = record;
  spec.briefing = dump_json(briefing, -1);
  const std::optional<std::string> organization = organization_of(results_dir_of(request.options));
  std::optional<Evidence> evidence;
  Json refusal;
  const LaunchOutcome outcome = launch_ranks(spec, [&](const Json& report) {
    if (report.contains("second")) on_second(lookup_text(report, "second"));
    if (report.contains("cause")) refusal = report;
    if (!report.contains("evidence")) return true;
    evidence = report["evidence"].get<Evidence>();
    evidence->run.command = hide_commands(request.arguments());
    evidence->run.organization = organization.value_or(evidence->run.organization);
    if (evidence->ranks.empty()) {
      require_lasting_mounts(evidence->plan);
      on_start(*evidence);
    }
    return !evidence->ranks.empty();
  });
  if (!refusal.is_null()) throw Refusal(lookup_text(refusal, "cause"), lookup_text(refusal, "fix"));
  if (!evidence) throw_launch_failure(outcome, spec);
  account_for_losses(*evidence, outcome);
  return std::move(*evidence);
}

void serve_launcher(Request request) {
  const Briefing briefing = own_briefing().value_or(Briefing{});
  std::optional<TemporaryFolder> folder;
  if (!briefing.files.empty() || !briefing.client_profiles.empty())
    unpack_files(request, briefing, folder.emplace());
  const std::unique_ptr<Cluster> local = make_local_cluster();
  StartGate* const gate = StartGate::own();
  Cluster& cluster = gate != nullptr && gate->terms().without_mpi ? *local : mpi_world();
  const auto report = [](const Evidence& evidence) { report_to_launcher({{"evidence", evidence}}); };
  const SecondListener pass_on = [](const std::string& second) { report_to_launcher({{"second", second}}); };
  Environment environment{.save = false, .gate = gate, .outlasts_errors = gate != nullptr};
  if (!briefing.record.empty()) environment.record = [&briefing] { return briefing.record; };
  try {
    const Evidence evidence =
        run_on_cluster(request, environment, cluster, report, briefing.wants_seconds ? pass_on : nullptr);
    if (cluster.rank() == 0) report(evidence);
  } catch (const Refusal& refusal) {
    if (cluster.rank() == 0) report_to_launcher({{"cause", refusal.what()}, {"fix", refusal.fix()}});
  }
}

}  // namespace stoker
