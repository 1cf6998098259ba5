// The sentences that pages open with are true of the runs behind them.
#include "reporting/metrics/answer.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <random>

#include "engine/base/text.h"
#include "engine/base/units.h"
#include "engine/record/common_findings.h"
#include "reporting/html/pages.h"
#include "reporting/metrics/hindrance.h"
#include "reporting/metrics/promises.h"
#include "reporting/metrics/search.h"
#include "reporting/submission/report.h"
#include "reporting/text/sentences.h"
#include "tests/support/simulate.h"

namespace stoker {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

Result made(const char* workload, const char* model, Action action, Json settings, Json metrics) {
  Result run = {.metrics = std::move(metrics),
                .run = {.division = Division::whatif,
                        .system = "lab",
                        .workload = workload,
                        .model = model,
                        .action = action,
                        .store = "file",
                        .started = 1.8e9},
                .settings = std::move(settings)};
  run.settings_hash = hash_settings(workload, model, run.settings);
  return run;
}

Json unet3d(double record_bytes = 146'600'628, double step_s = 0.162) {
  return {{"accelerator", "b200"},
          {"dataset", {{"record_length_bytes", record_bytes}}},
          {"reader", {{"batch_size", 7}}},
          {"train", {{"computation_time", step_s}}}};
}

Result twelve_fed(const Json& settings = unet3d(), int first_miss = 13) {
  Result run =
      made("training", "unet3d", Action::search, settings,
           {{"max_accelerators", 12},
            {"limited_by", "bandwidth"},
            {"curve", {{{"load", 12}, {"passed", true}}, {{"load", first_miss}, {"passed", false}}}}});
  run.findings = {{kLimitFound, "The limit is bandwidth."}};
  return run;
}

Result four_at(double au_percent) {
  Result run = made("training", "unet3d", Action::run, unet3d(),
                    {{"au_percent", au_percent},
                     {"au_floor_percent", 90},
                     {"accelerators", 4},
                     {"demand_bytes_per_s", 20.0 * kGiB},
                     {"read_bytes_per_s", au_percent / 5 * kGiB}});
  run.verdict = au_percent < 90 ? Verdict::fail : Verdict::pass;
  return run;
}

Result save_of(double scale) {
  return made("checkpointing", "llama3-8b", Action::run, {{"checkpoint", {{"scale", scale}}}},
              {{"checkpoint_bytes", scale * 100 * kGiB},
               {"write_duration_s", 20 * scale},
               {"read_duration_s", 10 * scale},
               {"training", {{"interval_s", 80}, {"stall_s", 20 * scale}}}});
}

Result offload_saving(double saving_s) {
  return made("kvcache", "llama3.1-8b", Action::run, {{"mode", "returning"}},
              {{"offload",
                {{"first_token_s", {{"count", 9}}},
                 {"load_bytes_per_s", kGiB},
                 {"saving_s", saving_s},
                 {"saving_percent", 50 * saving_s}}}});
}

Result queries(const char* index = "native/DISKANN") {
  return made("vectordb", index, Action::run, {{"num_vectors", 1'000'000}},
              {{"qps", 900}, {"recall", 0.95}, {"latency_s", {{"query", {{"p99", 0.004}}}}}});
}

Result failover() {
  return made(
      "mix", "night", Action::run, {{"duration_s", 60}},
      {{"bytes_per_s", kGiB}, {"events", {{{"phase", "failover"}}}}, {"outage_s", 12}, {"promised", 500}});
}

/// A simulated run, as if real storage had behaved like the model.
Result on_real_storage(const std::string& words, StoreModel model) {
  Result run = simulate(words, std::move(model)).result;
  run.run.store = "file";
  std::erase_if(run.findings, [](const Finding& finding) { return finding.is(kStorageNotReal); });
  return run;
}

std::vector<Result> one_of_each_kind() {
  using namespace std::chrono_literals;
  return {
      twelve_fed(),
      four_at(95),
      save_of(1),
      offload_saving(1),
      queries(),
      failover(),
      made("modelload", "custom", Action::run, {{"weights", {{"size", kGiB}}}},
           {{"model_bytes", kGiB}, {"ready_s", 2}, {"read_bytes_per_s", 0.5 * kGiB}}),
      made("scratch", "mixed", Action::run, {{"duration", 60}},
           {{"write_bytes_per_s", kGiB}, {"sustained_write_bytes_per_s", kGiB}, {"write_bytes", 60 * kGiB}}),
      on_real_storage("whatif io run --size=64MiB --duration=0.1 --depth=4", {.read_time = 1ms})};
}

std::string page_of(std::vector<Result> runs) { return html::report_page(Report(std::move(runs))); }

TEST(Answer, ASearchSaysHowManyAreFedAndWhyNoMore) {
  const Answer answer = answer_of(twelve_fed());
  EXPECT_EQ(answer.question, "How many B200s can this storage feed while they train UNet3D?");
  EXPECT_EQ(answer.text, "This storage feeds 12 B200s of UNet3D. The 13th is short of bandwidth.");
  // Three hosts add three at a time, so the 13th was never tried.
  EXPECT_THAT(answer_of(twelve_fed(unet3d(), 15)).text, HasSubstr("With 15, they are short of bandwidth."));
}

TEST(Answer, ASearchThatFoundNoLimitSaysAtLeast) {
  Result run = twelve_fed();
  run.metrics["limited_by"] = "dataset";
  run.findings = {{kLimitNotReached, ""}};
  EXPECT_EQ(answer_of(run).text,
            "This storage feeds at least 12 B200s of UNet3D. The dataset was too small to try more.");
  run.metrics["limited_by"] = "client";
  run.findings = {{kLimitFound, ""}, {kClientLimited, ""}};
  EXPECT_EQ(answer_of(run).text,
            "This storage feeds at least 12 B200s of UNet3D. The client, not the storage, was the limit.");
}

TEST(Answer, ALighterLoadDoesNotGetTheAcceleratorsName) {
  const Answer scaled = answer_of(twelve_fed(unet3d(65'536)));
  EXPECT_THAT(scaled.text,
              AllOf(StartsWith("Unknown at full size. In a scaled-down run"), Not(HasSubstr("B200"))));
  EXPECT_EQ(scaled.brief, "");
  const Answer slowed = answer_of(twelve_fed(unet3d(146'600'628, 5)));
  EXPECT_THAT(slowed.question + slowed.text + slowed.brief,
              AllOf(HasSubstr("12 accelerators of a modified UNet3D"), Not(HasSubstr("B200"))));
}

TEST(Answer, ARunSaysYesOrNo) {
  EXPECT_EQ(answer_of(four_at(95)).text,
            "Yes. This storage keeps 4 B200s of UNet3D busy 95.0% of the time, where 90% is needed.");
  EXPECT_EQ(answer_of(four_at(50)).text,
            "No. This storage keeps 4 B200s of UNet3D busy 50.0% of the time, but 90% is needed. The demand "
            "was 20.0 GiB/s, and it delivered 10.0 GiB/s.");
  EXPECT_EQ(answer_of(four_at(50)).brief, "");
}

TEST(Answer, AScaledSaveIsAProjection) {
  EXPECT_EQ(answer_of(save_of(1)).text,
            "Each save (100 GiB) stalls training for 20.0 s, or 20.0% of its time with one every 80.0 s. A "
            "restore takes 10.0 s.");
  EXPECT_EQ(answer_of(save_of(1)).projected, "");
  const Answer scaled = answer_of(save_of(0.01));
  EXPECT_THAT(scaled.text, StartsWith("Projected from a scaled-down run, each save (100 GiB) would stall "
                                      "training for about 20.0 s"));
  EXPECT_NE(scaled.projected, "");
}

TEST(Answer, OffloadPaysOnlyIfItIsFasterAndKeepsUp) {
  EXPECT_THAT(answer_of(offload_saving(1)).text, AllOf(StartsWith("Yes."), HasSubstr("by 1.00 s (50.0%)")));
  EXPECT_THAT(answer_of(offload_saving(1)).predicted, HasSubstr("compute"));
  Result slower = offload_saving(-1);
  EXPECT_THAT(answer_of(slower).text, StartsWith("No."));
  slower.findings = {{kClientLimited, ""}};
  EXPECT_THAT(answer_of(slower).text, StartsWith("Undecided."));
  Result behind = offload_saving(1);
  behind.findings = {Finding::named("storage_behind_trace", "")};
  EXPECT_THAT(answer_of(behind).text, StartsWith("Not at this load"));
}

TEST(Answer, QueriesComeWithTheirRecallUnlessMemoryServedThem) {
  EXPECT_THAT(answer_of(queries()).text,
              HasSubstr("900 queries a second over 1,000,000 vectors, at a recall of 0.950"));
  Result in_memory = queries("native/HNSW");
  in_memory.findings = {Finding::named("searched_in_memory", "")};
  EXPECT_THAT(answer_of(in_memory).text, StartsWith("Unknown: HNSW is searched in memory"));
}

TEST(Answer, FourReadsInFlightOfAMillisecondEachAre4000Iops) {
  EXPECT_THAT(answer_of(one_of_each_kind().back()).text,
              StartsWith("At a queue depth of 4, this storage serves 4,000 IOPS"));
}

TEST(Answer, LostDataIsToldWhateverElseIsInDoubt) {
  Result run = failover();
  EXPECT_EQ(answer_of(run).text,
            "The longest outage lasted 12.0 s. Of 500 acknowledged writes read back, none was lost.");
  run.verdict = Verdict::fail;
  run.findings = {{kDataLost, ""}, {kCacheServed, ""}};
  EXPECT_THAT(answer_of(run).text, StartsWith("This storage lost data"));
}

TEST(Answer, NoWorkloadSaysAnythingOfStorageThatWasNotMeasured) {
  for (const Result& sound : one_of_each_kind()) {
    EXPECT_THAT(answer_of(sound).text, AllOf(Not(HasSubstr("nknown")), testing::ContainsRegex("[0-9]")));
    std::vector<Result> spoilt(3, sound);
    spoilt[0].run.store = "null";
    spoilt[1].verdict = Verdict::invalid;
    spoilt[2].verdict = Verdict::error;
    spoilt[2].metrics = Json::object();
    for (const FindingKind* kind : finding_kinds()) {
      if (kind->effect == Effect::voids) spoilt.emplace_back(sound).findings = {{*kind, ""}};
    }
    for (const Result& run : spoilt) {
      const Answer answer = answer_of(run);
      EXPECT_THAT(answer.text, AllOf(StartsWith("Unknown: "), Not(testing::ContainsRegex("[0-9]"))));
      EXPECT_EQ(answer.brief + answer.predicted + answer.projected, "") << run.run.workload;
    }
  }
}

TEST(Answer, EveryWorkloadWordsABoundAsOne) {
  for (Result run : one_of_each_kind()) {
    run.findings.emplace_back(kClientLimited, "");
    const Answer answer = answer_of(run);
    EXPECT_THAT(answer.text, testing::ContainsRegex("at (least|most) ")) << run.run.workload;
    EXPECT_THAT(answer.caveats, Contains(HasSubstr("held the run back")));
  }
}

TEST(Answer, TheCommandsThatSharpenItAreUnderstood) {
  size_t commands = 0;
  for (const Result& run : one_of_each_kind()) {
    for (const std::string& command : split(answer_of(run).sharper, "&")) {
      ASSERT_THAT(command, AllOf(StartsWith("stoker "), HasSubstr(kFolderWord)));
      EXPECT_EQ(request_of(command.substr(command.find(' ') + 1)).workload, run.run.workload);
      ++commands;
    }
  }
  EXPECT_EQ(commands, 10U);
}

TEST(Answer, TitlesAreWords) {
  EXPECT_EQ(plain_settings(", context_tokens=none duration_s=25"),
            ", default context tokens, duration 25.0 s");
  EXPECT_EQ(plain_title(save_of(0.01)), "Checkpoints of llama3-8b (scaled to 0.01)");
  EXPECT_EQ(ordinal(1) + ordinal(2) + ordinal(3) + ordinal(11) + ordinal(113) + ordinal(22),
            "1st2nd3rd11th113th22nd");
}

TEST(Page, KeepsWhatHappenedAndDropsAdviceAboutFlags) {
  EXPECT_EQ(without_flag_advice("It rose. Raise --max-depth. So it is a bound."),
            "It rose. So it is a bound.");
  EXPECT_EQ(without_flag_advice("It waits. It has more to give; raise reader.read_threads."),
            "It waits. It has more to give.");
  EXPECT_EQ(without_flag_advice("--json has the rest."), "");
  EXPECT_EQ(without_flag_advice("It ran. It took 3 -- or 4 -- tries."),
            "It ran. It took 3 -- or 4 -- tries.");
  Result run = twelve_fed();
  run.findings = {{kLimitNotReached, "No more could be tried. Raise --max-accelerators."}};
  EXPECT_THAT(page_of({run}), AllOf(HasSubstr("No more could be tried."), Not(HasSubstr("--max"))));
}

TEST(Page, GivesTheAnswerThenItsBasisThenTheFigures) {
  const std::string page = page_of({four_at(95)});
  size_t at = page.find("<body>");
  for (const char* part :
       {"<h1>Can this storage feed 4 B200s training UNet3D?", "Yes. This storage", "What it ran on",
        "What was assumed", "Projected", "<b>AU</b>: accelerator utilization", "In detail"}) {
    at = page.find(part, at);
    ASSERT_NE(at, std::string::npos) << part;
  }
}

TEST(Page, SumsUpASystemFromItsSoundRunsInAnyOrder) {
  Result cached = queries();
  cached.findings = {{kCacheServed, ""}};
  Result metered = save_of(1);
  metered.metrics["power"] = {{"mean_watts", 400}};
  std::vector<Result> runs = {twelve_fed(), twelve_fed(unet3d(65'536)), four_at(95), metered, save_of(0.01),
                              cached};
  std::mt19937 random(1);
  for (int round = 0; round < 8; ++round) {
    std::ranges::shuffle(runs, random);
    for (size_t i = 0; i < runs.size(); ++i) runs[i].run.started = 1.8e9 + 1000.0 * static_cast<double>(i);
    EXPECT_THAT(
        page_of(runs),
        AllOf(HasSubstr("It feeds 12 B200s of UNet3D and stalls training for 20.0 s at each checkpoint of "
                        "llama3-8b (100 GiB). Of the 3 answers below, 1 is unknown."),
              HasSubstr("It drew 400 W"), HasSubstr("First-token saving, latency knee and failover.")));
  }
}

TEST(Page, ASummaryOfScaledRunsGivesWhatTheyMeasured) {
  Result saved = save_of(0.01);
  saved.metrics["write_bytes_per_s"] = 5 * kGiB;
  EXPECT_THAT(page_of({twelve_fed(unet3d(65'536)), saved}),
              HasSubstr("On scaled-down loads, it fed 12 accelerators of a smaller UNet3D and saved "
                        "checkpoints at 5.00 GiB/s; full size may differ."));
  saved.findings = {{kCacheServed, ""}};
  EXPECT_THAT(page_of({twelve_fed(unet3d(65'536)), saved}), Not(HasSubstr("saved checkpoints at")));
}

TEST(Page, ASummaryDoesNotHideANewerFailure) {
  Result failed = four_at(50);
  failed.run.started += 1000;
  const std::string page = page_of({twelve_fed(), failed});
  EXPECT_THAT(page.substr(0, page.find("The runs")),
              AllOf(HasSubstr("1 falls short of its goal"), HasSubstr("No. This storage keeps 4"),
                    HasSubstr("The badge is the worst run")));
}

TEST(Page, ASummaryOpensWithLostData) {
  Result lost = failover();
  lost.verdict = Verdict::fail;
  lost.findings = {{kDataLost, ""}};
  EXPECT_THAT(page_of({twelve_fed(), lost}),
              HasSubstr("This storage lost data that it had acknowledged. It feeds 12 B200s"));
}

TEST(Answer, AnEventThatChangedNothingProvesNothing) {
  Result run = failover();
  run.findings = {Finding::named("event_had_no_effect", "")};
  EXPECT_THAT(answer_of(run).text, HasSubstr("it may have missed this storage"));
}

TEST(Page, TwoSystemsGetADecision) {
  std::vector<Result> runs;
  for (int night = 0; night < 6; ++night) {
    Result& run = runs.emplace_back(save_of(0.01));
    run.run.system = night % 2 == 0 ? "slow" : "fast";
    run.run.started += 86'400 * night;
    run.metrics["write_bytes_per_s"] = (night % 2 + 1) * 1e9 + night * 1e6;
  }
  EXPECT_THAT(page_of(runs), AllOf(HasSubstr("<h1>Which is the better storage, fast or slow?"),
                                   HasSubstr("fast is ahead of slow. That rests on scaled-down runs"),
                                   HasSubstr("times the save rate")));
}

}  // namespace
}  // namespace stoker
