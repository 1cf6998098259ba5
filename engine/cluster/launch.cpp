#include "engine/cluster/launch.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <set>

#include "engine/base/error.h"
#include "engine/base/json.h"
#include "engine/base/log.h"
#include "engine/base/log_relay.h"
#include "engine/base/private_text.h"
#include "engine/base/process.h"
#include "engine/base/signals.h"
#include "engine/base/text.h"
#include "engine/base/threads.h"
#include "engine/base/units.h"
#include "engine/cluster/start_gate.h"

namespace stoker {
namespace {

/// The variables that a rank needs as they are here, whatever its host's login sets.
std::vector<std::string> forwarded_variables() {
  std::set<std::string> names = {kBriefingVariable, kLiveStatusVariable};
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string name(*entry, std::string_view(*entry).find('='));
    for (const char* start :
         {"AWS_", "S3_", "STOKER_", "MLPSTORAGE_", "BUCKET", "MILVUS_", "REDFISH_", "IPMI_PASSWORD"}) {
      if (name.starts_with(start)) names.insert(name);
    }
  }
  return {names.begin(), names.end()};
}

/// Scripts written for a process an accelerator carry options that would move our ranks off their hosts.
std::vector<std::string> without_placement(const std::vector<std::string>& parameters) {
  const std::set<std::string> placing = {"map-by", "rank-by", "npernode", "N",        "np",         "n",
                                         "host",   "H",       "hostfile", "rankfile", "machinefile"};
  std::vector<std::string> kept;
  for (size_t i = 0; i < parameters.size(); ++i) {
    const std::string& word = parameters[i];
    const size_t name = std::min(word.find_first_not_of('-'), word.size());
    const size_t equals = word.find('=');
    if (name == 0 || !placing.contains(word.substr(name, equals - name))) {
      kept.push_back(word);
      continue;
    }
    log::warn(fmt::format("{} in --mpi-params is ignored: each entry of --hosts gets one rank.", word));
    if (equals == std::string::npos) ++i;
  }
  return kept;
}

/// A line for each rank. mpirun would try ssh for some of this host's own names.
std::string host_file_text(const std::vector<HostEntry>& hosts) {
  std::string text;
  for (const HostEntry& host : hosts) text += (is_this_host(host.name) ? this_host_name() : host.name) + "\n";
  return text;
}

/// Takes a stream in pieces, and sorts its whole lines into our messages and the rest.
class MarkedStream {
 public:
  MarkedStream(std::function<void(const Json&)> on_message, std::string& rest)
      : on_message_(std::move(on_message)), rest_(rest) {}
  size_t taken() const { return taken_; }

  void take(const std::string& piece) {
    taken_ += piece.size();
    unfinished_ += piece;
    if (piece.find('\n') == std::string::npos) return;
    const size_t end = unfinished_.rfind('\n') + 1;
    for (const std::string& line : split(std::string_view(unfinished_).substr(0, end), "\n")) take_line(line);
    unfinished_.erase(0, end);
  }

 private:
  void take_line(const std::string& line) {
    const size_t mark = line.find(kLaunchMark);
    if (mark == std::string::npos) {
      if (line.find_first_not_of('-') != std::string::npos) rest_ += line + "\n";
      return;
    }
    const Json message = Json::parse(line.substr(mark + kLaunchMark.size()), nullptr, false);
    if (message.is_object()) return on_message_(message);
    rest_ += "A message from a rank was garbled; options such as --tag-output do that.\n";
  }

