// The formats of public traces.
#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <map>

#include "engine/base/error.h"
#include "engine/base/random.h"
#include "engine/base/text.h"
#include "engine/base/units.h"
#include "workloads/kvcache/trace/records.h"
#include "workloads/kvcache/trace/source.h"

namespace stoker::kvcache::trace {
namespace {

constexpr double kLongestPrompt = 100'000'000;

/// One JSON object of a trace, with its place for errors.
struct Record {
  const Json& json;
  const Records& records;

  [[noreturn]] void refuse(const std::string& problem,
                           const std::string& fix = "Mend or remove that line.") const {
    throw Refusal(fmt::format("{}: {}", records.place(), problem), fix);
  }

  const Json* find(std::string_view key) const {
    if (!json.is_object()) refuse("a request must be a JSON object.");
    for (const auto& [name, value] : json.get_ref<const Json::object_t&>()) {
      if (same_name(name, key) && !value.is_null()) return &value;
    }
    return nullptr;
  }

  double number(const char* key, double most) const {
    const Json* value = find(key);
    if (value == nullptr) refuse(fmt::format("{} is missing.", key));
    const std::optional<double> number = value->is_number()   ? value->get<double>()
                                         : value->is_string() ? parse_number(value->get<std::string>())
                                                              : std::nullopt;
    if (!number || *number < 0 || *number > most)
      refuse(fmt::format("{} must be a number from 0 to {:g}, not {}.", key, most,
                         printable(dump_json(*value, -1).substr(0, 40))));
    return *number;
  }

  std::vector<IdRun> ids() const {
    const Json* list = find("hash_ids");
    if (list == nullptr)
      refuse(
          "there are no hash_ids. Without prefixes, a trace does not say which requests share a context, so "
          "it "
          "cannot drive a cache.",
          "Use a trace with hash_ids, or describe your traffic's personas in a YAML file.");
    if (!list->is_array()) refuse("hash_ids must be a list.");
    std::vector<IdRun> runs;
    for (const Json& item : *list) {
      // Data frames write 12 as 12.0, which is exact only below 2^53.
      const double real = item.is_number_float() ? item.get<double>() : -1;
      const bool is_whole =
          item.is_number_integer() || (real >= 0 && real < 0x1p53 && real == std::floor(real));
      if (!is_whole && !item.is_string()) refuse("hash_ids must be whole numbers or text.");
      const uint64_t id =
          item.is_string() ? derive_seed(0, item.get_ref<const std::string&>()) : item.get<uint64_t>();
      if (runs.empty() || runs.back().first + runs.back().count != id) runs.push_back({id, 0});
      ++runs.back().count;
    }
    return runs;
  }

  /// The last block may have no id if it is not full. Any other count means another size of block.
  RecordedRequest request(const char* input, const char* output, uint64_t id_tokens) const {
    RecordedRequest request{.ids = ids()};
    request.input_tokens = static_cast<uint64_t>(number(input, kLongestPrompt));
    request.output_tokens =
        find(output) != nullptr ? static_cast<uint64_t>(number(output, kLongestPrompt)) : 0;
    const uint64_t count = find("hash_ids")->size();
    if (count == request.input_tokens / id_tokens || count == divide_up(request.input_tokens, id_tokens))
      return request;
    if (count == 0)
      refuse(fmt::format("hash_ids is empty for {}. Without prefixes a trace cannot drive a cache.",
                         plural(request.input_tokens, "token")));
    const uint64_t likely =
        uint64_t{1} << std::lround(std::log2(std::max<double>(
            1, static_cast<double>(request.input_tokens) / (static_cast<double>(count) - 0.25))));
    refuse(
        fmt::format("{} for {} do not fit blocks of {}, so the block size is in doubt.", plural(count, "id"),
                    plural(request.input_tokens, "token"), plural(id_tokens, "token")),
        fmt::format("Give --trace-block-tokens, perhaps {}. If other lines fit, mend this one.", likely));
  }
};

/// A request on each line, all on one clock.
class RequestLines final : public Source {
 public:
  RequestLines(std::unique_ptr<Records> records, const Json& first, const SourceSpec& spec)
      : records_(std::move(records)) {
    // The two formats share their keys, but differ 1,000-fold in time and 32-fold in block size.
    const bool is_qwen = Record{first, *records_}.find("chat_id") != nullptr;
    id_tokens = spec.id_tokens.value_or(is_qwen ? 16 : 512);
    unit_s_ = spec.seconds_per_unit.value_or(is_qwen ? 1 : 1e-3);
    format = fmt::format("{}'s format, timed in {}", is_qwen ? "Qwen-Bailian" : "Mooncake",
                         split(format_seconds(unit_s_), " ").back());
    hold(first);
    fill();
    if (!spec.seconds_per_unit) check_unit(spec.name, is_qwen);
  }

  std::optional<RecordedRequest> next() override {
    fill();
    if (held_.empty()) return std::nullopt;
    auto node = held_.extract(held_.begin());
    given_up_to_ = node.key();
    if (!origin_) origin_ = node.key();
    node.mapped().time_s = (node.key() - origin_.value_or(0)) * unit_s_;
    return std::move(node.mapped());
  }

 private:
  /// A server logs a request when it ends, so lines may be out of order by this many.
  static constexpr size_t kHeldLines = 4096;

  void hold(const Json& json) {
    const Record record{json, *records_};
    RecordedRequest request = record.request("input_length", "output_length", id_tokens);
    const double stamp = record.number("timestamp", 1e19);
    if (stamp < given_up_to_)
      record.refuse("its timestamp is before those of thousands of earlier lines.",
                    "Sort the lines by timestamp.");
    held_.emplace(stamp, std::move(request));
  }

