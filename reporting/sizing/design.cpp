#include "reporting/sizing/design.h"

#include <fmt/core.h>

#include "engine/base/quantity.h"
#include "engine/base/text.h"
#include "engine/base/units.h"

namespace stoker::sizing {
namespace {

constexpr int64_t kLargestCount = 1'000'000'000;

std::optional<double> optional_quantity(const Value& value, Dimension dimension) {
  return value ? std::optional(positive_quantity(value, dimension)) : std::nullopt;
}

std::optional<Figure> stated_figure(const Value& value, Dimension dimension) {
  return value ? std::optional(Figure{positive_quantity(value, dimension)}) : std::nullopt;
}

std::optional<double> optional_count(const Value& value) {
  return value ? std::optional(static_cast<double>(value.integer(1, kLargestCount))) : std::nullopt;
}

std::optional<double> optional_number(const Value& value) {
  return value ? std::optional(value.number(1e-6, 1e15)) : std::nullopt;
}

double read_share(const Value& value) {
  const double percent = positive_quantity(value, Dimension::percent);
  if (percent > 100) value.refuse("must be at most 100%.", "Lower it.");
  return percent / 100;
}

/// "70B" is seventy billion, as model names have it.
double read_parameter_count(const Value& value) {
  const std::string text = lower(trim(value.text()));
  const size_t suffix = text.empty() ? std::string::npos : std::string_view("mbt").find(text.back());
  const bool scaled = suffix != std::string::npos;
  const auto number = parse_number(scaled ? text.substr(0, text.size() - 1) : text);
  constexpr double kScales[] = {1e6, 1e9, 1e12};
  const double count = number.value_or(0) * (scaled ? kScales[suffix] : 1);
  if (count < 1e4 || count > 1e18) value.refuse("is not a count of parameters.", "Write it as 70B or 70e9.");
  return count;
}

Link read_link(const Value& entry) {
  Link link{.name = replace_all(lower(entry.key()), "-", "_")};
  if (link.name.empty() || link.name.find('.') != std::string::npos) {
    entry.refuse("is not a name for a link.", "Use a word without dots, such as front_end.");
  }
  if (entry.kind() != Value::Kind::map) {
    link.read_bytes_per_s = link.write_bytes_per_s = positive_quantity(entry, Dimension::bytes_per_s);
    return link;
  }
  entry.allow_keys({"read", "write", "after_failover"});
  link.read_bytes_per_s = positive_quantity(entry["read"], Dimension::bytes_per_s);
  link.write_bytes_per_s =
      optional_quantity(entry["write"], Dimension::bytes_per_s).value_or(link.read_bytes_per_s);
  if (entry["after_failover"]) link.after_failover = read_share(entry["after_failover"]);
  return link;
}

System read_system(const Value& file) {
  System system;
  for (const Value& entry : file["path"].entries()) system.path.push_back(read_link(entry));
  if (system.path.empty()) {
    file["path"].refuse("has no links.", "List them under it, as in 'front_end: 4 x 25 GbE'.");
  }
  system.controllers = static_cast<int>(file["controllers"].integer_or(1, 1, 100'000));
  if (file["link_efficiency"]) system.link_efficiency = read_share(file["link_efficiency"]);
  const Value delivers = file["delivers"];
  delivers.allow_keys({"read", "write", "read_p99"});
  system.read_bytes_per_s = stated_figure(delivers["read"], Dimension::bytes_per_s);
  system.write_bytes_per_s = stated_figure(delivers["write"], Dimension::bytes_per_s);
  system.read_p99_s = stated_figure(delivers["read_p99"], Dimension::latency);
  return system;
}

void refuse_size_beside(const Value& section, const std::vector<std::string>& factors) {
  for (const std::string& factor : factors) {
    if (section["size"] && section[factor]) section[factor].refuse("is given beside size.", "Keep one.");
  }
}

double read_model_bytes(const Value& model) {
  model.allow_keys({"size", "parameters", "bits"});
  refuse_size_beside(model, {"parameters", "bits"});
  if (!model["parameters"]) return positive_quantity(model["size"], Dimension::bytes);
  return read_parameter_count(model["parameters"]) * model["bits"].number_or(16, 1, 64) / 8;
}

std::optional<double> read_kv_cache_bytes(const Value& cache) {
  cache.allow_keys({"size", "tokens", "per_token", "traffic"});
  if (cache["traffic"] && cache.entries().size() == 1) return std::nullopt;
  refuse_size_beside(cache, {"tokens", "per_token"});
  if (!cache["tokens"]) return positive_quantity(cache["size"], Dimension::bytes);
  return *optional_count(cache["tokens"]) * positive_quantity(cache["per_token"], Dimension::bytes);
}

CheckpointDemand read_checkpoint(const Value& checkpoint) {
  constexpr double kWeightsAndOptimizerBytes = 14;
  checkpoint.allow_keys({"size", "parameters", "per_parameter", "every"});
  refuse_size_beside(checkpoint, {"parameters", "per_parameter"});
  const double each =
      optional_quantity(checkpoint["per_parameter"], Dimension::bytes).value_or(kWeightsAndOptimizerBytes);
  return {.bytes = checkpoint["parameters"] ? read_parameter_count(checkpoint["parameters"]) * each
                                            : positive_quantity(checkpoint["size"], Dimension::bytes),
          .interval_s = optional_quantity(checkpoint["every"], Dimension::seconds)};
}

SearchDemand read_search(const Value& search) {
  search.allow_keys({"budget", "dependent_reads"});
  return {.budget_s = positive_quantity(search["budget"], Dimension::latency),
          .dependent_reads = search["dependent_reads"].number(1, 1e9)};
}

/// A rate, or a rule of thumb by its name.
std::optional<double> read_appetite(const Value& value) {
  if (value && same_name(value.text(), "inference")) return 1e9;
  if (value && same_name(value.text(), "training")) return 4e9;
  return optional_quantity(value, Dimension::bytes_per_s);
}

Demand read_demand(const Value& section) {
  section.allow_keys({"accelerators", "accelerators_per_node", "per_accelerator", "price_per_hour", "model",
                      "kv_cache", "checkpoint", "search"});
  Demand demand{.accelerators = optional_count(section["accelerators"]),
                .accelerators_per_node = optional_count(section["accelerators_per_node"]),
                .bytes_per_s_each = read_appetite(section["per_accelerator"]),
                .price_per_hour = optional_number(section["price_per_hour"])};
  if (section["model"]) demand.model_bytes = read_model_bytes(section["model"]);
  if (section["kv_cache"]) demand.kv_cache_bytes = read_kv_cache_bytes(section["kv_cache"]);
  if (const Value traffic = section["kv_cache"]["traffic"]) demand.cache_traffic = traffic.text();
  if (section["checkpoint"]) demand.checkpoint = read_checkpoint(section["checkpoint"]);
  if (section["search"]) demand.search = read_search(section["search"]);
  return demand;
}

std::vector<Tier> read_tiers(const Value& section) {
  const std::vector<std::string> names = {"model", "dataset", "scratch", "checkpoint", "kv_cache"};
  section.allow_keys(names);
  std::vector<Tier> tiers;
  for (const std::string& name : names) {
    const Value tier = section[name];
    if (!tier) continue;
    tier.allow_keys({"holds", "copies", "capacity", "written_per_day", "drive_writes_per_day"});
    tiers.push_back({.name = name,
                     .holds_bytes = optional_quantity(tier["holds"], Dimension::bytes),
                     .copies = optional_count(tier["copies"]).value_or(1),
                     .capacity_bytes = optional_quantity(tier["capacity"], Dimension::bytes),
                     .written_bytes_per_day = optional_quantity(tier["written_per_day"], Dimension::bytes),
                     .rated_drive_writes_per_day = optional_number(tier["drive_writes_per_day"])});
  }
  return tiers;
}

Upgrade read_upgrade(const Value& item, const System& system) {
  item.allow_keys({"name", "path", "read_p99", "price"});
  std::vector<std::string> link_names;
  for (const Link& link : system.path) link_names.push_back(link.name);
  item["path"].allow_keys(link_names);
  Upgrade upgrade{.name = item["name"].text(),
                  .read_p99_s = optional_quantity(item["read_p99"], Dimension::latency),
                  .price = optional_number(item["price"])};
  for (const Value& entry : item["path"].entries()) upgrade.links.push_back(read_link(entry));
  if (upgrade.links.empty() && !upgrade.read_p99_s) {
    item.refuse("changes nothing.", "Give it a path with the links that it replaces, or a read_p99.");
  }
  return upgrade;
}

}  // namespace

Design read_design(const Value& file) {
  if (file["format_version"].integer_or(kPlanFormat, 1) > kPlanFormat) {
    file["format_version"].refuse(fmt::format("is later than this release's, {}.", kPlanFormat),
                                  "Use a newer Stoker.");
  }
  file.allow_keys({"format_version", "name", "currency", "controllers", "link_efficiency", "path", "delivers",
                   "measured", "demand", "tiers", "upgrades"});
  Design design{.name = file["name"].text_or("plan"),
                .currency = file["currency"].text_or("$"),
                .system = read_system(file),
                .demand = read_demand(file["demand"]),
                .tiers = read_tiers(file["tiers"])};
  constexpr size_t kMostUpgrades = 100;
  const std::vector<Value> upgrades = file["upgrades"].items();
  if (upgrades.size() > kMostUpgrades) file["upgrades"].refuse("has more than 100 entries.", "Shorten it.");
  for (const Value& item : upgrades) design.upgrades.push_back(read_upgrade(item, design.system));
  for (const Value& item : file["measured"].items()) design.measured.push_back(item.text());
  return design;
}

}  // namespace stoker::sizing
