#pragma once

#include <string>
#include <vector>

#include "engine/record/finding.h"
#include "engine/record/plan.h"
#include "engine/run/request.h"

// A shell script that makes a CLOSED submission with mlpstorage.
namespace stoker {

/// The release whose command line the script is written for.
inline constexpr const char* kMlpstorageRelease = "3.0.26";

using ShellWords = std::vector<std::string>;

/// One entry of a suite, planned in the closed division and in the folder that mlpstorage is to use.
struct OfficialRun {
  Request request;
  Plan plan;
  Request datagen_request;  ///< the run's own, if the workload has no datagen
  Plan datagen_plan;

  /// Each host's name once, in their order. None if all runs on this host.
  ShellWords host_names() const;
  /// --hosts with each host's units as its slots, or nothing.
  ShellWords hosts_with_slots() const;
  /// The memory of each host, in GiB. Refuses if it is unknown.
  std::string memory_gib() const;
};

class OfficialScript {
 public:
  OfficialScript(std::string results_dir, std::string system);

  /// A line of Stoker's own. Users' text in it must have been through shell_word().
  void line(const std::string& text);
  void comment(const std::string& text);
  /// A comment that is also a finding.
  void warn(const std::string& text);
  /// `mlpstorage closed`, the quoted words, the tree, the system and the request's flags for MPI.
  /// `tail` follows as it is.
  void command(const ShellWords& words, const Request& request, const std::string& tail = {});
  /// Sets the bucket of a folder in an object store for the commands that follow, and returns the rest of it.
  /// Any other folder is returned as it is.
  std::string enter_folder(const std::string& folder, const Request& request);

  const std::string& results_dir() const { return results_dir_; }
  const std::string& text() const { return text_; }
  const std::vector<Finding>& findings() const { return findings_; }

 private:
  std::string results_dir_;
  std::string system_;
  std::string text_;
  std::vector<Finding> findings_;
};

ShellWords operator+(ShellWords first, const ShellWords& second);

}  // namespace stoker
