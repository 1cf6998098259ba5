#pragma once

#include <array>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/base/settings.h"
#include "engine/base/units.h"
#include "engine/run/request.h"
#include "engine/storage/storage.h"
#include "workloads/common/reference_flags.h"
#include "workloads/common/search.h"
#include "workloads/kvcache/trace/settings.h"

namespace stoker::kvcache {

inline constexpr Range kTokenRange{1, 100'000'000};
inline constexpr Range kUserRange{1, 100'000};
inline constexpr Range kWriterRange{0, 100'000};
inline constexpr Range kTierRange{0, 1e9};
inline constexpr Range kShareRange{0, 1};

/// The row `section`.`leaf`. Those of the load with a role are in every result, and so in its hash; the
/// others only when they differ from the default.
Field row_of(std::string_view section, std::string_view leaf, Range range, Role role = Role::setting);

/// `options.N`: one option's own values.
struct OptionRows {
  SettingTable* table;
  std::string_view at;
  Text model{table, row_of(at, "model", {}, Role::site)};
  ByteSize bytes_per_token{table, row_of(at, "bytes_per_token", {1, kGiB}, Role::site)};
  ByteSize window_bytes_per_token{table, row_of(at, "window_bytes_per_token", {0, kGiB}, Role::site)};
  Count window_tokens{table, row_of(at, "window_tokens", kTokenRange, Role::site)};
  ByteSize state_bytes{table, row_of(at, "state_bytes", {0, 64 * kGiB}, Role::site)};
  Count kv_heads{table, row_of(at, "kv_heads", {1, 65'536}, Role::site)};
  Count active_parameters{table, row_of(at, "active_parameters", {1, 1e16}, Role::site)};
  Count attention_layers{table, row_of(at, "full_attention_layers", {0, 65'536}, Role::site)};
  Count width{table, row_of(at, "width", {1, 1 << 20}, Role::site)};
  Count users{table, row_of(at, "num_users", kUserRange, Role::site)};
  Number gpu_gib{table, row_of(at, "gpu_mem_gb", kTierRange, Role::site)};
  Number cpu_gib{table, row_of(at, "cpu_mem_gb", kTierRange, Role::site)};
  Count writers{table, row_of(at, "max_concurrent_allocs", kWriterRange, Role::site)};
};

struct PersonaRows {
  SettingTable* table;
  std::string_view at;
  Count min_context{table, row_of(at, "min_context", kTokenRange)};
  Count max_context{table, row_of(at, "max_context", kTokenRange)};
  Count min_answer{table, row_of(at, "min_answer", kTokenRange)};
  Count max_answer{table, row_of(at, "max_answer", kTokenRange)};
  TimeSpan min_think{table, row_of(at, "min_think", {1e-3, 86400})};
  TimeSpan max_think{table, row_of(at, "max_think", {1e-3, 86400})};
  Number share{table, row_of(at, "share", kShareRange, Role::site)};
};

/// A persona that the user names.
struct OwnPersona : SettingTable {
  explicit OwnPersona(const std::string& at) : persona{this, at} {}
  PersonaRows persona;
};

/// Refuses a pair that is the wrong way round.
void require_order(const AnySetting& least, const AnySetting& most);

struct TargetRows {
  SettingTable* table;
  std::string_view at;
  TimeSpan p95{table, row_of(at, "p95", {1e-6, 86400})};
  TimeSpan p99{table, row_of(at, "p99", {1e-6, 86400})};
};

/// Every flag and key of the KV cache. The load's defaults are in configs/workloads/kvcache/load/.
struct KvSettings : SettingTable {
  KvSettings() = default;
  explicit KvSettings(const Request& request);
  /// With the load's defaults and nothing else.
  static const KvSettings& usual();

  Text cache_dir{this,
                 {.flag = "--cache-dir",
                  .argument = "DIR",
                  .help = "The storage under test; several with commas, or a {host} pattern"}};
  Count clients_per_host{this,
                         {.flag = "--npernode",
                          .alias = "--num-processes-per-client",
                          .range = {1, 1024},
                          .help = "Clients on each host, each with its own users (default: 1)"}};
  Count clients{this,
                {.key = "clients",
                 .flag = "--num-processes",
                 .alias = "-np",
                 .range = {1, 100'000},
                 .help = "Clients in all, instead of --npernode"}};
  Count option{this,
               {.key = "option",
                .flag = "--option",
                .argument = "1|2|3",
                .range = {1, 3},
                .help = "Run only this option (default: all three; 1 in the other modes)"}};
  Text mode{this,
            {.key = "mode",
             .flag = "--mode",
             .argument = "MODE",
             .choices = "reference|serving|returning|trace",
             .help = "reference (MLPerf's load; the default), serving or returning"}};
  TraceRows trace{this};
  Text accelerator{this,
                   {.key = "prefill.accelerator",
                    .flag = "--accelerator-type",
                    .alias = "-at",
                    .argument = "NAME",
                    .help = "What computes prompts: b200, mi355, h100, a100, or a profile of your own"},
                   "b200"};
  Count tensor_parallel{this,
                        {.key = "prefill.tensor_parallel",
                         .flag = "--tensor-parallel",
                         .alias = "--num-accelerators",
                         .range = {1, 1024},
                         .help = "Accelerators that share the model"},
                        1};
  Number efficiency{this, {.key = "prefill.efficiency", .range = {0, 4, true}}, 0.5};
  Count users{this,
              {.flag = "--num-users",
               .alias = "-nu",
               .range = kUserRange,
               .help = "Users of each client (default: the option's)"}};
  Number gpu_gib{this,
                 {.flag = "--gpu-mem-gb",
                  .argument = "GIB",
                  .range = kTierRange,
                  .help = "Each client's GPU tier (default: 0)"}};
  Number cpu_gib{this,
                 {.flag = "--cpu-mem-gb",
                  .argument = "GIB",
                  .range = kTierRange,
                  .help = "Each client's memory tier (default: 4 in option 2, else 0)"}};
  Number capacity_gib{
      this,
      {.flag = "--storage-capacity-gb",
       .argument = "GIB",
       .range = kTierRange,
       .help = "Evict beyond this much on a file system (default: 95% of what is free; half in whatif)"}};
  ByteSize capacity{this, {.key = "storage_capacity_bytes", .range = {1, 1e9 * kGiB}}};
  Count writers{this,
                {.flag = "--max-concurrent-allocs",
                 .range = kWriterRange,
                 .help = "Objects that a client writes at once; 0 is up to 500 (default: the option's)"}};
  TimeSpan duration{this,
                    {.key = "duration_s",
                     .flag = "--duration",
                     .alias = "-d",
                     .range = {1e-3, 30 * 86400},
                     .help = "Length of a trial"},
                    300};
  Count trials{this,
               {.key = "trials",
                .flag = "--trials",
                .range = {1, 1000},
                .help = "Trials of each option (default: 3; 1 in the other modes)"}};
  TimeSpan option_delay{this,
                        {.key = "inter_option_delay_s",
                         .flag = "--inter-option-delay",
                         .range = {0, 30 * 86400},
                         .help = "Rest between options (default: 90s; 0 in whatif)"}};
  Text generation_mode{this,
                       {.key = "generation_mode",
                        .flag = "--generation-mode",
                        .argument = "MODE",
                        .choices = "none|fast|realistic",
                        .help = "none, fast (2 ms a token) or realistic (30 ms; the default when serving)"}};
  Count seed{this,
             {.key = "seed",
              .flag = "--seed",
              .range = {0, 0x7fff'ffff},
              .help = "Client n draws its users from this plus n"},
             42};
  Switch enable_rag{this,
                    {.flag = "--enable-rag",
                     .help = "Store documents, and let a tenth of the requests retrieve from them"}};
  Count documents_if_enabled{
      this, {.flag = "--rag-num-docs", .range = {1, 100'000}, .help = "Documents of each client"}, 10};
  Count documents{this, {.key = "rag_documents", .range = {0, 100'000}}, 0};
  Count context_tokens{this,
                       {.key = "context_tokens",
                        .flag = "--context-tokens",
                        .range = kTokenRange,
                        .help = "The context that a returning user has"},
                       128'000};
  Number scale{this,
               {.key = "scale",
                .flag = "--scale",
                .argument = "FACTOR",
                .range = {1e-9, 1},
                .help = "Shrink every object and memory tier, as in 0.001; whatif only"},
               1};
  Switch direct{this, {.key = "o_direct"}};
  Switch single_turn{this, {.flag = "--disable-multi-turn", .help = "End each conversation after one turn"}};
  Switch no_prefixes{this, {.flag = "--disable-prefix-caching", .help = "Share no system prompts"}};
  Switch autoscaling{
      this, {.flag = "--enable-autoscaling", .help = "The reference's; refused, since `search` does that"}};
  Text autoscaler_mode{
      this, {.flag = "--autoscaler-mode", .choices = "qos|capacity|predictive", .help = kChangesNoIo}};
  Text profile{this,
               {.flag = "--performance-profile", .choices = "latency|throughput", .help = kChangesNoIo}};
  Switch latency_tracing{this, {.flag = "--enable-latency-tracing", .help = kChangesNoIo}};
  Text script_path{this, {.flag = "--kvcache-bin-path", .help = kChangesNoIo}};

  TimeSpan max_p99{this, search::kMaxP99Field, 1};
  Count max_users{this,
                  {.flag = "--max-users",
                   .range = kPositive,
                   .search_only = true,
                   .help = "search: the most users to try, over all clients (default: 4,096 a client)"}};
  TimeSpan probe_time{this, search::kProbeTimeField, 30};

  std::array<OptionRows, 3> options{{{this, "options.1"}, {this, "options.2"}, {this, "options.3"}}};

  std::array<PersonaRows, 3> personas{
      {{this, "load.personas.chatbot"}, {this, "load.personas.coding"}, {this, "load.personas.document"}}};
  Number interactive_share{this, row_of("load.classes.interactive", "share", kShareRange)};
  TargetRows interactive{this, "load.classes.interactive"};
  Number responsive_share{this, row_of("load.classes.responsive", "share", kShareRange)};
  TargetRows responsive{this, "load.classes.responsive"};
  TargetRows batch{this, "load.classes.batch"};
  Number end_chance{this, row_of("load.conversations", "end_chance", kShareRange)};
  Count max_turns{this, row_of("load.conversations", "max_turns", {1, 4000})};
  Count remembered{this, row_of("load.conversations", "remembered", {1, 1'000'000})};
  Number system_prompt_chance{this,
                              row_of("load.conversations", "system_prompt_chance", kShareRange, Role::site)};
  Count tokens_per_read{this, row_of("load.decode", "tokens_per_read", kTokenRange)};
  Count decode_below_context{this, row_of("load.decode", "below_context", {0, kTokenRange.most})};
  TimeSpan no_token_time{this, row_of("load.token_time", "none", {0, 60}, Role::site)};
  TimeSpan fast_token_time{this, row_of("load.token_time", "fast", {0, 60}, Role::site)};
  TimeSpan realistic_token_time{this, row_of("load.token_time", "realistic", {0, 60}, Role::site)};
  Number rag_chance{this, row_of("load.rag", "chance", kShareRange)};
  Count chunk_tokens{this, row_of("load.rag", "chunk_tokens", kTokenRange)};
  Count chunks_per_document{this, row_of("load.rag", "chunks_per_document", {1, 10'000})};
  Count chunks_per_request{this, row_of("load.rag", "chunks_per_request", {1, 10'000})};
  Text chunk_choice{this, {.key = "load.rag.retrieval_distribution", .choices = "uniform|random|zipfian"}};
  ByteSize memory_rate{this, row_of("load.tiers", "memory_copy_per_s", {kDirectAlignment})};
  ByteSize direct_request{this, row_of("load.tiers", "direct_request", {kDirectAlignment, kGiB})};
  Number fill_share{this, row_of("load.tiers", "fill_share", {0, 1, true}, Role::site)};
  Number largest_share{this, row_of("load.tiers", "largest_share", {0, 1, true}, Role::site)};
  Number prefill_rate{this,
                      {.key = "load.serving.prefill_tokens_per_s",
                       .flag = "--prefill-tokens-per-s",
                       .argument = "RATE",
                       .range = {1, 1e15},
                       .help = "Your server's measured prefill rate, in place of the calculated one"}};
  Count prefix_tokens{this, row_of("load.serving", "prefix_tokens", {0, kTokenRange.most})};
  Number follow_up_share{this, row_of("load.serving", "follow_up_share", kShareRange)};
  Count max_context{this, row_of("load.serving", "max_context", kTokenRange)};
  Count block_tokens{this, row_of("load.serving", "block_tokens", {16, kTokenRange.most})};
  Count reads_in_flight{this, row_of("load.serving", "reads_in_flight", {1, 4096})};
  Count returns{this, row_of("load.serving", "returns", kTokenRange)};

  /// The reference's `model_configs`, by name.
  Value model_configs;
  std::map<std::string, std::shared_ptr<OwnPersona>> own_personas;

  /// Plan::settings["load"]
  Json saved_load() const;
  /// The same for `configview`, with every default.
  Json configured_load() const;
  /// Plan::changed: the load's keys that the user set.
  std::vector<std::string> changed_load() const;
  /// For RAG; 0 is off.
  uint64_t document_count() const;

 private:
  std::optional<std::string> translate(const std::string& key, const Value& value) override;
  /// Whether it took a key of a persona that the reference lacks.
  bool read_own_persona(const std::string& key, const Value& value);
  /// Whether it took a key of the reference's config.yaml. These three are in reference_keys.cpp.
  bool read_reference_key(const std::string& key, const Value& value);
  bool read_reference_user_key(const std::vector<std::string>& path, const Value& value);
  void finish_reference_keys();

  std::vector<std::string> idle_keys_;  ///< those that change no I/O here
  Value responsive_threshold_;
  Value unmet_rag_key_;  ///< refused if RAG is on
};

}  // namespace stoker::kvcache
