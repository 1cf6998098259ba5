#include "workloads/kvcache/trace/reader.h"

#include <fmt/core.h>

#include <algorithm>

#include "engine/base/error.h"
#include "engine/base/random.h"
#include "engine/base/text.h"
#include "engine/base/units.h"

namespace stoker::kvcache::trace {

Reader::Reader(const ReaderSpec& spec)
    : spec_(spec),
      source_(is_generated(spec.source.name) ? generate(spec.source.name) : read_recorded(spec.source)),
      block_tokens_(spec.block_tokens.value_or(source_->id_tokens)),
      after_burst_(source_->next()) {
  if (!after_burst_)
    throw Refusal(fmt::format("{} holds no requests.", printable(spec.source.name)), "Check the file.");
  origin_s_ = after_burst_->time_s;
}

std::optional<TraceRequest> Reader::next() {
  constexpr double kLongestTrace = 366 * 86400.0;
  if (burst_.empty()) read_burst();
  if (burst_.empty()) return std::nullopt;
  const RecordedRequest& first = burst_.front();
  TraceRequest request{first.time_s - origin_s_, first.input_tokens, first.output_tokens, keys_of(first)};
  if (request.time_s > kLongestTrace)
    throw Refusal(
        fmt::format("{} lasts over a year, so its time unit is in doubt.", printable(spec_.source.name)),
        "Check --time-unit, and the timestamps.");
  burst_.pop_front();
  return request;
}

/// A log with a coarse clock gives many requests one timestamp. Sent together, they would set the tail.
void Reader::read_burst() {
  constexpr double kCoarsestClock = 5;
  constexpr size_t kLargestBurst = 4096;
  while (after_burst_ && burst_.size() < kLargestBurst &&
         (burst_.empty() || after_burst_->time_s == burst_[0].time_s)) {
    burst_.push_back(std::move(*after_burst_));
    after_burst_ = source_->next();
  }
  if (burst_.size() < 2) return;
  bunched_ += burst_.size() - 1;
  if (spec_.keep_bursts || !after_burst_) return;
  const double step_s =
      std::min(kCoarsestClock, after_burst_->time_s - burst_[0].time_s) / static_cast<double>(burst_.size());
  for (size_t i = 1; i < burst_.size(); ++i) burst_[i].time_s += step_s * static_cast<double>(i);
}

/// A server's block is known by the trace's block in which it ends. That one's key covers all before it,
/// since Qwen-Bailian's ids are of one block alone.
std::vector<uint64_t> Reader::keys_of(const RecordedRequest& request) const {
  const uint64_t blocks = spec_.partial_blocks ? divide_up(request.input_tokens, block_tokens_)
                                               : request.input_tokens / block_tokens_;
  std::vector<uint64_t> keys;
  keys.reserve(blocks);
  uint64_t prefix = scramble(request.scope + 1);
  uint64_t known_tokens = 0;
  for (const IdRun& run : request.ids) {
    for (uint64_t i = 0; i < run.count; ++i) {
      prefix = derive_seed(prefix, run.first + i);
      known_tokens += source_->id_tokens;
      while (keys.size() < blocks &&
             std::min((keys.size() + 1) * block_tokens_, request.input_tokens) <= known_tokens)
        keys.push_back(scramble(prefix + keys.size()));
    }
  }
  return keys;
}

}  // namespace stoker::kvcache::trace
