#include "cli/commands/report_files.h"

#include <filesystem>

#include "engine/base/error.h"
#include "engine/base/files.h"
#include "engine/base/json.h"
#include "engine/base/log.h"
#include "engine/base/text.h"

namespace stoker {

void write_report_file(const Value& flag, const std::function<std::string()>& render) {
  if (!flag) return;
  const std::string path = absolute_path(flag.text());
  std::error_code ignored;
  // The file is replaced by a rename, which would put it in the place of a pipe or a device.
  if (flag.text().empty() || (path_exists(path) && !std::filesystem::is_regular_file(path, ignored))) {
    flag.refuse("names something that is not a file.", "Give the name of a file to write.");
  }
  // Folders' names may be in any encoding. JSON's writer replaces what is not UTF-8.
  const std::string text = Json::parse(dump_json(render(), -1)).get<std::string>();
  try {
    make_folders(parent_path(path));
    write_file(path, text);
  } catch (const Failure& failure) {
    throw Refusal(failure.what(), "Give " + flag.name() + " a file in a folder that you can write to.");
  }
  log::info("Wrote " + printable(flag.text()));
}

}  // namespace stoker
