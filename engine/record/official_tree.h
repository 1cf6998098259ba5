#pragma once

#include <optional>
#include <string>

// A results tree of mlpstorage's is a submission. Stoker reads one, and never writes into it.
namespace stoker {

/// The root of the official tree that the path is, or lies in. The path need not exist.
std::optional<std::string> official_tree_of(const std::string& path);

/// Throws a Refusal with this fix if there is one.
void refuse_official_tree(const std::string& path, const std::string& fix);

}  // namespace stoker
