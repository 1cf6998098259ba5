#include "reporting/regress/baseline.h"

#include <fmt/core.h>

#include <filesystem>

#include "engine/base/error.h"
#include "engine/base/files.h"
#include "engine/base/text.h"
#include "engine/record/official_tree.h"

namespace stoker::regress {

STOKER_JSON_FIELDS(Baseline, system, title, since, through, values, retired)

std::string default_baseline_path(const std::string& root) {
  namespace fs = std::filesystem;
  for (fs::path folder = absolute_path(root); folder.has_relative_path(); folder = folder.parent_path()) {
    // A division is known by its name and by <organisation>/results below it.
    const fs::path name = folder.filename();
    if (name != "closed" && name != "open" && name != "whatif") continue;
    for (const std::string& organization : list_folder(folder)) {
      if (is_folder(folder / organization / "results")) return folder.parent_path() / kBaselineFile;
    }
  }
  return join_path(root, kBaselineFile);
}

Baselines read_baselines(const std::string& path) {
  if (!path_exists(path)) return {};
  const Json json = parse_json(normalize_text(read_file(path)), path);
  const auto format = lookup_number(json, "format_version");
  if (format && *format > kBaselineFormat) {
    throw Refusal(fmt::format("{} has format {}, from a later Stoker.", path, *format),
                  "Upgrade Stoker to read it.");
  }
  constexpr const char* kFix = "Restore the file from a copy, or name another with --baseline.";
  if (!format || !lookup(json, "baselines").is_object()) {
    throw Refusal(fmt::format("{} is not a file of Stoker's baselines.", path), kFix);
  }
  try {
    return json["baselines"].get<Baselines>();
  } catch (const Json::exception& error) {
    throw Refusal(fmt::format("{} is damaged: {}.", path, error.what()), kFix);
  }
}

void write_baselines(const std::string& path, const Baselines& baselines) {
  refuse_official_tree(path, "Name a file outside it with --baseline.");
  write_file(path, dump_json({{"format_version", kBaselineFormat}, {"baselines", baselines}}) + "\n");
}

}  // namespace stoker::regress
