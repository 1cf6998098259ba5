#include "workloads/capture/trace_file.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>

#include "engine/base/error.h"
#include "engine/base/json.h"
#include "engine/base/text.h"
#include "engine/base/units.h"

namespace stoker::capture {
namespace {

constexpr std::array<std::string_view, 14> kOpNames = {"open",   "close", "read",  "write",    "stat",
                                                       "fstat",  "list",  "sync",  "truncate", "rename",
                                                       "unlink", "mkdir", "rmdir", "map"};
constexpr uint32_t kUnknownFile = UINT32_MAX;

/// Any other extension might be a part of the name.
std::string common_extension(std::string_view name) {
  static const std::vector<std::string> common = split(
      "jpg jpeg png tar npy npz h5 hdf5 tfrecord parquet arrow bin idx mds csv json jsonl txt wav flac mp3 "
      "mp4 pt pth ckpt distcp safetensors",
      " ");
  const size_t dot = name.rfind('.');
  const std::string extension = dot == std::string_view::npos ? "" : lower(name.substr(dot + 1));
  return std::ranges::count(common, extension) > 0 ? "." + extension : "";
}

}  // namespace

TraceWriter::TraceWriter(std::function<void(std::string_view)> sink, std::string_view source, bool with_names)
    : sink_(std::move(sink)), with_names_(with_names) {
  const Json header = {{"format", "stoker-trace"},
                       {"format_version", kTraceFormat},
                       {"source", source},
                       {"names", with_names}};
  text_ = dump_json(header, -1) + "\n";
}

uint32_t TraceWriter::file_number(std::string_view path) {
  uint32_t file = 0;
  while (!path.empty()) {
    const std::string_view name = path.substr(0, path.find('/'));
    path.remove_prefix(std::min(path.size(), name.size() + 1));
    if (name.empty()) continue;
    const uint32_t name_number = names_.try_emplace(std::string(name), names_.size()).first->second;
    const auto [place, is_new] = files_.try_emplace(uint64_t{file} << 32 | name_number, files_.size() + 1);
    if (is_new)
      fmt::format_to(std::back_inserter(text_), "file\t{}\t{}\t{}\n", file, name_number,
                     with_names_ ? replace_all(replace_all(printable(name), "\n", "\\n"), "\t", "\\t")
                                 : common_extension(name));
    file = place->second;
  }
  return file;
}

void TraceWriter::add(Call call, std::string_view path, std::string_view target) {
  if (call.handle != 0 && call.op != Op::open) {
    call.file = call.handle < file_of_handle_.size() ? file_of_handle_[call.handle] : kUnknownFile;
    if (call.file == kUnknownFile) return;
  } else {
    call.file = file_number(path);
    if (call.handle >= file_of_handle_.size()) file_of_handle_.resize(call.handle + 1, kUnknownFile);
    file_of_handle_[call.handle] = call.file;
  }
  if (call.op == Op::rename) call.length = file_number(target);
  const int64_t start_us = std::max<int64_t>(0, call.start_ns / 1000);
  fmt::format_to(std::back_inserter(text_), "{}\t{}\t{}\t{}\t{}\t{}\t{}\t{}\t{}\n",
                 kOpNames.at(static_cast<size_t>(call.op)),
                 threads_.try_emplace(call.thread, threads_.size()).first->second, start_us,
                 std::max<int64_t>(0, call.end_ns() / 1000 - start_us), call.file, call.handle, call.offset,
                 call.length, call.result);
  ++calls_;
  if (text_.size() >= kMiB) flush();
}

void TraceWriter::flush() {
  if (!text_.empty()) sink_(text_);
  text_.clear();
}

void TraceWriter::finish(const TraceEnd& end) {
  text_ += fmt::format("end\t{}\t{}\n", end.duration_ns / 1000, end.lost_calls);
  flush();
}

/// The rest of a line.
class TraceReader::Fields {
 public:
  Fields(std::string_view line, const ArchiveLines& lines) : rest_(line), lines_(lines) {}

