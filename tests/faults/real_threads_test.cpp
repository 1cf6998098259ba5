// On the virtual clock all lanes share a thread. Here four real ones unwind from a fault on real files.
#include <fmt/core.h>
#include <sys/resource.h>
#include <unistd.h>

#include <csignal>

#include "engine/base/files.h"
#include "engine/base/units.h"
#include "engine/cluster/thread_cluster.h"
#include "engine/run/run_job.h"
#include "runner/clean.h"
#include "tests/support/memory_folder.h"
#include "tests/support/simulate.h"
#include "tests/support/support.h"

namespace stoker {
namespace {

using testing::HasSubstr;
using testing::IsEmpty;

/// While it lives, this process can make no file longer than `bytes`.
class FileSizeLimit {
 public:
  explicit FileSizeLimit(uint64_t bytes) : handler_(std::signal(SIGXFSZ, SIG_IGN)) {
    getrlimit(RLIMIT_FSIZE, &before_);
    const rlimit lowered{bytes, before_.rlim_max};
    setrlimit(RLIMIT_FSIZE, &lowered);
  }
  FileSizeLimit(const FileSizeLimit&) = delete;
  ~FileSizeLimit() {
    setrlimit(RLIMIT_FSIZE, &before_);
    std::signal(SIGXFSZ, handler_);
  }

 private:
  rlimit before_{};
  void (*handler_)(int);
};

/// The parameter is the driver.
class RealThreads : public testing::TestWithParam<std::string> {
 protected:
  Result run(const std::string& words) const {
    const Request request = request_of(
        fmt::format("whatif {}={} --driver={} --cache-control=none", words, data_.path(), GetParam()));
    const Host host{.name = "client", .memory_bytes = 4 * kGiB, .cores = 4};
    return execute(request, {.host = host, .save = false}).result;
  }

  void TearDown() override {
    EXPECT_FALSE(io_was_abandoned());
    clean_folder(data_.path());
    EXPECT_THAT(list_folder(data_.path()), IsEmpty());
  }

  TemporaryFolder data_{memory_folder()};
};

INSTANTIATE_TEST_SUITE_P(Drivers, RealThreads, testing::Values("auto", "threads"),
                         [](const auto& driver) { return driver.param; });

TEST_P(RealThreads, EveryWriterStopsAtAFailedWriteAndLeavesOnlyWhatCleanKnows) {
  for (const char* words : {
           "training retinanet datagen --params=dataset.num_files_train=16 --data-dir",
           ("checkpointing llama3-8b run --scale=0.00001 --params=checkpoint.time_between_checkpoints=0 "
            "--checkpoint-folder"),
           "kvcache run --option=1 --trials=1 --duration=600 --scale=0.001 --npernode=2 --cache-dir",
           "modelload run --model-size=2MB --params=weights.shard_size=256KiB --num-processes=4 --data-dir",
           "scratch run --duration=600 --working-set=1MiB --data-dir",
       }) {
    for (const uint64_t longest : {4 * kKiB, 40 * kKiB + 1}) {
      const Result result = [&] {
        const FileSizeLimit limit(longest);
        return run(words);
      }();
      ASSERT_EQ(result.verdict, Verdict::error) << words;
      EXPECT_THAT(result.findings.at(0).message, HasSubstr("File too large")) << words;
    }
  }
}

TEST_P(RealThreads, ScratchThatBreaksOnTwoRanksKeepsItsClaimForALateFile) {
  const Request request =
      request_of(fmt::format("whatif scratch run --duration=600 --working-set=1MiB --driver={} --data-dir={}",
                             GetParam(), data_.path()));
  const Host host{.name = "client", .memory_bytes = 4 * kGiB, .cores = 2};
  const FileSizeLimit limit(4 * kKiB);
  run_on_thread_cluster(
      2, [&](Cluster& cluster) { execute(request, {.host = host, .cluster = &cluster, .save = false}); });
  EXPECT_TRUE(path_exists(data_ / "scratch/stoker-claim.json"));
}

TEST_P(RealThreads, TrainingStopsAtWhicheverFileIsCutShort) {
  const std::string flags =
      " --num-accelerators=4 --params=dataset.num_files_train=12 --params=dataset.record_length_bytes=20000"
      " --params=dataset.record_length_bytes_stdev=0 --params=reader.batch_size=1 --params=train.epochs=1"
      " --params=reader.read_threads=1 --params=train.computation_time=0.001 --data-dir";
  for (const char* model : {"unet3d", "retinanet"}) {
    ASSERT_EQ(run(fmt::format("training {} datagen{}", model, flags)).verdict, Verdict::pass);
    const std::string folder = join_path(data_ / model, "train");
    for (const std::string& name : list_folder(folder)) {
      const std::string path = join_path(folder, name);
      const std::string whole = read_file(path);
      ASSERT_EQ(truncate(path.c_str(), 5000), 0);
      const Result result = run(fmt::format("training {} run{}", model, flags));
      ASSERT_EQ(result.verdict, Verdict::error) << path;
      EXPECT_THAT(result.findings.at(0).message, HasSubstr(name));
      write_file(path, whole);
    }
  }
}

}  // namespace
}  // namespace stoker