  std::function<void(const Json&)> on_message_;
  std::string& rest_;
  std::string unfinished_;
  size_t taken_ = 0;
};

void hear_rank(const Json& message, const LaunchSpec& spec, std::set<int>& present) {
  const auto rank = static_cast<size_t>(lookup_number(message, "rank").value_or(0));
  if (lookup_text(message, "kind") == "present") {
    present.insert(static_cast<int>(rank));
    return;
  }
  const std::string host = rank == 0 || rank >= spec.hosts.size() ? "" : spec.hosts[rank].name + ": ";
  const std::string text = host + lookup_text(message, "text");
  if (spec.keeper != nullptr) return spec.keeper->on_log(lookup_text(message, "kind"), text);
  log::replay(lookup_text(message, "kind"), text);
}

/// What lies between the first `before` and the next of the `ends`.
std::string word_after(const std::string& text, std::string_view before, const char* ends) {
  const size_t found = text.find(before);
  if (found == std::string::npos) return {};
  const size_t start = found + before.size();
  return text.substr(start, text.find_first_of(ends, start) - start);
}

std::unique_ptr<Process> start_mpirun(const LaunchSpec& spec, const std::string& host_file, int input) {
  ProcessSpec process{.arguments = launch_command(spec, host_file),
                      .environment = {fmt::format("{}={}", kBriefingVariable, spec.briefing),
                                      fmt::format("{}={:d}", kLiveStatusVariable,
                                                  log::status_is_live() || spec.keeper != nullptr)},
                      .capture_errors = true,
                      .input = input};
  if (spec.keeper != nullptr)
    process.environment.push_back(fmt::format("{}={}", kGateVariable, encode_terms(spec.keeper->terms())));
  LaunchSpec shown = spec;
  shown.parameters.clear();
  shown.arguments = hide_commands(spec.arguments);
  log::debug(fmt::format("Launching{}: {}", spec.parameters.empty() ? "" : ", with --mpi-params",
                         join(launch_command(shown, host_file), " ")));
  try {
    return std::make_unique<Process>(process);
  } catch (const Failure& failure) {
    if (failure.fix() == kRaiseThreadLimit) throw;
    throw Refusal(failure.what(), "Several hosts need Open MPI: install openmpi-bin, or give --mpi-bin.");
  }
}

/// Passes on what the keeper has to say, and returns whether the job may go on.
bool pass_orders(GateKeeper* keeper, const Descriptor& lifeline) {
  if (keeper == nullptr) return true;
  const std::string order = keeper->take_order();
  return !keeper->wants_stop() && write(lifeline.get(), order.data(), order.size()) == std::ssize(order);
}

/// What stands before this binary on the command line.
std::vector<std::string> mpirun_words(const LaunchSpec& spec, const std::string& host_file) {
  if (spec.keeper != nullptr && spec.keeper->terms().without_mpi) return {};
  std::vector<std::string> words = {
      spec.program, "-np", std::to_string(spec.hosts.size()), "--hostfile", host_file, "--map-by", "seq"};
  const std::vector<std::string> parameters = without_placement(spec.parameters);
  // By default mpirun would confine a rank, with all its threads, to one core.
  if (join(parameters, " ").find("-bind-to") == std::string::npos) {
    words.insert(words.end(), {"--bind-to", "none"});
  }
  words.insert(words.end(), parameters.begin(), parameters.end());
  for (const std::string& name : forwarded_variables()) words.insert(words.end(), {"-x", name});
  if (spec.keeper != nullptr) words.insert(words.end(), {"-x", kGateVariable});
  return words;
}

}  // namespace

std::vector<std::string> launch_command(const LaunchSpec& spec, const std::string& host_file) {
  std::vector<std::string> words = mpirun_words(spec, host_file);
  words.push_back(own_executable());
  words.insert(words.end(), spec.arguments.begin(), spec.arguments.end());
  return words;
}

