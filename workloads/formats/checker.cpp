#include "workloads/formats/checker.h"

#include <algorithm>

namespace stoker::formats {
namespace {

class EndsChecker final : public Checker {
 public:
  EndsChecker(std::string path, void (*check)(const FileEnds&)) : ends_{std::move(path)}, check_(check) {}

  void take(uint64_t offset, std::span<const std::byte> bytes) override {
    constexpr size_t kKept = 4096;
    const std::string_view text(reinterpret_cast<const char*>(bytes.data()), bytes.size());
    ends_.head += text.substr(0, kKept - ends_.head.size());
    ends_.tail += text.substr(text.size() - std::min(text.size(), kKept));
    ends_.tail.erase(0, ends_.tail.size() - std::min(ends_.tail.size(), kKept));
    ends_.size = offset + text.size();
  }

  void finish() override { check_(ends_); }

 private:
  FileEnds ends_;
  void (*check_)(const FileEnds&);
};

}  // namespace

std::unique_ptr<Checker> make_ends_checker(std::string path, void (*check)(const FileEnds&)) {
  return std::make_unique<EndsChecker>(std::move(path), check);
}

}  // namespace stoker::formats
