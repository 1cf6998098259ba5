#include "workloads/kvcache/personas.h"

#include <fmt/core.h>

#include <algorithm>

#include "workloads/kvcache/settings.h"

namespace stoker::kvcache {
namespace {

Persona persona_of(const PersonaRows& rows) {
  const Persona persona{*rows.min_context, *rows.max_context, *rows.min_answer,     *rows.max_answer,
                        *rows.min_think,   *rows.max_think,   rows.share.optional()};
  require_order(rows.min_context, rows.max_context);
  require_order(rows.min_answer, rows.max_answer);
  require_order(rows.min_think, rows.max_think);
  return persona;
}

}  // namespace

std::vector<Persona> personas_of(const KvSettings& settings) {
  std::vector<Persona> personas;
  const Number* last_share = nullptr;
  const auto add = [&](const PersonaRows& rows) {
    personas.push_back(persona_of(rows));
    if (rows.share.given()) last_share = &rows.share;
  };
  for (const PersonaRows& rows : settings.personas) add(rows);
  for (const auto& [name, table] : settings.own_personas) add(table->persona);
  if (last_share == nullptr) return personas;

  double rest = 1;
  for (const Persona& persona : personas) rest -= persona.share.value_or(0);
  const auto without = std::ranges::count_if(personas, [](const Persona& persona) { return !persona.share; });
  if (rest < -1e-6 || (rest > 1e-6 && without == 0))
    last_share->refuse(fmt::format("brings the personas' shares to {:g}.", 1 - rest),
                       "Make them add up to 1, or leave some out to divide the rest.");
  for (Persona& persona : personas) {
    if (!persona.share) persona.share = std::max(0.0, rest) / static_cast<double>(without);
  }
  return personas;
}

}  // namespace stoker::kvcache
