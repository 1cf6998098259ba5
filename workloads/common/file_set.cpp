#include "workloads/common/file_set.h"

#include <algorithm>
#include <cmath>
#include <random>

#include "engine/base/files.h"
#include "engine/base/random.h"
#include "engine/base/yaml.h"

namespace stoker {

uint64_t fresh_seed() {
  std::random_device source;
  return (uint64_t{source()} << 32 | source()) >> 12;
}

uint64_t file_seed(uint64_t set_seed, const std::string& subfolder, const std::string& name) {
  // A draft holds the bytes of the file that it is to become.
  constexpr std::string_view kDraft = ".tmp";
  const size_t length = name.size() - (name.ends_with(kDraft) ? kDraft.size() : 0);
  return derive_seed(derive_seed(set_seed, subfolder), name.substr(0, length));
}

uint64_t scaled_size(uint64_t bytes, double scale) {
  constexpr uint64_t kShortestFile = 16;
  if (scale == 1) return bytes;
  return std::max(std::min(bytes, kShortestFile), static_cast<uint64_t>(std::llround(bytes * scale)));
}

Value claim_details(const Claim& claim) {
  return parse_yaml(dump_json(claim.details), join_path(claim.folder, kClaimFile));
}

Task<Removed> remove_file_set(Session& session, const std::string& folder, const FileSet& set) {
  const std::function<OwnedFile(uint64_t)> file_at = [&](uint64_t index) {
    const std::string& subfolder = set.subfolders[index / set.files.size()];
    const FileSpec& file = set.files[index % set.files.size()];
    return OwnedFile{join_path(join_path(folder, subfolder), file.name),
                     std::make_unique<RandomContent>(file_seed(set.seed, subfolder, file.name), file.bytes)};
  };
  const Removed removed =
      co_await remove_owned(session, folder, set.subfolders.size() * set.files.size(), file_at);
  for (const std::string& subfolder : set.subfolders) {
    const std::string path = join_path(folder, subfolder);
    co_await session.storage().remove_folder(path);
  }
  co_return removed;
}

}  // namespace stoker
