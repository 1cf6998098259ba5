// Reads DFTracer's files of JSON lines, one for each process.
#include <fcntl.h>
#include <fmt/core.h>

#include <algorithm>
#include <cerrno>
#include <unordered_map>

#include "engine/base/error.h"
#include "engine/base/json.h"
#include "engine/base/text.h"
#include "engine/base/units.h"
#include "workloads/capture/foreign.h"

namespace stoker::capture {
namespace {

struct DfEvent {
  Call call;  ///< `file` and `target` number its hashes
  bool seeks = false;
  bool has_result = false;
};

bool goes_by_path(Op op) { return op == Op::stat || op == Op::list || (op >= Op::rename && op <= Op::rmdir); }

/// DFTracer logs no result for most calls by path, so what comes next must tell which of them failed.
void infer_failures(std::vector<DfEvent>& events) {
  std::unordered_map<uint32_t, bool> is_used;
  std::unordered_map<uint32_t, bool> is_absent;
  std::unordered_map<uint32_t, Call*> next_mkdir;
  for (size_t at = events.size(); at-- > 0;) {
    Call& call = events[at].call;
    const bool unknown = !events[at].has_result;
    if (events[at].seeks || (call.op != Op::open && !goes_by_path(call.op))) {
      is_used[call.file] = true;
    } else if (call.op == Op::stat) {
      if (unknown && is_absent[call.file]) call.result = -ENOENT;
    } else {
      const bool creates = call.op == Op::open && (call.offset & kCreates) != 0;
      if (unknown && call.op == Op::open && !creates && !is_used[call.file]) call.result = -ENOENT;
      is_absent[call.file] = call.failed() || creates || call.op == Op::mkdir;
      Call* later = std::exchange(next_mkdir[call.file], unknown && call.op == Op::mkdir ? &call : nullptr);
      if (later != nullptr && (call.op == Op::mkdir || call.op == Op::list)) later->result = -EEXIST;
    }
  }
}

class DfLog {
 public:
  void take(const Json& event) {
    const std::string name = lookup_text(event, "name");
    const Json& arguments = lookup(event, "args");
    if (name == "FH") paths_[number_of(lookup(arguments, "value"))] = lookup_text(arguments, "name");
    if (lookup_text(event, "cat") != "POSIX") return;
    const auto figure = [](const Json& in, const char* key, double fallback, double most = 0x1p50) {
      const std::optional<double> number =
          lookup(in, key).is_string() ? parse_number(lookup_text(in, key)) : lookup_number(in, key);
      return static_cast<int64_t>(std::clamp(number.value_or(fallback), -1.0, most));
    };
    Call call{
        .start_ns = 1000 * figure(event, "ts", 0, 4e15),
        .duration_ns = 1000 * figure(event, "dur", 0, 1e12),
        .result = figure(arguments, "ret", 0),
        // Some releases number each process's threads from 0.
        .thread = threads_.try_emplace({figure(event, "pid", 0), figure(event, "tid", 0)}, threads_.size())
                      .first->second,
        .file = file_of(arguments, "fhash", "fname")};
    const auto has = [&](const char* part) { return name.find(part) != std::string::npos; };
    const std::optional<Op> op = op_of(name);
    if (op == Op::open) {
      const int64_t flags = has("creat") ? O_WRONLY | O_CREAT | O_TRUNC : figure(arguments, "flags", 0);
      call.offset = ((flags & O_ACCMODE) != 0 ? kWrites : 0) | ((flags & O_CREAT) != 0 ? kCreates : 0) |
                    ((flags & O_TRUNC) != 0 ? kTruncates : 0) | ((flags & O_DIRECTORY) != 0 ? kFolder : 0);
    } else if (op == Op::read || op == Op::write) {
      call.offset = name.starts_with('p') ? figure(arguments, "offset", -1) : -1;
    } else if (op == Op::rename) {
      call.file = file_of(arguments, "oldpath_hash", "oldpath", call.file);
      call.target = file_of(arguments, "newpath_hash", "newpath");
    }
    const bool has_size = op == Op::open || op == Op::stat || op == Op::fstat;
    call.length =
        has_size ? -1 : figure(arguments, "count", static_cast<double>(figure(arguments, "length", 0)));
    if ((op == Op::read || op == Op::write) && lookup(arguments, "ret").is_null()) call.result = call.length;
    if (op == Op::map) call.result = 0;
    if (has("lseek") && lookup(arguments, "ret").is_null()) call.result = figure(arguments, "offset", 0);
    call.op = op.value_or(Op::stat);
    if (op || has("lseek")) events_.push_back({call, !op, !lookup(arguments, "ret").is_null()});
  }

