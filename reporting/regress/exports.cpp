#include <fmt/core.h>

#include <functional>

#include "engine/base/text.h"
#include "reporting/explain/output.h"
#include "reporting/metrics/shown_metrics.h"
#include "reporting/regress/output.h"

// The forms that programs read: JSON, JUnit and Prometheus.
namespace stoker::regress {
namespace {

Json run_reference(const Result* run) {
  return run == nullptr ? Json() : Json{{"started", run->run.started}, {"run_dir", run->run_dir}};
}

Json row_json(const Case& one, const Row& row) {
  const RunIdentity& run = one.history->newest().run;
  return {{"history", one.history->id},
          {"system", run.system},
          {"workload", run.workload},
          {"model", run.model},
          {"action", run.action},
          {"metric", row.metric.key},
          {"outcome", outcome_of(row)},
          {"value", row.value()},
          {"usual", row.reading().expected},
          {"baseline", row.detection.baseline},
          {"ratio", row.ratio()},
          {"noise", row.reading().noise},
          {"smallest_detectable_change", row.smallest_detectable()},
          {"higher_is_better", row.trend.higher_is_better},
          {"follows_demand", row.follows_demand},
          {"runs", row.runs.size()},
          {"first_bad", run_reference(row.first_bad())}};
}

Json case_json(const Case& one) {
  Json onsets = Json::array();
  for (const Onset& onset : one.onsets) {
    onsets.push_back({{"first_bad", run_reference(onset.first_bad)},
                      {"last_good", run_reference(onset.last_good)},
                      {"changes", onset.changes}});
  }
  return {{"id", one.history->id},
          {"system", one.system()},
          {"title", one.title},
          {"status", name_of(one.status)},
          {"reason", text_or_null(one.reason)},
          {"message", text_or_null(one.message)},
          {"newest", run_reference(&one.history->newest())},
          {"cause", one.explanation ? Json(name_of(one.explanation->cause)) : Json()},
          {"explanation", one.explanation ? explanation_json(*one.explanation) : Json()},
          {"runs_left_out", one.left_out},
          {"onsets", onsets}};
}

struct JunitSuite {
  std::string cases;
  int tests = 0;
  int failures = 0;
  int errors = 0;

  /// `kind` is "failure", "error", "skipped", or empty for a pass.
  void add(const std::string& group, const std::string& name, std::string_view kind,
           const std::string& message, const std::string& detail) {
    ++tests;
    failures += kind == "failure" ? 1 : 0;
    errors += kind == "error" ? 1 : 0;
    const std::string body = kind.empty() ? fmt::format("<system-out>{}</system-out>", escape_markup(message))
                                          : fmt::format(R"(<{0} message="{1}">{2}</{0}>)", kind,
                                                        escape_markup(message), escape_markup(detail));
    cases += fmt::format("    <testcase classname=\"{}\" name=\"{}\">{}</testcase>\n", escape_markup(group),
                         escape_markup(name), body);
  }
};

void add_to_suite(const Case& one, JunitSuite& suite) {
  const std::string group = one.system() + "." + one.title;
  const std::string detail = join(case_lines(one), "\n");
  // An error rather than a skip, which a CI server would show as green.
  suite.add(group, "can be judged", one.status == Status::cannot_judge ? "error" : "",
            one.status == Status::cannot_judge ? one.message : "yes", detail);
  const Table table = rows_table(one);
  for (size_t i = 0; i < one.rows.size(); ++i) {
    std::vector<std::string> figures;
    for (size_t column = 1; column < table.header.size(); ++column) {
      figures.push_back(lower(table.header[column]) + " " + table.rows[i][column]);
    }
    const Reading& reading = one.rows[i].reading();
    suite.add(group, one.rows[i].metric.key,
              reading.regressed()                 ? "failure"
              : reading.change == Change::unknown ? "skipped"
                                                  : "",
              join(figures, ", "), detail);
  }
}

std::string prometheus_label(const char* name, const std::string& value) {
  return fmt::format(R"({}="{}")", name,
                     replace_all(replace_all(printable(value), "\\", "\\\\"), "\"", "\\\""));
}

std::string case_labels(const Case& one) {
  return join({prometheus_label("system", one.system()), prometheus_label("workload", one.plain_title),
               prometheus_label("history", one.history->id)},
              ",");
}

std::string gauge_header(const char* name, const char* help) {
  return fmt::format("# HELP stoker_regress_{0} {1}\n# TYPE stoker_regress_{0} gauge\n", name, help);
}

int exit_code(Status status) { return static_cast<int>(Judgement{.status = status}.verdict()); }

}  // namespace

Json judgement_json(const Judgement& judgement) {
  Json histories = Json::array();
  Json rows = Json::array();
  for (const Case& one : judgement.cases) {
    histories.push_back(case_json(one));
    for (const Row& row : one.rows) rows.push_back(row_json(one, row));
  }
  return {{"status", name_of(judgement.status)},
          {"headline", judgement.headline},
          {"histories", histories},
          {"rows", rows}};
}

std::string judgement_junit(const Judgement& judgement) {
  JunitSuite suite;
  if (judgement.cases.empty())
    suite.add("stoker", "can be judged", "error", judgement.headline, next_step(judgement));
  for (const Case& one : judgement.cases) add_to_suite(one, suite);
  std::string notes;
  for (const Finding& note : judgement.notes) notes += note.message + "\n";
  return fmt::format(R"(<?xml version="1.0" encoding="UTF-8"?>
<testsuites>
  <testsuite name="stoker regress" tests="{}" failures="{}" errors="{}" timestamp="{}">
{}    <system-out>{}</system-out>
  </testsuite>
</testsuites>
)",
                     suite.tests, suite.failures, suite.errors, iso_time(judgement.time).substr(0, 19),
                     suite.cases, escape_markup(notes));
}

