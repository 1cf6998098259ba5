#include "reporting/catalog/provenance.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <map>

#include "engine/base/digest.h"
#include "engine/base/error.h"
#include "engine/base/files.h"
#include "engine/base/time.h"
#include "engine/record/official_tree.h"
#include "engine/record/promise_check.h"
#include "engine/record/tree.h"
#include "reporting/catalog/tree_path.h"

namespace stoker {
namespace {

namespace fs = std::filesystem;

constexpr const char* kSetAsideFix =
    "`stoker runs rm --set-aside` moves it out of the tree and deletes nothing.";

bool is_plain_file(const std::string& path) { return fs::is_regular_file(fs::symlink_status(path)); }

/// A provenance that names any other kind of file has been added to.
bool is_of_a_kind_that_runs_save(const std::string& name) {
  const fs::path extension = fs::path(name).extension();
  return extension == ".json" || extension == ".yaml" || extension == ".log" || extension == ".csv";
}

std::map<std::string, std::string> read_checksums(const std::string& run_folder) {
  const std::string path = join_path(run_folder, kProvenanceFile);
  if (!is_plain_file(path))
    throw Refusal(fmt::format("{} has no {}.", run_folder, kProvenanceFile), kSetAsideFix);
  const Json provenance = read_json_file(path);
  const Json& listed = lookup(provenance, "sha256");
  if (lookup_text(provenance, "tool") != "stoker" || !listed.is_object() || !listed.contains(kResultFile)) {
    throw Refusal(fmt::format("{} was not written by Stoker.", path), kSetAsideFix);
  }
  std::map<std::string, std::string> checksums;
  for (const auto& [name, checksum] : listed.items()) {
    checksums[name] = checksum.is_string() ? checksum.get<std::string>() : "";
  }
  return checksums;
}

/// Without trailing slashes and dots, which would make a link look like the folder behind it.
std::string real_run_folder(const std::string& run_folder) {
  std::string folder = fs::absolute(run_folder).lexically_normal().string();
  while (folder.size() > 1 && folder.ends_with('/')) folder.pop_back();
  if (fs::is_symlink(fs::symlink_status(folder))) {
    throw Refusal(fmt::format("{} is a link, and Stoker removes nothing through one.", run_folder),
                  "Name the run's own folder.");
  }
  return absolute_path(run_folder);
}

void remove_with_empty_parents(const std::string& run_folder, const std::string& name) {
  const std::string path = join_path(run_folder, name);
  if (unlink(path.c_str()) != 0) {
    throw Failure(fmt::format("cannot remove {}: {}.", path, errno_text(errno)), "Check its permissions.");
  }
  std::string folder = parent_path(path);
  while (folder.size() >= run_folder.size() && rmdir(folder.c_str()) == 0) folder = parent_path(folder);
}

}  // namespace

bool is_hidden_path(const std::string& path) { return ("/" + path).find("/.") != std::string::npos; }

std::vector<std::string> list_files_below(const std::string& folder) {
  std::vector<std::string> names;
  std::error_code error;
  for (fs::recursive_directory_iterator entry(folder, error), end; !error && entry != end;
       entry.increment(error)) {
    if (!fs::is_directory(entry->symlink_status())) names.push_back(entry->path().lexically_relative(folder));
  }
  if (error)
    throw Refusal(fmt::format("cannot list {}: {}.", folder, error.message()), "Check its permissions.");
  std::ranges::sort(names);
  return names;
}

RunFiles check_run_files(const std::string& run_folder) {
  auto checksums = read_checksums(run_folder);
  RunFiles files;
  for (const std::string& name : list_files_below(run_folder)) {
    if (name == kProvenanceFile) continue;
    const std::string path = join_path(run_folder, name);
    const auto listed = checksums.extract(name);
    if (!listed && is_plain_file(path) && is_promise_file(run_folder, name)) {
      files.intact.push_back(name);  // It checks itself, and an archive leaves it out.
    } else if (!listed || !is_plain_file(path) || !is_of_a_kind_that_runs_save(name)) {
      files.foreign.push_back(name);
    } else {
      (sha256_hex(read_file(path)) == listed.mapped() ? files.intact : files.edited).push_back(name);
    }
  }
  for (const auto& [name, checksum] : checksums) files.missing.push_back(name);
  return files;
}

std::vector<std::string> missing_run_files(const std::string& run_folder) {
  try {
    const std::vector<std::string> present = list_files_below(run_folder);
    std::vector<std::string> missing;
    for (const auto& [name, checksum] : read_checksums(run_folder)) {
      if (!std::ranges::binary_search(present, name)) missing.push_back(name);
    }
    return missing;
  } catch (const Refusal&) {
    return {};
  }
}

RunFiles remove_run(const std::string& run_folder, bool dry_run) {
  const std::string folder = real_run_folder(run_folder);
  refuse_official_tree(folder, "Remove the folder yourself.");
  if (parse_time(file_name(folder)) && list_folder(folder).empty()) {
    if (dry_run || rmdir(folder.c_str()) == 0) return {};
  }
  // A run that was killed has only its record of acknowledged writes.
  if (parse_time(file_name(folder)) && list_folder(folder) == std::vector<std::string>{kPromisesFolder}) {
    const std::vector<std::string> names = list_files_below(folder);
    const auto is_own = [&](const std::string& name) {
      return is_plain_file(join_path(folder, name)) && is_promise_file(folder, name);
    };
    if (std::ranges::all_of(names, is_own)) {
      if (dry_run) return {.intact = names};
      for (const std::string& name : names) remove_with_empty_parents(folder, name);
      rmdir(join_path(folder, kPromisesFolder).c_str());
      rmdir(folder.c_str());
      return {.intact = names};
    }
  }
  RunFiles files = check_run_files(folder);
  // A provenance.json that was copied or made up elsewhere has no run of Stoker's to go with it.
  const auto is_intact = [&](const char* name) {
    return std::ranges::binary_search(files.intact, std::string(name));
  };
  const bool only_provenance_left =
      parse_time(file_name(folder)) && files.intact.empty() && files.edited.empty();
  if (is_intact(kResultFile)) {
    load_result(folder);
  } else if (is_intact(kEvidenceFile)) {
    load_evidence(folder);
  } else if (!only_provenance_left) {
    throw Refusal(fmt::format("{} does not match the run beside it.", join_path(run_folder, kProvenanceFile)),
                  kSetAsideFix);
  }
  if (dry_run) return files;
  // Cut short at any point, what is left is no result, and can still be removed.
  std::vector<std::string> names = files.intact;
  std::ranges::stable_sort(names, {}, [](const std::string& name) {
    return name == kResultFile ? 0 : name == kEvidenceFile ? 2 : 1;
  });
  for (const std::string& name : names) remove_with_empty_parents(folder, name);
  remove_with_empty_parents(folder, kProvenanceFile);
  return files;
}

std::string set_run_aside(const std::string& run_folder) {
  const std::string folder = real_run_folder(run_folder);
  refuse_official_tree(folder, "Move the folder yourself.");
  const std::string organization = organization_folder(folder);
  if (organization.empty()) {
    throw Refusal(fmt::format("{} is not in a results tree.", run_folder), "Move the folder yourself.");
  }
  // A stray summary.json or result.json must not take the folder around it along.
  const bool has_marks = parse_time(file_name(folder)) || path_exists(join_path(folder, kProvenanceFile)) ||
                         path_exists(join_path(folder, kEvidenceFile));
  if (!has_marks || find_run_folders(folder) != std::vector{folder}) {
    throw Refusal(fmt::format("{} is not the folder of one run.", run_folder),
                  "`stoker runs list --paths` shows the runs' folders.");
  }
  const std::string root = parent_path(parent_path(organization));
  const std::string wanted =
      join_path(join_path(root, ".set-aside"), fs::path(folder).lexically_relative(root).string());
  make_folders(parent_path(wanted));
  std::string target = wanted;
  for (int copy = 2; path_exists(target); ++copy) target = fmt::format("{}.{}", wanted, copy);
  if (rename(folder.c_str(), target.c_str()) != 0) {
    throw Failure(fmt::format("cannot move {} to {}: {}.", run_folder, target, errno_text(errno)),
                  "Move the folder out of the tree yourself.");
  }
  return target;
}

}  // namespace stoker
