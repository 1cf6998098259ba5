#pragma once

#include "workloads/training/config.h"

// What DLIO's files may hold beyond Stoker's own keys.
namespace stoker::training {

/// Today's name for a key in an older or another spelling.
std::string modern_name(std::string key);

/// Whether the key can be left out without changing the I/O. Refuses, by its name, one that would change
/// it in a way that Stoker does not follow.
bool is_dispensable(const std::string& key, const Value& value);

/// Turns keys that say the same in other terms into those that Stoker acts on.
void translate_keys(KeyValues& keys);

/// Refuses a file that describes no training, and a store that the command contradicts.
void check_workflow(const Request& request, const KeyValues& keys);

/// Refuses combinations of keys that Stoker does not follow.
void check_supported(const Request& request, const Config& config);

}  // namespace stoker::training
