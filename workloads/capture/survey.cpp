#include "workloads/capture/survey.h"

#include <fmt/core.h>

#include <algorithm>
#include <cerrno>

#include "engine/base/error.h"
#include "engine/base/random.h"
#include "engine/base/signals.h"
#include "engine/base/text.h"
#include "engine/base/units.h"

namespace stoker::capture {
namespace {

const FindingKind kTraceCutShort{"trace_cut_short", Effect::informs,
                                 "A job's trace ends before the job did, or lacks calls."};
const FindingKind kReadsUnseen{"reads_unseen", Effect::informs,
                               "A job mapped files, or opened them without a read that could be seen."};

/// The first call that reaches a file tells whether it was there at the start.
void note_first_sight(std::vector<FileUse>& files, uint32_t number, bool is_there) {
  if (files[number].seen) return;
  bool is_new = false;
  for (uint32_t above = number; above != 0;) {
    above = files[above].entry.parent;
    is_new = is_new || files[above].replaced || (files[above].seen && !files[above].existed);
  }
  files[number].seen = true;
  files[number].existed = is_there && !is_new;
}

void note_reached(std::vector<FileUse>& files, uint32_t number, bool is_there) {
  if (number == 0) return;
  FileUse& parent = files[files[number].entry.parent];
  parent.is_folder = true;
  if (!parent.seen) note_reached(files, files[number].entry.parent, true);
  note_first_sight(files, number, is_there);
}

void note_use(const Call& call, std::vector<FileUse>& files) {
  FileUse& file = files[call.file];
  if (call.failed()) {
    if (call.result == -ENOENT) note_first_sight(files, call.file, false);
    if (call.result != -EEXIST || call.op == Op::rename) return;
    note_reached(files, call.file, true);
    file.is_folder = file.is_folder || call.op == Op::mkdir;
    return;
  }
  const bool tells_kind = call.op == Op::open || call.op == Op::stat;
  const bool creates = call.op == Op::open && (call.offset & kCreates) != 0;
  note_reached(files, call.file, call.op != Op::mkdir && !(creates && call.length <= 0));
  if ((tells_kind && (call.offset & kFolder) != 0) || call.op == Op::list || call.op == Op::mkdir ||
      call.op == Op::rmdir)
    file.is_folder = true;
  // A log may never give a size, which is then as far as the job read.
  if (!file.changes && (tells_kind || call.op == Op::fstat))
    file.size = std::max<int64_t>(static_cast<int64_t>(file.size), call.length);
  if (call.op == Op::read && call.result > 0) {
    file.read_bytes += call.result;
    file.read_end = std::max<uint64_t>(file.read_end, call.offset + call.result);
    if (!file.changes) file.size = std::max(file.size, file.read_end);
  }
  if (call.op == Op::open) ++file.opens;
  if (call.op == Op::map) file.mapped = true;
  if (call.op == Op::rename) {
    note_reached(files, call.target, false);
    files[call.target].changes = files[call.target].replaced = file.replaced = true;
    files[call.target].is_folder = file.is_folder;
  }
  if ((call.op == Op::open && (call.offset & (kWrites | kCreates | kTruncates)) != 0) ||
      call.op == Op::write || (call.op >= Op::truncate && call.op <= Op::rmdir))
    file.changes = true;
}

void count(const Call& call, Survey& found) {
  if (call.failed()) {
    ++found.failed_calls;
    ++found.metadata_calls;
  } else if (call.op == Op::open && (call.offset & kFolder) == 0) {
    ++found.opens;
  } else if (call.op == Op::read) {
    ++found.reads;
    found.read_bytes += call.result;
  } else if (call.op == Op::write) {
    ++found.writes;
    found.write_bytes += call.result;
  } else if (call.op == Op::sync) {
    ++found.flushes;
  } else if (call.op == Op::map) {
    found.mapped_bytes += std::max<int64_t>(0, call.length);
  } else if (call.op != Op::close) {
    ++found.metadata_calls;
  }
}

}  // namespace

bool SyncedWrites::note(const Call& call) {
  if (call.failed()) return false;
  if (call.op == Op::open && (call.offset & kSynced) != 0) handles_.insert(call.handle);
  if (call.op == Op::close) handles_.erase(call.handle);
  return call.op == Op::write && handles_.contains(call.handle);
}

Survey survey(const std::string& trace) {
  TraceReader reader(trace);
  Survey found{.source = reader.source(), .files = {{.seen = true, .existed = true, .is_folder = true}}};
  std::vector<uint64_t> first_calls;
  SyncedWrites synced;
  while (const std::optional<Call> call = reader.next()) {
    while (found.files.size() < reader.files().size())
      found.files.push_back({reader.files()[found.files.size()]});
    if (call->thread == first_calls.size()) first_calls.push_back(found.calls);
    found.last_calls.resize(first_calls.size());
    found.last_calls[call->thread] = found.calls;
    found.first_call_ns = found.calls == 0 ? call->start_ns : std::min(found.first_call_ns, call->start_ns);
    found.last_call_ns = std::max(found.last_call_ns, call->end_ns());
    found.digest = scramble(found.digest + call->start_ns + 31 * call->offset + call->result) + call->file +
                   static_cast<uint64_t>(call->op);
    note_use(*call, found.files);
    count(*call, found);
    if (synced.note(*call)) ++found.flushes;
    if (++found.calls % 65'536 == 0) throw_if_interrupted();
  }
  for (FileUse& file : found.files) {
    const FileUse& parent = found.files[file.entry.parent];
    file.replaced = file.replaced || parent.replaced;
    file.changes = file.changes || parent.replaced || !file.existed;
  }
  std::vector<uint64_t> ends = found.last_calls;
  std::ranges::sort(ends);
  for (size_t begun = 0, ended = 0; begun < first_calls.size(); ++begun) {
    while (ends[ended] < first_calls[begun]) ++ended;
    found.most_threads = std::max<uint64_t>(found.most_threads, begun + 1 - ended);
  }
  found.cut_short = !reader.end();
  found.end = reader.end().value_or(TraceEnd());
  found.end.duration_ns = std::max(found.end.duration_ns, found.last_call_ns);
  return found;
}

void require_calls(const Survey& survey, const std::string& name) {
  if (survey.calls > 0) return;
  throw Refusal(fmt::format("{} holds no calls on the job's data{}.", printable(name),
                            survey.cut_short ? ", and is cut short" : ""),
                "Check that the job's data was under the folder that was named. A job that is linked "
                "statically needs strace.");
}

std::vector<Finding> Survey::findings() const {
  std::vector<Finding> found;
  if (cut_short) {
    found.emplace_back(
        kTraceCutShort,
        fmt::format("The trace is cut short. All figures are of its first {}, over {}.",
                    plural(calls, "call"), format_seconds(static_cast<double>(last_call_ns) / 1e9)));
  } else if (end.lost_calls > 0) {
    found.emplace_back(
        kTraceCutShort,
        fmt::format("The trace lacks {}, of processes that were killed or could not be followed.",
                    plural(end.lost_calls, "call")));
  }
  uint64_t unread = 0;
  uint64_t unread_bytes = 0;
  for (const FileUse& file : files) {
    if (file.opens == 0 || file.is_folder || file.changes || file.mapped || file.read_bytes > 0 ||
        file.size == 0)
      continue;
    ++unread;
    unread_bytes += file.size;
  }
  std::vector<std::string> unseen;
  if (mapped_bytes > 0)
    unseen.push_back(fmt::format("mapped {} with mmap", format_bytes(static_cast<double>(mapped_bytes))));
  if (unread_bytes > read_bytes / 100)
    unseen.push_back(fmt::format("opened {} of {} without a read that could be seen, as io_uring's are not",
                                 plural(unread, "file"), format_bytes(static_cast<double>(unread_bytes))));
  if (!unseen.empty())
    found.emplace_back(kReadsUnseen, fmt::format("The job {}. Those reads are in no figure and no replay.",
                                                 join(unseen, ", and ")));
  return found;
}

}  // namespace stoker::capture
