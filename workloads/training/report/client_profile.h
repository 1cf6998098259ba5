#pragma once

#include <algorithm>
#include <cstdint>
#include <string>

#include "engine/base/json.h"

namespace stoker {
struct Calibration;
}

namespace stoker::training {

/// What the reference's own work costs a client. docs/parity.md says where the defaults come from.
struct ClientProfile {
  std::string model;  ///< that it was calibrated on; empty for the defaults
  std::string host;
  /// The main thread takes a batch from a reader's process, and frees the last one.
  double step_s = 3.1e-3;
  /// How much longer than that the slowest of very many accelerators takes. All wait for it.
  double straggler_s = 4.3e-3;
  /// Stopping one reader, which the reference does before it stops an epoch's clock.
  double reader_exit_s = 20e-3;
  /// A reader's Python for each file.
  double file_s = 0.75e-3;
  /// Faulting in new memory, and freeing it.
  double new_memory_s_per_byte = 0.44e-9;
};
STOKER_JSON_CONVERSIONS(ClientProfile);

/// Whether the reference reads files of this format whole and decodes nothing. Only those were measured.
inline bool is_predicted_format(const std::string& format) {
  return format == "npz" || format == "npy" || format == "jpeg" || format == "png";
}

/// DLIO takes a reader.read_threads of 1 to mean an accelerator's share of the host's cores, up to 8.
inline uint64_t readers_of_reference(uint64_t read_threads, uint64_t cores, uint64_t accelerators_of_host) {
  return read_threads == 1 ? std::clamp<uint64_t>(cores / accelerators_of_host, 1, 8) : read_threads;
}

/// Where a plan's sizing keeps the profile that was given.
inline constexpr const char* kClientProfileKey = "client_profile";

Json client_profile_file(const ClientProfile& profile);
/// The model's own among comma-separated files. Refuses a file that is no profile, and if all are of others.
ClientProfile read_client_profile(const std::string& paths, const std::string& model);

Calibration calibrate(const std::string& reference_run);

}  // namespace stoker::training
