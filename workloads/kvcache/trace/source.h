// Requests as a trace has them, before they are cut into a server's blocks.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace stoker::kvcache::trace {

/// Ids that count up, as most of a conversation's do.
struct IdRun {
  uint64_t first = 0;
  uint64_t count = 0;
};

struct RecordedRequest {
  double time_s = 0;
  uint64_t input_tokens = 0;
  uint64_t output_tokens = 0;
  uint64_t scope = 0;  ///< equal ids mean equal tokens only within one scope
  std::vector<IdRun> ids;
};

/// How to read a trace.
struct SourceSpec {
  std::string name;  ///< a path, or a built-in trace
  std::optional<double> seconds_per_unit;
  std::optional<uint64_t> id_tokens;
  double max_pause_s = 0;
};

class Source {
 public:
  virtual ~Source() = default;
  /// In order of time. Throws a Refusal that gives the line.
  virtual std::optional<RecordedRequest> next() = 0;

  std::string format;  ///< "Mooncake's format, in ms"
  uint64_t id_tokens = 0;
};

/// Holds requests whose conversations each have their own clock.
class SortedSource : public Source {
 public:
  std::optional<RecordedRequest> next() override;
  void add(RecordedRequest request);

 private:
  std::vector<RecordedRequest> requests_;  ///< once sorted, the next is last
  bool sorted_ = false;
};

/// Mooncake's, Qwen-Bailian's or the coding-agent format.
std::unique_ptr<Source> read_recorded(const SourceSpec& spec);
/// Whether the name is a built-in trace or a YAML file of personas.
bool is_generated(const std::string& name);
std::unique_ptr<Source> generate(const std::string& name);

}  // namespace stoker::kvcache::trace
