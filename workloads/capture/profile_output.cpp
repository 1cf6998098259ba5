// A profile as text, as a page, and as a workload file.
#include <fmt/core.h>

#include <map>

#include "engine/base/text.h"
#include "engine/base/units.h"
#include "reporting/html/opening.h"
#include "reporting/html/page.h"
#include "reporting/text/table.h"
#include "workloads/capture/metrics.h"
#include "workloads/capture/profile.h"

namespace stoker::capture {
namespace {

std::string summary_of(const Json& metrics) {
  return fmt::format(
      "In {} the job read {} and wrote {}. From its first call to its last, it asks for {} of reads, {} of "
      "writes and {} opens a "
      "second.",
      metric::kDuration.figure(metrics), metric::kReadBytes.figure(metrics),
      metric::kWriteBytes.figure(metrics), metric::kReadRate.figure(metrics),
      metric::kWriteRate.figure(metrics), format_number(metric::kOpenRate.number(metrics).value_or(0)));
}

Table calls_table(const Json& metrics) {
  Table table;
  for (const Metric* figure :
       {&metric::kStartUp, &metric::kThreads, &metric::kOpens, &metric::kReads, &metric::kWrites,
        &metric::kFlushes, &metric::kMetadataCalls, &metric::kFailedCalls, &metric::kMappedBytes})
    table.add({figure->label, figure->figure(metrics)});
  return table;
}

Table workload_table(const Profile& profile) {
  if (profile.workload.empty())
    return {.caption = "No read of a dataset was seen, so it has no training workload."};
  Table table{{"As a training workload", "", ""}};
  for (const JobValue& value : profile.workload) table.add({value.label, value.text, value.origin});
  return table;
}

std::vector<html::Panel> opening_panels(const Profile& profile) {
  html::Panel assumed{"What was assumed"};
  for (const JobValue& value : profile.workload) {
    if (value.origin == std::string_view("assumed")) assumed.facts.push_back({value.label, value.text});
  }
  if (assumed.facts.empty()) assumed.facts.push_back({"Values", "None."});
  return {{"What it ran on",
           {{"Storage", "Where the job was traced. If that held it back, it would ask for more elsewhere."}}},
          assumed,
          html::sources_panel({.measured = "The calls, bytes and times in the trace.",
                               .projected = profile.workload.empty()
                                                ? ""
                                                : "The workload's values that are marked as inferred."})};
}

}  // namespace

std::string profile_text(const Profile& profile) {
  return wrap("", summary_of(profile.metrics)) + findings_text(profile.findings) + "\n" +
         terminal_text({calls_table(profile.metrics), workload_table(profile)});
}

std::string profile_page(const Profile& profile, const std::string& name) {
  const Json& metrics = profile.metrics;
  html::Page page("What does this job ask of storage?", "traced", html::Tone::neutral, summary_of(metrics),
                  name);
  for (const Finding& finding : profile.findings) page.notice(finding.message, html::Tone::warning);
  page.panels(opening_panels(profile));
  page.tiles({{"Reads", metric::kReadRate.figure(metrics), plural(metric::kReads.count(metrics), "call")},
              {"Writes", metric::kWriteRate.figure(metrics),
               plural(metric::kCheckpoints.count(metrics), "checkpoint")},
              {"Opens", metric::kOpenRate.figure(metrics),
               "by " + plural(metric::kThreads.count(metrics), "thread")}});
  html::Chart chart{.title = "Traffic over the job",
                    .x = {"Time", Unit::seconds},
                    .y = {"Rate", Unit::bytes_per_s},
                    .lines = {{"Reads"}, {"Writes", {}, html::Line::Style::dashed}}};
  for (size_t i = 0; i < profile.read_rates.size(); ++i) {
    const double time_s = (static_cast<double>(i) + 0.5) * profile.interval_s;
    chart.lines[0].points.push_back({time_s, profile.read_rates[i]});
    chart.lines[1].points.push_back({time_s, profile.write_rates[i]});
  }
  page.charts({chart});
  page.section("The workload that makes the same load",
               "Each value was seen in the trace, given by the user, inferred from the pauses, or assumed.");
  page.table(workload_table(profile));
  page.section("Its calls");
  page.table(calls_table(metrics));
  return page.finish();
}

std::string workload_yaml(const Profile& profile, const std::string& name) {
  std::map<std::string, std::string> sections = {{"model", fmt::format("  name: {}\n", dump_json(name))}};
  for (const JobValue& value : profile.workload) {
    const size_t dot = value.key.find('.');
    sections[value.key.substr(0, dot)] +=
        fmt::format("  {}: {}  # {}\n", value.key.substr(dot + 1), exact_text(value.value), value.origin);
  }
  std::string text(kWorkloadOpening);
  for (const auto& [section, lines] : sections) text += fmt::format("{}:\n{}", section, lines);
  return text;
}

}  // namespace stoker::capture
