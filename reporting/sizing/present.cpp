#include "reporting/sizing/present.h"

#include <fmt/core.h>

#include <cmath>

#include "engine/base/quantity.h"
#include "engine/base/text.h"
#include "engine/base/units.h"
#include "reporting/sizing/path.h"
#include "reporting/text/figures.h"
#include "reporting/text/table.h"

namespace stoker::sizing {
namespace {

std::string source_name(Source source) {
  constexpr const char* kNames[] = {"stated", "calculated", "measured", "calculated_from_measured"};
  return kNames[static_cast<int>(source)];
}

std::string in_words(const std::string& key) { return replace_all(key, "_", " "); }

std::string format_money(double amount, const std::string& currency) {
  const std::string digits = amount < 99.5 ? fmt::format("{:.2f}", amount) : format_number(amount);
  return currency == "$" ? currency + digits : digits + " " + currency;
}

std::string format_measure(double value, Measure measure, const std::string& currency) {
  switch (measure) {
    case Measure::count:
      return value < 100 ? fmt::format("{:.0f}", value) : format_number(value);
    case Measure::percent:
      return format_number(value) + "%";
    case Measure::bytes:
      return format_decimal_bytes(value);
    case Measure::bytes_per_s:
      return format_decimal_rate(value);
    case Measure::seconds:
      return format_seconds(value);
    case Measure::money:
      return format_money(value, currency);
    case Measure::number:
      break;
  }
  return format_number(value);
}

std::string path_text(const System& system) {
  Table table{.header = {"Link", "Reads", "Writes", ""}};
  for (const Link& link : system.path) {
    table.add({in_words(link.name), format_decimal_rate(link.read_bytes_per_s),
               format_decimal_rate(link.write_bytes_per_s),
               link.read_bytes_per_s == read_ceiling(system) ? "narrowest" : ""});
  }
  return "Path, as stated\n" + table.terminal();
}

std::string lines_text(const Design& design, const std::vector<Line>& lines) {
  std::string text;
  std::string section;
  for (const Line& line : lines) {
    if (!line.figure) continue;
    if (line.section != section) text += "\n" + line.section + "\n";
    section = line.section;
    text += fmt::format("  {:<42}{:>12}  {}\n", line.label,
                        printable(format_measure(line.figure->value, line.measure, design.currency)),
                        in_words(source_name(line.figure->source)));
  }
  return text;
}

std::string effect_of(const UpgradeStep& step) {
  std::vector<std::string> effects;
  if (step.gain_bytes_per_s > 0) {
    effects.push_back(fmt::format("adds {}{}", format_decimal_rate(step.gain_bytes_per_s),
                                  step.gain_alone_bytes_per_s > 0 ? "" : ", but nothing alone"));
  } else if (step.gain_bytes_per_s < 0) {
    effects.push_back("costs " + format_decimal_rate(-step.gain_bytes_per_s));
  } else if (step.write_gain_bytes_per_s > 0) {
    effects.push_back(fmt::format("adds {} of writes", format_decimal_rate(step.write_gain_bytes_per_s)));
  }
  if (step.lowers_latency) effects.push_back("P99 falls to " + format_seconds(step.read_p99_s.value_or(0)));
  return effects.empty() ? "adds nothing" : join(effects, "; ");
}

std::string upgrades_text(const Design& design, const std::vector<UpgradeStep>& steps) {
  if (steps.empty()) return {};
  Table table{.header = {"Upgrade", "Effect", "Ceiling", "Then narrowest"}};
  for (const UpgradeStep& step : steps) {
    const std::optional<double> price = step.upgrade.price;
    table.add({fmt::format("{}. {}{}", table.rows.size() + 1, step.upgrade.name,
                           price ? " (" + format_money(*price, design.currency) + ")" : ""),
               effect_of(step), format_decimal_rate(step.ceiling_bytes_per_s),
               in_words(step.narrowest_link)});
  }
  return "\nUpgrades in the order that they pay, calculated\n" + table.terminal();
}

Json upgrade_document(const UpgradeStep& step) {
  return {{"name", step.upgrade.name},
          {"price", step.upgrade.price},
          {"ceiling_bytes_per_s", step.ceiling_bytes_per_s},
          {"gain_bytes_per_s", step.gain_bytes_per_s},
          {"gain_alone_bytes_per_s", step.gain_alone_bytes_per_s},
          {"write_gain_bytes_per_s", step.write_gain_bytes_per_s},
          {"narrowest_link", step.narrowest_link},
          {"read_p99_s", step.read_p99_s},
          {"source", source_name(Source::calculated)}};
}

}  // namespace

Json estimate_document(const Design& design, const Estimate& estimate) {
  Json metrics = {{"narrowest_link", narrowest_link(design.system).name}};
  Json sources = Json::object();
  for (const Line& line : estimate.lines) {
    Json& slot = slot_at(metrics, line.key);
    if (!line.figure) continue;
    const double value = line.figure->value;
    slot = line.measure == Measure::count && value < 1e18 ? Json(std::llround(value)) : Json(value);
    sources[line.key] = source_name(line.figure->source);
  }
  Json path = Json::array();
  for (const Link& link : design.system.path) {
    path.push_back({{"name", link.name},
                    {"read_bytes_per_s", link.read_bytes_per_s},
                    {"write_bytes_per_s", link.write_bytes_per_s},
                    {"source", source_name(Source::stated)}});
  }
  Json upgrades = Json::array();
  for (const UpgradeStep& step : estimate.upgrades) upgrades.push_back(upgrade_document(step));
  return {{"name", design.name}, {"currency", design.currency}, {"metrics", metrics}, {"sources", sources},
          {"path", path},        {"upgrades", upgrades}};
}

std::string describe_estimate(const Design& design, const Estimate& estimate) {
  return printable(design.name) + "\n\n" + path_text(design.system) + lines_text(design, estimate.lines) +
         upgrades_text(design, estimate.upgrades);
}

}  // namespace stoker::sizing
