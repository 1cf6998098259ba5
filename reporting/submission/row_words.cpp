#include "reporting/submission/row_words.h"

#include <fmt/core.h>

#include <algorithm>

#include "engine/base/files.h"
#include "engine/base/units.h"
#include "reporting/catalog/catalog.h"
#include "reporting/judge/flaw.h"
#include "reporting/metrics/verdict_word.h"

namespace stoker {

std::string run_state(const Result& run) {
  return is_broken(run) ? "broken" : std::string(name_of(run.verdict));
}

std::string void_words(const Result& run) {
  const Flaw flaw = flaw_of(run);
  if (flaw == Flaw::cache_served) return "from cache";
  if (flaw == Flaw::cache_not_emptied) return "perhaps from cache";
  return flaw == Flaw::not_real ? "no real storage" : "";
}

std::string run_status(const Result& run) {
  if (run.verdict != Verdict::pass) return run_state(run);
  if (worst_finding(run) == nullptr) return verdict_word(run);
  if (is_lower_bound(run)) return verdict_word(run) + ", at least";
  const std::string words = void_words(run);
  return words.empty() ? "in doubt" : words;
}

const Finding* worst_finding(const std::vector<const Result*>& runs) {
  // What voids a number counts for more than what bounds it.
  for (const Effect effect : {Effect::voids, Effect::bounds}) {
    for (const Result* run : runs) {
      const Finding* doubt = worst_finding(*run);
      if (doubt != nullptr && effect_of(*doubt) == effect) return doubt;
    }
  }
  return nullptr;
}

std::string row_status(const RunSet& set) {
  if (set.verdict == Verdict::error) return "broken";
  if (set.verdict != Verdict::pass) return std::string(name_of(set.verdict));
  if (!set.note.empty() || set.reported.empty()) return "incomplete";
  const Finding* doubt = worst_finding(set.reported);
  return run_status(
      **std::ranges::find_if(set.reported, [&](const Result* run) { return worst_finding(*run) == doubt; }));
}

std::string describe_shortfall(const std::vector<const Result*>& runs) {
  const auto passed = static_cast<size_t>(std::ranges::count(runs, Verdict::pass, &Result::verdict));
  if (runs.size() < 2 || passed == runs.size()) return {};
  const Result& worst = *worst_run(runs);
  const Finding* cause =
      find_finding(worst.findings, worst.verdict == Verdict::fail ? Effect::fails : Effect::voids);
  return fmt::format("{} of its {} runs did not pass. Run {} {}{}", runs.size() - passed, runs.size(),
                     file_name(worst.run_dir.value_or("")),
                     worst.verdict == Verdict::fail      ? "failed"
                     : worst.verdict == Verdict::invalid ? "was invalid"
                                                         : "broke",
                     cause != nullptr ? ": " + cause->message : ".");
}

std::string describe_older_runs(const RunSet& set) {
  if (set.older_runs == 0) return {};
  return plural(set.older_runs, "older run") +
         (set.older_failures > 0 ? fmt::format(", of which {} did not pass", set.older_failures) : "");
}

}  // namespace stoker
