#include "runner/doctor/doctor.h"

#include "runner/doctor/cross_check.h"
#include "tests/support/support.h"

namespace stoker::doctor {
namespace {

using Status = Check::Status;

/// Passes over 1,000 bytes at these rates.
std::vector<Pass> passes_at(std::initializer_list<double> rates, std::optional<double> device_bytes = 1000) {
  std::vector<Pass> passes;
  for (const double rate : rates) passes.push_back({1000, 1000 / rate, device_bytes});
  return passes;
}

std::pair<Status, Status> bytes_and_rate(const std::vector<Pass>& stoker, double bytes_on_disk = 1000) {
  const auto checks =
      judge({.bytes_on_disk = bytes_on_disk, .stoker = stoker, .fio = passes_at({95, 100, 105})});
  return {checks.at(0).status, checks.at(1).status};
}

TEST(DoctorCrossCheck, FailsARateOnlyIfNoiseCannotExplainIt) {
  EXPECT_EQ(bytes_and_rate(passes_at({92, 93, 94})).second, Status::ok);
  EXPECT_EQ(bytes_and_rate(passes_at({70, 80, 100})).second, Status::warn);
  EXPECT_EQ(bytes_and_rate(passes_at({70, 80, 90})).second, Status::fail);
  EXPECT_EQ(bytes_and_rate(passes_at({120, 130, 140})).second, Status::fail);
}

TEST(DoctorCrossCheck, HoldsBytesToTheFilesAndTheDevice) {
  EXPECT_EQ(bytes_and_rate(passes_at({1, 1, 1})).first, Status::ok);
  EXPECT_EQ(bytes_and_rate(passes_at({1, 1, 1}), 1001).first, Status::fail);
  EXPECT_EQ(bytes_and_rate(passes_at({1, 1, 1}, 900)).first, Status::fail);
  EXPECT_EQ(bytes_and_rate(passes_at({1, 1, 1}, 1500)).first, Status::warn);
  EXPECT_EQ(bytes_and_rate(passes_at({1, 1, 1}, std::nullopt)).first, Status::warn);
}

TEST(DoctorLinks, AreTheDrivesOwnOrTheNetworks) {
  Json inventory = Json::parse(R"({
    "nics": {"a": {"state": "up", "bits_per_s": 100e9}, "b": {"state": "down"},
             "c": {"state": "up", "bits_per_s": 200e9, "pcie": {"bytes_per_s": 15e9}}},
    "nvme": {"x": {"transport": "pcie", "pcie": {"bytes_per_s": 7e9}},
             "y": {"transport": "pcie", "pcie": {"bytes_per_s": 15e9}}},
    "volatile": {"mounts": {"/mnt": {"disks": ["nvme0n1"]}},
                 "nvme": {"x": {"disks": ["nvme0n1"]}, "y": {"disks": ["nvme1n1"]}}}})");
  EXPECT_EQ(link_limit(inventory, false).value_or(LinkLimit()).bytes_per_s, 7e9);
  EXPECT_EQ(link_limit(inventory, true).value_or(LinkLimit()).bytes_per_s, 12.5e9 + 15e9);
  inventory["nvme"]["x"]["transport"] = "tcp";
  EXPECT_EQ(link_limit(inventory, false).value_or(LinkLimit()).what, "2 network ports");
  inventory["volatile"]["mounts"]["/mnt"]["disks"] = {"sda"};
  EXPECT_FALSE(link_limit(inventory, false));
  EXPECT_EQ(
      (Ceiling{.demand_bytes_per_s = 2, .client_bytes_per_s = 20, .link_bytes_per_s = 5}.accelerators()),
      2.5);
}

}  // namespace
}  // namespace stoker::doctor
