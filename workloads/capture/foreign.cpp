#include "workloads/capture/foreign.h"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <fstream>

#include "engine/base/error.h"
#include "engine/base/text.h"

namespace stoker::capture {
namespace {

bool is_program_file(const std::string& path) {
  const auto starts = [&](const char* part) { return path.starts_with(part); };
  const auto has = [&](const char* part) { return (path + "/").find(part) != std::string::npos; };
  return std::ranges::any_of(std::initializer_list<const char*>{"/usr/", "/lib", "/bin/", "/sbin/", "/etc/",
                                                                "/proc/", "/sys/", "/dev/", "/run/"},
                             starts) ||
         std::ranges::any_of(
             std::initializer_list<const char*>{"/lib/python", "/site-packages/", "/__pycache__/", ".py/",
                                                ".pyc/", ".so/", ".so.", "/pyvenv.cfg/"},
             has);
}

std::string first_line_of(const std::vector<std::string>& paths) {
  ArchiveLines lines(paths);
  lines.allow_cut();
  while (lines.next_entry()) {
    while (const std::optional<std::string_view> line = lines.next_line()) {
      if (!line->empty()) return std::string(line->substr(0, 200));
    }
  }
  throw Refusal(fmt::format("{} is empty.", printable(paths[0])), "Capture the job again.");
}

}  // namespace

OpenedTrace::OpenedTrace(const std::vector<std::string>& paths, const std::optional<std::string>& folder) {
  std::vector<std::string> files;
  for (const std::string& path : paths) {
    if (!is_folder(path)) files.push_back(path);
    for (const std::string& name : list_folder(path)) {
      if (name.ends_with(".pfw") || name.ends_with(".pfw.gz")) files.push_back(join_path(path, name));
    }
  }
  if (files.empty())
    throw Refusal(fmt::format("{} is a folder without DFTracer's .pfw files.", printable(paths[0])),
                  "Name the trace itself.");
  const std::string first = first_line_of(files);
  const bool is_own = first.starts_with(kTraceOpening);
  const bool is_dftracer = !is_own && (first == "[" || first.starts_with('{') || first.starts_with("[{"));
  if (!is_dftracer && files.size() > 1)
    throw Refusal("only DFTracer's log comes in several files.",
                  "Name one trace. For strace, use -f and not -ff.");
  path_ = files[0];
  if (is_own) return;

  converted_ = std::make_unique<TemporaryFolder>();
  path_ = *converted_ / "trace";
  std::ofstream out(path_);
  TraceWriter trace([&](std::string_view text) { out << text; }, is_dftracer ? "DFTracer" : "strace", true);
  Descriptors descriptors(trace, folder);
  ArchiveLines lines(files);
  lines.allow_cut();
  if (is_dftracer ? read_dftracer(lines, descriptors) : read_strace(lines, descriptors))
    trace.finish(descriptors.end());
  trace.flush();
  if (!out.flush())
    throw Refusal(fmt::format("cannot write {}.", path_), "Free some space there, or set TMPDIR.");
}

Descriptors::Descriptors(TraceWriter& trace, const std::optional<std::string>& folder) : trace_(trace) {
  if (!folder) return;
  for (const std::string& root :
       {*folder, std::filesystem::absolute(*folder).string(), absolute_path(*folder)})
    roots_.push_back((std::filesystem::path(root) / "").lexically_normal());
}

std::optional<std::string> Descriptors::below_folder(const std::string& path) const {
  if (path.empty()) return std::nullopt;
  std::string plain = std::filesystem::path(path).lexically_normal();
  if (roots_.empty()) return is_program_file(plain) ? std::nullopt : std::optional(plain);
  plain += "/";
  for (const std::string& root : roots_) {
    if (plain.starts_with(root)) return plain.substr(root.size());
  }
  return std::nullopt;
}

void Descriptors::note_time(int64_t time_ns) {
  if (!origin_ns_) origin_ns_ = time_ns;
  latest_ns_ = std::max(latest_ns_, time_ns);
}

void Descriptors::write(Call call, std::string_view path, std::string_view target) {
  call.start_ns -= origin_ns_.value_or(0);
  trace_.add(call, path, target);
}

Descriptors::Table& Descriptors::table_of(uint32_t thread) {
  std::shared_ptr<Table>& table = tables_[thread];
  if (!table) table = std::make_shared<Table>();
  return *table;
}

void Descriptors::open(Call call, int64_t fd, const std::string& path) {
  Table& table = table_of(call.thread);
  if (!call.failed()) close({.start_ns = call.start_ns, .thread = call.thread}, table, fd);
  const std::optional<std::string> below = below_folder(path);
  if (!below) return;
  call.op = Op::open;
  if (!call.failed()) {
    call.result = 0;
    call.handle = ++handles_;
    table[fd] = std::make_shared<OpenFile>(OpenFile{call.handle, path});
  }
  write(call, *below);
}

/// A log may not say which threads belong together, or may begin after the open.
Descriptors::Table* Descriptors::holder_of(const Call& call, int64_t fd, const std::string& path) {
  Table& own = table_of(call.thread);
  if (own.contains(fd)) return &own;
  if (!path.starts_with('/') || !below_folder(path)) return nullptr;
  for (const auto& [thread, table] : tables_) {
    if (const auto found = table->find(fd); found != table->end() && found->second->path == path)
      return table.get();
  }
  if (call.op != Op::read && call.op != Op::write) return nullptr;
  open({.start_ns = call.start_ns,
        .offset = call.op == Op::write ? kWrites | kCreates : 0,
        .length = -1,
        .thread = call.thread},
       fd, path);
  return &own;
}

void Descriptors::close(Call call, Table& table, int64_t fd) {
  const auto closed = table.extract(fd);
  if (!closed || closed.mapped().use_count() > 1) return;
  call.op = Op::close;
  call.handle = closed.mapped()->handle;
  write(call);
}

void Descriptors::use(Call call, int64_t fd, const std::string& path) {
  Table* table = holder_of(call, fd, path);
  if (table == nullptr) return;
  if (call.op == Op::close) return close(call, *table, fd);
  OpenFile& file = *table->at(fd);
  if (call.op == Op::list) return by_path(call, file.path);
  if (call.offset < 0)
    call.offset = std::exchange(file.position, file.position + std::max<int64_t>(0, call.result));
  call.handle = file.handle;
  write(call);
}

void Descriptors::seek(const Call& call, int64_t fd, const std::string& path) {
  if (Table* table = holder_of(call, fd, path); table != nullptr && !call.failed())
    table->at(fd)->position = call.result;
}

void Descriptors::duplicate(const Call& call, int64_t fd, int64_t copy) {
  if (copy < 0 || copy == fd) return;
  Table& table = table_of(call.thread);
  close({.start_ns = call.start_ns, .thread = call.thread}, table, copy);
  if (const auto found = table.find(fd); found != table.end()) table[copy] = found->second;
}

void Descriptors::by_path(Call call, const std::string& path, const std::string& target) {
  const std::optional<std::string> from = below_folder(path);
  const std::optional<std::string> to = below_folder(target);
  call.result = std::min<int64_t>(0, call.result);
  if (call.op == Op::rename && !to) call.op = Op::unlink;
  if (from) write(call, *from, to.value_or(""));
}

void Descriptors::start_thread(uint32_t parent, uint32_t child, bool shares_descriptors) {
  const Table& table = table_of(parent);
  tables_.try_emplace(child, shares_descriptors ? tables_[parent] : std::make_shared<Table>(table));
}

void Descriptors::end_thread(const Call& call) {
  const auto ended = tables_.extract(call.thread);
  if (!ended || ended.mapped().use_count() > 1) return;
  for (Table& table = *ended.mapped(); !table.empty();) close(call, table, table.begin()->first);
}

}  // namespace stoker::capture
