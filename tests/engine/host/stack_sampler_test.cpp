#include "engine/host/stack_sampler.h"

#include <fmt/core.h>

#include <filesystem>
#include <fstream>
#include <thread>

#include "engine/base/files.h"
#include "engine/base/units.h"
#include "tests/support/support.h"

namespace stoker {
namespace {

using testing::DoubleNear;
using testing::Optional;

class SampledKernel : public testing::Test {
 protected:
  using enum KernelCounter::Kind;

  void put(const std::string& path, const std::string& text) {
    make_folders(parent_path(root_ / path));
    std::ofstream(root_ / path) << text << "\n";
  }
  void put_stat(const std::string& device, const std::string& text) {
    put("sys/block/" + device + "/stat", text);
  }
  KernelCounter disk(const std::string& name, KernelCounter::Kind kind = device) const {
    return {kind, absolute_path(root_ / ("sys/block/" + name))};
  }
  void begin(SampledStack stack) {
    sampler_.emplace(std::move(stack), root_.path());
    sampler_->begin({});
  }
  void look(double seconds, StackSampler::Moved moved = {1, 0}) {
    readings_ = sampler_->sample(seconds, moved);
  }
  std::optional<double> seen(Gauge gauge, const std::string& subject = {}) const {
    for (const GaugeReading& reading : readings_) {
      if (reading.gauge == gauge && reading.subject == subject) return reading.value;
    }
    return std::nullopt;
  }

