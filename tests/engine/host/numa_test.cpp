#include "engine/host/numa.h"

#include <sys/sysmacros.h>

#include <filesystem>
#include <fstream>

#include "engine/base/files.h"
#include "tests/support/support.h"

namespace stoker::numa {
namespace {

/// Two sockets, with a drive on each and the fast network port on the second.
class TwoSockets : public testing::Test {
 protected:
  TwoSockets() {
    put("sys/devices/system/node/has_cpu", "0-1");
    put("sys/devices/system/node/node1/cpulist", "2-3,6");
    add_port("eno1", "1000", "0");
    add_port("ens1", "200000", "1");
    for (const std::string node : {"0", "1"}) {
      put("sys/devices/pci" + node + "/numa_node", node);
      put("sys/devices/pci" + node + "/host/target/model", "disk");
      link("sys/block/sd" + node + "/device", "sys/devices/pci" + node + "/host/target");
      link("sys/dev/block/8:" + node, "sys/block/sd" + node);
    }
  }

  void put(const std::string& path, const std::string& text) {
    make_folders(parent_path(root_ / path));
    std::ofstream(root_ / path) << text << "\n";
  }
  void link(const std::string& from, const std::string& to) {
    make_folders(parent_path(root_ / from));
    std::filesystem::create_symlink(root_ / to, root_ / from);
  }
  void add_port(const std::string& name, const std::string& speed, const std::string& node) {
    put("sys/class/net/" + name + "/speed", speed);
    put("sys/class/net/" + name + "/operstate", "up");
    put("sys/class/net/" + name + "/device/numa_node", node);
  }
  static FileSystem on_disk(unsigned number) { return {.type = "xfs", .device = makedev(8, number)}; }

  TemporaryFolder root_;
};

TEST_F(TwoSockets, ListTheirProcessors) {
  EXPECT_THAT(nodes(root_.path()), testing::ElementsAre(0, 1));
  EXPECT_THAT(processors_of(1, root_.path()), testing::ElementsAre(2, 3, 6));
}

TEST_F(TwoSockets, ChooseTheDrivesNodeOnlyIfAllShareIt) {
  EXPECT_EQ(node_of({on_disk(1)}, root_.path()), 1);
  EXPECT_EQ(node_of({on_disk(0), on_disk(1)}, root_.path()), std::nullopt);
  EXPECT_EQ(node_of({FileSystem{.type = "tmpfs"}}, root_.path()), std::nullopt);
}

TEST_F(TwoSockets, ChooseTheFastestPortsForRemoteStorage) {
  put("sys/class/nvme/nvme0/transport", "tcp");
  put("sys/class/nvme/nvme0/nvme0n1/size", "8");
  link("sys/dev/block/8:9", "sys/class/nvme/nvme0/nvme0n1");
  EXPECT_EQ(node_of({on_disk(9), FileSystem{.type = "nfs4"}}, root_.path()), 1);
  add_port("ens2", "200000", "0");
  EXPECT_EQ(node_of_network(root_.path()), std::nullopt);
}

TEST(NumaBinding, LeavesTheThreadAsItFoundIt) {
  if (nodes().empty()) GTEST_SKIP() << "this kernel has no NUMA nodes";
  cpu_set_t before;
  cpu_set_t after;
  sched_getaffinity(0, sizeof before, &before);
  EXPECT_LE(Binding(nodes().front()).cores(), CPU_COUNT(&before));
  EXPECT_EQ(Binding(999).cores(), 0);
  sched_getaffinity(0, sizeof after, &after);
  EXPECT_TRUE(CPU_EQUAL(&before, &after));
}

}  // namespace
}  // namespace stoker::numa