  std::string_view word() {
    const std::string_view found = rest_.substr(0, rest_.find('\t'));
    rest_.remove_prefix(std::min(rest_.size(), found.size() + 1));
    return found;
  }
  int64_t number(const char* what, int64_t least, int64_t most) {
    int64_t value = 0;
    const auto [end, error] = std::from_chars(rest_.begin(), rest_.end(), value);
    if (error != std::errc() || (end != rest_.end() && *end != '\t') || value < least || value > most)
      refuse(fmt::format("its {} must be a number from {} to {}", what, least, most));
    rest_.remove_prefix(std::min<size_t>(rest_.size(), end - rest_.begin() + 1));
    return value;
  }
  int64_t time_ns() {
    constexpr int64_t kYearInMicroseconds = 366 * 86'400'000'000;
    return 1000 * number("time", 0, kYearInMicroseconds);
  }
  [[noreturn]] void refuse(std::string_view problem) const {
    throw Refusal(fmt::format("{} is damaged: {}.", lines_.place(), problem),
                  "Copy or capture the trace again.");
  }

 private:
  std::string_view rest_;
  const ArchiveLines& lines_;
};

TraceReader::TraceReader(const std::string& path) : lines_({path}) {
  lines_.allow_cut();
  const std::optional<std::string_view> first = lines_.next_entry() ? lines_.next_line() : std::nullopt;
  const Json header = parse_json(first.value_or(""), path);
  if (lookup_number(header, "format_version") > kTraceFormat)
    throw Refusal(fmt::format("{} is from a later Stoker.", printable(path)), "Upgrade Stoker.");
  source_ = printable(lookup_text(header, "source"));
}

void TraceReader::read_file(Fields& fields) {
  constexpr int kDeepest = 200;
  constexpr size_t kMostFiles = 100'000'000;
  const auto parent = static_cast<uint32_t>(fields.number("folder", 0, std::ssize(files_) - 1));
  if (depths_[parent] >= kDeepest || files_.size() > kMostFiles)
    fields.refuse("it is past the limit of 200 levels or 100 million files");
  files_.push_back({parent, static_cast<uint32_t>(fields.number("name", 0, UINT32_MAX))});
  depths_.push_back(depths_[parent] + 1);
  if (on_file) on_file(files_.size() - 1, fields.word());
}

Call TraceReader::read_call(Op op, Fields& fields) {
  constexpr int64_t kLargestFile = int64_t{1} << 50;
  constexpr uint32_t kMostThreads = 100'000;
  Call call{.op = op};
  call.thread = fields.number("thread", 0, std::min(threads_, kMostThreads));
  threads_ = std::max(threads_, call.thread + 1);
  call.start_ns = fields.time_ns();
  call.duration_ns = fields.time_ns();
  call.file = fields.number("file", 0, std::ssize(files_) - 1);
  call.handle = fields.number("handle", 0, INT64_MAX);
  call.offset = fields.number("offset", 0, kLargestFile);
  call.length = op == Op::rename ? fields.number("target", 0, std::ssize(files_) - 1)
                                 : fields.number("length", -1, INT64_MAX);
  call.length = std::min(call.length, kLargestFile);
  call.target = op == Op::rename ? call.length : 0;
  call.result = fields.number("result", -4095, int64_t{1} << 40);
  return call;
}

std::optional<Call> TraceReader::next() {
  while (const std::optional<std::string_view> line = end_ ? std::nullopt : lines_.next_line()) {
    if (lines_.is_unterminated()) break;
    if (line->empty()) continue;
    Fields fields(*line, lines_);
    const std::string_view word = fields.word();
    if (const auto* name = std::ranges::find(kOpNames, word); name != kOpNames.end())
      return read_call(static_cast<Op>(name - kOpNames.begin()), fields);
    if (word == "file") {
      read_file(fields);
    } else if (word == "end") {
      end_ = TraceEnd{fields.time_ns(), static_cast<uint64_t>(fields.number("count", 0, INT64_MAX))};
    } else {
      fields.refuse("it names no call");
    }
  }
  return std::nullopt;
}

}  // namespace stoker::capture
