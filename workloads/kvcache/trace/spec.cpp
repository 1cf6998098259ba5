#include "workloads/kvcache/trace/spec.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "engine/base/units.h"
#include "engine/run/run_flags.h"
#include "engine/storage/storage.h"
#include "workloads/common/parameters.h"
#include "workloads/kvcache/settings.h"

namespace stoker::kvcache::trace {
namespace {

void check_applicable(const Request& request, const KvSettings& settings, const Model& model) {
  require_whatif(request, "a trace's replay");
  for (const AnySetting* row : std::initializer_list<const AnySetting*>{
           &settings.users, &settings.max_users, &settings.clients, &settings.clients_per_host,
           &settings.enable_rag, &settings.single_turn, &settings.no_prefixes}) {
    if (row->given())
      row->refuse("does not apply to a trace, which has its own requests.",
                  "Leave it out. --copies and --speed raise the load.");
  }
  if (settings.writers.given())
    settings.writers.refuse("does not apply to a trace.", "Give --params trace.writers=N.");
  if (settings.trials.value_or(1) > 1) settings.trials.refuse("does not apply to a trace.", "Give --loops.");
  if (model.state_bytes > 0)
    settings.trace.file.refuse(
        fmt::format("cannot be replayed with {}, whose recurrent state is not kept block by block.",
                    model.name),
        "Use --mode serving.");
  if (*settings.trace.layout == "slots" && request.store_kind().has_objects)
    settings.trace.layout.refuse("slots overwrites parts of one file, which an object store cannot do.",
                                 "Use --layout files or buckets.");
}

/// Accelerators beyond the number of KV heads hold copies, which servers store once.
uint64_t pieces_of(const KvSettings& settings, const Model& model) {
  const uint64_t accelerators = *settings.tensor_parallel;
  if (std::max(accelerators, model.kv_heads) % std::min(accelerators, model.kv_heads) != 0)
    settings.tensor_parallel.refuse(
        fmt::format("cannot split the {} of {} evenly.", plural(model.kv_heads, "KV head"), model.name),
        "Give a divisor or a multiple of that.");
  return std::min(accelerators, model.kv_heads);
}

}  // namespace

uint64_t Spec::stride() const { return round_up(piece_bytes, kDirectAlignment); }

uint64_t Spec::request_bytes() const { return std::min(stride(), 64 * kMiB); }

uint64_t Spec::host_limit() const { return std::clamp<uint64_t>(kGiB / request_bytes(), 16, 512); }

void Spec::limit_storage(uint64_t blocks) {
  rules.storage = std::min(rules.storage, blocks);
  // A bucket's room is free only once all its blocks are evicted, so several must fit.
  bucket_blocks = std::clamp<uint64_t>(rules.storage / 4, 1, bucket_blocks);
}

ReaderSpec reader_spec_of(const KvSettings& settings) {
  const TraceRows& rows = settings.trace;
  const std::map<std::string, double> units = {{"s", 1}, {"ms", 1e-3}, {"us", 1e-6}, {"ns", 1e-9}};
  return {.source = {.name = *rows.file,
                     .seconds_per_unit =
                         rows.time_unit.given() ? std::optional(units.at(*rows.time_unit)) : std::nullopt,
                     .id_tokens = rows.id_tokens.optional(),
                     .max_pause_s = *rows.max_pause},
          .block_tokens = rows.block_tokens.optional(),
          .partial_blocks = *rows.partial_blocks,
          .keep_bursts = *rows.keep_bursts};
}

Spec spec_of(const Request& request, const KvSettings& settings, const Scenario& scenario, uint64_t hosts,
             uint64_t block_tokens) {
  const TraceRows& rows = settings.trace;
  const Option& option = scenario.options.front();
  check_applicable(request, settings, option.model);
  const uint64_t whole_block = block_tokens * option.model.bytes_per_token;
  const auto blocks_in = [&](double gib) { return static_cast<uint64_t>(gib * kGiB) / whole_block; };
  const RunFlags flags(request);
  Spec spec{.reader = reader_spec_of(settings),
            .rules = {.gpu = blocks_in(option.gpu_gib),
                      .memory = blocks_in(option.cpu_gib),
                      .admit = *rows.admit == "always"       ? Admit::always
                               : *rows.admit == "second-use" ? Admit::second_use
                                                             : Admit::on_eviction,
                      .oldest_first = *rows.layout == "buckets",
                      .evict_share = *rows.evict_share,
                      .least_match = divide_up(*rows.least_match, block_tokens)},
            .layout = *rows.layout == "files"   ? Layout::files
                      : *rows.layout == "slots" ? Layout::slots
                                                : Layout::buckets,
            .hashed_folders = *rows.hashed_folders,
            .direct = !scenario.object_store && (flags.direct.given() ? *flags.direct : *rows.direct),
            .verify = scenario.verify,
            .readers = *rows.readers,
            .writers = *rows.writers,
            .block_tokens = block_tokens,
            .pieces = pieces_of(settings, option.model),
            .copies = rows.copies.value_or(hosts),
            .speed = *rows.speed,
            .warm_s = rows.warm.value_or(0),
            .duration_s = settings.duration.given() ? std::optional(*settings.duration) : std::nullopt,
            .prefill = scenario.prefill,
            .token_s = to_seconds(scenario.token_time)};
  spec.drops_cache = !spec.direct && *flags.cache_control != "none";
  spec.piece_bytes = scenario.scaled(divide_up(whole_block, spec.pieces));
  spec.memory_copy_s =
      static_cast<double>(spec.block_bytes()) / static_cast<double>(scenario.load.memory_bytes_per_s);
  if (spec.layout == Layout::buckets)
    spec.bucket_blocks = std::clamp<uint64_t>(*rows.bucket_bytes / divide_up(whole_block, spec.pieces), 1,
                                              *rows.bucket_blocks);
  if (rows.capacity.given()) spec.limit_storage(*rows.capacity / spec.copies);
  if (scenario.capacity_bytes) spec.limit_storage(*scenario.capacity_bytes / spec.footprint() / spec.copies);
  if (spec.rules.storage == 0)
    throw Refusal(
        fmt::format("the capacity is less than a block of {} for each of {}.",
                    format_bytes(static_cast<double>(spec.block_bytes())), plural(spec.copies, "copy")),
        "Raise --capacity-blocks or --storage-capacity-gb.");
  return spec;
}

}  // namespace stoker::kvcache::trace
