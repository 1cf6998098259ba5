#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "engine/base/files.h"
#include "engine/base/settings.h"

namespace stoker {

enum class OutputKind {
  html,
  markdown,
  csv,
  junit,
  prometheus,
  openmetrics,
  pdf,
  system_draft,
  live,
  client_profile,
  trace,
  workload
};

/// A flag that names a file to write.
struct OutputFlag : Text {
  OutputFlag(SettingTable* table, Field field, OutputKind output_kind);
  OutputKind kind;
};

inline constexpr Field kForceFlag{
    .flag = "--force", .help = "Let an output replace a file that is not Stoker's own earlier output"};

/// The files that a command's flags ask it to write. A file is replaced only if it is empty, or Stoker's own
/// earlier output of the same kind, or --force is given; an input or a saved run never is. A link is
/// followed. A pipe, /dev/stdout and /dev/null are written to, and not replaced.
class OutputFiles {
 public:
  /// Refuses at once if any of them may not be written, so make it before doing any work.
  OutputFiles(const std::vector<const OutputFlag*>& flags, bool force, std::vector<std::string> inputs = {});

  /// If the flag was given, writes what `render` returns: all at once, and text as valid UTF-8.
  void write(const OutputFlag& flag, const std::function<std::string()>& render) const;

  /// For a flag that was given and is written bit by bit: its file, emptied, or its stream. Throws.
  Descriptor open(const std::string& flag) const;
  bool is_standard_output(const OutputFlag& flag) const;

 private:
  struct Output {
    Value flag;
    OutputKind kind;
    std::string path;   ///< with every link resolved
    Descriptor stream;  ///< open if it is not a file
  };

  void check_file(const Output& output) const;

  std::map<std::string, Output> outputs_;
  std::vector<std::string> inputs_;
  bool force_;
};

/// The logs that --power names, as inputs.
std::vector<std::string> meter_files_of(const Words& power);

}  // namespace stoker
