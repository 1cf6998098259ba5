#include "workloads/common/official_script.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "engine/base/error.h"
#include "engine/base/files.h"
#include "engine/base/text.h"
#include "engine/cluster/host_list.h"
#include "engine/run/run_flags.h"

namespace stoker {
namespace {

const FindingKind kExportNote{"export_note", Effect::informs,
                              "mlpstorage may not take a part of an exported campaign as it stands."};

/// mlpstorage knows the two launchers only by their bare names.
ShellWords mpi_words(const RunFlags& flags) {
  ShellWords words;
  if (file_name(*flags.mpi_bin) == "mpiexec") words.emplace_back("--mpi-bin=mpiexec");
  if (flags.mpi_params.given()) words.push_back("--mpi-params=" + *flags.mpi_params);
  for (const Switch* flag : {&flags.oversubscribe, &flags.allow_root}) {
    if (**flag) words.push_back(flag->name());
  }
  return words;
}

}  // namespace

ShellWords operator+(ShellWords first, const ShellWords& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

ShellWords OfficialRun::host_names() const {
  ShellWords names;
  for (const Host& host : distinct_hosts(plan.hosts)) names.push_back(host.name);
  if (names.size() == 1 && is_this_host(names[0])) names.clear();
  return names;
}

ShellWords OfficialRun::hosts_with_slots() const {
  ShellWords words;
  for (const std::string& name : host_names()) {
    uint64_t units = 0;
    for (size_t rank = 0; rank < plan.hosts.size(); ++rank)
      units += plan.hosts[rank].name == name ? plan.units.at(rank) : 0;
    words.push_back(fmt::format("{}:{}", name, units));
  }
  return words.empty() ? words : ShellWords{"--hosts"} + words;
}

std::string OfficialRun::memory_gib() const {
  const RunFlags flags(request);
  if (flags.host_memory_gib.given()) return fmt::format("{}", *flags.host_memory_gib);
  throw Refusal("mlpstorage wants the clients' memory, and it is not given.",
                "Add `client_host_memory_in_gb`, with the GiB of one host, at the top of the suite.");
}

OfficialScript::OfficialScript(std::string results_dir, std::string system)
    : results_dir_(std::move(results_dir)), system_(std::move(system)) {}

void OfficialScript::line(const std::string& text) { text_ += text + "\n"; }

void OfficialScript::comment(const std::string& text) {
  line("# " + printable(replace_all(text, "\n", " ")));
}

void OfficialScript::warn(const std::string& text) {
  comment(text);
  findings_.emplace_back(kExportNote, printable(text));
}

void OfficialScript::command(const ShellWords& words, const Request& request, const std::string& tail) {
  std::string text = "mlpstorage closed";
  for (const std::string& word : words + ShellWords{"--results-dir", results_dir_, "--systemname", system_} +
                                     mpi_words(RunFlags(request)))
    text += " " + shell_word(word);
  line(text + tail);
}

std::string OfficialScript::enter_folder(const std::string& folder, const Request& request) {
  // It joins its own commands into one line, and parts that again at blanks and quotes.
  if (shell_word(folder) != folder)
    warn(fmt::format("mlpstorage may misread the folder {}: use letters, digits, '.', '_' and '-'.", folder));
  const StoreKind& store = request.store_kind();
  if (!store.has_objects) return folder;
  const std::string path = folder.substr(store.scheme.size());
  const size_t slash = path.find('/');
  comment("mlpstorage wants a .env file here, and takes the endpoint and the keys from it or from AWS_*.");
  line("[ -e .env ] || : > .env");
  line("export BUCKET=" + shell_word(path.substr(0, slash)));
  return path.substr(slash + 1);
}

}  // namespace stoker
