#include "reporting/catalog/side_by_side.h"

#include <algorithm>
#include <atomic>
#include <system_error>
#include <thread>
#include <vector>

namespace stoker {

void visit_side_by_side(size_t count, const std::function<void(size_t)>& visit) {
  constexpr size_t kMostThreads = 16;
  constexpr size_t kVisitsForEachThread = 64;
  std::atomic<size_t> next = 0;
  const auto visit_some = [&] {
    for (size_t index = next++; index < count; index = next++) visit(index);
  };
  std::vector<std::jthread> others;
  try {
    while (others.size() + 1 < std::min(kMostThreads, count / kVisitsForEachThread))
      others.emplace_back(visit_some);
  } catch (const std::system_error&) {
    // Fewer threads only take longer.
  }
  visit_some();
}

}  // namespace stoker
