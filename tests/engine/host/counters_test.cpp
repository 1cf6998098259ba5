#include "engine/host/counters.h"

#include <fmt/core.h>
#include <sys/sysmacros.h>

#include <filesystem>
#include <fstream>

#include "engine/base/files.h"
#include "tests/support/support.h"

namespace stoker {
namespace {

/// A /sys in which the disk nvme0n1 repeats the traffic of its two partitions, as the kernel's does.
class MockCounters : public testing::Test {
 protected:
  MockCounters() {
    add_device("nvme0n1", 0, 3000);
    add_device("nvme0n1/nvme0n1p1", 1, 1000);
    add_device("nvme0n1/nvme0n1p2", 2, 2000);
  }

  void put(const std::string& path, const std::string& text) {
    make_folders(parent_path(root_ / path));
    std::ofstream(root_ / path) << text << "\n";
  }
  void add_device(const std::string& name, int number, int sectors) {
    put("sys/block/" + name + "/stat", fmt::format("  10 0 {} 5   20 0 8 5 0 0 0", sectors));
    make_folders(root_ / "sys/dev/block");
    std::filesystem::create_symlink("../../block/" + name,
                                    root_ / fmt::format("sys/dev/block/259:{}", number));
  }
  void add_port(const std::string& name, const std::string& type, bool physical) {
    put("sys/class/net/" + name + "/type", type);
    put("sys/class/net/" + name + "/statistics/rx_bytes", "1000");
    if (physical) put("sys/class/net/" + name + "/device/vendor", "0x15b3");
  }
  static FileSystem partition(int number) { return {.type = "ext4", .device = makedev(259, number)}; }
  TrafficCounter behind(const std::vector<FileSystem>& file_systems) {
    return TrafficCounter(file_systems, root_.path());
  }

  TemporaryFolder root_;
};

TEST_F(MockCounters, CountAPartitionOnceAndNotItsDisk) {
  const TrafficCounter counter = behind({partition(1), partition(1)});
  EXPECT_EQ(counter.name(), "device nvme0n1p1");
  EXPECT_THAT(counter.read(), testing::Optional(testing::FieldsAre(512'000, 4096, 10, std::nullopt)));
}

TEST_F(MockCounters, CountADiskOnceBesideItsPartition) {
  for (const auto& both : {std::vector{partition(0), partition(1)}, {partition(1), partition(0)}}) {
    EXPECT_EQ(behind(both).name(), "device nvme0n1");
    EXPECT_EQ(behind(both).read().value_or(CounterReading{}).read_bytes, 1'536'000);
  }
}

TEST_F(MockCounters, AddUpSeveralDevicesAndTellThisProcessesPart) {
  put("proc/self/io", "rchar: 9\nread_bytes: 777\nwrite_bytes: 0\ncancelled_write_bytes: 0");
  const TrafficCounter counter = behind({partition(1), partition(2)});
  EXPECT_EQ(counter.name(), "device nvme0n1p1+nvme0n1p2");
  EXPECT_THAT(counter.read(), testing::Optional(testing::FieldsAre(1'536'000, 8192, 20, 777)));
}

TEST_F(MockCounters, TakeWhatCrossedTheWireForOneNfsMount) {
  put("proc/self/mountstats",
      "device a:/x mounted on /mnt/my\\040data with fstype nfs4 statvers=1.1\n\tbytes:\t900 0 0 0 500 60 1 "
      "1\n"
      "device a:/y mounted on /mnt/other with fstype nfs4 statvers=1.1\n\tbytes:\t7 7 7 7 7 7 7 7");
  const auto reading = behind({{.type = "nfs4", .mount_point = "/mnt/my data", .device = 40}}).read();
  EXPECT_THAT(reading, testing::Optional(testing::FieldsAre(500, 60, std::nullopt, std::nullopt)));
}

TEST_F(MockCounters, CountAnNfsMountThatIsListedTwiceOnceAndOneThatIsGoneNotAtAll) {
  const std::string entry = "device a:/x mounted on /mnt with fstype nfs4\n\tbytes:\t9 0 0 0 500 60 1 1\n";
  put("proc/self/mountstats", entry + entry);
  const FileSystem listed{.type = "nfs4", .mount_point = "/mnt", .device = 40};
  EXPECT_EQ(behind({listed}).read().value_or(CounterReading{}).read_bytes, 500);
  EXPECT_FALSE(behind({listed, {.type = "nfs4", .mount_point = "/gone", .device = 41}}).read());
}

TEST_F(MockCounters, CountEachPhysicalPortOnce) {
  add_port("ens1", "1", true);
  add_port("bond0", "1", false);
  add_port("ib0", "32", true);
  put("sys/class/infiniband/mlx5_0/ports/1/counters/port_rcv_data", "50");  // in words of four bytes
  EXPECT_EQ(behind({{.type = "lustre", .device = 41}}).read().value_or(CounterReading{}).read_bytes, 1200);
}

TEST_F(MockCounters, GiveNothingUnlessEveryFolderIsCounted) {
  const FileSystem fuse{.type = "fuse.s3fs", .device = 42};
  EXPECT_FALSE(behind({fuse}).read());
  EXPECT_FALSE(behind({partition(1), fuse}).read());
  EXPECT_FALSE(behind({fuse, partition(1)}).read());
}

TEST_F(MockCounters, CallItMemoryIfAnyFolderIs) {
  const FileSystem tmpfs{.type = "tmpfs", .device = 43};
  EXPECT_EQ(behind({partition(1), tmpfs}).name(), "memory");
  EXPECT_EQ(behind({tmpfs, partition(1)}).name(), "memory");
}

}  // namespace
}  // namespace stoker
