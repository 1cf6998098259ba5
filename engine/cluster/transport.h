#pragma once

#include <memory>
#include <optional>
#include <string>

#include "engine/cluster/cluster.h"

namespace stoker {

struct Packet {
  int from = 0;
  std::string bytes;
};

/// Carries bytes between ranks, in order for each pair. It makes progress only while it is being called.
class Transport {
 public:
  virtual ~Transport() = default;
  virtual int rank() const = 0;
  virtual int size() const = 0;

  /// Never waits.
  virtual void send(int to, std::string bytes) = 0;
  virtual std::optional<Packet> receive() = 0;
  /// Whether everything sent has left.
  virtual bool flushed() = 0;
  /// A rank is gone, so nothing may wait for all ranks again, not even to shut down.
  virtual void abandon() = 0;
};

/// How long a rank may say nothing before the others take it for lost. A rank speaks whenever its main
/// loop turns, so only a frozen host or a cut network is silent for this long.
inline constexpr Duration kLongestSilence = std::chrono::minutes(2);

/// Collectives made of single messages. MPI's own cannot be cancelled, and a rank must be able to leave a
/// barrier when another has broken. conclude() gives an empty text for a rank that was lost.
std::unique_ptr<Cluster> make_message_cluster(std::unique_ptr<Transport> transport,
                                              Duration longest_silence = kLongestSilence);

}  // namespace stoker
