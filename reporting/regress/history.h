#pragma once

#include <string>
#include <vector>

#include "engine/record/result.h"
#include "reporting/regress/baseline.h"

// A results tree, read as one history for each system and configuration.
namespace stoker::regress {

struct History {
  std::string id;            ///< of the system, the store, the settings and the tunables
  std::vector<Result> runs;  ///< oldest first, flawed ones too; never empty
  /// Why a newer run in the same folder cannot be read; empty if there is none.
  std::string broken_after;

  const Result& newest() const { return runs.back(); }
};

struct Archive {
  std::vector<History> histories;
  /// Each names a run that cannot be read, or counts those that used no real storage.
  std::vector<Finding> skipped;
};

/// `runs` are oldest first. A folder with nothing but unreadable runs is a history of its own.
Archive make_archive(std::vector<Result> runs);

/// Of a long history it reads only what can bear on tonight: the baseline and the newest months.
Archive load_archive(const std::string& root, const Baselines& baselines);

}  // namespace stoker::regress
