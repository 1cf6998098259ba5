// `capture` and `profile`: a user's own job.
#include <fmt/core.h>
#include <unistd.h>

#include <filesystem>

#include "cli/commands/command.h"
#include "cli/commands/output_files.h"
#include "engine/base/error.h"
#include "engine/base/log.h"
#include "engine/base/text.h"
#include "engine/base/units.h"
#include "engine/record/common_findings.h"
#include "reporting/text/figures.h"
#include "workloads/capture/foreign.h"
#include "workloads/capture/profile.h"
#include "workloads/capture/tracer.h"

namespace stoker {
namespace {

const FindingKind kChildrenLeft{"children_left", Effect::informs,
                                "A captured command ended before its children did."};
const FindingKind kNothingCaptured{"nothing_captured", Effect::informs,
                                   "No call of a job was seen, and the likely reason."};

struct CaptureFlags : SettingTable {
  Text data_dir{this,
                {.flag = "--data-dir",
                 .alias = "-dd",
                 .argument = "DIR",
                 .help = "Record the job's calls on all under this folder"}};
  OutputFlag output{this, {.flag = "--output", .alias = "-o", .help = "The trace"}, OutputKind::trace};
  Switch no_names{this,
                  {.flag = "--no-names",
                   .help = "Leave out the names of files and folders, so that the trace can be sent"}};
  Switch force{this, kForceFlag};
};

struct ProfileFlags : SettingTable {
  Text data_dir{this,
                {.flag = "--data-dir",
                 .alias = "-dd",
                 .argument = "DIR",
                 .help = "For strace's or DFTracer's log: the folder of the job's data"}};
  TimeSpan step{this,
                {.flag = "--step-time",
                 .range = {0, 86400, true},
                 .help = "The compute of one training step (default: inferred)"}};
  Count batch_size{this,
                   {.flag = "--batch-size",
                    .range = {1, 1 << 24},
                    .help = "Samples in one accelerator's step (default: inferred)"}};
  Count accelerators{this,
                     {.flag = "--num-accelerators",
                      .alias = "-na",
                      .range = {1, 4096},
                      .help = "How many the traced job had (default: 1)"}};
  OutputFlag output{
      this,
      {.flag = "--output", .alias = "-o", .help = "Write a training workload that makes the same load"},
      OutputKind::workload};
  OutputFlag html{this, {.flag = "--html", .help = "Write a page"}, OutputKind::html};
  Switch force{this, kForceFlag};
};

Outcome run_capture(const Invocation& invocation) {
  const auto flags = flags_of<CaptureFlags>(invocation.options);
  if (!is_folder(*flags.data_dir))
    flags.data_dir.refuse(fmt::format("names {}, which is no folder.", printable(*flags.data_dir)),
                          "Name the folder of the job's data.");
  const std::string path = *flags.output;
  const OutputFiles outputs({&flags.output}, *flags.force, {capture::find_program(invocation.operands[0])});
  const Descriptor file = outputs.open(flags.output.name());
  const auto append = [&](std::string_view text) {
    while (!text.empty()) {
      const ssize_t written = write(file.get(), text.data(), text.size());
      if (written < 0) throw Failure(fmt::format("cannot write {}: {}.", printable(path), errno_text(errno)));
      text.remove_prefix(written);
    }
  };
  capture::TraceWriter trace(append, "stoker capture", !*flags.no_names);
  const capture::Captured captured = capture::run_traced(invocation.operands, *flags.data_dir, trace);

  Outcome outcome{.document = {{"exit_code", captured.exit_code}}, .exit_code = captured.exit_code};
  if (!captured.write_error.empty()) {
    outcome.verdict = Verdict::error;
    outcome.findings.emplace_back(
        kBroke, captured.write_error + " The job ran to its end, but its trace is cut short.");
    if (captured.exit_code == 0) outcome.exit_code.reset();
  } else if (captured.calls == 0) {
    outcome.findings.emplace_back(kNothingCaptured, "No call was seen. " + captured.why_nothing);
  }
  if (captured.left_children) {
    outcome.findings.emplace_back(kChildrenLeft,
                                  "The command ended while processes that it started still ran, so the trace "
                                  "lacks their later calls. Have it `wait` for them.");
  }
  if (std::error_code ignored;
      std::filesystem::is_regular_file(path, ignored) && captured.write_error.empty()) {
    const capture::Survey survey = capture::survey(path);
    outcome.document["metrics"] = capture::survey_metrics(survey);
    std::ranges::copy(survey.findings(), std::back_inserter(outcome.findings));
  }
  // Standard output is the job's.
  if (captured.calls > 0)
    log::info(fmt::format("Captured {}. Next: stoker profile {}", plural(captured.calls, "call"),
                          shell_word(path)));
  for (const Finding& finding : outcome.findings) log::warn(finding.message);
  return outcome;
}

/// A model's name is also a folder's.
std::string model_name_of(const std::string& path) {
  std::string name = std::filesystem::path(path).stem();
  std::ranges::replace_if(
      name, [](unsigned char letter) { return std::isalnum(letter) == 0 && letter != '_'; }, '-');
  return name.empty() || name.starts_with('-') ? "job" : name;
}

Outcome run_profile(const Invocation& invocation) {
  const auto flags = flags_of<ProfileFlags>(invocation.options);
  const OutputFiles outputs({&flags.output, &flags.html}, *flags.force, invocation.operands);
  const capture::OpenedTrace trace(invocation.operands, flags.data_dir.optional());
  const capture::Survey survey = capture::survey(trace.path());
  require_calls(survey, invocation.operands[0]);
  if (const double job_s = static_cast<double>(survey.end.duration_ns) / 1e9;
      flags.step.optional().value_or(0) > job_s)
    flags.step.refuse(
        fmt::format("is {}, but the whole job took {}.", format_seconds(*flags.step), format_seconds(job_s)),
        "Give its unit, as in 80ms, or capture more steps.");
  const capture::Profile profile =
      capture::profile(trace.path(), survey,
                       {flags.step.optional(), flags.batch_size.optional(), flags.accelerators.optional()});
  if (flags.output.given() && profile.workload.empty())
    flags.output.refuse("has no workload to write: no read of a dataset was seen.",
                        survey.mapped_bytes > 0
                            ? "Reads through mmap cannot be seen. Capture the job with mmap turned off."
                            : "Leave it out to see what the job did. A replay repeats any trace.");
  outputs.write(flags.output, [&] { return workload_yaml(profile, model_name_of(*flags.output)); });
  outputs.write(flags.html, [&] { return profile_page(profile, file_name(invocation.operands[0])); });

  Outcome outcome{.findings = profile.findings,
                  .document = {{"metrics", profile.metrics}},
                  .text = profile_text(profile)};
  if (survey.source == "strace" && !flags.data_dir.given())
    outcome.text += "\nAll but the system's and Python's files count. --data-dir keeps to the job's data.\n";
  if (flags.output.given())
    outcome.text +=
        fmt::format("\nNext: stoker whatif training {} datagen -dd DIR, and then `run` or `search`.\n",
                    shell_word(*flags.output));
  return outcome;
}

}  // namespace

Command capture_command() {
  return {.name = "capture",
          .summary = "Run your own job, and record its file I/O",
          .operands = "COMMAND...",
          .options = CaptureFlags().flags(),
          .examples = "stoker capture -dd /data --output job.trace -- python train.py --epochs 2",
          .run = run_capture,
          .runs_its_operands = true};
}

Command profile_command() {
  return {.name = "profile",
          .summary = "Say what a traced job asks of storage, and make a workload of it",
          .operands = "TRACE...",
          .options = ProfileFlags().flags(),
          .examples =
              "stoker profile job.trace --html job.html\n"
              "stoker profile job.trace --step-time 80ms --batch-size 32 --output job.yaml",
          .run = run_profile};
}

}  // namespace stoker
