#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "engine/host/file_system.h"

namespace stoker {

struct CounterReading {
  uint64_t read_bytes = 0;
  uint64_t write_bytes = 0;
  std::optional<uint64_t> reads;
  std::optional<uint64_t> own_read_bytes;  ///< this process's part, free of other programs' traffic
};

/// The kernel's own count of the traffic behind some mounts: the proof that storage was measured.
/// Only the device that a file system is mounted from counts, never its disk or members as well.
class TrafficCounter {
 public:
  /// `root` stands for "/" when looking in /sys and /proc.
  explicit TrafficCounter(const std::vector<FileSystem>& file_systems, const std::string& root = "/");

  /// "device nvme0n1p1", "nfs", "network", "process", "memory" (tmpfs), or empty if nothing counts this
  /// traffic.
  const std::string& name() const { return name_; }
  std::optional<CounterReading> read() const;

 private:
  std::string root_;
  std::string name_;
  std::vector<std::string> sources_;  ///< folders of devices in /sys, or mount points of NFS
};

}  // namespace stoker