  void fill() {
    while (held_.size() < kHeldLines) {
      const std::optional<Json> json = records_->next();
      if (!json) return;
      hold(*json);
    }
  }

  void check_unit(const std::string& name, bool is_qwen) const {
    const double first = held_.begin()->first;
    const double gap_s = (held_.rbegin()->first - first) * unit_s_ / static_cast<double>(held_.size());
    const bool whole =
        std::ranges::all_of(held_, [](const auto& line) { return line.first == std::floor(line.first); });
    const double year = 1970 + first * unit_s_ / (365.25 * 86400);
    const char* doubt = nullptr;
    if (first > 1e9 && (year < 2000 || year > 2100)) {
      doubt = "they look like dates in another unit";
    } else if (!is_qwen && !whole) {
      doubt = "they have fractions, as seconds would";
    } else if (held_.size() >= 100 && gap_s > 0 && gap_s < 1e-3) {
      doubt = "that would be over 1,000 requests a second";
    } else if (held_.size() >= 10 && whole && gap_s > 60) {
      doubt = "that would be under a request a minute";
    }
    if (doubt == nullptr) return;
    throw Refusal(fmt::format("the time unit of {} is in doubt. Its format's timestamps are in {}, but {}.",
                              printable(name), is_qwen ? "seconds" : "milliseconds", doubt),
                  "Give --time-unit s, ms, us or ns.");
  }

  std::unique_ptr<Records> records_;
  double unit_s_ = 1;
  std::multimap<double, RecordedRequest> held_;
  double given_up_to_ = 0;
  std::optional<double> origin_;
};

/// A conversation in each record. All start together, each on its own clock.
class Conversations final : public SortedSource {
 public:
  Conversations(Records& records, std::optional<Json> json, const SourceSpec& spec)
      : unit_s_(spec.seconds_per_unit.value_or(1)) {
    uint64_t count = 0;
    for (; json; json = records.next()) {
      const Record record{*json, records};
      read_block_size(record, spec);
      const Json* scope = record.find("hash_id_scope");
      std::vector<RecordedRequest> requests;
      collect(record, 0, requests);
      std::ranges::stable_sort(requests, {}, &RecordedRequest::time_s);
      ++count;
      double recorded_s = requests.empty() ? 0 : requests.front().time_s;
      double time_s = 0;
      for (RecordedRequest& request : requests) {
        time_s += std::min(request.time_s - recorded_s, spec.max_pause_s);
        recorded_s = std::exchange(request.time_s, time_s);
        request.scope = scope != nullptr && *scope == "global" ? 0 : count;
        add(std::move(request));
      }
    }
    format = fmt::format("{} at once, with pauses of at most {}", plural(count, "conversation"),
                         format_seconds(spec.max_pause_s));
  }

 private:
  void read_block_size(const Record& record, const SourceSpec& spec) {
    const uint64_t own = spec.id_tokens ? *spec.id_tokens
                         : record.find("block_size") != nullptr
                             ? static_cast<uint64_t>(record.number("block_size", 1 << 20))
                             : 0;
    if (own == 0)
      record.refuse("there is no block_size, so the block size is in doubt.", "Give --trace-block-tokens.");
    if (id_tokens != 0 && own != id_tokens)
      record.refuse(
          fmt::format("its block_size is {}, but that of earlier conversations is {}.", own, id_tokens),
          "Replay them apart.");
    id_tokens = own;
  }

  /// A subagent's requests count their time from its start, and share its parent's ids.
  void collect(const Record& parent, double start_s, std::vector<RecordedRequest>& requests) const {
    const Json* list = parent.find("requests");
    if (list == nullptr || !list->is_array()) parent.refuse("a conversation needs a list of requests.");
    for (const Json& json : *list) {
      const Record record{json, parent.records};
      const double time_s = start_s + record.number("t", 1e19) * unit_s_;
      if (record.find("requests") != nullptr) {
        collect(record, time_s, requests);
      } else {
        requests.emplace_back(record.request("in", "out", id_tokens)).time_s = time_s;
      }
    }
  }

  double unit_s_;
};

}  // namespace

void SortedSource::add(RecordedRequest request) {
  constexpr size_t kMostRequests = 10'000'000;
  if (requests_.size() >= kMostRequests)
    throw Refusal("the trace's conversations have more than the limit of 10 million requests.",
                  "Take fewer, and raise --copies.");
  requests_.push_back(std::move(request));
}

std::optional<RecordedRequest> SortedSource::next() {
  if (!std::exchange(sorted_, true)) {
    std::ranges::stable_sort(requests_, {}, &RecordedRequest::time_s);
    std::ranges::reverse(requests_);
  }
  if (requests_.empty()) return std::nullopt;
  RecordedRequest request = std::move(requests_.back());
  requests_.pop_back();
  return request;
}

std::unique_ptr<Source> read_recorded(const SourceSpec& spec) {
  auto records = std::make_unique<Records>(spec.name);
  std::optional<Json> first = records->next();
  if (!first)
    throw Refusal(fmt::format("{} holds no requests.", printable(spec.name)),
                  "Give a file of JSON lines, or an archive or a folder of .json or .jsonl files.");
  if (Record{*first, *records}.find("requests") != nullptr)
    return std::make_unique<Conversations>(*records, std::move(first), spec);
  return std::make_unique<RequestLines>(std::move(records), *first, spec);
}

}  // namespace stoker::kvcache::trace
