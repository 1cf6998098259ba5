#pragma once

#include <string>
#include <vector>

#include "workloads/vectordb/engine.h"

namespace stoker::vectordb {

inline constexpr const char* kFolderFlag = "--storage-root";

/// The workload's flags, followed by those of the engines.
std::vector<OptionSpec> flag_table(const EngineKinds& engines);

/// The request with --config-file and --params turned into flags. Flags win over --params, and those over the
/// file. A key is a flag's name, or a key of the reference's configuration files.
Request with_configuration(const Request& request, const std::vector<OptionSpec>& table);

const EngineKind& choose_engine(const Request& request, const EngineKinds& engines);

/// A run takes what its flags do not say from the stored index, and refuses flags that contradict it.
Settings read_settings(const Request& request, const Site& site, const EngineKind& engine);

}  // namespace stoker::vectordb
