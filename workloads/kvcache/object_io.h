#pragma once

#include "workloads/kvcache/client.h"
#include "workloads/kvcache/object_file.h"

// Whole objects to and from storage, with the reference's system calls. Each returns the time that it took
// and records it, or throws TimeUp if it did not finish inside the window.
namespace stoker::kvcache {

struct StoredFile {
  ObjectFile content;
  std::string path;
};

/// Names the client's next file, in the folder.
StoredFile new_file(Client& client, const std::string& folder, uint64_t payload_bytes);

Task<Duration> write_object(Trial& trial, const StoredFile& file);
Task<Duration> read_object(Trial& trial, const StoredFile& file);
Task<Duration> evict_object(Trial& trial, const StoredFile& file);

}  // namespace stoker::kvcache
