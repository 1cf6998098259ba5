#include "cli/commands/own_output.h"

#include <fmt/core.h>

#include <algorithm>
#include <fstream>

#include "engine/base/digest.h"
#include "engine/base/error.h"
#include "engine/base/text.h"
#include "engine/base/units.h"
#include "reporting/metrics/calibration.h"
#include "reporting/submission/report.h"
#include "reporting/submission/timeline_csv.h"
#include "reporting/system/pdf.h"
#include "runner/live/line_writer.h"
#include "workloads/capture/profile.h"

// Nightly scripts write over last night's files, so the marks of every release must stay known here.
namespace stoker {
namespace {

bool has_text(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

bool is_own_markdown(std::string_view text) {
  if (text.starts_with("# Stoker comparison\n\n"))
    return has_text(text, "| Workload and metric |") || has_text(text, "\n## Not compared\n");
  return text.starts_with("# Storage results\n\nStoker's results are CLOSED-style") ||
         text.starts_with("# Stoker nightly check: ");
}

/// A CSV has no place for a digest, so its header must be exactly this release's or the first one's.
bool is_own_csv(std::string_view text) {
  const auto header_of = [](std::string_view csv) {
    return std::string(trim(csv.substr(0, csv.find('\n'))));
  };
  const std::string header = header_of(text);
  const std::string report = header_of(report_csv(Report(std::vector<Result>())));
  const std::string first_comparison =
      "workload,model,action,title,metric,system,base_system,value,base_value,runs,base_runs,higher_is_"
      "better,"
      "ratio,low,high,outcome,reason,runs_needed,note";
  return is_timeline_header(header) || header == report ||
         header == report.substr(0, report.find(",Action,")) || header == first_comparison ||
         header == first_comparison + ",lower_bound,base_lower_bound,load_difference,method_change";
}

/// How the line with the digest begins. Empty for a kind that has no comments.
std::string_view seal_opening(OutputKind kind) {
  if (kind == OutputKind::prometheus || kind == OutputKind::workload) return "\n# stoker sha256 ";
  const bool is_markup =
      kind == OutputKind::html || kind == OutputKind::markdown || kind == OutputKind::junit;
  return is_markup ? "\n<!-- stoker sha256 " : "";
}

/// A collector's file may hold other programs' metrics after Stoker's.
bool is_own_prometheus(std::string_view text) {
  return std::ranges::all_of(split(text, "\n"), [](const std::string& line) {
    return line.starts_with("stoker_") || line.starts_with("# HELP stoker_") ||
           line.starts_with("# TYPE stoker_");
  });
}

}  // namespace

std::string sealed(const std::string& text, OutputKind kind) {
  if (seal_opening(kind).empty()) return text;
  return fmt::format("{}{}{}{}\n", text, seal_opening(kind), sha256_hex(text),
                     seal_opening(kind).starts_with("\n#") ? "" : " -->");
}

bool is_own_output(const std::string& path, OutputKind kind) {
  if (kind == OutputKind::trace) {
    // It may be too large to read whole.
    std::string opening(capture::kTraceOpening.size(), '\0');
    std::ifstream file(path);
    file.read(opening.data(), std::ssize(opening));
    return file.is_open() && (file.gcount() == 0 || opening == capture::kTraceOpening);
  }
  std::string text;
  try {
    text = read_file(path, 256 * kMiB);
  } catch (const Refusal&) {
    return false;
  }
  if (text.empty()) return true;
  const size_t seal = text.rfind(seal_opening(kind));
  const bool is_sealed = seal < text.size();
  if (is_sealed) {
    if (text != sealed(text.substr(0, seal), kind)) return false;
    text.resize(seal);
  }
  switch (kind) {
    case OutputKind::html:
      return text.starts_with("<!DOCTYPE html>") && has_text(text, "<footer>Written by Stoker ");
    case OutputKind::markdown:
      return is_own_markdown(text);
    case OutputKind::csv:
      return is_own_csv(text);
    case OutputKind::junit:
      return text.starts_with("<?xml") &&
             has_text(text, "?>\n<testsuites>\n  <testsuite name=\"stoker regress\"");
    case OutputKind::prometheus:
      return text.starts_with("# HELP stoker_") && is_own_prometheus(text);
    case OutputKind::openmetrics:
      return text.ends_with("\n# EOF\n") && is_own_prometheus(text.substr(0, text.rfind('#')));
    case OutputKind::pdf:
      return is_system_pdf(text);
    case OutputKind::live:
      return live::is_own_lines(text);
    case OutputKind::client_profile:
      return text.starts_with(fmt::format("{{\n  \"{}\": ", kClientProfileMark));
    case OutputKind::workload:
      // Users correct its values, so only one whose seal is whole counts.
      return is_sealed && text.starts_with(capture::kWorkloadOpening);
    case OutputKind::trace:
    case OutputKind::system_draft:
      break;  // It is made to be filled in, and then looks the same.
  }
  return false;
}

}  // namespace stoker
