#include "workloads/kvcache/users.h"

#include <bit>
#include <random>

namespace stoker::kvcache {
namespace {

/// The state that MT19937's init_by_array makes of a one-word key, as a seed sequence.
struct OneWordKey {
  using result_type = uint32_t;
  uint32_t key;

  template <typename Iterator>
  void generate(Iterator state, Iterator end) const {
    const auto size = static_cast<uint32_t>(end - state);
    const auto spread = [&](uint32_t i) { return static_cast<uint32_t>(state[i] ^ (state[i] >> 30)); };
    state[0] = 19650218;
    for (uint32_t i = 1; i < size; ++i) state[i] = 1812433253U * spread(i - 1) + i;
    for (uint32_t step = 0, i = 1; step < 2 * size - 1; ++step) {
      const auto word = static_cast<uint32_t>(state[i]);
      state[i] =
          step < size ? (word ^ spread(i - 1) * 1664525U) + key : (word ^ spread(i - 1) * 1566083941U) - i;
      if (++i < size) continue;
      state[0] = state[size - 1];
      i = 1;
    }
    state[0] = 0x80000000U;
  }
};

/// The numbers of Python's `random` module. The mean object size varies threefold with the users drawn,
/// so results compare only if these are the reference's own.
class PythonRandom {
 public:
  explicit PythonRandom(uint32_t seed) {
    OneWordKey key{seed};
    twister_.seed(key);
  }
  double uniform() {
    const uint64_t high = twister_() >> 5;
    return static_cast<double>(high << 26 | twister_() >> 6) * 0x1p-53;
  }
  uint64_t between(uint64_t least, uint64_t most) {
    const uint64_t choices = most - least + 1;
    while (true) {
      const uint64_t drawn = twister_() >> (32 - std::bit_width(choices));
      if (drawn < choices) return least + drawn;
    }
  }

 private:
  std::mt19937 twister_;
};

size_t draw_persona(const std::vector<Persona>& personas, PythonRandom& random) {
  if (!personas.front().share) return random.between(0, personas.size() - 1);
  size_t chosen = 0;
  double drawn = random.uniform();
  for (size_t i = 0; i < personas.size() && drawn >= 0; ++i) {
    if (personas[i].share > 0) chosen = i;
    drawn -= personas[i].share.value_or(0);
  }
  return chosen;
}

size_t class_of(const Load& load, double drawn) {
  if (drawn < load.classes[0].share) return 0;
  return drawn < load.classes[0].share + load.classes[1].share ? 1 : 2;
}

}  // namespace

std::vector<User> draw_users(const Load& load, uint64_t seed, uint64_t count) {
  PythonRandom random(static_cast<uint32_t>(seed));
  std::vector<User> users(count);
  for (User& user : users) {
    user.persona = draw_persona(load.personas, random);
    const Persona& persona = load.personas[user.persona];
    user.service_class = class_of(load, random.uniform());
    user.context = random.between(persona.min_context, persona.max_context);
    user.answer = random.between(persona.min_answer, persona.max_answer);
    user.think_s = persona.min_think_s + (persona.max_think_s - persona.min_think_s) * random.uniform();
  }
  return users;
}

TurnStream::TurnStream(const Load& load, const User& user, uint64_t client_seed, uint64_t index)
    : load_(&load), user_(user), random_(derive_seed(client_seed, index)) {
  turn_.user = index;
  turn_.conversation = index << 32;
  advance();
}

void TurnStream::advance() {
  constexpr uint64_t kSystemPromptTokens[] = {5, 9, 6};

  turn_.think = from_seconds(user_.think_s * (0.8 + 0.4 * random_.uniform()));
  turn_.arrival += turn_.think;
  if (random_.uniform() < load_->end_chance || turn_.number == load_->max_turns) {
    ++turn_.conversation;
    turn_.number = 0;
  }
  ++turn_.number;
  turn_.context = between(user_.least_context(), user_.context);
  turn_.answer = between(user_.least_answer(), user_.answer);
  turn_.system_prompt =
      random_.uniform() < load_->system_prompt_chance ? kSystemPromptTokens[random_.below(3)] : 0;
  const uint64_t pick = random_.next();
  turn_.retrieval = random_.uniform() < load_->rag_chance ? std::optional(pick) : std::nullopt;
}

}  // namespace stoker::kvcache
