#include "workloads/kvcache/demand.h"

#include <algorithm>

#include "engine/base/units.h"
#include "workloads/kvcache/object_file.h"
#include "workloads/kvcache/users.h"

namespace stoker::kvcache {
namespace {

double middle(uint64_t least, uint64_t most) { return static_cast<double>(least + most) / 2; }

/// The sum of ceil(n ÷ step) for n from 1 to `most`.
double sum_of_steps(uint64_t most, uint64_t step) {
  const uint64_t whole = most / step;
  const uint64_t sum = step * whole * (whole + 1) / 2 + most % step * (whole + 1);
  return static_cast<double>(sum);
}

/// The tokens of context that the decode of one of the user's requests reads, on average.
double decoded_tokens(const Load& load, const User& user) {
  if (load.decode_below_context <= user.least_context()) return 0;
  const uint64_t longest = std::min(user.context, load.decode_below_context - 1);
  const double chance = static_cast<double>(longest - user.least_context() + 1) /
                        static_cast<double>(user.context - user.least_context() + 1);
  const double steps = sum_of_steps(user.answer, load.tokens_per_read) -
                       sum_of_steps(user.least_answer() - 1, load.tokens_per_read);
  const double reads = 1 + steps / static_cast<double>(user.answer - user.least_answer() + 1);
  return chance * middle(user.least_context(), longest) * reads;
}

Demand reference_demand(const Settings& settings, const Option& option, uint64_t client) {
  double requests = 0;
  double answered = 0;
  double written = 0;
  double read = 0;
  uint64_t longest = settings.documents > 0 ? settings.load.chunk_tokens : 0;
  for (const User& user : draw_users(settings.load, settings.seed + client, option.users)) {
    requests += 1 / user.think_s;
    answered += middle(user.least_answer(), user.answer) / user.think_s;
    written += middle(user.least_context(), user.context) / user.think_s;
    read += decoded_tokens(settings.load, user) / user.think_s;
    longest = std::max(longest, user.context);
  }
  const double token_bytes = static_cast<double>(option.model.bytes_per_token) * settings.scale;
  return {.mean_object_bytes = static_cast<uint64_t>(written / requests * token_bytes),
          .largest_object_bytes = settings.bytes_of(option, longest),
          .in_flight = Settings::workers(option),
          .requests_per_s = requests,
          .tokens_per_s = answered,
          .read_bytes_per_s = read * token_bytes,
          .write_bytes_per_s = written * token_bytes};
}

Demand serving_demand(const Settings& settings, const Option& option) {
  const Load& load = settings.load;
  const uint64_t block = settings.mode == Mode::returning
                             ? std::min(load.block_tokens, settings.context_tokens)
                             : load.block_tokens;
  return {.mean_object_bytes = settings.bytes_of(option, block),
          .largest_object_bytes =
              settings.bytes_of(option, std::max(block, settings.documents > 0 ? load.chunk_tokens : 0)),
          .in_flight = load.reads_in_flight + settings.writers(option)};
}

}  // namespace

Demand demand_of(const Settings& settings, const Option& option, uint64_t client) {
  Demand demand = settings.mode == Mode::reference ? reference_demand(settings, option, client)
                                                   : serving_demand(settings, option);
  const uint64_t objects = settings.mode == Mode::returning
                               ? option.users * divide_up(settings.context_tokens, settings.load.block_tokens)
                               : settings.writers(option);
  demand.least_space_bytes =
      std::max(footprint_of(demand.largest_object_bytes), objects * footprint_of(demand.mean_object_bytes));
  return demand;
}

}  // namespace stoker::kvcache
