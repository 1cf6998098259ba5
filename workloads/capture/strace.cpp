// Reads the log of `strace -f -ttt -T -y`.
#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstring>

#include "engine/base/error.h"
#include "engine/base/text.h"
#include "workloads/capture/foreign.h"

namespace stoker::capture {
namespace {

constexpr const char* kStraceFix =
    "Name a trace of `stoker capture` or DFTracer, or the log of: strace -f -ttt -T -y -s 0 -e "
    "trace=%file,%desc,%process -o LOG COMMAND";

bool mentions(std::string_view text, std::string_view word) {
  return text.find(word) != std::string_view::npos;
}

/// The number that the text begins with, or the fallback.
int64_t leading_number(std::string_view text, int64_t fallback = -1, int base = 10) {
  constexpr int64_t kLargest = int64_t{1} << 50;
  std::from_chars(text.begin(), text.end(), fallback, base);
  return std::clamp(fallback, -kLargest, kLargest);
}

/// "1790000000.123456", "12:00:01.5" or "0.000012".
std::optional<int64_t> nanoseconds_of(std::string_view text) {
  if (text.empty() || text.size() > 24 || text.find_first_not_of("0123456789.:") != std::string_view::npos)
    return std::nullopt;
  const size_t dot = text.find('.');
  int64_t seconds = 0;
  for (const std::string& part : split(text.substr(0, dot), ":"))
    seconds = std::min<int64_t>(60 * seconds + leading_number(part), 4'000'000'000);
  const std::string fraction =
      std::string(dot == std::string_view::npos ? "" : text.substr(dot + 1)) + "000000000";
  return seconds * 1'000'000'000 + leading_number(fraction.substr(0, 9), 0);
}

/// The text between the first `open` and the last `close`, with strace's escapes undone.
std::string unescaped(std::string_view text, char open, char close) {
  const size_t first = text.find(open);
  const size_t last = text.rfind(close);
  std::string plain;
  for (size_t at = first + 1; first < last && last != std::string_view::npos && at < last; ++at) {
    if (text[at] != '\\') {
      plain += text[at];
      continue;
    }
    const bool is_hex = text[++at] == 'x';
    const std::string_view digits = is_hex ? text.substr(at + 1, 2) : text.substr(at, 3);
    unsigned code = 0;
    const char* end = std::from_chars(digits.begin(), digits.end(), code, is_hex ? 16 : 8).ptr;
    const size_t letter = std::string_view("ntrvf").find(text[at]);
    plain += end != digits.begin() ? static_cast<char>(code) : letter < 5 ? "\n\t\r\v\f"[letter] : text[at];
    if (end != digits.begin()) at = end - text.begin() - 1;
  }
  return plain;
}

/// "name(arguments) = result <seconds>"
struct SystemCall {
  std::string_view name;
  std::vector<std::string_view> arguments;
  std::string_view outcome;

  explicit SystemCall(std::string_view text) : name(text.substr(0, text.find('('))) {
    size_t start = name.size() + 1;
    int depth = 0;
    for (size_t at = start; at < text.size(); ++at) {
      const char letter = text[at];
      if (letter == '"' || (letter == '<' && text.substr(at + 1, 1) == "/")) {
        for (++at; at < text.size() && text[at] != (letter == '"' ? '"' : '>');)
          at += text[at] == '\\' ? 2 : 1;
      } else if (letter == '(' || letter == '[' || letter == '{') {
        ++depth;
      } else if (depth == 0 && (letter == ',' || letter == ')')) {
        arguments.push_back(trim(text.substr(start, at - start)));
        start = at + 1;
        if (letter == ')') break;
      } else if (letter == ')' || letter == ']' || letter == '}') {
        --depth;
      }
    }
    const std::string_view rest = trim(text.substr(std::min(start, text.size())));
    if (rest.starts_with("= ")) outcome = rest.substr(2);
  }

  std::string_view at(size_t index) const {
    return index < arguments.size() ? arguments[index] : std::string_view();
  }
  int64_t number(size_t index) const { return leading_number(at(index)); }
  std::string descriptor_path(size_t index) const { return unescaped(at(index), '<', '>'); }
  bool is_any(std::initializer_list<std::string_view> names) const {
    return std::ranges::count(names, name) > 0;
  }
  int64_t result() const {
    if (outcome.starts_with("-1"))
      return mentions(outcome, "EEXIST") ? -EEXIST : mentions(outcome, "ENOENT") ? -ENOENT : -EIO;
    return outcome.starts_with("0x") ? 0 : leading_number(outcome, -EINTR);
  }
  int64_t duration_ns() const {
    const size_t open = outcome.rfind('<');
    if (open == std::string_view::npos || !outcome.ends_with('>')) return 0;
    return nanoseconds_of(outcome.substr(open + 1, outcome.size() - open - 2)).value_or(0);
  }
};

class StraceLog {
 public:
  explicit StraceLog(Descriptors& descriptors) : descriptors_(descriptors) {}

  /// Returns whether it is a line of strace's, with a time.
  bool take(std::string_view line) {
    const auto word = [&] {
      const std::string_view first = line.substr(0, line.find(' '));
      line = trim(line.substr(first.size()));
      return first;
    };
    Call call;
    if (line.starts_with("[pid")) word();
    if (const size_t end = line.find_first_not_of("0123456789");
        end > 0 && end < line.size() && (line[end] == ' ' || line[end] == ']'))
      call.thread = static_cast<uint32_t>(leading_number(word()));
    const std::optional<int64_t> time = nanoseconds_of(word());
    if (!time) return false;
    call.start_ns = *time;
    descriptors_.note_time(*time);
    adopt(call.thread);

    if (line.starts_with("+++")) {
      descriptors_.end_thread(call);
    } else if (line.ends_with("<unfinished ...>")) {
      unfinished_[call.thread] = {std::string(line.substr(0, line.rfind('<'))), *time};
    } else if (!line.starts_with("<...")) {
      follow(SystemCall(line), call);
    } else if (const auto begun = unfinished_.extract(call.thread)) {
      call.start_ns = begun.mapped().second;
      const std::string whole = begun.mapped().first + std::string(line.substr(line.find('>') + 1));
      follow(SystemCall(whole), call);
    }
    return true;
  }

 private:
  static bool shares_descriptors(std::string_view text) { return mentions(text, "CLONE_FILES"); }

  /// A child's first line may come before its parent's clone has returned.
  void adopt(uint32_t thread) {
    if (descriptors_.knows(thread)) return;
    for (const auto& [parent, begun] : unfinished_) {
      const std::string& text = begun.first;
      if (text.starts_with("clone") || text.starts_with("fork") || text.starts_with("vfork"))
        return descriptors_.start_thread(parent, thread, shares_descriptors(text));
    }
  }

  /// The path in an argument, which in calls that end in "at" follows its folder.
  std::string path_at(const SystemCall& call, size_t index, bool has_folder) {
    std::string path = unescaped(call.at(index), '"', '"');
    std::string folder = has_folder ? call.descriptor_path(index - 1) : "";
    if (has_folder && call.at(index - 1).starts_with("AT_FDCWD<")) working_folder_ = folder;
    if (folder.empty()) folder = working_folder_;
    return path.empty() || path.starts_with('/') || folder.empty() ? path : join_path(folder, path);
  }

  void follow(const SystemCall& made, Call call) {
    if (made.outcome.empty()) return;
    call.result = made.result();
    call.duration_ns = made.duration_ns();
    descriptors_.note_time(call.end_ns());
    if (made.is_any({"clone", "clone3", "fork", "vfork"}) && call.result > 0) {
      descriptors_.start_thread(call.thread, call.result,
                                std::ranges::any_of(made.arguments, shares_descriptors));
    } else if (made.is_any({"dup", "dup2", "dup3"}) ||
               (made.name == "fcntl" && made.at(1).starts_with("F_DUPFD"))) {
      descriptors_.duplicate(call, made.number(0), call.result);
    } else if (made.name == "lseek") {
      descriptors_.seek(call, made.number(0), made.descriptor_path(0));
    } else if (!follow_descriptor(made, call)) {
      follow_path(made, call);
    }
  }

  bool follow_descriptor(const SystemCall& made, Call call) {
    const auto use = [&](Op op, size_t index = 0) {
      call.op = op;
      descriptors_.use(call, made.number(index), made.descriptor_path(index));
      return true;
    };
    const bool reads = made.is_any({"read", "pread64", "readv", "preadv", "preadv2"});
    if (reads || made.is_any({"write", "pwrite64", "writev", "pwritev", "pwritev2"})) {
      call.offset = made.name.starts_with('p') ? made.number(3) : -1;
      call.length = std::max<int64_t>(0, mentions(made.name, "v") ? call.result : made.number(2));
      return use(reads ? Op::read : Op::write);
    }
    if (made.is_any({"sendfile", "copy_file_range"})) {
      call.offset = -1;
      call.length = std::max<int64_t>(0, call.result);
      use(Op::read, made.name == "sendfile" ? 1 : 0);
      call.start_ns += std::exchange(call.duration_ns, 0);
      return call.result <= 0 || use(Op::write, made.name == "sendfile" ? 0 : 2);
    }
    if (made.name == "close") return use(Op::close);
    if (made.name == "fstat" || (made.is_any({"newfstatat", "statx"}) && made.at(1) == "\"\"")) {
      call.length = size_in(made);
      return use(Op::fstat);
    }
    if (made.name == "getdents64") return call.result != 0 || use(Op::list);
    call.length = made.name == "fdatasync" ? 1 : std::max<int64_t>(0, made.number(1));
    if (made.is_any({"fsync", "fdatasync"})) return use(Op::sync);
    if (made.name == "ftruncate") return use(Op::truncate);
    return made.name == "mmap" && use(Op::map, 4);
  }

  static int64_t size_in(const SystemCall& made) {
    for (const std::string_view argument : made.arguments) {
      const size_t at = argument.find("_size=");
      if (argument.starts_with('{') && mentions(argument, "S_IFREG") && at != std::string_view::npos)
        return std::max<int64_t>(-1, leading_number(argument.substr(at + 6)));
    }
    return -1;
  }

  void follow_path(const SystemCall& made, Call call) {
    const bool has_folder = made.is_any({"openat", "openat2", "newfstatat", "statx", "faccessat",
                                         "faccessat2", "unlinkat", "mkdirat", "renameat", "renameat2"});
    const size_t first = has_folder ? 1 : 0;
    const std::string path = path_at(made, first, has_folder);
    const std::string_view next = made.at(first + 1);
    const auto by_path = [&](Op op, const std::string& target = {}) {
      call.op = op;
      descriptors_.by_path(call, path, target);
    };
    if (made.is_any({"open", "openat", "openat2", "creat"})) {
      const auto flag = [&](const char* name, int64_t bit) {
        return mentions(replace_all(std::string(next), "O_DIRECTORY", "FOLDER"), name) ? bit : 0;
      };
      call.offset = made.name == "creat"
                        ? kWrites | kCreates | kTruncates
                        : flag("O_WRONLY", kWrites) | flag("O_RDWR", kWrites) | flag("O_CREAT", kCreates) |
                              flag("O_TRUNC", kTruncates) | flag("O_DIRECT", kDirect) |
                              flag("SYNC", kSynced) | flag("FOLDER", kFolder);
      call.length = -1;
      // -y gives the opened file's path with its links resolved, as all later lines have it.
      const size_t end = made.outcome.find('>');
      const std::string opened =
          mentions(made.outcome, "</") ? unescaped(made.outcome.substr(0, end + 1), '<', '>') : path;
      descriptors_.open(call, call.result, opened);
    } else if (made.is_any({"stat", "lstat", "newfstatat", "statx", "access", "faccessat", "faccessat2"})) {
      call.offset = std::ranges::any_of(made.arguments,
                                        [](std::string_view text) {
                                          return text.starts_with('{') && mentions(text, "S_IFDIR");
                                        })
                        ? kFolder
                        : 0;
      call.length = size_in(made);
      by_path(Op::stat);
    } else if (made.is_any({"unlink", "unlinkat", "rmdir"})) {
      by_path(made.name == "rmdir" || mentions(next, "AT_REMOVEDIR") ? Op::rmdir : Op::unlink);
    } else if (made.is_any({"mkdir", "mkdirat"})) {
      by_path(Op::mkdir);
    } else if (made.is_any({"rename", "renameat", "renameat2"})) {
      by_path(Op::rename, path_at(made, has_folder ? 3 : 1, has_folder));
    } else if (made.name == "chdir" && !call.failed()) {
      working_folder_ = path;
    }
  }

  Descriptors& descriptors_;
  std::map<uint32_t, std::pair<std::string, int64_t>> unfinished_;
  std::string working_folder_;
};

}  // namespace

bool read_strace(ArchiveLines& lines, Descriptors& descriptors) {
  StraceLog log(descriptors);
  bool has_times = false;
  // Without -o, the job's own messages stand between strace's.
  for (bool more = lines.next_entry(); more;) {
    const std::optional<std::string_view> line = lines.next_line();
    more = line && !lines.is_unterminated();
    if (more && mentions(*line, "(") + mentions(*line, "+++") + mentions(*line, "<...") > 0)
      has_times = log.take(*line) || has_times;
    if (!has_times && (!more || lines.line_number() > 1000))
      throw Refusal(fmt::format("{} is no trace that Stoker knows, or its lines have no times.",
                                printable(lines.entry())),
                    kStraceFix);
  }
  return !lines.is_unterminated() && !lines.was_cut();
}

}  // namespace stoker::capture
