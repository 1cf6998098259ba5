#include "engine/run/folder_check.h"

#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>
#include <cctype>
#include <deque>
#include <filesystem>
#include <set>

#include "engine/base/error.h"
#include "engine/base/files.h"
#include "engine/base/text.h"
#include "engine/host/file_system.h"
#include "engine/host/mount_table.h"
#include "engine/record/mounts.h"
#include "engine/record/official_tree.h"
#include "engine/run/run_flags.h"

namespace stoker {

void require_path(const std::string& text, const Value& flag) {
  const auto refuse = [&](const char* what, const std::string& fix) {
    flag.refuse(fmt::format("is '{}', {}.", printable(text), what), fix);
  };
  const std::string first = text.substr(0, text.find('/'));
  if (first.starts_with('~') || first.starts_with('$'))
    refuse("which no shell has expanded",
           "Write the whole path. A shell leaves ~ alone after = and in quotes.");
  if (text.substr(first.size()).starts_with("//") && first.ends_with(':')) {
    refuse(
        "an address and not a folder",
        "Name a folder on a mounted file system. For an object store, write s3://bucket/prefix and add the "
        "word `object` after the action.");
  }
  if (text.starts_with("//") && text.find_first_not_of('/') == 2)
    refuse("which names a server's share and not a folder",
           "Mount it, and name its mount point. If it is a folder here, begin it with one slash.");
  // A digit after the colon is more likely a time of day, as in run-12:30.
  const size_t colon = first.rfind(':');
  const bool names_host =
      colon != std::string::npos && std::isdigit(static_cast<unsigned char>(first[colon + 1])) == 0;
  if (names_host || first.starts_with("\\\\")) {
    refuse("which names a server's export and not a folder",
           "Mount it, and name its mount point. If it is a folder here, write ./ before it.");
  }
}

int64_t parents_to_make(const Options& options) {
  return static_cast<int64_t>(*RunFlags(options).make_parents);
}

void require_mounted(const std::string& folder, uint64_t may_lack) {
  const std::string path = absolute_path(folder);
  // This has an automounter mount it, so it comes before the look at the table.
  const Mount mount = mount_of(path);
  if (mount.type == "autofs") {
    throw Refusal(fmt::format("the automounter at {} has mounted nothing for {}.",
                              printable(mount.mount_point), printable(path)),
                  "Check the name, the server and the automounter's log.");
  }
  if (const std::optional<MountEntry> entry = unmounted_entry(path, MountTable())) {
    throw Refusal(
        fmt::format("{} is in {} but is not mounted, so this would measure {} in place of {}.",
                    printable(entry->point), fstab_path(), describe_mount(mount), printable(entry->source)),
        "Mount it, or name another folder.");
  }

  refuse_official_tree(path, "Name a folder outside it.");

  const std::string existing = nearest_existing(path);
  uint64_t missing = 0;
  std::string topmost;
  for (std::string above = path; above.size() > existing.size(); above = parent_path(above)) {
    ++missing;
    topmost = above;
  }
  std::error_code no_link;
  if (const std::string target = std::filesystem::read_symlink(topmost, no_link); !no_link) {
    throw Refusal(
        fmt::format("{} is a link to {}, which does not exist.", printable(topmost), printable(target)),
        "Check that the storage is mounted.");
  }
  if (missing > may_lack + 1 && is_folder(existing)) {
    throw Refusal(
        fmt::format("{} does not exist, so {} would be made on {}.", printable(topmost), printable(path),
                    describe_mount(mount)),
        "Check the path, and that the storage is mounted. If that is the place, make the folders above "
        "yours with mkdir -p.");
  }
}

void require_one_storage(const std::string& folder, const std::string& below) {
  constexpr int kMostEntries = 20'000;
  constexpr int kMostFilesInAFolder = 64;
  const Mount own = mount_of(folder);
  std::set<uint64_t> devices = {file_system_of(folder).device};
  const auto check = [&](const std::string& path) {
    struct stat status {};
    if (stat(path.c_str(), &status) != 0 || !devices.insert(status.st_dev).second) return;
    // Subvolumes and an overlay's files have device numbers of their own.
    if (const Mount other = mount_of(absolute_path(path)); !same_storage(own, other)) {
      throw Refusal(fmt::format("{} is on {}, but {} is on {}, which the result would name.", printable(path),
                                describe_mount(other), printable(folder), describe_mount(own)),
                    "Name a folder on the storage that holds the files, or link or mount the whole dataset.");
    }
  };
  check(below);
  // A dataset may have millions of files, so of each folder only the first are looked at.
  std::deque<std::string> folders = {below};
  for (int entries = 0; !folders.empty() && entries < kMostEntries; folders.pop_front()) {
    std::error_code failed;
    int files = 0;
    for (std::filesystem::directory_iterator entry(folders.front(), failed), end;
         !failed && entry != end && files < kMostFilesInAFolder; entry.increment(failed), ++entries) {
      std::error_code ignored;
      const bool is_link = entry->is_symlink(ignored);
      const bool is_subfolder = entry->is_directory(ignored);
      if (is_link || is_subfolder) check(entry->path());
      if (is_subfolder && !is_link) folders.push_back(entry->path());
      if (!is_subfolder) ++files;
    }
  }
}

}  // namespace stoker
