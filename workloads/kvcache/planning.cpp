#include "workloads/kvcache/planning.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "engine/base/units.h"
#include "engine/storage/storage.h"
#include "workloads/kvcache/capacity.h"
#include "workloads/kvcache/demand.h"
#include "workloads/kvcache/report/metrics.h"
#include "workloads/kvcache/settings.h"

namespace stoker::kvcache {
namespace {

std::vector<uint64_t> place_clients(const KvSettings& settings, const Site& site) {
  const Count& each = settings.clients_per_host;
  const Count& total = settings.clients;
  if (total.given() && !each.given()) return place_units(*total, site, "client");

  std::vector<uint64_t> clients;
  clients.reserve(site.hosts.size());
  for (const Host& host : site.hosts) clients.push_back(each.value_or(std::max(1, host.slots)));
  const uint64_t placed = std::accumulate(clients.begin(), clients.end(), uint64_t{0});
  if (total.value_or(placed) != placed)
    total.refuse(fmt::format("differs from the {} that --npernode gives.", plural(placed, "client")),
                 "Give one of them.");
  return clients;
}

/// An option's demand over all clients. Each has its own seed, and so other users.
struct OptionDemand {
  Demand sum;
  uint64_t rank_in_flight = 0;
};

OptionDemand add_up(const Scenario& scenario, const Option& option, uint64_t clients, const Share& own) {
  const auto add = [](std::optional<double>& sum, std::optional<double> part) {
    if (part) sum = sum.value_or(0) + *part;
  };
  OptionDemand all;
  for (uint64_t client = 0; client < clients; ++client) {
    const Demand one = demand_of(scenario, option, client);
    all.sum.mean_object_bytes += one.mean_object_bytes;
    all.sum.largest_object_bytes = std::max(all.sum.largest_object_bytes, one.largest_object_bytes);
    all.sum.least_space_bytes += one.least_space_bytes;
    add(all.sum.requests_per_s, one.requests_per_s);
    add(all.sum.tokens_per_s, one.tokens_per_s);
    add(all.sum.read_bytes_per_s, one.read_bytes_per_s);
    add(all.sum.write_bytes_per_s, one.write_bytes_per_s);
    all.rank_in_flight = one.in_flight * own.count;
  }
  all.sum.mean_object_bytes /= clients;
  return all;
}

Json sizing_of(const Option& option, const Demand& demand) {
  return metrics_of({{metric::kModel, option.model.name},
                     {metric::kBytesPerToken, option.model.bytes_per_token},
                     {metric::kUsers, option.users},
                     {metric::kMeanObject, demand.mean_object_bytes},
                     {metric::kLargestObject, demand.largest_object_bytes},
                     {metric::kLeastSpace, demand.least_space_bytes},
                     {metric::kOfferedRequestRate, demand.requests_per_s},
                     {metric::kOfferedTokenRate, demand.tokens_per_s},
                     {metric::kOfferedReadRate, demand.read_bytes_per_s},
                     {metric::kOfferedWriteRate, demand.write_bytes_per_s}});
}

std::string size_text(uint64_t bytes) { return format_bytes(static_cast<double>(bytes)); }

std::string describe_model(const Model& model) {
  std::string text = size_text(model.bytes_per_token) + " a token";
  if (model.window_tokens > 0) {
    text += fmt::format(", {} past a window of {}",
                        size_text(model.bytes_per_token - model.window_bytes_per_token),
                        format_count(model.window_tokens));
  }
  return model.state_bytes == 0 ? text
                                : fmt::format("{}, and {} of state", text, size_text(model.state_bytes));
}

void describe_option(const Scenario& scenario, const Option& option, const Demand& demand, Plan& plan) {
  std::string text =
      fmt::format("{} ({}), {} a client, {} at once", option.model.name, describe_model(option.model),
                  plural(option.users, "user"), plural(scenario.writers(option), "write"));
  if (option.gpu_gib > 0) text += ", GPU tier " + size_text(scenario.tier_bytes(option.gpu_gib));
  if (option.cpu_gib > 0) text += ", memory tier " + size_text(scenario.tier_bytes(option.cpu_gib));
  plan.facts.push_back({fmt::format("Option {}", option.number), text});
  if (!demand.requests_per_s) return;
  plan.facts.push_back(
      {"It offers",
       fmt::format("{} requests/s: {} of reads and {} of writes, in objects of {} (at most {})",
                   format_number(*demand.requests_per_s), format_rate(demand.read_bytes_per_s.value_or(0)),
                   format_rate(demand.write_bytes_per_s.value_or(0)), size_text(demand.mean_object_bytes),
                   size_text(demand.largest_object_bytes))});
}

std::string describe_load(const Scenario& scenario) {
  std::string text = "MLPerf's: users never wait";
  if (scenario.mode == Mode::serving) text = "serving: users wait for their answers";
  if (scenario.mode == Mode::returning) {
    text = fmt::format("{} to a context of {} tokens ({})", plural(scenario.load.returns, "return"),
                       format_count(scenario.context_tokens),
                       size_text(scenario.bytes_of(scenario.options.front(), scenario.context_tokens)));
  }
  if (scenario.documents > 0) text += ", " + plural(scenario.documents, "RAG document");
  if (scenario.scale != 1)
    text += fmt::format(", objects and memory tiers at {:g} of their size", scenario.scale);
  return fmt::format("{}; {} of {}{}", text, plural(scenario.trials, "trial"),
                     scenario.mode == Mode::returning ? "at most " : "",
                     format_seconds(to_seconds(scenario.duration)));
}

void add_needs(const Scenario& scenario, const Option& option, const OptionDemand& demand,
               uint64_t own_clients, Needs& needs) {
  const uint64_t buffer = scenario.direct ? scenario.load.direct_request_bytes : Storage::kPieceBytes;
  const uint64_t buffers = demand.rank_in_flight + scenario.writers(option) * own_clients;
  needs.in_flight = std::max(needs.in_flight, demand.rank_in_flight);
  needs.memory_bytes = std::max(
      needs.memory_bytes, buffers * std::min(buffer, demand.sum.largest_object_bytes + kDirectAlignment));
  needs.space_bytes = std::max(needs.space_bytes, demand.sum.least_space_bytes);
}

}  // namespace

Plan make_plan(const Request& request, const Site& site, const KvSettings& settings,
               const Scenario& scenario) {
  Plan plan;
  plan.model = scenario.options.front().model.name;
  plan.settings = scenario.to_json();
  plan.settings["load"] = settings.saved_load();
  plan.changed = settings.changed_load();
  plan.direct = scenario.direct;
  plan.direct_unit_bytes = scenario.load.direct_request_bytes;
  plan.direct_unit = "tiers.direct_request";
  plan.writes = request.action == Action::run;
  plan.hosts = site.hosts;
  plan.units = place_clients(settings, site);
  plan.folders = place_folders(request, settings.cache_dir.name(), "", site);

  const uint64_t clients = std::accumulate(plan.units.begin(), plan.units.end(), uint64_t{0});
  const Share own = share_of(plan, site.rank);
  plan.tunables = {{"clients", clients}, {"storage_capacity_bytes", scenario.capacity_bytes}};
  plan.configuration = plan.settings;
  plan.configuration["load"] = settings.configured_load();
  if (scenario.mode == Mode::reference) {
    // This mode computes no prompts, but users' histories are filed under a hash that has this key.
    plan.settings["load"]["serving"]["prefill_tokens_per_s"] = 40'000.0;
    std::erase(plan.changed, "serving.prefill_tokens_per_s");
  }
  if (settings.option.given()) plan.configuration["option"] = *settings.option;
  plan.configuration.update(plan.tunables);
  plan.facts = {{"Load", describe_load(scenario)}, {"Clients", format_count(clients)}};
  plan.sizing["clients"] = clients;
  for (const Option& option : scenario.options) {
    const OptionDemand demand = add_up(scenario, option, clients, own);
    plan.sizing["options"][std::to_string(option.number)] = sizing_of(option, demand.sum);
    plan.sizing["options"][std::to_string(option.number)].update(option.model.further_sizes());
    describe_option(scenario, option, demand.sum, plan);
    add_needs(scenario, option, demand, own.count, plan.needs);
  }
  plan.sizing["least_space_bytes"] = plan.needs.space_bytes;
  if (scenario.mode != Mode::reference) scenario.describe_prefill(plan);
  const bool sees_folders = site.admit && request.store_kind().has_file_system && plan.writes;
  plan.facts.push_back(
      {"Capacity",
       fmt::format("at least {}; a trial keeps what it writes, {}", size_text(plan.needs.space_bytes),
                   describe_capacity(scenario,
                                     sees_folders ? plan.folders[site.rank] : std::vector<std::string>()))});
  if (scenario.mode != Mode::returning) {
    const auto options = static_cast<double>(scenario.options.size());
    plan.needs.seconds = options * scenario.trials * to_seconds(scenario.duration) +
                         (options - 1) * to_seconds(scenario.option_delay);
  }
  return plan;
}

}  // namespace stoker::kvcache
