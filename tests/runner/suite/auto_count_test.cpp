#include <fmt/core.h>

#include "runner/suite/export.h"
#include "tests/runner/suite/simulated_site.h"
#include "tests/support/memory_folder.h"
#include "tests/support/support.h"

namespace stoker::suite {
namespace {

using testing::AllOf;
using testing::HasSubstr;

/// Plans for real. A search finds 20 accelerators, and predicts what the test says for the reference.
class PredictingLauncher : public SimulatedLauncher {
 public:
  Result run(const Request& request) override {
    const std::string count = request.options[std::string("--num-accelerators")].text_or("");
    ran.push_back(fmt::format("{} {} {}", request.division, request.action, count));
    Result result = {.run = plan(request).run};
    result.metrics = {{"max_accelerators", 20}, {"official", {{"max_accelerators", predicted}}}};
    if (is_cached && request.action == Action::search) {
      result.run.store = default_store().word;
      result.verdict = Verdict::invalid;
      result.findings = {Finding::named("cache_served", "Memory answered.")};
    }
    return result;
  }

  int predicted = 13;
  bool is_cached = false;
  std::vector<std::string> ran;
};

class AutoCount : public testing::Test {
 protected:
  Suite suite(const std::string& more = "") {
    return closed_suite(folder_.path(),
                        "hosts: [a, b]\nclient_host_memory_in_gb: 64\nworkloads:\n"
                        "  - {workload: training, model: unet3d, num_accelerators: auto" +
                            more + "}\n");
  }

  TemporaryFolder folder_{memory_folder()};
  PredictingLauncher launcher_;
};

TEST_F(AutoCount, SizesByThePredictionWithAsManyOnEachHost) {
  const SuiteOutcome outcome = run_suite(suite(", max_accelerators: 40, probe_time: 5"), {}, launcher_);
  EXPECT_EQ(outcome.counts.at("training/unet3d"), 12);
  std::vector<std::string> expected = {"whatif datagen 2", "whatif search ", "closed datasize 12",
                                       "closed datagen 12"};
  expected.resize(10, "closed run 12");
  EXPECT_EQ(launcher_.ran, expected);
}

TEST_F(AutoCount, IsSearchedForOnceAndThenExported) {
  EXPECT_THAT(refusal_of([&] { export_suite(suite(), {}); }), HasSubstr("--search-only"));
  run_suite(suite(), {.searches_only = true}, launcher_);
  EXPECT_EQ(launcher_.ran.size(), 2);
  // 500 steps of 7 files on 12 accelerators.
  EXPECT_THAT(export_suite(suite(), {}).script,
              AllOf(HasSubstr("--num-accelerators 12 "), HasSubstr("dataset.num_files_train=42000\n")));

  launcher_.ran.clear();
  run_suite(suite(), {}, launcher_);
  EXPECT_EQ(launcher_.ran.front(), "closed datasize 12");
  EXPECT_THAT(refusal_of([&] { export_suite(suite(", params: {reader.read_threads: 9}"), {}); }),
              HasSubstr("no search has found it"));
}

TEST_F(AutoCount, StopsTheEntryIfNoCountWouldPass) {
  launcher_.predicted = 1;
  const SuiteOutcome outcome = run_suite(suite(), {}, launcher_);
  EXPECT_EQ(outcome.verdict, Verdict::refused);
  EXPECT_THAT(outcome.findings.at(0).message, HasSubstr("pass with 1 accelerator, and the hosts need 2"));
  EXPECT_EQ(launcher_.ran.size(), 2);
}

TEST_F(AutoCount, IsNotTakenFromASearchThatACacheServed) {
  launcher_.is_cached = true;
  Suite whatif = suite();
  whatif.division = Division::whatif;
  const SuiteOutcome outcome = run_suite(whatif, {.searches_only = true}, launcher_);
  EXPECT_THAT(outcome.findings.at(0).message, HasSubstr("a cache served the search"));
  EXPECT_TRUE(outcome.counts.empty());
}

}  // namespace
}  // namespace stoker::suite
