#include "runner/suite/journal.h"

#include <fcntl.h>
#include <fmt/core.h>

#include <filesystem>

#include "engine/base/error.h"
#include "engine/record/tree.h"

namespace stoker::suite {
namespace {

std::string journals_folder(const Suite& suite) { return join_path(suite.results_dir, ".suites"); }

std::string journal_path(const Suite& suite) {
  return join_path(journals_folder(suite), fmt::format("{}+{}+{}.json", suite.division,
                                                       folder_name(suite.system), folder_name(suite.name)));
}

}  // namespace

STOKER_JSON_FIELDS(GroupRecord, definition, runs, count)
STOKER_JSON_FIELDS(StepUnderWay, started, arguments)
STOKER_JSON_FIELDS(Journal, format_version, reached_end, blocks, under_way, system_files)

Journal read_journal(const Suite& suite) {
  const std::string path = journal_path(suite);
  if (!path_exists(path)) return {};
  const Json json = read_json_file(path);
  if (lookup_number(json, "format_version") > kJournalFormat) {
    throw Refusal(fmt::format("{} is from a later Stoker.", path), "Upgrade Stoker to resume this suite.");
  }
  try {
    return json.get<Journal>();
  } catch (const Json::exception& error) {
    throw Refusal(fmt::format("{} is damaged: {}.", path, error.what()),
                  "Restore it from a copy, or move it away to start the suite afresh.");
  }
}

void write_journal(const Suite& suite, const Journal& journal) {
  make_folders(journals_folder(suite));
  write_file(journal_path(suite), dump_json(journal) + "\n");
}

std::optional<std::string> recorded_run_folder(const Suite& suite, const std::string& recorded) {
  std::string folder = join_path(suite.system_folder(), recorded);
  const bool is_inside = absolute_path(folder).starts_with(absolute_path(suite.system_folder()) + "/");
  if (!is_inside || !parse_time(file_name(folder)) || !is_folder(folder)) return std::nullopt;
  return folder;
}

Descriptor lock_system(const Suite& suite) {
  make_folders(journals_folder(suite));
  const std::string path = join_path(journals_folder(suite), folder_name(suite.system) + ".lock");
  const Descriptor made(open(path.c_str(), O_RDONLY | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0666));
  auto lock = try_lock(path, true);
  if (!lock) {
    throw Refusal(fmt::format("another suite is running on {}, with its results in {}.", suite.system,
                              suite.results_dir),
                  "Wait for it to end: two at once would each measure the other.");
  }
  return std::move(*lock);
}

}  // namespace stoker::suite
