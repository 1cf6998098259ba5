#include "engine/run/results_dir.h"

#include "engine/base/text.h"

namespace stoker {

OptionSpec results_dir_option() {
  return {"--results-dir", "-rd", "DIR", "The results tree (default: ./results)", "MLPSTORAGE_RESULTS_DIR"};
}

std::string results_dir_of(const Options& options) {
  const Value flag = options["--results-dir"];
  std::string folder = flag.text_or("results");
  if (trim(folder).empty()) flag.refuse("is empty.", "Name a folder for the results.");
  return folder;
}

}  // namespace stoker
