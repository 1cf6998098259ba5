#include "workloads/io/report/load.h"

#include <fmt/core.h>

#include "engine/base/units.h"

namespace stoker::io {

STOKER_JSON_FIELDS(Load, data_bytes, file_bytes, block_bytes, sequential, read_percent, chain, sync,
                   open_each, buffered, depth, rate, trait)
STOKER_JSON_FIELDS(Backlog, sent, unsent, most)

std::string Load::describe() const {
  const char* writing = sync ? "synced writes" : "writes";
  std::string text = fmt::format("{} {}{} ", short_bytes(block_bytes), buffered ? "buffered " : "",
                                 sequential ? "sequential" : "random");
  text += !writes()  ? "reads"
          : !reads() ? writing
                     : fmt::format("reads ({:g}%) and {}", read_percent, writing);
  if (chain > 1) text += fmt::format(", {} reads in a chain", chain);
  if (open_each) text += ", each with an open";
  if (depth) text += fmt::format(" at depth {}", format_count(*depth));
  if (rate) text += fmt::format(" at {} a second", format_number(*rate));
  return text;
}

std::string short_bytes(uint64_t bytes) {
  std::string text = format_bytes(static_cast<double>(bytes));
  for (const std::string_view zeros : {".00 ", ".0 "}) {
    if (const size_t at = text.find(zeros); at != std::string::npos) text.replace(at, zeros.size(), " ");
  }
  return text;
}

Backlog& Backlog::operator+=(const Backlog& other) {
  sent += other.sent;
  unsent += other.unsent;
  most += other.most;
  return *this;
}

}  // namespace stoker::io
