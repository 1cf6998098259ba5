#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "engine/base/text.h"
#include "tests/support/simulate.h"
#include "tests/support/support.h"

namespace stoker::training {

/// A what-if epoch of RetinaNet's files with batches of 10 that compute for 100 ms, and further keys.
inline std::string toy_epoch(int accelerators, int steps, const std::string& keys) {
  std::string words =
      "whatif training retinanet run --data-dir=/d --num-accelerators=" + std::to_string(accelerators) +
      " --params=dataset.num_files_train=" + std::to_string(accelerators * steps * 10);
  for (const std::string& key :
       split("reader.batch_size=10 train.computation_time=0.1 train.epochs=1 " + keys, " "))
    words += key.starts_with("--") ? " " + key : " --params=" + key;
  return words;
}

/// The 17 of ".../img_017_of_200.jpeg".
inline int file_number(std::string_view path) {
  return std::stoi(std::string(path.substr(path.rfind("img_") + 4)));
}

inline std::string finding_text(const Result& result, const std::string& id) {
  const auto found = std::ranges::find(result.findings, id, &Finding::id);
  return found == result.findings.end() ? "" : found->message;
}

}  // namespace stoker::training
