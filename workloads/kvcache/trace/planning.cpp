#include "workloads/kvcache/trace/planning.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "engine/base/files.h"
#include "engine/base/text.h"
#include "engine/base/units.h"
#include "engine/storage/storage.h"
#include "workloads/kvcache/capacity.h"
#include "workloads/kvcache/report/trace.h"
#include "workloads/kvcache/settings.h"

namespace stoker::kvcache::trace {
namespace {

constexpr std::array<const char*, 3> kAdmitNames = {"always", "second-use", "on-eviction"};

std::string bytes_text(uint64_t bytes) { return format_bytes(static_cast<double>(bytes)); }

/// What all copies together ask of storage.
Json demand_metrics(const Tally& tally, const Survey& survey, const Spec& spec) {
  const auto bytes = [&](uint64_t blocks) {
    return static_cast<double>(blocks * spec.copies) * static_cast<double>(spec.block_bytes());
  };
  const auto share = [](uint64_t part, uint64_t whole) {
    return ratio(static_cast<double>(part), static_cast<double>(whole));
  };
  const double seconds = survey.span_s / spec.speed;
  const double minute_s = std::min(60.0, survey.span_s) / spec.speed;
  const bool limited = tally.capacity != kNoLimit;
  const std::optional<double> daily = ratio(86400 * bytes(tally.writes), seconds);
  return metrics_of(
      {{metric::kAdmit, kAdmitNames.at(static_cast<size_t>(tally.admit))},
       {metric::kCapacity, limited ? Json(tally.capacity * spec.copies) : Json()},
       {metric::kSpace, static_cast<uint64_t>(bytes(tally.most_held))},
       {metric::kHits, tally.hits * spec.copies},
       {metric::kHitRate, share(tally.hits, survey.blocks)},
       {metric::kTokenHitRate, share(tally.hit_tokens, survey.input_tokens)},
       {metric::kReadBlocks, tally.reads * spec.copies},
       {metric::kWrittenBlocks, tally.writes * spec.copies},
       {metric::kEvictedBlocks, tally.evictions * spec.copies},
       {metric::kReadRate, ratio(bytes(tally.reads), seconds)},
       {metric::kWriteRate, ratio(bytes(tally.writes), seconds)},
       {metric::kPeakReadRate, ratio(bytes(tally.peak_reads), minute_s)},
       {metric::kPeakWriteRate, ratio(bytes(tally.peak_writes), minute_s)},
       {metric::kDailyWrites, daily},
       {metric::kDriveWrites,
        daily ? ratio(*daily, bytes(limited ? tally.capacity : tally.most_held)) : std::nullopt}});
}

Json sizing_of(const Survey& survey, const Spec& spec) {
  Json own = metrics_of({{metric::kCopies, spec.copies},
                         {metric::kRequests, survey.requests * spec.copies},
                         {metric::kInputTokens, survey.input_tokens * spec.copies},
                         {metric::kOutputTokens, survey.output_tokens * spec.copies},
                         {metric::kBlocks, survey.blocks * spec.copies},
                         {metric::kBlockTokens, spec.block_tokens},
                         {metric::kBlockBytes, spec.block_bytes()},
                         {metric::kLength, survey.length_s}});
  own.update(demand_metrics(survey.tally, survey, spec));
  for (const Tally& tally : survey.curve)
    metric::kCurve.slot(own).push_back(demand_metrics(tally, survey, spec));
  return metrics_of({{metric::kTrace, own}});
}

/// The file's name is no part of the workload, so its digest stands for it.
void save_settings(const KvSettings& settings, Planned& planned) {
  const Spec& spec = planned.spec;
  Plan& plan = planned.plan;
  plan.settings = planned.scenario.to_json();
  for (const char* key :
       {"trials", "inter_option_delay_s", "seed", "rag_documents", "context_tokens", "o_direct"})
    plan.settings.erase(key);
  plan.settings["duration_s"] = spec.duration_s;
  Json& option = plan.settings["options"].front();
  option.erase("num_users");
  option.erase("max_concurrent_allocs");
  option["kv_heads"] = planned.scenario.options.front().model.kv_heads;
  if (spec.prefill.measured)
    plan.settings["load"]["serving"]["prefill_tokens_per_s"] = *settings.prefill_rate;
  KvSettings resolved = settings;
  resolved.trace.block_tokens.set(spec.block_tokens);
  resolved.trace.direct.set(spec.direct);
  resolved.trace.copies.set(spec.copies);
  resolved.trace.warm.set(spec.warm_s);
  plan.settings["trace"] = resolved.configuration()["trace"];
  plan.tunables = {{"storage_capacity_bytes", planned.scenario.capacity_bytes}};
  plan.configuration = plan.settings;
  plan.configuration.update(plan.tunables);
  if (settings.option.given()) plan.configuration["option"] = *settings.option;
  for (const char* key : {"file", "time_unit", "id_tokens", "max_pause_s"}) plan.settings["trace"].erase(key);
  plan.settings["trace"].update(
      {{"digest", fmt::format("{:016x}", planned.survey.digest)}, {"requests", planned.survey.all_requests}});
}

std::string describe_blocks(const Planned& planned, const TraceRows& rows) {
  const Spec& spec = planned.spec;
  const std::string where = spec.layout == Layout::files ? "a file each"
                            : spec.layout == Layout::slots
                                ? "slots in one file"
                                : "buckets of up to " + plural(spec.bucket_blocks, "block");
  return fmt::format("{} of {}, {}{}; {}, {}; stored {}", plural(spec.block_tokens, "token"),
                     planned.plan.model, bytes_text(spec.block_bytes()),
                     spec.pieces > 1 ? " in " + plural(spec.pieces, "piece") : "", where,
                     spec.direct ? "direct" : "buffered",
                     *rows.admit == "always"       ? "always"
                     : *rows.admit == "second-use" ? "at their second use"
                                                   : "when they leave memory");
}

void add_facts(const Reader& reader, const TraceRows& rows, Planned& planned) {
  const Spec& spec = planned.spec;
  const Survey& survey = planned.survey;
  const Json& own = metric::kTrace.in(planned.plan.sizing);
  std::string trace =
      fmt::format("{} ({}): {} in {}", printable(file_name(spec.reader.source.name)), reader.format(),
                  plural(survey.all_requests, "request"), format_seconds(survey.length_s));
  if (survey.bunched > 0)
    trace += fmt::format("; {} that share a timestamp are {}", format_count(survey.bunched),
                         spec.reader.keep_bursts ? "sent together" : "spread to the next");
  const std::string tiers =
      spec.rules.gpu + spec.rules.memory == 0
          ? "storage alone; --gpu-mem-gb and --cpu-mem-gb put tiers above it"
          : fmt::format("{} on the GPU and {} in memory, for each copy", plural(spec.rules.gpu, "block"),
                        format_count(spec.rules.memory));
  const std::string rates = survey.span_s > 0
                                ? fmt::format("{} of reads and {} of writes", metric::kReadRate.figure(own),
                                              metric::kWriteRate.figure(own))
                                : "no rate, since all its requests have one timestamp";
  planned.plan.facts = {
      {"Trace", trace},
      {"Replay", fmt::format("{} at {:g} × speed: {} in {}{}", plural(spec.copies, "copy"), spec.speed,
                             plural(survey.requests * spec.copies, "request"),
                             format_seconds(survey.span_s / spec.speed),
                             spec.warm_s > 0 ? ", warmed by the first " + format_seconds(spec.warm_s)
                                             : ", from an empty cache")},
      {"Blocks", describe_blocks(planned, rows)},
      {"Tiers", tiers},
      {"It asks for",
       fmt::format("{}, and {} of space; {} of prompt tokens hit", rates, metric::kSpace.figure(own),
                   format_figure(100 * metric::kTokenHitRate.number(own).value_or(0), Unit::percent))}};
}

void add_needs(uint64_t own_copies, Planned& planned) {
  const Spec& spec = planned.spec;
  const Tally& tally = planned.survey.tally;
  Needs& needs = planned.plan.needs;
  needs.read_bytes = tally.reads * spec.copies * spec.block_bytes();
  needs.write_bytes = tally.writes * spec.copies * spec.block_bytes();
  needs.seconds = planned.survey.span_s / spec.speed;
  const uint64_t reads = std::min(spec.host_limit(), own_copies * spec.pieces * spec.readers);
  const uint64_t writes = std::min(spec.host_limit(), own_copies * spec.pieces * spec.writers);
  needs.in_flight = reads + writes;
  constexpr uint64_t kIndexBytesOfABlock = 256;
  const uint64_t read_buffer =
      spec.direct ? spec.request_bytes() : std::min(spec.stride(), Storage::kPieceBytes);
  needs.memory_bytes = reads * read_buffer + 2 * writes * spec.request_bytes() +
                       tally.most_held * own_copies * kIndexBytesOfABlock;
}

}  // namespace

Planned plan_trace(const Request& request, const Site& site, const KvSettings& settings) {
  Planned planned{.scenario = scenario_of(request, settings)};
  Reader reader(reader_spec_of(settings));
  planned.spec = spec_of(request, settings, planned.scenario, site.hosts.size(), reader.block_tokens());
  const Spec& spec = planned.spec;
  planned.survey = survey(reader, spec, request.action == Action::datasize);
  if (planned.survey.requests == 0)
    settings.trace.warm.refuse(fmt::format("leaves no request to time: the trace lasts {}.",
                                           format_seconds(planned.survey.length_s)),
                               "Lower it, or raise --duration.");

  Plan& plan = planned.plan;
  plan.model = planned.scenario.options.front().model.name;
  plan.direct = spec.direct;
  plan.writes = request.action == Action::run;
  plan.hosts = site.hosts;
  plan.units = place_units(spec.copies, site, "copy");
  plan.folders = place_folders(request, settings.cache_dir.name(), "", site);
  plan.sizing = sizing_of(planned.survey, spec);
  save_settings(settings, planned);
  add_facts(reader, settings.trace, planned);
  add_needs(plan.units[site.rank], planned);
  planned.scenario.describe_prefill(plan);
  if (plan.writes && !settings.trace.capacity.given()) {
    const bool sees_folders = site.admit && request.store_kind().has_file_system;
    plan.facts.push_back(
        {"Capacity", describe_capacity(planned.scenario,
                                       sees_folders ? plan.folders[site.rank] : std::vector<std::string>())});
  }
  return planned;
}

}  // namespace stoker::kvcache::trace
