#pragma once

#include <string>

namespace stoker {

/// Packs `<results>/<division>/<org>/` as a .tar.gz whose one top folder, `<org>`, is a results tree with a
/// SHA256SUMS file. The archive's own checksum goes in `<archive>.sha256`. Links and hidden files are left
/// out. Throws a Failure, and then leaves no part of an archive behind.
void archive_tree(const std::string& organization_folder, const std::string& archive_path);

}  // namespace stoker
