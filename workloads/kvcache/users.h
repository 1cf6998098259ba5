#pragma once

#include <optional>
#include <vector>

#include "engine/base/random.h"
#include "engine/base/time.h"
#include "workloads/kvcache/load.h"

// Who asks what, and when. None of it depends on the storage or on threads.
namespace stoker::kvcache {

struct User {
  size_t persona = 0;
  size_t service_class = 0;
  uint64_t context = 0;  ///< the longest prompt, in tokens
  uint64_t answer = 0;   ///< the longest answer
  double think_s = 0;

  uint64_t least_context() const { return context < 4 ? 1 : context / 4; }
  uint64_t least_answer() const { return answer < 4 ? 1 : answer / 4; }
};

/// The users that the reference draws from this seed.
std::vector<User> draw_users(const Load& load, uint64_t seed, uint64_t count);

/// One request.
struct Turn {
  uint64_t user = 0;
  Duration think{};           ///< since the user's previous request, or its answer if the user waits for that
  Duration arrival{};         ///< since the start, if the user never waits
  uint64_t conversation = 0;  ///< unique within a client
  uint64_t number = 0;        ///< within the conversation, from 1
  uint64_t context = 0;
  uint64_t answer = 0;
  uint64_t system_prompt = 0;  ///< how many tokens of the context the reference takes for a known prefix
  std::optional<uint64_t> retrieval;  ///< a random number that picks a document and its chunks
};

/// The endless requests of one user, from a generator of the user's own.
class TurnStream {
 public:
  TurnStream(const Load& load, const User& user, uint64_t client_seed, uint64_t index);
  const Turn& current() const { return turn_; }
  void advance();

 private:
  uint64_t between(uint64_t least, uint64_t most) { return least + random_.below(most - least + 1); }

  const Load* load_;
  User user_;
  Random random_;
  Turn turn_;
};

}  // namespace stoker::kvcache
