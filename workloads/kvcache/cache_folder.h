#pragma once

#include "workloads/common/ownership.h"
#include "workloads/kvcache/client.h"

// A client's folders before, between and after its trials. None of this is timed.
namespace stoker::kvcache {

inline constexpr const char* kWorkloadName = "kvcache";

/// Removes what a killed run left in the folder, and claims it for the client.
Task<void> claim_folder(Session& session, const std::string& folder, const Client& client);

/// Removes the files that the client itself has created, without reading them.
Task<void> remove_files(Session& session, Client& client);
/// Removes the files that the claim's owner named and that still hold what it wrote.
Task<Removed> remove_claimed(Session& session, const Claim& claim);

}  // namespace stoker::kvcache
