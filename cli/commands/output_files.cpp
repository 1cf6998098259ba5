#include "cli/commands/output_files.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <optional>

#include "cli/commands/own_output.h"
#include "engine/base/error.h"
#include "engine/base/json.h"
#include "engine/base/log.h"
#include "engine/base/text.h"
#include "engine/base/time.h"
#include "engine/base/units.h"
#include "engine/power/source.h"
#include "engine/record/official_tree.h"
#include "engine/record/tree.h"
#include "reporting/regress/baseline.h"
#include "reporting/submission/tree_index.h"

namespace stoker {
namespace {

constexpr const char* kOtherFileFix = "Name another file.";

Field taking_a_file(Field field) {
  field.argument = "FILE";
  return field;
}

/// The number in /proc/<this process>/fd/N, where /dev/stdout and /dev/fd/N lead.
std::optional<int64_t> own_descriptor(const std::string& path) {
  return parent_path(path) == absolute_path("/proc/self/fd") ? parse_integer(file_name(path)) : std::nullopt;
}

/// Follows links, also to a file that is not there yet. It stops at a descriptor of this process, whose file
/// the shell has opened and may be appending to.
std::string resolve_output(const Value& flag) {
  constexpr int kMostLinks = 40;
  std::string path = flag.text();
  for (int links = 0; links < kMostLinks; ++links) {
    path = join_path(absolute_path(parent_path(path)), file_name(path));
    std::error_code not_a_link;
    const std::filesystem::path target = std::filesystem::read_symlink(path, not_a_link);
    if (not_a_link || own_descriptor(path)) return path;
    path = parent_path(path) / target;
  }
  flag.refuse("names a link that leads round in a circle.", kOtherFileFix);
}

/// Closed unless the path is a pipe, a descriptor or /dev/null. Any other device may hold data.
Descriptor open_output_stream(const Value& flag, const std::string& path) {
  std::error_code ignored;
  const auto number = own_descriptor(path);
  if (!number && path != "/dev/null" && !std::filesystem::is_fifo(path, ignored)) return Descriptor();
  Descriptor stream(number ? fcntl(static_cast<int>(*number), F_DUPFD_CLOEXEC, 0)
                           : open(path.c_str(), O_WRONLY | O_NONBLOCK | O_CLOEXEC));
  if (!stream && errno == ENXIO)
    flag.refuse("names a pipe that nothing reads, and not a file.",
                "Start its reader first, or name a file.");
  if (!stream || (fcntl(stream.get(), F_GETFL) & O_ACCMODE) == O_RDONLY)
    flag.refuse(fmt::format("names {}, which is not open for writing.", printable(flag.text())),
                kOtherFileFix);
  if (!number) fcntl(stream.get(), F_SETFL, 0);
  return stream;
}

void write_output_stream(const Descriptor& stream, std::string_view text, const std::string& name) {
  while (!text.empty()) {
    const ssize_t wrote = ::write(stream.get(), text.data(), text.size());
    if (wrote < 0 && errno == EPIPE) return;  // The reader wanted no more.
    if (wrote < 0 && errno != EINTR)
      throw Failure(fmt::format("cannot write {}: {}.", name, errno_text(errno)));
    if (wrote > 0) text.remove_prefix(wrote);
  }
}

bool is_same_file(const std::string& a, const std::string& b) {
  std::error_code ignored;
  return absolute_path(a) == absolute_path(b) || std::filesystem::equivalent(a, b, ignored);
}

bool is_within_a_run(const std::string& path) {
  // The deepest file of a run is option_1/trial_0/rank_0/*.json.
  constexpr int kDeepestFile = 4;
  std::string folder = path;
  for (int depth = 0; depth < kDeepestFile; ++depth) {
    folder = parent_path(folder);
    const auto has = [&](const char* name) { return path_exists(join_path(folder, name)); };
    if (has(kProvenanceFile) && (has(kResultFile) || has(kEvidenceFile))) return true;
    if (parse_time(file_name(folder)) && find_run_folders(folder) == std::vector{folder} &&
        (has(kResultFile) || has(kEvidenceFile) || has(kSummaryFile)))
      return true;
  }
  return false;
}

/// What a tree, a run or a dataset is read by.
bool has_a_records_name(const std::string& path) {
  static const std::array kNames = {
      kResultFile,     kEvidenceFile,   kSummaryFile,           kProvenanceFile,     kTreeMarkerFile,
      kSetResultsFile, kSubmissionFile, regress::kBaselineFile, "stoker-claim.json", "stoker-manifest.json"};
  return std::ranges::count(kNames, file_name(path)) > 0 || file_name(parent_path(path)) == ".suites";
}

/// Reports read <org>/systems/<system>.yaml without being told to.
bool is_a_trees_description(const std::string& path) {
  const std::string folder = parent_path(path);
  return path.ends_with(".yaml") && file_name(folder) == "systems" &&
         is_folder(join_path(parent_path(folder), "results"));
}

}  // namespace

OutputFlag::OutputFlag(SettingTable* table, Field field, OutputKind output_kind)
    : Text(table, taking_a_file(field)), kind(output_kind) {}

OutputFiles::OutputFiles(const std::vector<const OutputFlag*>& flags, bool force,
                         std::vector<std::string> inputs)
    : inputs_(std::move(inputs)), force_(force) {
  for (const OutputFlag* row : flags) {
    const Value& flag = row->typed();
    if (!flag) continue;
    const std::string path = resolve_output(flag);
    Output output = {flag, row->kind, path, open_output_stream(flag, path)};
    if (!output.stream) check_file(output);
    for (const auto& [other_name, other] : outputs_) {
      if (!output.stream && other.path == path)
        flag.refuse(fmt::format("names the same file as {}.", other_name), "Give each its own.");
    }
    outputs_.emplace(row->name(), std::move(output));
  }
}

void OutputFiles::check_file(const Output& output) const {
  const std::string& path = output.path;
  const std::string shown = printable(output.flag.text());
  const bool exists = path_exists(path);
  std::error_code ignored;
  if (output.flag.text().empty() || output.flag.text().ends_with('/') ||
      (exists && !std::filesystem::is_regular_file(path, ignored))) {
    output.flag.refuse("names something that is not a file.", "Give the name of a file to write.");
  }
  refuse_official_tree(path, "Give " + output.flag.name() + " a file outside it.");
  if (const std::string folder = nearest_existing(parent_path(path));
      !is_folder(folder) || access(folder.c_str(), W_OK) != 0) {
    output.flag.refuse(
        fmt::format("cannot write {}: {} is not a folder that you may write to.", shown, printable(folder)),
        "Name a file in another folder.");
  }
  if (std::ranges::any_of(inputs_, [&](const std::string& input) { return is_same_file(input, path); })) {
    output.flag.refuse(
        fmt::format("would replace {}, which Stoker did not make for it: it is an input.", shown),
        kOtherFileFix);
  }
  const bool is_own = exists && is_own_output(path, output.kind);
  const bool is_foreign = exists && !is_own;
  if (has_a_records_name(path) ? is_foreign || is_within_a_run(path)
                               : is_foreign && (is_within_a_run(path) || is_a_trees_description(path))) {
    output.flag.refuse(fmt::format("would replace {}, which is part of saved results.", shown),
                       kOtherFileFix);
  }
  if (!is_foreign || force_) return;
  output.flag.refuse(output.kind == OutputKind::system_draft
                         ? fmt::format("would replace {}, which may hold your edits.", shown)
                         : fmt::format("would replace {}, which Stoker did not make as this kind of output, "
                                       "or which was edited since.",
                                       shown),
                     output.kind == OutputKind::live ? "Name another file, or remove it."
                                                     : "Name another file, or add --force to replace it.");
}

void OutputFiles::write(const OutputFlag& flag, const std::function<std::string()>& render) const {
  const auto found = outputs_.find(flag.name());
  if (found == outputs_.end()) return;
  const Output& output = found->second;
  // Folders' names may be in any encoding. JSON's writer replaces what is not UTF-8.
  const std::string text =
      output.kind == OutputKind::pdf ? render() : Json::parse(dump_json(render(), -1)).get<std::string>();
  if (output.stream) return write_output_stream(output.stream, text, printable(output.flag.text()));
  check_file(output);  // The work may have taken minutes.
  try {
    make_folders(parent_path(output.path));
    write_file(output.path, sealed(text, output.kind));
  } catch (const Failure& failure) {
    throw Refusal(failure.what(), "Give " + flag.name() + " a file in a folder that you can write to.");
  }
  log::info("Wrote " + printable(output.flag.text()));
}

Descriptor OutputFiles::open(const std::string& flag) const {
  const Output& output = outputs_.at(flag);
  if (!output.stream) {
    check_file(output);
    make_folders(parent_path(output.path));
  }
  Descriptor file(
      output.stream ? fcntl(output.stream.get(), F_DUPFD_CLOEXEC, 0)
                    : ::open(output.path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_APPEND | O_CLOEXEC, 0666));
  if (!file)
    throw Failure(fmt::format("cannot write {}: {}.", printable(output.flag.text()), errno_text(errno)));
  return file;
}

bool OutputFiles::is_standard_output(const OutputFlag& flag) const {
  const Output& output = outputs_.at(flag.name());
  return output.stream ? own_descriptor(output.path) == STDOUT_FILENO
                       : is_same_file(output.path, "/dev/stdout");
}

std::vector<std::string> meter_files_of(const Words& power) {
  std::vector<std::string> files = *power;
  for (std::string& file : files) file = power::parse_source(file).target;
  return files;
}

}  // namespace stoker
