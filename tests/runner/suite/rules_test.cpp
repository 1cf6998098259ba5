#include <filesystem>
#include <functional>
#include <set>

#include "engine/base/text.h"
#include "reporting/catalog/tree_path.h"
#include "reporting/metrics/assess.h"
#include "reporting/submission/tree_index.h"
#include "tests/runner/suite/full_size.h"
#include "tests/runner/suite/simulated_site.h"
#include "tests/support/memory_folder.h"
#include "tests/support/support.h"

namespace stoker::suite {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

using Steps = std::vector<Evidence>;
using StepsEdit = std::function<void(Steps&)>;
/// Gets `<division>/<org>` and the last run's folder.
using FilesEdit = std::function<void(const std::string&, const std::string&)>;

/// One way to break one rule and no other.
struct Breach {
  std::string rule;
  std::string workload;
  StepsEdit edit_steps;
  FilesEdit edit_files;
};

Validation validate_with(const Breach& breach) {
  Steps steps = sound_evidence(breach.workload);
  if (breach.edit_steps) breach.edit_steps(steps);
  const TemporaryFolder results(memory_folder());
  std::string last_run;
  for (const Evidence& evidence : steps) {
    const Result result = assess(evidence);
    std::vector<SavedFile> files = companion_files(evidence, result);
    std::erase_if(files, [](const SavedFile& file) { return file.name != kSummaryFile; });
    last_run = make_run_folder(results.path(), evidence.run);
    save_run(last_run, evidence, result, files);
  }
  const std::string tree = results / (name_of(steps[0].run.division) + "/Acme");
  make_folders(tree + "/systems");
  write_file(tree + "/systems/lab.yaml", kLabDescription);
  write_file(tree + "/systems/lab.pdf", "%PDF-1.3");
  update_tree_index(tree);
  if (breach.edit_files) breach.edit_files(tree, last_run);
  return validate_tree(results.path());
}

StepsEdit each_step(const std::function<void(Evidence&)>& edit) {
  return [edit](Steps& steps) { std::ranges::for_each(steps, edit); };
}

StepsEdit last_step(const std::function<void(Evidence&)>& edit) {
  return [edit](Steps& steps) { edit(steps.back()); };
}

/// Sets the value at a JSON pointer into every step's plan.
StepsEdit in_plan(const std::string& pointer, const Json& value, Division division = Division::closed) {
  return each_step([=](Evidence& evidence) {
    Json plan = evidence.plan;
    plan[Json::json_pointer(pointer)] = value;
    evidence.plan = plan.get<Plan>();
    evidence.run.division = division;
  });
}

StepsEdit without_step(long index) {
  return [index](Steps& steps) { steps.erase(steps.begin() + index); };
}

StepsEdit repeating_last() {
  return [](Steps& steps) {
    steps.push_back(steps.back());
    steps.back().run.started += steps.back().run.elapsed_s + 1;
  };
}

StepsEdit sharing_file_system() {
  return last_step([](Evidence& evidence) { evidence.run.shares_results_file_system = true; });
}

FilesEdit replacing_set_results() {
  return
      [](auto&, const std::string& run) { write_file(join_path(parent_path(run), kSetResultsFile), "{}"); };
}

StepsEdit on_two_hosts(uint64_t first, uint64_t second) {
  return last_step([=](Evidence& evidence) {
    evidence.plan.hosts.push_back({.name = "second"});
    evidence.plan.units = {first, second};
  });
}

void copy_folder(const std::string& from, const std::string& to) {
  make_folders(to);
  std::filesystem::copy(from, to, std::filesystem::copy_options::recursive);
}

std::vector<Breach> general_breaches() {
  const std::string workload = "checkpointing";
  return {
      {"2.1",
       workload,
       {},
       [](const std::string& tree, auto&) { write_file(tree + "/results/notes.txt", ""); }},
      {"2.1.6",
       workload,
       {},
       [](const std::string& tree, auto&) { write_file(tree + "/submission.yaml", "runs: []"); }},
      {"2.1.7",
       workload,
       {},
       [](const std::string& tree, auto&) { std::filesystem::remove(tree + "/systems/lab.pdf"); }},
      {"2.1.9", "vectordb",
       last_step([](Evidence& evidence) { evidence.ranks[0].inventory["kernel"] = "6.2"; })},
      {"files", workload, {}, [](auto&, const std::string& run) { write_file(run + "/notes.txt", ""); }},
      {"copies",
       workload,
       {},
       [](auto&, const std::string& run) { copy_folder(run, parent_path(run) + "/20990101_000000"); }},
      {"scores",
       workload,
       {},
       [](auto&, const std::string& run) {
         // Saved afresh, so that the checksums agree.
         Result result = load_result(run);
         result.metrics["write_bytes_per_s"] = 1e12;
         save_run(run, load_evidence(run), result, {{kSummaryFile, read_file(join_path(run, kSummaryFile))}});
       }},
      {"finished", workload,
       last_step([](Evidence& evidence) { evidence.ranks[0].error = "the disk failed"; })},
      {"real", workload, last_step([](Evidence& evidence) { evidence.run.store = "null"; })},
      {"measured", "training",
       last_step([](Evidence& evidence) { evidence.ranks[0].phases[0].counter = "memory"; })},
  };
}

void slow_down_training(Evidence& evidence) {
  for (Json& epoch : evidence.ranks[0].workload["epochs"]) epoch[0]["data_wait_s"] = 100;
}

std::vector<Breach> training_breaches() {
  const std::string workload = "training";
  const auto sized = [](size_t step, int files) {
    return [=](Steps& steps) { steps[step].plan.tunables["num_files_train"] = files; };
  };
  const auto reading = [](int files) {
    return last_step([=](Evidence& evidence) { evidence.plan.sizing["num_files_train"] = files; });
  };
  return {
      {"2.1.11", workload, in_plan("/settings/accelerator", "h100")},
      {"2.1.13", workload,
       [](Steps& steps) {
         steps.insert(steps.begin(), Evidence(steps[1]));
         steps[0].run.started -= 1000;
       }},
      {"2.1.16", workload, {}, replacing_set_results()},
      {"2.1.17", workload, repeating_last()},
      {"2.1.17", workload,
       last_step([](Evidence& evidence) { evidence.plan.tunables["reader"]["read_threads"] = 9; })},
      {"2.1.18", workload,
       last_step([](Evidence& evidence) { evidence.run.started += evidence.run.elapsed_s; })},
      {"3.1.1", workload, without_step(0)},
      {"3.1.2", workload, reading(3499)},
      {"3.1.2", workload, in_plan("/hosts/0/memory_bytes", kTiB)},
      {"3.2.1", workload, sized(1, 3499)},
      {"3.3.1", workload, sized(0, 3501)},
      {"3.3.2", workload, last_step(slow_down_training)},
      {"3.3.5", workload, in_plan("/folders/1", {"/elsewhere"})},
      {"3.3.6", workload, on_two_hosts(2, 1)},
      {"3.4.1", workload, in_plan("/folders/0/1", "/second")},
      {"3.4.2", workload, sharing_file_system()},
      {"3.6.2", workload, in_plan("/changed/0", "dataset.format")},
      {"3.6.3", workload, in_plan("/changed/0", "train.epochs", Division::open)},
  };
}

void leave_cache_full(Evidence& evidence) {
  evidence.plan.hosts[0].memory_bytes = 2 * kTiB;
  for (Phase& phase : evidence.ranks[0].phases) phase.cache_method = "none";
  for (Json& load : evidence.ranks[0].workload["loads"]) load["cache_method"] = "none";
}

std::vector<Breach> checkpoint_breaches() {
  const std::string workload = "checkpointing";
  const StepsEdit as_subset = [](Steps& steps) {
    in_plan("/settings/checkpoint/mode", "subset")(steps);
    in_plan("/settings/model/parallelism/data", 16)(steps);
  };
  return {
      {"2.1.22", workload, {}, replacing_set_results()},
      {"2.1.23", workload, repeating_last()},
      {"4.3.1", workload, last_step(leave_cache_full)},
      {"4.3.2", workload, in_plan("/settings/checkpoint/fsync", false)},
      {"4.3.3", workload, in_plan("/model", "llama4")},
      {"4.3.4", workload, in_plan("/tunables/accelerator_memory_gb", 10)},
      {"4.3.4", workload, in_plan("/tunables/accelerator", "h100")},
      {"4.3.5", workload, as_subset},
      {"4.4.1", workload, in_plan("/folders/0/1", "/second")},
      {"4.4.1", workload, in_plan("/folders/1", {"/elsewhere"})},
      {"4.4.2", workload, sharing_file_system()},
      {"4.6.1", workload, in_plan("/tunables/num_processes", 16)},
      {"4.6.2", workload, on_two_hosts(5, 3)},
      {"4.6.3", workload, in_plan("/changed/0", "model.num_layers")},
      {"4.6.3", workload, in_plan("/changed/0", "checkpoint.recovery_rank_shift")},
      {"4.6.4", workload, in_plan("/tunables/num_processes", 4, Division::open)},
      {"4.7.1", workload, in_plan("/tunables/num_checkpoints_read", 5)},
  };
}

std::vector<Breach> vector_breaches() {
  const std::string workload = "vectordb";
  const auto loaded_with = [](const char* key, double value) {
    return [=](Steps& steps) { steps[0].plan.settings[key] = value; };
  };
  return {
      {"5.1.1", workload, in_plan("/settings/dimension", 512)},
      // Any other whole number would break 5.1.1 too.
      {"5.1.2", workload, loaded_with("dimension", 1536.5)},
      {"5.2.1", workload, loaded_with("num_vectors", 1'000'000)},
      {"5.2.2", workload, without_step(0)},
      {"5.3.1", workload, without_step(5)},
      {"5.3.2", workload,
       last_step([](Evidence& evidence) { evidence.ranks[0].workload["truth"] = Json::array(); })},
      {"5.3.3", workload, in_plan("/tunables/runtime", 29)},
      {"5.3.4", workload, last_step([](Evidence& evidence) { evidence.ranks[0].latencies.clear(); })},
      {"5.3.5", workload,
       last_step([](Evidence& evidence) { evidence.ranks[0].workload["truth_vectors"] = 9'999'999; })},
      {"5.4.1", workload, in_plan("/tunables/storage_root", nullptr)},
      {"5.4.2", workload, sharing_file_system()},
      {"5.6.2", workload, in_plan("/settings/vdb_engine", "native")},
      {"5.6.3", workload, in_plan("/settings/index_type", "IVF_FLAT")},
      {"5.6.4", workload, in_plan("/settings/seed", 7)},
      {"5.6.4", workload, in_plan("/settings/recall_k", 5)},
      {"5.6.4", workload, in_plan("/settings/distribution", "clustered")},
  };
}

void keep_kv_off_storage(Evidence& evidence) {
  for (Json& trial : evidence.ranks[0].workload["trials"]) {
    if (trial["option"] == 2) std::swap(trial["tiers"][0], trial["tiers"][2]);
  }
}

std::vector<Breach> kvcache_breaches() {
  const std::string workload = "kvcache";
  return {
      {"6.3", workload, repeating_last()},
      {"6.3.1.1", workload, in_plan("/settings/duration_s", 60)},
      {"6.3.2.1", workload, in_plan("/settings/seed", 7)},
      {"6.3.3.1", workload, on_two_hosts(1, 0)},
      {"6.3.3.3", workload,
       last_step([](Evidence& evidence) { evidence.ranks[0].workload["trials"].erase(0); })},
      {"6.3.4.4", workload, last_step(keep_kv_off_storage)},
      {"6.4.1", workload, sharing_file_system()},
      {"6.4.1", workload, in_plan("/folders/0/1", "/second")},
      {"6.5.1", workload, last_step([](Evidence& evidence) { evidence.run.store = "object"; })},
      {"6.6.1", workload, in_plan("/tunables/storage_capacity_bytes", kTiB)},
      {"6.6.1", workload, in_plan("/settings/rag_documents", 10)},
      {"6.6.2", workload, in_plan("/settings/scale", 0.5)},
  };
}

std::vector<Breach> all_breaches() {
  std::vector<Breach> all;
  for (const auto& some : {general_breaches(), training_breaches(), checkpoint_breaches(), vector_breaches(),
                           kvcache_breaches()}) {
    all.insert(all.end(), some.begin(), some.end());
  }
  return all;
}

TEST(FullSizeSuite, OnTheVirtualClockFailsOnlyThatStorageWasReal) {
  const SuiteOutcome& outcome = full_size_outcome();
  EXPECT_EQ(outcome.steps.size(), 10);
  EXPECT_THAT(outcome.validation.value().checklist.failed_ids(), ElementsAre("real"));
  EXPECT_EQ(outcome.verdict, Verdict::invalid);
  EXPECT_TRUE(path_exists(outcome.archive.value()));
}

TEST(Validator, PassesASoundTreeThoughItIsUnofficial) {
  for (const char* workload : {"training", "checkpointing", "vectordb", "kvcache"}) {
    const Validation validation = validate_with({.workload = workload});
    EXPECT_EQ(validation.verdict, Verdict::pass) << validation.checklist.text();
    EXPECT_THAT(validation.checklist.text(), testing::ContainsRegex("3.6.1[^\n]*not met: unofficial"));
  }
}

TEST(Validator, LetsTheWarmUpFallShort) {
  const Breach slow_start = {.workload = "training",
                             .edit_steps = [](Steps& steps) { slow_down_training(steps[2]); }};
  EXPECT_THAT(validate_with(slow_start).checklist.failed_ids(), IsEmpty());
}

TEST(Validator, LetsTheRunsReadMoreThanWasSized) {
  const Breach sized_for_less = {.workload = "training", .edit_steps = [](Steps& steps) {
                                   steps[0].plan.tunables["num_files_train"] = 3000;
                                 }};
  EXPECT_THAT(validate_with(sized_for_less).checklist.failed_ids(), IsEmpty());
}

TEST(Validator, LetsNoCopyFillUpASet) {
  const Breach padded = {
      "", "vectordb", [](Steps& steps) { steps.pop_back(); },
      [](auto&, const std::string& run) { copy_folder(run, parent_path(run) + "/20990101_000000"); }};
  EXPECT_THAT(validate_with(padded).checklist.failed_ids(), ElementsAre("5.3.1", "copies"));
}

TEST(Validator, LeavesOutABackupBesideTheSubmission) {
  const Breach backed_up = {.workload = "vectordb", .edit_files = [](const std::string& tree, auto&) {
                              copy_folder(tree, parent_path(parent_path(tree)) + "/backup/closed/Acme");
                            }};
  const Validation validation = validate_with(backed_up);
  EXPECT_THAT(validation.checklist.failed_ids(), IsEmpty());
  EXPECT_EQ(validation.runs, validate_with({.workload = "vectordb"}).runs);
}

TEST(Validator, NoticesARunFromAnotherSystem) {
  const Breach moved = {
      .workload = "checkpointing", .edit_files = [](auto&, const std::string& run) {
        Evidence evidence = load_evidence(run);
        evidence.run.system = "faster";
        save_run(run, evidence, assess(evidence), {{kSummaryFile, read_file(join_path(run, kSummaryFile))}});
      }};
  EXPECT_THAT(validate_with(moved).checklist.failed_ids(), ElementsAre("2.1"));
}

TEST(Validator, HasABreachHereForEveryRule) {
  // The first cannot be met, and the second only warns.
  std::set<std::string> covered = {"3.6.1", "3.3.7"};
  for (const Breach& breach : all_breaches()) covered.insert(breach.rule);
  for (const RuleLine& line : full_size_outcome().validation.value().checklist.lines()) {
    EXPECT_TRUE(covered.contains(line.id)) << line.id;
  }
}

class EveryRule : public testing::TestWithParam<Breach> {};

TEST_P(EveryRule, CanFailAlone) {
  const Validation validation = validate_with(GetParam());
  EXPECT_THAT(validation.checklist.failed_ids(), ElementsAre(GetParam().rule))
      << dump_json(validation.findings);
  EXPECT_EQ(validation.verdict, Verdict::fail);
  for (const RuleLine& line : validation.checklist.lines()) {
    for (const RuleLine::Breach& breach : line.breaches)
      EXPECT_FALSE(breach.detail.empty() || breach.fix.empty());
  }
}

void PrintTo(const Breach& breach, std::ostream* out) { *out << breach.rule; }

INSTANTIATE_TEST_SUITE_P(Validator, EveryRule, testing::ValuesIn(all_breaches()), [](const auto& breach) {
  return std::to_string(breach.index) + "_rule_" + replace_all(breach.param.rule, ".", "_");
});

}  // namespace
}  // namespace stoker::suite
