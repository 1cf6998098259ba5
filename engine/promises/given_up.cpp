#include "engine/promises/given_up.h"

#include <fmt/core.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "engine/base/files.h"
#include "engine/base/random.h"
#include "engine/base/time.h"

namespace stoker {
namespace {

constexpr const char* kOlderNotes = ".old";

/// The first format. Each line is a key, the folder's rebuilds and the time. Empty without a home.
std::string notes_path() {
  const char* state = std::getenv("XDG_STATE_HOME");
  const char* home = std::getenv("HOME");
  if (state != nullptr && *state == '/') return join_path(state, "stoker/removed-1");
  return home != nullptr && *home == '/' ? join_path(home, ".local/state/stoker/removed-1") : "";
}

/// Two datasets of one shape have the same identity, so the place counts too.
uint64_t note_key(const std::string& folder, const FolderMark& mark) {
  return derive_seed(mark.identity, folder.starts_with('/') ? absolute_path(folder) : folder);
}

}  // namespace

void note_given_up(const std::string& folder, const FolderMark& mark) {
  constexpr uintmax_t kLongestNotes = 1 << 20;
  const std::string path = notes_path();
  if (path.empty()) return;
  std::error_code error;
  std::filesystem::create_directories(parent_path(path), error);
  if (std::filesystem::file_size(path, error) > kLongestNotes && !error)
    std::filesystem::rename(path, path + kOlderNotes, error);
  std::ofstream(path, std::ios::app) << fmt::format("{} {} {:.6f}\n", note_key(folder, mark), mark.rebuilds,
                                                    unix_time());
}

bool was_given_up(const std::string& folder, const FolderMark& mark, double started) {
  const uint64_t wanted = note_key(folder, mark);
  for (const char* suffix : {"", kOlderNotes}) {
    std::ifstream notes(notes_path() + suffix);
    uint64_t key = 0;
    uint64_t rebuilds = 0;
    for (double when = 0; notes >> key >> rebuilds >> when;) {
      if (key == wanted && rebuilds >= mark.rebuilds && when >= started) return true;
    }
  }
  return false;
}

}  // namespace stoker
