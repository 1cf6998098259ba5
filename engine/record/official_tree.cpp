#include "engine/record/official_tree.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "engine/base/error.h"
#include "engine/base/files.h"
#include "engine/base/text.h"
#include "engine/record/reference_files.h"
#include "engine/record/tree.h"

namespace stoker {
namespace {

/// `mlpstorage init` writes it, and only into an empty folder.
constexpr const char* kOfficialMarkerFile = "mlperf-results.yaml";

/// A submission that was unpacked or published has lost its marker, and is known by its runs.
bool holds_official_runs(const std::string& root) {
  if (path_exists(join_path(root, kTreeMarkerFile))) return false;
  for (const char* name : {"closed", "open"}) {
    const std::string division = join_path(root, name);
    for (const std::string& organization : list_folder(division)) {
      const auto runs = find_run_folders(fmt::format("{}/{}/results", division, organization));
      if (std::ranges::any_of(runs, [](auto& run) { return find_reference_metadata(run).has_value(); }))
        return true;
    }
  }
  return false;
}

}  // namespace

std::optional<std::string> official_tree_of(const std::string& path) {
  const std::string whole = absolute_path(path);
  std::string below = whole;
  for (std::string folder = whole;; below = std::exchange(folder, parent_path(folder))) {
    if (path_exists(join_path(folder, kOfficialMarkerFile))) return folder;
    // Without the marker, the root may be someone's home, whose other folders are their own.
    const bool may_be_part = below == whole || file_name(below) == "closed" || file_name(below) == "open";
    if (may_be_part && holds_official_runs(folder)) return folder;
    if (folder == parent_path(folder)) return std::nullopt;
  }
}

void refuse_official_tree(const std::string& path, const std::string& fix) {
  const std::optional<std::string> tree = official_tree_of(path);
  if (!tree) return;
  const std::string within = *tree == absolute_path(path) ? "" : fmt::format("in {}, ", printable(*tree));
  throw Refusal(fmt::format("{} is {}a results tree of mlpstorage's, which Stoker never changes.",
                            printable(path), within),
                fix);
}

}  // namespace stoker