std::string judgement_prometheus(const Judgement& judgement) {
  std::string text = gauge_header("status", "The exit code: 0 pass, 1 regression, 4 cannot judge.") +
                     fmt::format("stoker_regress_status {}\n", exit_code(judgement.status)) +
                     gauge_header("timestamp_seconds", "When this was judged.") +
                     fmt::format("stoker_regress_timestamp_seconds {:.0f}\n", judgement.time);
  const auto for_cases = [&](const char* name, const char* help,
                             const std::function<double(const Case&)>& get) {
    text += gauge_header(name, help);
    for (const Case& one : judgement.cases) {
      text += fmt::format("stoker_regress_{}{{{}}} {:.0f}\n", name, case_labels(one), get(one));
    }
  };
  const auto for_rows = [&](const char* name, const char* help,
                            const std::function<std::optional<double>(const Row&)>& get) {
    text += gauge_header(name, help);
    for (const Case& one : judgement.cases) {
      for (const Row& row : one.rows) {
        const std::optional<double> value = get(row);
        if (!value) continue;
        text += fmt::format("stoker_regress_{}{{{},{}}} {}\n", name, case_labels(one),
                            prometheus_label("metric", row.metric.key), *value);
      }
    }
  };
  for_cases("workload_status", "0 pass, 1 regression, 4 cannot judge.",
            [](const Case& one) { return exit_code(one.status); });
  for_cases("newest_run_timestamp_seconds", "When the newest run began.",
            [](const Case& one) { return one.history->newest().run.started; });
  for_rows("value",
           "The newest run's figure, in bytes and seconds. A scaled run's times are projected to full size.",
           [](const Row& row) { return shown_value(row.metric, row.value()); });
  for_rows("scale", "The share of full size that the figure was measured at.",
           [](const Row& row) { return row.metric.scale; });
  for_rows("baseline", "The baseline's figure.",
           [](const Row& row) { return shown_value(row.metric, row.detection.baseline); });
  for_rows("change_ratio", "The newest figure over the one that it is held against.",
           [](const Row& row) { return row.ratio(); });
  for_rows("detectable_change_ratio", "The smallest change for the worse that one night would show.",
           [](const Row& row) { return row.smallest_detectable(); });
  for_rows("regressed", "1 if this metric regressed.",
           [](const Row& row) { return row.reading().regressed() ? 1.0 : 0.0; });
  return text;
}

std::string history_openmetrics(const Judgement& judgement) {
  std::string text = gauge_header("value", "Each sound run's figure, at the time that it began.");
  for (const Case& one : judgement.cases) {
    for (const Row& row : one.rows) {
      const std::string labels = case_labels(one) + "," + prometheus_label("metric", row.metric.key);
      for (size_t i = 0; i < row.runs.size(); ++i) {
        if (const std::optional<double> value = shown_value(row.metric, row.trend.values[i]))
          text +=
              fmt::format("stoker_regress_value{{{}}} {} {:.3f}\n", labels, *value, row.runs[i]->run.started);
      }
    }
  }
  return text + "# EOF\n";
}

}  // namespace stoker::regress
