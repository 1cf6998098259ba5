#include "workloads/kvcache/scenario.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "engine/base/builtin.h"
#include "engine/base/text.h"
#include "engine/base/units.h"
#include "engine/run/run_flags.h"
#include "workloads/kvcache/personas.h"
#include "workloads/kvcache/report/offload.h"
#include "workloads/kvcache/report/standard_options.h"
#include "workloads/kvcache/settings.h"

namespace stoker::kvcache {
namespace {

constexpr uint64_t kMostWorkers = 500;
constexpr std::array<std::string_view, 4> kModeNames = {"reference", "serving", "returning", "trace"};

Mode mode_of(const KvSettings& settings) {
  if (settings.trace.file.given()) {
    if (settings.mode.value_or("trace") != "trace" && *settings.mode != "serving")
      settings.mode.refuse("is a load of its own, and so is --trace.", "Give one of them.");
    return Mode::trace;
  }
  settings.trace.refuse_any();
  if (settings.mode.value_or("") == "trace")
    settings.mode.refuse("needs a trace.", "Add --trace FILE, or --trace chat.");
  if (!settings.mode.given()) return settings.context_tokens.given() ? Mode::returning : Mode::reference;
  return static_cast<Mode>(std::ranges::find(kModeNames, *settings.mode) - kModeNames.begin());
}

/// The model on the command line, or else the option's, with the sizes that keys give it.
Model model_of(const std::string& named, const OptionRows& rows, const char* usual, const Value& configs) {
  const std::string name = named.empty() ? rows.model.value_or(usual) : named;
  // A saved configuration has a model's name and sizes, but not its file.
  const bool saved = named.empty() && rows.model.given() && rows.bytes_per_token.given();
  Model model = saved           ? Model{.name = printable(name)}
                : configs[name] ? read_reference_model(configs[name])
                                : load_model(name);
  if (!named.empty() && rows.model.given() && *rows.model != model.name) return model;
  model.bytes_per_token = rows.bytes_per_token.value_or(model.bytes_per_token);
  model.window_bytes_per_token = rows.window_bytes_per_token.value_or(model.window_bytes_per_token);
  model.window_tokens = rows.window_tokens.value_or(model.window_tokens);
  model.state_bytes = rows.state_bytes.value_or(model.state_bytes);
  // A configuration that has only the cache's sizes still names a model that may be known.
  if (saved) {
    const Model known = load_model(find_builtin(kModelFolder, name) ? name : usual);
    model.kv_heads = known.kv_heads;
    model.compute = known.compute;
    model.compute.guessed = known.name != name && !rows.active_parameters.given();
  }
  model.kv_heads = rows.kv_heads.value_or(model.kv_heads);
  model.compute.active_parameters = rows.active_parameters.value_or(model.compute.active_parameters);
  model.compute.attention_layers = rows.attention_layers.value_or(model.compute.attention_layers);
  model.compute.width = rows.width.value_or(model.compute.width);
  if (model.window_bytes_per_token > model.bytes_per_token)
    rows.window_bytes_per_token.refuse("is a part of bytes_per_token, but is larger.", "Lower it.");
  if ((model.window_bytes_per_token == 0) != (model.window_tokens == 0))
    rows.window_tokens.refuse("and window_bytes_per_token go together.", "Give both, or neither.");
  return model;
}

Option option_of(const Request& request, const KvSettings& settings, Mode mode, int number) {
  const StandardOption& usual = kStandardOptions[number - 1];
  const OptionRows& rows = settings.options[number - 1];
  // The results of a closed run are filed under the first option's model, so naming it changes nothing.
  const bool names_the_run =
      request.division == Division::closed && same_name(request.model, kStandardOptions[0].model);
  return {.number = number,
          .model = model_of(names_the_run ? "" : request.model, rows, usual.model, settings.model_configs),
          .users = settings.users.value_or(rows.users.value_or(mode == Mode::returning ? 1 : usual.users)),
          .gpu_gib = settings.gpu_gib.value_or(rows.gpu_gib.value_or(0)),
          .cpu_gib = settings.cpu_gib.value_or(rows.cpu_gib.value_or(usual.cpu_gib)),
          .concurrent_allocs = settings.writers.value_or(rows.writers.value_or(usual.writers))};
}

std::vector<Option> options_of(const Request& request, const KvSettings& settings, Mode mode) {
  const auto option = [&](int number) { return option_of(request, settings, mode, number); };
  if (mode == Mode::reference && !settings.option.given()) return {option(1), option(2), option(3)};
  const auto number = static_cast<int>(settings.option.value_or(1));
  const auto first_given = [&](const std::string& prefix) -> const AnySetting* {
    for (const AnySetting* row : settings.rows()) {
      if (row->given() && row->field().key.starts_with(prefix)) return row;
    }
    return nullptr;
  };
  // A file with all three may serve any one of them.
  const AnySetting* given = first_given("options.");
  if (given != nullptr && first_given(fmt::format("options.{}.", number)) == nullptr)
    given->refuse(fmt::format("has no effect: only option {} runs.", number),
                  "Choose its option with --option.");
  return {option(number)};
}

Load load_of(const KvSettings& settings) {
  const double batch_share = 1 - *settings.interactive_share - *settings.responsive_share;
  if (batch_share < -1e-9)
    settings.responsive_share.refuse("brings the classes' shares above 1.", "Lower one of them.");
  require_order(settings.chunks_per_request, settings.chunks_per_document);
  if (*settings.direct_request % kDirectAlignment != 0)
    settings.direct_request.refuse("must be a multiple of 4 KiB.", "Try 4 MiB.");
  const auto class_of = [](double share, const TargetRows& rows) {
    return ServiceClass{share, *rows.p95, *rows.p99};
  };
  return {.personas = personas_of(settings),
          .classes = {class_of(*settings.interactive_share, settings.interactive),
                      class_of(*settings.responsive_share, settings.responsive),
                      class_of(std::max(0.0, batch_share), settings.batch)},
          .end_chance = *settings.end_chance,
          .max_turns = *settings.max_turns,
          .remembered = *settings.remembered,
          .system_prompt_chance = *settings.system_prompt_chance,
          .tokens_per_read = *settings.tokens_per_read,
          .decode_below_context = *settings.decode_below_context,
          .rag_chance = *settings.rag_chance,
          .chunk_tokens = *settings.chunk_tokens,
          .chunks_per_document = *settings.chunks_per_document,
          .chunks_per_request = *settings.chunks_per_request,
          .favours_first_chunks = *settings.chunk_choice == "zipfian",
          .memory_bytes_per_s = *settings.memory_rate,
          .direct_request_bytes = *settings.direct_request,
          .fill_share = *settings.fill_share,
          .largest_share = *settings.largest_share,
          .prefix_tokens = *settings.prefix_tokens,
          .follow_up_share = *settings.follow_up_share,
          .max_context = *settings.max_context,
          .block_tokens = *settings.block_tokens,
          .reads_in_flight = *settings.reads_in_flight,
          .returns = *settings.returns};
}

const AnySetting& rag_setting(const KvSettings& settings) {
  return *settings.enable_rag ? static_cast<const AnySetting&>(settings.enable_rag) : settings.documents;
}

/// Each chunk is stored with a window and a state of its own, of which a server would read only one.
void check_served_documents(const KvSettings& settings, const Model& model) {
  if (settings.document_count() == 0 || !model.has_window_or_state()) return;
  rag_setting(settings).refuse(
      fmt::format(
          "cannot be served with {}, whose windowed or recurrent layers cannot be joined from chunks.",
          model.name),
      "Leave RAG out, or name a model with full attention in every layer.");
}

void check_contexts(const KvSettings& settings, bool returning) {
  if (settings.context_tokens.given() && !returning)
    settings.context_tokens.refuse("applies only to a returning user.", "Use --mode returning.");
  if (settings.documents_if_enabled.given() && settings.document_count() == 0)
    settings.documents_if_enabled.refuse("has no effect without RAG.", "Add --enable-rag.");
  if (!returning || settings.document_count() == 0) return;
  rag_setting(settings).refuse("does not apply to a returning user.", "Use --mode serving.");
}

std::optional<uint64_t> capacity_of(const KvSettings& settings) {
  if (!settings.capacity_gib.given()) return settings.capacity.optional();
  if (*settings.capacity_gib == 0)
    settings.capacity_gib.refuse("is 0, which leaves no room for a cache.", "Give a size, or leave it out.");
  return static_cast<uint64_t>(*settings.capacity_gib * kGiB);
}

}  // namespace

Scenario scenario_of(const Request& request, const KvSettings& settings) {
  const RunFlags flags(request);
  const Mode mode = mode_of(settings);
  check_contexts(settings, mode == Mode::returning);
  const std::string generation =
      settings.generation_mode.value_or(mode == Mode::reference ? "none" : "realistic");
  const TimeSpan& token_time = generation == "none"   ? settings.no_token_time
                               : generation == "fast" ? settings.fast_token_time
                                                      : settings.realistic_token_time;
  const std::optional<uint64_t> capacity = capacity_of(settings);
  const std::vector<Option> options = options_of(request, settings, mode);
  if (mode == Mode::serving) check_served_documents(settings, options.front().model);
  return {.mode = mode,
          .options = options,
          .load = load_of(settings),
          .prefill = mode == Mode::reference ? Prefill() : prefill_of(settings, options.front().model),
          .duration = from_seconds(*settings.duration),
          .trials = static_cast<int>(settings.trials.value_or(mode == Mode::reference ? 3 : 1)),
          .option_delay = from_seconds(settings.option_delay.value_or(request.is_whatif() ? 0 : 90)),
          .seed = *settings.seed,
          .generation_mode = generation,
          .token_time = from_seconds(*token_time),
          .documents = settings.document_count(),
          .context_tokens = mode == Mode::returning ? *settings.context_tokens : 0,
          .scale = *settings.scale,
          .capacity_bytes = capacity,
          // Others may be using the file system of a what-if run.
          .share_of_free = request.is_whatif() && !capacity ? 0.5 : 0.95,
          .direct = flags.direct.given() ? *flags.direct : *settings.direct,
          .verify = *flags.verify,
          .object_store = request.store_kind().has_objects};
}

uint64_t Scenario::bytes_of(const Option& option, uint64_t tokens) const {
  return scaled(option.model.bytes_of(tokens));
}

uint64_t Scenario::scaled(uint64_t bytes) const {
  const double exact = static_cast<double>(bytes) * scale;
  return round_up(static_cast<uint64_t>(std::ceil(exact)), 2);  // Whole fp16 values.
}

uint64_t Scenario::tier_bytes(double gib) const { return static_cast<uint64_t>(gib * kGiB * scale); }

uint64_t Scenario::workers(const Option& option) { return std::min(option.users, kMostWorkers); }

uint64_t Scenario::writers(const Option& option) const {
  if (option.concurrent_allocs == 0) return mode == Mode::reference ? workers(option) : kMostWorkers;
  // A worker writes one object at a time, but a server stores several blocks of one turn at once.
  return mode == Mode::reference ? std::min(workers(option), option.concurrent_allocs)
                                 : option.concurrent_allocs;
}

Json Scenario::to_json() const {
  Json each = Json::object();
  for (const Option& option : options) {
    each[std::to_string(option.number)] = {
        {"model", option.model.name},   {"bytes_per_token", option.model.bytes_per_token},
        {"num_users", option.users},    {"gpu_mem_gb", option.gpu_gib},
        {"cpu_mem_gb", option.cpu_gib}, {"max_concurrent_allocs", option.concurrent_allocs}};
    each[std::to_string(option.number)].update(option.model.further_sizes());
    if (mode == Mode::reference || prefill.measured) continue;
    const Model::Compute& compute = option.model.compute;
    each[std::to_string(option.number)].update({{"active_parameters", compute.active_parameters},
                                                {"full_attention_layers", compute.attention_layers},
                                                {"width", compute.width}});
  }
  Json json = {{"mode", kModeNames[static_cast<size_t>(mode)]},
               {"options", each},
               {"duration_s", to_seconds(duration)},
               {"trials", trials},
               {"inter_option_delay_s", to_seconds(option_delay)},
               {"seed", seed},
               {"generation_mode", generation_mode},
               {"rag_documents", documents},
               {"context_tokens", mode == Mode::returning ? Json(context_tokens) : Json()},
               {"scale", scale},
               {"o_direct", direct}};
  if (!prefill.settings.is_null()) json["prefill"] = prefill.settings;
  return json;
}

void Scenario::describe_prefill(Plan& plan) const {
  const Option& option = options.front();
  const std::string tiers =
      option.gpu_gib + option.cpu_gib > 0 ? "" : "; no GPU or memory tier keeps a prefix";
  plan.facts.push_back({"Prefill", prefill.assumption});
  metric::kPrefill.slot(plan.sizing) = PrefillAssumed{
      prefill.token_s, prefill.pair_s, prefill.accelerators,
      option.model.bytes_per_token - (mode == Mode::trace ? 0 : option.model.window_bytes_per_token),
      prefill.assumption + "; requests never queue for an accelerator" + tiers};
}

}  // namespace stoker::kvcache
