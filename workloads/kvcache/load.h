#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

namespace stoker::kvcache {

inline constexpr std::array<const char*, 3> kPersonaNames = {"chatbot", "coding", "document"};

struct Persona {
  uint64_t min_context = 0;
  uint64_t max_context = 0;
  uint64_t min_answer = 0;
  uint64_t max_answer = 0;
  double min_think_s = 0;
  double max_think_s = 0;
  std::optional<double> share;  ///< of the users; without shares, all are as likely
};

struct ServiceClass {
  double share = 0;
  double p95_s = 0;
  double p99_s = 0;
};

/// How users and the server behave: configs/workloads/kvcache/load/default.yaml, with the user's changes.
struct Load {
  std::vector<Persona> personas;
  std::array<ServiceClass, 3> classes;

  double end_chance = 0;
  uint64_t max_turns = 0;
  uint64_t remembered = 0;  ///< conversations whose history can be found
  double system_prompt_chance = 0;

  uint64_t tokens_per_read = 0;
  uint64_t decode_below_context = 0;

  double rag_chance = 0;
  uint64_t chunk_tokens = 0;
  uint64_t chunks_per_document = 0;
  uint64_t chunks_per_request = 0;
  bool favours_first_chunks = false;  ///< by Zipf's law

  uint64_t memory_bytes_per_s = 0;
  uint64_t direct_request_bytes = 0;
  double fill_share = 0;     ///< of a memory tier's limit
  double largest_share = 0;  ///< the largest object that a memory tier takes

  uint64_t prefix_tokens = 0;
  double follow_up_share = 0;  ///< of a first prompt's length
  uint64_t max_context = 0;
  uint64_t block_tokens = 0;
  uint64_t reads_in_flight = 0;
  uint64_t returns = 0;
};

}  // namespace stoker::kvcache
