#include "reporting/metrics/qualifiers.h"

#include <random>

#include "engine/base/text.h"
#include "engine/base/units.h"
#include "reporting/catalog/catalog.h"
#include "reporting/catalog/tree_path.h"
#include "reporting/html/pages.h"
#include "reporting/metrics/describe.h"
#include "reporting/metrics/shown_metrics.h"
#include "reporting/submission/report.h"
#include "tests/reporting/submission/sample_tree.h"
#include "tests/support/support.h"
#include "workloads/training/report/score.h"

namespace stoker {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

Result whatif_run(const char* workload, const char* model, Json settings, Json metrics) {
  return {.metrics = std::move(metrics),
          .run = {.division = Division::whatif,
                  .organization = "Acme",
                  .system = "lab",
                  .workload = workload,
                  .model = model,
                  .action = Action::run,
                  .store = "file",
                  .started = 1.8e9,
                  .elapsed_s = 10,
                  .command = {"whatif", workload, model, "run"}},
          .settings = std::move(settings)};
}

/// A save of llama3-70b that took 2.12 s, on so many of its 64 processes.
Result save_of_70b(double scale, int processes = 64) {
  Result run = whatif_run(
      "checkpointing", "llama3-70b",
      {{"model", {{"parallelism", {{"tensor", 8}, {"pipeline", 1}, {"zero_stage", 3}, {"data", 8}}}}},
       {"checkpoint", {{"mode", processes < 64 ? "subset" : "default"}, {"scale", scale}}}},
      {{"write_bytes_per_s", 0.5 * kGiB}, {"write_duration_s", 2.12}, {"training", {{"interval_s", 1800}}}});
  run.tunables = {{"num_processes", processes}};
  return run;
}
const Json kSaveSummary = {
    {"num_accelerators", 64},
    {"metric",
     {{"save_checkpoint_io_mean_GB_per_second", 0.5}, {"save_checkpoint_duration_mean_seconds", 2.12}}}};

Result kv_run(const char* mode, const char* model, double scale) {
  const Json option = {{"model", model}, {"num_users", 200}, {"cpu_mem_gb", 0}};
  return whatif_run(
      "kvcache", model, {{"mode", mode}, {"options", {{"1", option}}}, {"duration_s", 300}, {"scale", scale}},
      {{"options", {{"1", {{"model", model}, {"tokens_per_s", 54'321}, {"read_bytes_per_s", 2.0 * kGiB}}}}}});
}
const Json kKvSummary = {{"options", {{"1", {{"aggregated_avg_throughput_tokens_per_sec", 54'321}}}}}};
constexpr const char* kTokensColumn = "KVCache - llama3.1-8b Storage Only - Throughput (tok/s)";

/// Runs saved one after another, each as the last one ends.
class SavedRuns {
 public:
  void add(Result run, const Json& summary = Json::object(), double gap_s = 1) {
    run.run.started = clock_ += run.run.elapsed_s + gap_s;
    run.settings_hash = hash_settings(run.run.workload, run.run.model, run.settings);
    save_run(make_run_folder(tree_.root(), run.run), {.run = run.run}, run,
             {{kSummaryFile, dump_json(summary)}});
  }
  Report report() const { return Report(load_runs({tree_.root()})); }
  Json row() const { return report_json(report())["rows"].at(0); }
  std::vector<std::string> csv_lines() const { return split(report_csv(report()), "\n"); }

  std::vector<std::string> forms_for_people() const {
    const Report all = report();
    return {report_text(all, true), report_text(all, false), report_markdown(all), report_csv(all),
            html::report_page(all)};
  }

 private:
  SampleTree tree_;
  double clock_ = 1.8e9;
};

TEST(Qualifiers, AScaledSaveGivesItsTimeOnlyAsAProjection) {
  SavedRuns runs;
  runs.add(save_of_70b(0.001), kSaveSummary);
  for (const std::string& form : runs.forms_for_people()) {
    EXPECT_THAT(form, AllOf(HasSubstr("scaled to 0.001"), HasSubstr("projected to full size"),
                            HasSubstr(format_seconds(2120)), Not(HasSubstr("2.12"))));
  }
  const Json row = runs.row();
  EXPECT_EQ(row["metrics"]["write_duration_s"], 2.12);
  EXPECT_DOUBLE_EQ(number_at(row, "projected.write_duration_s"), 2120);
  EXPECT_TRUE(row["columns"]["Checkpointing - Write Duration (secs)"].is_null());
  EXPECT_TRUE(row["columns"]["Checkpointing - Checkpoint Mode"].is_null());
  EXPECT_EQ(row["qualifiers"][0]["kind"], "scaled");
  // 2,120 s of stall for each 1,800 s of training.
  EXPECT_THAT(describe_result(save_of_70b(0.001)), HasSubstr("54.1% of training"));
}

TEST(Qualifiers, APageSaysTheScaleInItsTitleAndIsNotGreen) {
  SavedRuns runs;
  runs.add(save_of_70b(0.001), kSaveSummary);
  EXPECT_THAT(html::report_page(runs.report()),
              AllOf(HasSubstr("<title>Checkpoints of llama3-70b (scaled to 0.001)"),
                    HasSubstr("answer\">Projected from a scaled-down run"), Not(HasSubstr("badge good")),
                    HasSubstr("from a run at 0.001 of full size")));
}

TEST(Qualifiers, AWholeSaveHasNoneAndFillsTheColumns) {
  SavedRuns runs;
  runs.add(save_of_70b(1), kSaveSummary);
  const Json row = runs.row();
  EXPECT_EQ(row["qualifiers"], Json::array());
  EXPECT_EQ(row["projected"], Json::object());
  EXPECT_EQ(row["columns"]["Checkpointing - Write Duration (secs)"], 2.12);
  for (const std::string& form : runs.forms_for_people()) EXPECT_THAT(form, Not(HasSubstr("projected")));
}

TEST(Qualifiers, ASubsetIsProjectedByItsShareOfTheBytes) {
  EXPECT_THAT(headline_of(save_of_70b(1, 8)), StartsWith("subset, 8 of 64 processes: "));
  EXPECT_DOUBLE_EQ(number_at(qualifying_keys(save_of_70b(0.5, 8)), "projected.write_duration_s"), 2.12 * 16);

  // Under ZeRO 1 the first of two copies saves all 2 bytes of a weight, and half of the optimizer's 12.
  Result run = save_of_70b(1, 8);
  run.settings["model"] = {{"model_datatype", "fp16"},
                           {"optimizer_datatype", "fp32"},
                           {"parallelism", {{"tensor", 8}, {"pipeline", 1}, {"zero_stage", 1}, {"data", 2}}}};
  EXPECT_DOUBLE_EQ(share_of_full_size(run), 8.0 / 14);
}

TEST(Qualifiers, ScaledTokensAreNeverShown) {
  SavedRuns runs;
  runs.add(kv_run("reference", "llama3.1-8b", 0.01), kKvSummary);
  for (const std::string& form : runs.forms_for_people()) {
    EXPECT_THAT(form, AllOf(HasSubstr("scaled to 0.01"), HasSubstr("2.00 GiB/s"), Not(HasSubstr("54,321")),
                            Not(HasSubstr("54321"))));
  }
  EXPECT_EQ(number_at(runs.row(), "metrics.options.1.tokens_per_s"), 54'321);
}

TEST(Qualifiers, OnlyTheReferencesLoadFillsItsColumns) {
  const auto tokens_of = [](const Result& run) {
    SavedRuns runs;
    runs.add(run, kKvSummary);
    return runs.row()["columns"][kTokensColumn];
  };
  const Result reference = kv_run("reference", "llama3.1-8b", 1);
  EXPECT_EQ(tokens_of(reference), 54'321);
  const std::pair<const char*, Json> changes[] = {
      {"mode", "serving"},         {"scale", 0.5},
      {"duration_s", 30},          {"rag_documents", 10},
      {"generation_mode", "fast"}, {"options.1.model", "qwen3-32b"},
      {"options.1.num_users", 50}, {"options.1.cpu_mem_gb", 4},
      {"options.1.gpu_mem_gb", 1}, {"load.decode.tokens_per_read", 1}};
  for (const auto& [key, value] : changes) {
    Result run = reference;
    slot_at(run.settings, key) = value;
    EXPECT_TRUE(tokens_of(run).is_null()) << key;
  }
}

TEST(Qualifiers, AServingRunIsNamedAfterWhatRan) {
  SavedRuns runs;
  runs.add(kv_run("serving", "llama3.1-70b-instruct", 1), kKvSummary);
  for (const std::string& form : runs.forms_for_people()) {
    EXPECT_THAT(form.substr(form.find('\n')),
                AllOf(HasSubstr("llama3.1-70b-instruct serving"), HasSubstr("200 users"), HasSubstr("54,321"),
                      Not(HasSubstr("Storage Only"))));
  }
}

TEST(Qualifiers, ShrunkenRecordsGiveTheDemandThatWasLeftOut) {
  const Result run = whatif_run("training", "retinanet",
                                {{"accelerator", "b200"},
                                 {"dataset", {{"record_length_bytes", 32'295.7}}},
                                 {"reader", {{"batch_size", 24}}},
                                 {"train", {{"computation_time", 0.04755}}}},
                                {{"au_percent", 99}});
  EXPECT_EQ(size_label(run), "scaled to 0.1");
  EXPECT_THAT(qualifying_sentences(run).at(0), HasSubstr("asks for 15.5 MiB/s, not 155 MiB/s"));
}

TEST(Qualifiers, AModelLoadsScaleIsFoundFromItsWeightsOrItsPlan) {
  Result run =
      whatif_run("modelload", "llama3-8b-fp16", {{"weights", {{"size", 16e6}}}}, {{"ready_s", 0.02}});
  EXPECT_DOUBLE_EQ(number_at(qualifying_keys(run), "projected.ready_s"), 20);
  run.run.model = "custom";
  EXPECT_FALSE(is_reduced(run));
  run.facts = {{"Weights", "15.3 MiB in 4 shards, at scale 5e-05; written first"}};
  EXPECT_EQ(size_label(run), "scaled to 0.00005");
}

TEST(Qualifiers, TheCsvHasEverySearchAndEveryWorkloadOfAMix) {
  SavedRuns runs;
  for (const int most : {3, 7}) {
    Result search = whatif_run("training", "unet3d", Json::object(), {{"max_accelerators", most}});
    search.run.action = Action::search;
    runs.add(search);
  }
  const auto member = [](const Result& run) {
    return Json{{"workload", run.run.workload}, {"model", run.run.model}, {"settings", run.settings}};
  };
  runs.add(whatif_run(
      "mix", "pair",
      {{"workloads",
        {{"saves", member(save_of_70b(0.01))}, {"chat", member(kv_run("serving", "tiny-1b", 1))}}}},
      {{"bytes_per_s", 900},
       {"workloads",
        {{"saves", {{"workload", "checkpointing"}, {"together", {{"bytes_per_s", 600}}}}},
         {"chat", {{"workload", "kvcache"}, {"together", {{"work_per_s", 42}}}}}}}}));
  EXPECT_THAT(
      runs.csv_lines(),
      testing::ElementsAre(
          HasSubstr("Limit - Value"), AllOf(HasSubstr("saves scaled to 0.01: pair"), HasSubstr(",900")),
          AllOf(HasSubstr("scaled to 0.01: checkpointing llama3-70b"), HasSubstr(",600")),
          AllOf(HasSubstr("kvcache tiny-1b serving"), HasSubstr("work_per_s,42"), Not(HasSubstr("scaled"))),
          HasSubstr("max_accelerators,3"), HasSubstr("max_accelerators,7")));
}

Result loop_that(Verdict verdict) {
  Result run = whatif_run("training", "unet3d", Json::object(), {{"au_floor_percent", 90}});
  run.verdict = verdict;
  if (verdict == Verdict::fail) run.findings = {{kAuBelowFloor, "AU is 40.0%, under the floor."}};
  return run;
}

TEST(Loops, OneThatFailedIsNeverHiddenByLaterOnes) {
  std::mt19937 random(17);
  for (int round = 0; round < 8; ++round) {
    SavedRuns runs;
    const size_t loops = 2 + random() % 7;
    const size_t failed = random() % (loops - 1);
    for (size_t loop = 0; loop < loops; ++loop)
      runs.add(loop_that(loop == failed ? Verdict::fail : Verdict::pass));
    const Json row = runs.row();
    EXPECT_EQ(row["verdict"], "fail");
    EXPECT_EQ(row["reported_verdicts"].at(failed), "fail");
    for (const std::string& form : runs.forms_for_people()) {
      EXPECT_THAT(form, AllOf(HasSubstr("1 of its " + std::to_string(loops) + " runs did not pass"),
                              HasSubstr("AU is 40.0%"), Not(HasSubstr("au_below_floor"))));
    }
    EXPECT_THAT(html::report_page(runs.report()), HasSubstr("<header class=\"bad\">"));
  }
}

TEST(Loops, ALaterDaysPassStandsAndCountsTheOlderFailure) {
  SavedRuns runs;
  runs.add(loop_that(Verdict::fail));
  runs.add(loop_that(Verdict::pass), Json::object(), 86'400);
  EXPECT_EQ(runs.row()["verdict"], "pass");
  EXPECT_EQ(runs.row()["older_failures"], 1);
  for (const std::string& form : runs.forms_for_people())
    EXPECT_THAT(form, HasSubstr("1 older run, of which 1 did not pass"));
}

TEST(Loops, ARunThatBrokeIsNotHeldAgainstTheNextCommand) {
  SavedRuns runs;
  runs.add(loop_that(Verdict::error));
  runs.add(loop_that(Verdict::pass));
  EXPECT_EQ(runs.row()["verdict"], "pass");
}

}  // namespace
}  // namespace stoker