void find_lost_rank(LaunchOutcome& outcome, const std::vector<HostEntry>& hosts,
                    const std::set<int>& present) {
  const std::string text = replace_all(outcome.diagnostics, "\n", " ");
  const std::string signal = word_after(text, "exited on signal ", ".");
  const std::string first_to_exit = word_after(word_after(text, "Process name: [[", "E"), "],", "]");
  const std::string unreachable = word_after(word_after(text, "Remote daemon: ", "\n"), "on node ", " ");
  auto rank = parse_integer(word_after(text, "process rank ", " "));
  if (!rank) rank = parse_integer(first_to_exit);
  outcome.how_lost = signal.empty() ? "ended without a word" : "was killed by signal " + signal;
  for (size_t i = 0; !rank && !unreachable.empty() && i < hosts.size(); ++i) {
    if (hosts[i].name != unreachable && !hosts[i].name.starts_with(unreachable + ".")) continue;
    rank = i;
    outcome.how_lost = "can no longer be reached";
  }
  for (int i = 0; !rank && present.size() + 1 == hosts.size() && outcome.exit_code != 0; ++i) {
    if (!present.contains(i)) rank = i;
  }
  if (rank && *rank >= 0 && *rank < std::ssize(hosts)) outcome.lost_rank = static_cast<int>(*rank);
}

LaunchOutcome launch_ranks(const LaunchSpec& spec, const std::function<bool(const Json&)>& on_report) {
  const TemporaryFolder folder;
  write_file(folder / "hosts", host_file_text(spec.hosts));
  int ends[2] = {-1, -1};
  if (pipe2(ends, O_CLOEXEC) != 0) throw Failure("cannot make a pipe: " + errno_text(errno) + ".");
  const Descriptor input(ends[0]);
  Descriptor lifeline(ends[1]);
  // Without this first byte, rank 0 could not tell an order to stop from having no input at all.
  if (write(lifeline.get(), "\n", 1) != 1)
    throw Failure("cannot write to a pipe: " + errno_text(errno) + ".");
  const std::unique_ptr<Process> mpirun = start_mpirun(spec, folder / "hosts", input.get());

  LaunchOutcome outcome;
  // A rank that is stuck in a hung mount cannot exit, and mpirun would wait for it for ever.
  constexpr int kPollsAfterLastReport = 100;
  std::optional<int> patience;
  bool heard = false;
  std::set<int> present;
  MarkedStream logs(
      [&](const Json& message) {
        if (lookup_text(message, "kind") == "error" && outcome.first_error.empty())
          outcome.first_error = lookup_text(message, "text");
        hear_rank(message, spec, present);
      },
      outcome.diagnostics);
  MarkedStream reports(
      [&](const Json& report) {
        heard = true;
        if (spec.keeper != nullptr && report.contains("at_gate")) return spec.keeper->on_ready();
        if (spec.keeper != nullptr && report.contains("past_gate")) return spec.keeper->on_started();
        if (spec.keeper != nullptr && report.contains("stalled"))
          return spec.keeper->on_trouble(lookup(report, "stalled") == true,
                                         lookup(report, "failing") == true);
        if (on_report(report)) patience = kPollsAfterLastReport;
      },
      outcome.diagnostics);
  for (std::optional<ProcessOutcome> ended; !ended;) {
    // Sleeping is cheaper than the child's own polling, and this process shares a host with a rank.
    usleep(50'000);
    ended = mpirun->poll();
    logs.take(mpirun->errors_from(logs.taken()));
    reports.take(mpirun->output_from(reports.taken()));
    mpirun->forget(reports.taken(), logs.taken());
    if (ended) outcome.exit_code = ended->exit_code;
    if (patience && --*patience == 0) mpirun->send_signal(SIGTERM);
    if (patience == -kPollsAfterLastReport) break;
    if (!lifeline || (stop_signal() == 0 && pass_orders(spec.keeper, lifeline))) continue;
    // A signal to mpirun leaves the ranks one second, too little to tidy up and hand in their evidence.
    lifeline = Descriptor();
    if (!heard) mpirun->send_signal(SIGTERM);
  }
  if (spec.keeper == nullptr) log::status("");
  if (!outcome.diagnostics.empty()) log::debug(hide_echoes(outcome.diagnostics, join(spec.parameters, " ")));
  find_lost_rank(outcome, spec.hosts, present);
  return outcome;
}

}  // namespace stoker
