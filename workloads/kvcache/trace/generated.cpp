// Traces made from a description of their users: configs/workloads/kvcache/traces/, or a file like those.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "engine/base/builtin.h"
#include "engine/base/files.h"
#include "engine/base/random.h"
#include "engine/base/text.h"
#include "engine/base/units.h"
#include "engine/base/yaml.h"
#include "workloads/kvcache/trace/source.h"

namespace stoker::kvcache::trace {
namespace {

constexpr const char* kTraceFolder = "workloads/kvcache/traces";

/// Log-normal, as lengths and pauses of real traffic roughly are.
struct Spread {
  double median = 0;
  double sigma = 0;

  Spread(const Value& value, bool is_time) {
    const auto read = [&](const Value& figure) { return is_time ? figure.seconds() : figure.number(0, 1e8); };
    if (value.kind() != Value::Kind::map) {
      median = read(value);
      return;
    }
    value.allow_keys({"median", "p90"});
    median = read(value["median"]);
    const double p90 = read(value["p90"]);
    if (median <= 0 || p90 < median)
      value.refuse("needs a median above 0, and a p90 no lower.", "Check both.");
    constexpr double kDeviationsToP90 = 1.2816;
    sigma = std::log(p90 / median) / kDeviationsToP90;
  }

  double draw(Random& random) const { return median * std::exp(random.normal(0, sigma)); }
  uint64_t tokens(Random& random) const { return static_cast<uint64_t>(std::clamp(draw(random), 1.0, 1e8)); }
};

struct TracePersona {
  double share;
  uint64_t shared_prefix;
  Spread first_prompt, next_prompt, answer, turns, pause;
  uint64_t max_context;

  explicit TracePersona(const Value& value)
      : share(value["share"].number_or(1, 0, 1)),
        shared_prefix(value["shared_prefix"].integer_or(0, 0, 100'000'000)),
        first_prompt(value["first_prompt"], false),
        next_prompt(value["next_prompt"], false),
        answer(value["answer"], false),
        turns(value["turns"], false),
        pause(value["pause"], true),
        max_context(
            value["max_context"].integer_or(131'072, static_cast<int64_t>(shared_prefix) + 1, 100'000'000)) {}
};

class Generated final : public SortedSource {
 public:
  explicit Generated(const Value& file) : random_(file["seed"].integer_or(1)) {
    file.allow_keys({"duration", "conversations", "starts_within", "block_tokens", "seed", "personas"});
    duration_s_ = file["duration"].seconds();
    id_tokens = file["block_tokens"].integer_or(256, 1, 1 << 20);
    const int64_t conversations = file["conversations"].integer(1, 10'000'000);
    const double starts_s = std::min(duration_s_, file["starts_within"].seconds_or(duration_s_));
    std::vector<TracePersona> personas;
    double shares = 0;
    for (const Value& entry : file["personas"].entries()) {
      entry.allow_keys({"share", "shared_prefix", "first_prompt", "next_prompt", "answer", "turns", "pause",
                        "max_context"});
      shares += personas.emplace_back(entry).share;
    }
    if (std::abs(shares - 1) > 1e-6)
      file["personas"].refuse(fmt::format("have shares that add up to {:g}.", shares),
                              "Make them add up to 1.");
    size_t persona = 0;
    double covered = personas[0].share;
    for (int64_t i = 0; i < conversations; ++i) {
      while (persona + 1 < personas.size() &&
             static_cast<double>(i) + 0.5 > covered * static_cast<double>(conversations))
        covered += personas[++persona].share;
      converse(personas[persona], persona, random_.uniform() * starts_s);
    }
    format = "generated from " + plural(personas.size(), "persona");
  }

 private:
  /// Each prompt holds all that was said before it. One that would be too long starts afresh.
  void converse(const TracePersona& persona, uint64_t index, double time_s) {
    uint64_t context = persona.max_context;
    uint64_t own_ids = 0;
    const uint64_t shared = persona.shared_prefix / id_tokens;
    const int64_t turns = std::max<int64_t>(1, std::llround(std::min(1e8, persona.turns.draw(random_))));
    for (int64_t turn = 0; turn < turns && time_s < duration_s_; ++turn) {
      context += persona.next_prompt.tokens(random_);
      if (context > persona.max_context) {
        context = std::min(persona.max_context, persona.shared_prefix + persona.first_prompt.tokens(random_));
        own_ids = ++contexts_ << 32;
      }
      const uint64_t answer = persona.answer.tokens(random_);
      add({time_s, context, answer, index, {{0, shared}, {own_ids, context / id_tokens - shared}}});
      context += answer;
      time_s += persona.pause.draw(random_);
    }
  }

  Random random_;
  double duration_s_ = 0;
  uint64_t contexts_ = 0;
};

}  // namespace

bool is_generated(const std::string& name) {
  return lower(name).ends_with(".yaml") || lower(name).ends_with(".yml") ||
         (find_builtin(kTraceFolder, name) && !path_exists(name));
}

std::unique_ptr<Source> generate(const std::string& name) {
  return std::make_unique<Generated>(load_config(kTraceFolder, name, "trace"));
}

}  // namespace stoker::kvcache::trace
