// What sets a KV-cache run apart from the reference's three options.
#include "reporting/metrics/qualifiers.h"

#include <fmt/core.h>

#include <algorithm>

#include "engine/base/text.h"
#include "engine/base/units.h"
#include "reporting/metrics/builtin_settings.h"
#include "workloads/kvcache/report/metrics.h"
#include "workloads/kvcache/report/score.h"
#include "workloads/kvcache/report/standard_options.h"
#include "workloads/kvcache/report/trace.h"

namespace stoker::kvcache {
namespace {

using Kind = Qualifier::Kind;

/// As a result's settings have it; null for any other number.
Json standard_option(const std::string& number) {
  for (size_t i = 0; i < kStandardOptions.size(); ++i) {
    const StandardOption& row = kStandardOptions[i];
    if (number != std::to_string(i + 1)) continue;
    return {{"model", row.model},        {"bytes_per_token", row.bytes_per_token},
            {"num_users", row.users},    {"gpu_mem_gb", 0},
            {"cpu_mem_gb", row.cpu_gib}, {"max_concurrent_allocs", row.writers}};
  }
  return {};
}

bool is_reference_mode(const Json& settings) {
  const Json& mode = lookup(settings, "mode");
  return mode.is_null() || mode == "reference";
}

/// A server's users are named whatever their number, since no option fixes it.
std::vector<std::string> changes_of_option(const Json& own, const Json& usual, bool reference_mode) {
  const auto differs = [&](const char* key) {
    return !lookup(own, key).is_null() && lookup(own, key) != lookup(usual, key);
  };
  const auto gib = [&](const char* key) { return lookup_number(own, key).value_or(0); };
  std::vector<std::string> changes;
  if (differs("num_users") || (!reference_mode && own.contains("num_users")))
    changes.push_back(plural(count_at(own, "num_users"), "user"));
  if (differs("gpu_mem_gb")) changes.push_back(fmt::format("{:g} GiB GPU tier", gib("gpu_mem_gb")));
  if (differs("cpu_mem_gb") || (!reference_mode && gib("cpu_mem_gb") > 0))
    changes.push_back(fmt::format("{:g} GiB memory tier", gib("cpu_mem_gb")));
  if (differs("max_concurrent_allocs"))
    changes.push_back(fmt::format("max_concurrent_allocs={}", count_at(own, "max_concurrent_allocs")));
  if (!differs("model") && differs("bytes_per_token"))
    changes.push_back(figure_at(own, "bytes_per_token", Unit::bytes) + " a token");
  if (!differs("model") && differs("window_tokens"))
    changes.push_back("a window of " + plural(count_at(own, "window_tokens"), "token"));
  if (!differs("model") && differs("state_bytes"))
    changes.push_back(figure_at(own, "state_bytes", Unit::bytes) + " of state");
  return changes;
}

void add_changed_options(const Json& settings, std::vector<Qualifier>& found) {
  const bool reference_mode = is_reference_mode(settings);
  for (const auto& [number, own] : lookup(settings, "options").items()) {
    const Json usual = standard_option(number);
    std::vector<std::string> changes = changes_of_option(own, usual, reference_mode);
    if (reference_mode && lookup(own, "model") != lookup(usual, "model"))
      changes.insert(changes.begin(), fmt::format("not option {}'s model", number));
    for (const std::string& change : changes) {
      if (std::ranges::count(found, change, &Qualifier::label) == 0)
        found.push_back({Kind::other_load, change});
    }
  }
}

void add_changed_compute(const Json& settings, std::vector<Qualifier>& found) {
  if (is_reference_mode(settings)) return;
  const uint64_t count = std::max<uint64_t>(1, count_at(settings, "prefill.tensor_parallel"));
  const std::string accelerator = lookup_text(settings, "prefill.accelerator");
  if (const auto rate = lookup_number(settings, "load.serving.prefill_tokens_per_s")) {
    found.push_back({Kind::setting, fmt::format("prefill at {} tokens/s", format_number(*rate))});
  } else if (!accelerator.empty() && (count > 1 || accelerator != "b200")) {
    found.push_back({Kind::setting, fmt::format("{} × {}", count, printable(accelerator))});
  }
}

void add_own_personas(const Json& settings, std::vector<Qualifier>& found) {
  const Json& usual = lookup(builtin_settings("workloads/kvcache/load", "default"), "personas");
  for (const auto& [name, persona] : lookup(settings, "load.personas").items()) {
    if (const auto share = lookup_number(persona, "share")) {
      found.push_back({Kind::other_load, fmt::format("{:g}% {}", 100 * *share, printable(name))});
    } else if (!usual.contains(name)) {
      found.push_back({Kind::other_load, "persona " + printable(name)});
    }
  }
}

}  // namespace

std::string title(const Result& result) {
  std::vector<std::string> models;
  for (const Json& option : lookup(result.settings, "options")) {
    const std::string model = lookup_text(option, "model");
    if (std::ranges::count(models, model) == 0) models.push_back(model);
  }
  const std::string named = models.empty() ? result.run.model : join(models, " and ");
  return is_reference_mode(result.settings) ? named : named + " " + lookup_text(result.settings, "mode");
}

std::vector<Qualifier> qualifiers(const Result& result) {
  const Json& settings = result.settings;
  const auto differs = [&](const char* key, const Json& usual) {
    return !lookup(settings, key).is_null() && lookup(settings, key) != usual;
  };
  std::vector<Qualifier> found;
  if (const double scale = lookup_number(settings, "scale").value_or(1); scale < 1) {
    found.push_back(scaled_to(
        scale,
        fmt::format("its objects and memory tiers are {} of their size. Tokens a second and users' waits "
                    "cannot be projected from that, and no figure says how many users it would serve.",
                    format_scale(scale))));
  }
  add_changed_options(settings, found);
  add_changed_compute(settings, found);
  if (trace::is_trace(settings)) {
    trace::add_qualifiers(result, found);
    return found;
  }
  add_own_personas(settings, found);
  const bool reference_mode = is_reference_mode(settings);
  if (const uint64_t tokens = count_at(settings, "context_tokens"); tokens > 0)
    found.push_back({Kind::other_load, plural(tokens, "token") + " of context"});
  if (const uint64_t documents = count_at(settings, "rag_documents"); documents > 0)
    found.push_back({Kind::other_load, plural(documents, "RAG document")});
  if (differs("generation_mode", reference_mode ? "none" : "realistic"))
    found.push_back({Kind::other_load, "generation_mode=" + lookup_text(settings, "generation_mode")});
  for (const std::string& change :
       changed_settings(builtin_settings("workloads/kvcache/load", "default"), lookup(settings, "load"))) {
    // A target changes what is judged, not what is asked.
    const bool is_target = change.starts_with("classes.") && change.find(".share=") == std::string::npos;
    found.push_back({is_target ? Kind::setting : Kind::other_load, change});
  }
  // Contexts grow as a trial goes on, so its length is part of the load.
  if (differs("duration_s", 300))
    found.push_back({Kind::other_load, "trials of " + figure_at(settings, "duration_s", Unit::seconds)});
  if (differs("trials", reference_mode ? 3 : 1))
    found.push_back({Kind::setting, plural(count_at(settings, "trials"), "trial")});
  if (const uint64_t clients = count_at(result.tunables, "clients"); clients > 1)
    found.push_back({Kind::setting, plural(clients, "client")});
  if (differs("o_direct", false)) found.push_back({Kind::setting, "direct I/O"});
  return found;
}

std::vector<Part> parts(const Result& result) {
  std::vector<Part> found;
  if (trace::is_trace(result.settings)) return found;
  for (const auto& [number, own] : lookup(result.settings, "options").items()) {
    Result load{.run = result.run, .settings = result.settings, .tunables = result.tunables};
    load.settings["options"] = {{number, own}};
    load.run.model = lookup_text(own, "model");
    found.push_back({"option " + number, metric::kOptions.key + "." + number, std::move(load)});
  }
  return found;
}

bool is_reference_option(const Result& result, const std::string& number) {
  for (const Part& part : parts(result)) {
    if (part.key == metric::kOptions.key + "." + number)
      return is_reference_mode(result.settings) && !has_qualifier(part.load, Kind::other_load);
  }
  // The reference's own summary has no settings.
  return lookup(result.settings, "options").is_null();
}

}  // namespace stoker::kvcache