  TemporaryFolder root_;
  std::optional<StackSampler> sampler_;
  std::vector<GaugeReading> readings_;
};

TEST_F(SampledKernel, ADeviceGivesItsQueueServiceTimeAndRequestSize) {
  // The time of reads passes 2^32 ms, where the kernel starts again from 0.
  put_stat("sda", "100 0 800 4294967000  50 0 400 70  0 1000 4294967070  0 0 0 0  5 10");
  begin({.counters = {disk("sda")}});
  put_stat("sda", "400 0 5600 304  150 0 2000 270  3 2500 614  0 0 0 0  15 50");
  look(2);
  EXPECT_EQ(seen(Gauge::device_iops), 200);
  EXPECT_EQ(seen(Gauge::device_read_bytes), 4800 * 512 / 2);
  EXPECT_EQ(seen(Gauge::device_request_bytes), 8192);
  EXPECT_THAT(seen(Gauge::device_service_time), Optional(DoubleNear(0.002, 1e-12)));
  EXPECT_THAT(seen(Gauge::device_queue), Optional(DoubleNear(0.42, 1e-12)));
  EXPECT_THAT(seen(Gauge::device_flush_time), Optional(DoubleNear(0.004, 1e-12)));
  EXPECT_EQ(seen(Gauge::device_busy), 0.75);
  EXPECT_EQ(seen(Gauge::device_iops, "sda"), std::nullopt);

  look(1);  // A stall: three requests wait, and none ends.
  EXPECT_EQ(seen(Gauge::device_queue), 3);
  EXPECT_EQ(seen(Gauge::device_service_time), std::nullopt);

  put_stat("sda", "1 0 8 1  0 0 0 0  0 1 1  0 0 0 0  0 0");  // It was made anew.
  look(1);
  EXPECT_EQ(seen(Gauge::device_iops), std::nullopt);
}

TEST_F(SampledKernel, EachPathOfAPairIsFollowedThroughTheLossOfOne) {
  for (const char* name : {"nvme0n1", "nvme0c0n1", "nvme0c1n1"}) put_stat(name, "0 0 0 0 0 0 0 0 0 0 0");
  begin({.counters = {disk("nvme0n1", nvme_paths)}});
  put_stat("nvme0c0n1", "30 0 240 30 0 0 0 0 0 30 30");
  put_stat("nvme0c1n1", "10 0 80 50 0 0 0 0 0 50 50");
  look(1);
  EXPECT_EQ(seen(Gauge::device_iops), 40);
  EXPECT_EQ(seen(Gauge::device_service_time), 0.002);
  EXPECT_EQ(seen(Gauge::device_service_time, "nvme0c1n1"), 0.005);

  std::filesystem::remove_all(root_ / "sys/block/nvme0c0n1");
  put_stat("nvme0c1n1", "50 0 400 90 0 0 0 0 0 90 90");
  look(1);
  EXPECT_EQ(seen(Gauge::device_iops), 40);
  EXPECT_EQ(seen(Gauge::device_iops, "nvme0c0n1"), std::nullopt);
}

TEST_F(SampledKernel, OwnWritesThatReachTheDeviceLaterAreNotAnothers) {
  const auto state = [&](uint64_t read_mib, uint64_t written_mib, uint64_t own_read_mib, uint64_t dirty_mib) {
    put_stat("sda", fmt::format("1 0 {} 1 1 0 {} 1 0 1 1", read_mib * 2048, written_mib * 2048));
    put("proc/self/io", fmt::format("read_bytes: {}\nwrite_bytes: {}", own_read_mib * kMiB,
                                    own_read_mib > 0 ? 100 * kMiB : 0));
    put("proc/meminfo", fmt::format("MemTotal: 9 kB\nDirty: {} kB\nWriteback: 0 kB", dirty_mib * 1024));
  };
  state(0, 0, 0, 0);
  begin({.counters = {disk("sda")},
         .charges_process = true,
         .tells_others_reads = true,
         .tells_others_writes = true});
  state(70, 0, 40, 100);
  look(1);
  EXPECT_EQ(seen(Gauge::other_read_bytes), 30 * kMiB);
  look(1);
  state(70, 108, 40, 0);
  look(1);
  EXPECT_EQ(seen(Gauge::other_read_bytes), 0);
  EXPECT_EQ(seen(Gauge::other_write_bytes), 8 * kMiB);
  look(1, {});  // A server does this job's I/O.
  EXPECT_EQ(seen(Gauge::other_write_bytes), std::nullopt);
}

TEST_F(SampledKernel, NfsGivesRoundTripsAndRetransmitsOfItsOwnMountOnly) {
  const auto mounts = [&](const char* bytes, const char* reads, const char* opens) {
    const auto one = [&](const char* point, const char* own_reads) {
      return fmt::format(
          "device a:/ mounted on {} with fstype nfs4 statvers=1.1\n\tbytes:\t0 0 0 0 {} 0 0 0\n"
          "\txprt:\ttcp 1 2 3 4 5 6 7 8 9\n\tper-op statistics\n\t  NULL: 1 1 0 44 24 0 0 0 0\n"
          "\t  READ: {}\n\t  OPEN: {}\n\n",
          point, bytes, own_reads, opens);
    };
    put("proc/self/mountstats", one("/mnt/a\\040b", reads) + one("/mnt/other", "9999 9999 0 0 0 0 9999 0 0"));
  };
  mounts("0", "10 10 0 0 0 5 20 30 0", "0 0 0 0 0 0 0 0 0");
  begin({.counters = {{nfs, "/mnt/a b"}}});
  mounts("4096", "100 103 1 0 0 50 200 300 0", "10 10 0 0 0 5 120 130 0");
  look(1);
  EXPECT_EQ(seen(Gauge::device_read_bytes), 4096);
  EXPECT_EQ(seen(Gauge::nfs_requests), 100);
  EXPECT_EQ(seen(Gauge::nfs_retransmits), 3);
  EXPECT_EQ(seen(Gauge::nfs_round_trip), 0.003);
  EXPECT_EQ(seen(Gauge::nfs_round_trip, "OPEN"), 0.012);
  EXPECT_EQ(seen(Gauge::nfs_queue_time, "READ"), 0.0005);
  EXPECT_EQ(seen(Gauge::nfs_requests, "NULL"), std::nullopt);
}

TEST_F(SampledKernel, TheHostGivesOnlyWhatItsTablesHold) {
  const auto host = [&](const char* cpu, int errors, int waited_us) {
    put("proc/stat", fmt::format("cpu  {} 7 7\ncpu0 1 1 1 1 1 1 1 1", cpu));
    const std::string row = fmt::format(": 9 9 {0} {0} 9 9 9 9 9 9 {0} {0} 9 9 9 9\n", errors);
    put("proc/net/dev", "Inter-| Receive\n face |bytes\n    lo" + row + "  eth0" + row + " bond0" + row);
    put("proc/net/snmp", fmt::format("Ip: A\nIp: 1\nTcp: MaxConn RetransSegs InErrs\nTcp: -1 {} 0", errors));
    put("proc/pressure/cpu", fmt::format("some avg10=0.00 total={}\nfull avg10=0.00 total=0", waited_us));
  };
  put("sys/class/net/eth0/device/vendor", "0x15b3");
  host("0 0 0 0 0 0 0 0", 0, 0);
  begin({});
  host("40 0 10 60 20 5 5 60", 3, 500'000);
  look(2);
  EXPECT_EQ(seen(Gauge::cpu_busy), 0.3);
  EXPECT_EQ(seen(Gauge::cpu_steal), 0.3);
  EXPECT_EQ(seen(Gauge::cpu_pressure), 0.25);
  EXPECT_EQ(seen(Gauge::network_errors), 6);
  EXPECT_EQ(seen(Gauge::tcp_retransmits), 1.5);
  for (const Gauge unknown : {Gauge::io_pressure, Gauge::device_iops, Gauge::nfs_retransmits})
    EXPECT_EQ(seen(unknown), std::nullopt);
}

TEST_F(SampledKernel, ADrivesTemperatureComesWithoutBeingWaitedFor) {
  put_stat("nvme0n1", "0 0 0 0 0 0 0 0 0 0 0");
  put("sys/block/nvme0n1/device/state", "live");
  put("sys/block/nvme0n1/device/hwmon3/temp1_input", "61850");
  begin({.counters = {disk("nvme0n1")}});
  for (int looks = 0; looks < 5000 && !seen(Gauge::drive_temperature); ++looks) {
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
    look(1e-3);
  }
  EXPECT_EQ(seen(Gauge::drive_temperature), 61.85);
}

}  // namespace
}  // namespace stoker
