#include "reporting/system/outline.h"

#include <fmt/core.h>

#include "engine/base/text.h"
#include "engine/base/units.h"
#include "reporting/system/schema.h"
#include "reporting/text/figures.h"

namespace stoker {
namespace {

using schema::items_of;

std::string shown(const Json& block, std::string_view path) {
  const Json& value = lookup(block, path);
  if (value.is_null()) return "?";
  if (value.is_boolean()) return value.get<bool>() ? "yes" : "no";
  if (value.is_number_integer()) return format_count(value.get<uint64_t>());
  if (value.is_number()) return fmt::format("{}", value.get<double>());
  return join(split(value.get<std::string>(), "\n"), " ");
}

void add_supplies(std::vector<Fact>& facts, const Json& power) {
  if (!power.is_object()) return;
  std::vector<std::string> supplies;
  for (const Json& supply : items_of(power, "psus_configured")) {
    supplies.push_back(fmt::format("{} × {} W {} at {} V", shown(supply, "unit_count"),
                                   shown(supply, "nameplate_power_watts"), shown(supply, "efficiency"),
                                   shown(supply, "inlet_voltage")));
  }
  facts.push_back(
      {"Supplies", fmt::format("{}; {} needed", join(supplies, ", "), shown(power, "min_psus_active"))});
}

void add_ports(std::vector<Fact>& facts, const Json& ports) {
  for (const Json& port : ports) {
    std::string line =
        fmt::format("{} × {}, {}", shown(port, "unit_count"), shown(port, "type"), shown(port, "state"));
    if (port.contains("speed")) line += fmt::format(", {} Gb/s", shown(port, "speed"));
    for (const Json& traffic : items_of(port, "traffic")) {
      if (traffic.is_string()) line += ", " + traffic.get<std::string>();
    }
    facts.push_back({"Ports", line});
  }
}

void add_drives(std::vector<Fact>& facts, const Json& drives) {
  for (const Json& drive : drives) {
    std::string line =
        fmt::format("{} × {} {}, {} GB, {}, {}", shown(drive, "unit_count"), shown(drive, "vendor_name"),
                    shown(drive, "model_name"), shown(drive, "capacity_in_GB"), shown(drive, "interface"),
                    shown(drive, "media_type"));
    if (const Json& rated = lookup(drive, "performance"); rated.is_object()) {
      for (const char* key : {"form_factor", "interface_speed"}) {
        if (rated.contains(key)) line += ", " + shown(rated, key);
      }
      line += fmt::format("; reads {} MB/s and {} IOPS, writes {} MB/s and {} IOPS",
                          shown(rated, "seq_read_MBps"), shown(rated, "random_read_IOPS"),
                          shown(rated, "seq_write_MBps"), shown(rated, "random_write_IOPS"));
    }
    facts.push_back({"Drives", line});
  }
}

void add_settings(std::vector<Fact>& facts, const Json& block) {
  for (const char* list : {"environment", "sysctl", "configuration"}) {
    for (const Json& setting : items_of(block, list)) {
      facts.push_back({list, fmt::format("{} = {}", shown(setting, "name"), shown(setting, "value"))});
    }
  }
}

SystemSection summary_section(const SystemDescription& system) {
  const Json& solution = lookup(system.document, "solution");
  const auto figure = [](std::optional<double> value, const char* unit) {
    if (!value) return std::string("not applicable");
    const auto whole = static_cast<uint64_t>(*value);
    return (static_cast<double>(whole) == *value ? format_count(whole) : fmt::format("{}", *value)) + unit;
  };
  SystemSection section{
      shown(solution, "submission_name"),
      {{"Description", shown(solution, "friendly_description")},
       {"Type", system.type.empty() ? "?" : system.type},
       {"Access protocol", system.access_protocol.empty() ? "?" : system.access_protocol},
       {"Deployment", shown(system.document, "deployment")},
       {"Availability", shown(solution, "availability")},
       {"Client software", fmt::format("{}, {}", shown(solution, "architecture.client_footprint"),
                                       shown(solution, "architecture.client_installation"))},
       {"Sharing",
        fmt::format("several hosts: {}; simultaneous writes: {}; simultaneous reads: {}; remap: {} s",
                    shown(solution, "capabilities.multi_host"),
                    shown(solution, "capabilities.simultaneous_write"),
                    shown(solution, "capabilities.simultaneous_read"),
                    shown(solution, "capabilities.remap_time_in_seconds"))},
       {"Provisioned power",
        figure(system.provisioned_watts, " W (every storage supply's nameplate; no clients)")},
       {"Rack units", figure(system.rack_units, "")},
       {"Usable capacity", figure(system.usable_tib, " TiB")}}};
  if (system.integrated_client_tib) {
    section.facts.push_back({"In the clients", figure(system.integrated_client_tib, " TiB")});
  }
  for (const Json& power : items_of(system.document, "rack_power_supplies"))
    add_supplies(section.facts, power);
  return section;
}

SystemSection node_section(const Json& node, const char* role) {
  const Json& chassis = lookup(node, "chassis");
  SystemSection section{
      fmt::format("{}: {} × {}", role, shown(node, "quantity"), shown(chassis, "model_name")),
      {{"Description", shown(node, "friendly_description")},
       {"Processors", fmt::format("{} × {}, {} cores in all", shown(chassis, "cpu_qty"),
                                  shown(chassis, "cpu_model"), shown(chassis, "cpu_cores"))},
       {"Memory", shown(chassis, "memory_capacity") + " GiB"},
       {"Operating system",
        shown(node, "operating_system.name") + " " + shown(node, "operating_system.version")}}};
  // An appliance may have neither.
  std::erase_if(section.facts,
                [](const Fact& fact) { return fact.text == "? GiB" || fact.text.starts_with("? × ?, ?"); });
  if (chassis.contains("rack_units"))
    section.facts.push_back({"Rack units", shown(chassis, "rack_units") + " each"});
  add_supplies(section.facts, lookup(chassis, "power"));
  add_ports(section.facts, items_of(node, "networking"));
  add_drives(section.facts, items_of(node, "drives"));
  return section;
}

SystemSection switch_section(const Json& unit) {
  SystemSection section{fmt::format("Switches: {} × {} {}", shown(unit, "unit_count"),
                                    shown(unit, "vendor_name"), shown(unit, "model_name")),
                        {{"Rack units", shown(unit, "rack_units") + " each"}}};
  add_supplies(section.facts, lookup(unit, "power"));
  add_ports(section.facts, items_of(unit, "ports"));
  return section;
}

}  // namespace

std::vector<SystemSection> outline_system(const SystemDescription& system, bool with_settings) {
  std::vector<SystemSection> sections = {summary_section(system)};
  const auto add = [&](SystemSection section, const Json& block) {
    if (with_settings) add_settings(section.facts, block);
    sections.push_back(std::move(section));
  };
  for (const Json& node : items_of(system.document, "product_nodes"))
    add(node_section(node, "Storage"), node);
  for (const Json& unit : items_of(system.document, "product_switches")) add(switch_section(unit), unit);
  for (const Json& node : items_of(system.document, "clients")) add(node_section(node, "Clients"), node);
  return sections;
}

std::string describe_system(const SystemDescription& system) {
  std::string text;
  for (const SystemSection& section : outline_system(system, false)) {
    text += printable(section.title) + "\n";
    for (const Fact& fact : section.facts)
      text += wrap(fmt::format("  {:<19}", fact.label), printable(fact.text));
    text += "\n";
  }
  return text;
}

}  // namespace stoker
