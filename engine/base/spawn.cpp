#include "engine/base/spawn.h"

#include <unistd.h>

#include <string_view>

namespace stoker {
namespace {

std::vector<char*> c_strings(const std::vector<std::string>& texts) {
  std::vector<char*> pointers;
  pointers.reserve(texts.size() + 1);
  for (const std::string& text : texts) pointers.push_back(const_cast<char*>(text.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

std::vector<std::string> environment_with(std::vector<std::string> entries) {
  const size_t added = entries.size();
  for (char** inherited = environ; *inherited != nullptr; ++inherited) {
    const std::string_view entry = *inherited;
    const std::string_view name = entry.substr(0, entry.find('=') + 1);
    bool replaced = false;
    for (size_t i = 0; i < added; ++i) replaced = replaced || entries[i].starts_with(name);
    if (!replaced) entries.emplace_back(entry);
  }
  return entries;
}

}  // namespace

int spawn(pid_t& child, const std::vector<std::string>& arguments,
          const std::vector<std::string>& environment, const SpawnOptions& options) {
  // Stoker ignores these two, and a child would inherit that.
  sigset_t defaults;
  sigemptyset(&defaults);
  sigaddset(&defaults, SIGPIPE);
  sigaddset(&defaults, SIGXFSZ);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigdefault(&attributes, &defaults);
  short flags = POSIX_SPAWN_SETSIGDEF;
  if (options.own_session) flags |= POSIX_SPAWN_SETSID;
  if (options.blocked != nullptr) {
    flags |= POSIX_SPAWN_SETSIGMASK;
    posix_spawnattr_setsigmask(&attributes, options.blocked);
  }
  posix_spawnattr_setflags(&attributes, flags);

  const std::vector<std::string> entries = environment_with(environment);
  const int error = posix_spawnp(&child, arguments.at(0).c_str(), options.files, &attributes,
                                 c_strings(arguments).data(), c_strings(entries).data());
  posix_spawnattr_destroy(&attributes);
  return error;
}

}  // namespace stoker
