#include <fmt/core.h>

#include <map>

#include "engine/base/files.h"
#include "engine/base/private_text.h"
#include "engine/base/text.h"
#include "engine/host/mount_table.h"
#include "engine/record/mounts.h"
#include "reporting/text/figures.h"
#include "reporting/text/table.h"
#include "runner/suite/forecast.h"

namespace stoker::suite {
namespace {

std::string bytes_cell(uint64_t bytes) { return bytes == 0 ? "-" : format_bytes(static_cast<double>(bytes)); }

std::vector<std::string> cost_cells(std::string entry, std::string step, const Cost& cost,
                                    double bytes_per_s) {
  const double seconds = cost.seconds(bytes_per_s);
  return {std::move(entry),
          std::move(step),
          cost.files == 0 ? "-" : format_count(cost.files),
          bytes_cell(cost.write_bytes),
          bytes_cell(cost.read_bytes),
          bytes_cell(cost.space_bytes),
          seconds == 0 ? "-" : format_seconds(seconds)};
}

std::string step_cell(const BlockForecast& row) {
  if (!row.cost) return row.group + " (refused)";
  if (row.shares_dataset) return row.group + " (shared)";
  if (row.cost->steps == 0) return row.group + " (done)";
  if (row.finds_count) return "search for the count";
  return row.group + (row.cost->steps > 1 ? fmt::format(" × {}", row.cost->steps) : "") +
         (row.kept > 0 ? fmt::format(" ({} done)", row.kept) : "");
}

Json cost_json(const Cost& cost, double bytes_per_s) {
  return {{"steps", cost.steps},
          {"files", cost.files},
          {"read_bytes", cost.read_bytes},
          {"write_bytes", cost.write_bytes},
          {"space_bytes", cost.space_bytes},
          {"paced_s", cost.paced_s},
          {"estimated_s", cost.seconds(bytes_per_s)}};
}

}  // namespace

std::string describe_costs(const Suite& suite, const Forecast& forecast, double assumed_bytes_per_s) {
  Table table = {.header = {"Entry", "Step", "New files", "Writes", "Reads", "Space", "Time"}};
  std::string notes;
  for (const BlockForecast& row : forecast.groups) {
    table.add(cost_cells(row.entry, step_cell(row), row.cost.value_or(Cost()), assumed_bytes_per_s));
    if (row.group == "datagen" && !row.shares_dataset && row.cost && row.cost->steps > 0 &&
        row.cost->seconds(assumed_bytes_per_s) == 0) {
      notes +=
          wrap("  ", printable(fmt::format(
                         "{} is loaded and indexed by its server, whose time and space are not counted here.",
                         row.entry)));
    }
    if (row.why_repeated.empty()) continue;
    notes +=
        wrap("  ", printable(fmt::format("{} repeats its {}: {}.", row.entry, row.group, row.why_repeated)));
  }
  const Cost& total = forecast.total;
  table.add(cost_cells("In all", plural(total.steps, "step"), total, assumed_bytes_per_s));
  if (total.unpaced_bytes > 0) {
    notes += wrap("  ", fmt::format("The workloads fix {} of that time, if storage keeps up. The rest is {} "
                                    "at an assumed {} (--assume-rate){}.",
                                    format_seconds(total.paced_s), bytes_cell(total.unpaced_bytes),
                                    format_rate(assumed_bytes_per_s),
                                    total.slowed_s > 0 ? ", and the runs that this rate holds back" : ""));
  }
  std::map<std::string, std::string> folder_on;  // What the folders on each mount have in common.
  for (const Mount& mount : forecast.mounts) {
    std::string& folder = folder_on.try_emplace(describe_mount(mount), mount.folder).first->second;
    while (folder.size() > 1 && !is_within(mount.folder, folder)) folder = parent_path(folder);
  }
  for (const auto& [mount, folder] : folder_on)
    notes += wrap("  ", fmt::format("The data goes in {} on {}.", printable(folder), mount));
  if (!suite.hooks.before.empty())
    notes += wrap("  ", "First it runs " + hide_command(suite.hooks.before) + ".");
  if (!suite.hooks.after.empty())
    notes += wrap("  ", "Last it runs " + hide_command(suite.hooks.after) + ".");
  const std::string title = fmt::format("Suite {}: {} runs on {}, with results in {}", suite.name,
                                        suite.division, suite.system, suite.results_dir);
  return printable(title) + "\n" + table.terminal() + notes;
}

Json forecast_json(const Forecast& forecast, double assumed_bytes_per_s) {
  Json steps = Json::array();
  for (const BlockForecast& row : forecast.groups) {
    steps.push_back({{"entry", row.entry},
                     {"step", row.group},
                     {"done", row.kept},
                     {"why_repeated", row.why_repeated.empty() ? Json() : Json(row.why_repeated)},
                     {"cost", row.cost ? cost_json(*row.cost, assumed_bytes_per_s) : Json()}});
  }
  Json metrics = cost_json(forecast.total, assumed_bytes_per_s);
  metrics["assumed_bytes_per_s"] = assumed_bytes_per_s;
  return {{"metrics", metrics},
          {"steps", steps},
          {"mounts", forecast.mounts},
          {"rules", forecast.checklist.json()}};
}

}  // namespace stoker::suite