  /// A forked worker's file leaves out the paths that its parent's has, so this follows all files.
  void play(Descriptors& descriptors) {
    if (events_.empty()) return;
    descriptors.note_time(std::ranges::min(events_, {}, [](const DfEvent& event) {
                            return event.call.start_ns;
                          }).call.start_ns);
    std::ranges::stable_sort(events_, {}, [](const DfEvent& event) { return event.call.end_ns(); });
    infer_failures(events_);
    for (const auto& [call, seeks, has_result] : events_) {
      descriptors.note_time(call.end_ns());
      // The log has no descriptors, so a file's number stands for its own.
      const std::string& path = paths_[call.file];
      if (seeks) {
        descriptors.seek(call, call.file, path);
      } else if (call.op == Op::open) {
        descriptors.open(call, call.file, path);
      } else if (goes_by_path(call.op)) {
        descriptors.by_path(call, path, paths_[call.target]);
      } else {
        descriptors.use(call, call.file, path);
      }
    }
  }

  size_t size() const { return events_.size(); }

 private:
  static std::optional<Op> op_of(const std::string& name) {
    // A name is matched by the first of these that it holds.
    constexpr std::pair<const char*, std::optional<Op>> kParts[] = {
        {"readlink", std::nullopt}, {"readdir", std::nullopt},   {"closedir", std::nullopt},
        {"opendir", Op::list},      {"open", Op::open},          {"creat", Op::open},
        {"close", Op::close},       {"read", Op::read},          {"write", Op::write},
        {"statat", Op::stat},       {"fxstat", Op::fstat},       {"fstat", Op::fstat},
        {"stat", Op::stat},         {"access", Op::stat},        {"fsync", Op::sync},
        {"fdatasync", Op::sync},    {"ftruncate", Op::truncate}, {"rename", Op::rename},
        {"unlink", Op::unlink},     {"mkdir", Op::mkdir},        {"rmdir", Op::rmdir},
        {"mmap", Op::map}};
    for (const auto& [part, op] : kParts) {
      if (name.find(part) != std::string::npos) return op;
    }
    return std::nullopt;
  }

  uint32_t number_of(const Json& hash) {
    return numbers_
        .try_emplace(hash.is_string() ? hash.get<std::string>() : dump_json(hash, -1), numbers_.size() + 1)
        .first->second;
  }

  uint32_t file_of(const Json& arguments, const char* hash_key, const char* name_key, uint32_t fallback = 0) {
    if (const Json& hash = lookup(arguments, hash_key); !hash.is_null()) return number_of(hash);
    const Json& name = lookup(arguments, name_key);
    if (!name.is_string()) return fallback;
    paths_[number_of(name)] = name.get<std::string>();
    return number_of(name);
  }

  std::vector<DfEvent> events_;
  std::unordered_map<std::string, uint32_t> numbers_;
  std::unordered_map<uint32_t, std::string> paths_;
  std::map<std::pair<int64_t, int64_t>, uint32_t> threads_;
};

}  // namespace

bool read_dftracer(ArchiveLines& lines, Descriptors& descriptors) {
  constexpr size_t kMostEvents = 50'000'000;
  DfLog log;
  bool whole = true;
  while (lines.next_entry()) {
    while (std::optional<std::string_view> line = lines.next_line()) {
      if (line->starts_with('[')) line->remove_prefix(1);
      while (line->ends_with(',') || line->ends_with(']')) line->remove_suffix(1);
      if (line->empty()) continue;
      try {
        log.take(parse_json(*line, lines.place()));
      } catch (const Refusal&) {
        if (!lines.is_unterminated()) throw;
        whole = false;
      }
      if (log.size() > kMostEvents)
        throw Refusal("DFTracer's log has more than the limit of 50 million calls.", "Trace fewer steps.");
    }
  }
  if (log.size() == 0)
    throw Refusal(fmt::format("{} holds no POSIX calls of DFTracer's.", printable(lines.entry())),
                  "Trace with DFTRACER_INC_METADATA=1, and DFTRACER_DATA_DIR set to the job's data.");
  log.play(descriptors);
  return whole && !lines.was_cut();
}

}  // namespace stoker::capture
