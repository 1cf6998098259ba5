#include "reporting/html/page.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <functional>

#include "engine/base/builtin.h"
#include "engine/base/time.h"
#include "engine/base/version.h"

namespace stoker {
/// The files of reporting/html/assets.
std::span<const BuiltinFile> html_assets();
}  // namespace stoker

namespace stoker::html {
namespace {

/// Nothing for empty text.
std::string element(std::string_view tag, std::string_view classes, const std::string& text) {
  if (text.empty()) return {};
  const std::string attribute = classes.empty() ? "" : fmt::format(R"( class="{}")", classes);
  return fmt::format("<{0}{1}>{2}</{0}>", tag, attribute, escape_markup(text));
}

std::string badge_markup(const std::string& words, Tone tone) {
  return element("span", fmt::format("badge {}", tone_class(tone)), words);
}

std::string style_sheet() {
  std::string sheet;
  for (const BuiltinFile& file : html_assets()) {
    if (file.path.ends_with(".css")) sheet += file.text;
  }
  return sheet;
}

bool looks_like_figure(const std::string& text) {
  constexpr size_t kLongestFigure = 18;
  const size_t digit = text.find_first_not_of("≤≥ +-");
  return digit == std::string::npos || text == "unknown" ||
         (text.size() <= kLongestFigure && std::isdigit(static_cast<unsigned char>(text[digit])) != 0);
}

}  // namespace

Cell Cell::text(const std::string& words, const std::string& small_print) {
  return {escape_markup(words) + element("small", "", small_print), false};
}

Cell Cell::figure(const std::string& words, const std::string& small_print) {
  return {text(words, small_print).markup, true};
}

Cell Cell::badge(const std::string& words, Tone tone) { return {badge_markup(words, tone), false}; }

Tone tone_of(Verdict verdict) {
  return verdict == Verdict::pass ? Tone::good : verdict == Verdict::invalid ? Tone::warning : Tone::bad;
}

Page::Page(const std::string& title, const std::string& badge, Tone tone, const std::string& headline,
           const std::string& subtitle)
    : title_(fmt::format("{} · {}", headline, title)) {
  body_ = fmt::format("<header class=\"{}\">{}<div>{}{}</div>{}</header>\n<section>\n", tone_class(tone),
                      element("p", "brand", title), badge_markup(badge, tone), element("h1", "", headline),
                      element("p", "muted", subtitle));
}

void Page::section(const std::string& title, const std::string& subtitle, const std::string& badge,
                   Tone tone) {
  body_ +=
      fmt::format("</section>\n<section>\n<hgroup><h2>{}{}</h2>{}</hgroup>\n", element("span", "", title),
                  badge_markup(badge, tone), element("p", "muted", subtitle));
}

void Page::heading(const std::string& title) { body_ += element("h3", "", title) + "\n"; }
void Page::paragraph(const std::string& text) { body_ += element("p", "", text) + "\n"; }
void Page::small_print(const std::string& text) { body_ += element("p", "muted fine", text) + "\n"; }

void Page::folded(const std::string& title, const Tables& tables) {
  if (std::ranges::all_of(tables, &Table::empty)) return;
  body_ += "<details>" + element("summary", "", title) + "\n";
  for (const Table& one : tables) table(one);
  body_ += "</details>\n";
}

void Page::notice(const std::string& text, Tone tone) {
  body_ += element("p", fmt::format("notice {}", tone_class(tone)), text) + "\n";
}

void Page::list(const std::vector<std::string>& items) {
  if (items.empty()) return;
  body_ += "<ul>";
  for (const std::string& item : items) body_ += element("li", "", item);
  body_ += "</ul>\n";
}

void Page::tiles(const std::vector<Tile>& tiles) {
  if (tiles.empty()) return;
  body_ += R"(<dl class="tiles">)";
  for (const Tile& tile : tiles) {
    body_ += fmt::format("<div>{}<dd>{}</dd></div>", element("dt", "", tile.label),
                         Cell::text(tile.figure, tile.note).markup);
  }
  body_ += "</dl>\n";
}

void Page::charts(std::vector<Chart> charts) {
  std::erase_if(charts, std::not_fn(has_points));
  const auto narrow = [](const Chart& chart) { return !chart.wide; };
  if (std::count_if(charts.begin(), charts.end(), narrow) % 2 == 1) {
    std::find_if(charts.begin(), charts.end(), narrow)->wide = true;
  }
  std::string figures;
  for (const Chart& chart : charts) figures += draw(chart);
  if (!figures.empty()) body_ += "<div class=\"charts\">\n" + figures + "</div>\n";
}

void Page::table(const Table& table) {
  if (!table.caption.empty()) paragraph(table.caption);
  std::vector<std::vector<Cell>> rows(table.rows.size());
  for (size_t row = 0; row < rows.size(); ++row) {
    for (size_t column = 0; column < table.rows[row].size(); ++column) {
      const bool figures =
          column > 0 && std::all_of(table.rows.begin(), table.rows.end(), [&](const auto& other) {
            return column >= other.size() || looks_like_figure(other[column]);
          });
      rows[row].push_back({escape_markup(table.rows[row][column]), figures});
    }
  }
  this->table(table.header, rows);
  for (const std::string& note : table.notes) small_print(note);
}

void Page::table(const std::vector<std::string>& header, const std::vector<std::vector<Cell>>& rows) {
  if (rows.empty()) return;
  constexpr const char* kRight = R"( class="figure")";
  body_ += R"(<div class="table"><table>)";
  if (!header.empty()) {
    body_ += "<thead><tr>";
    for (size_t column = 0; column < header.size(); ++column) {
      const bool right = column < rows.back().size() && rows.back()[column].aligns_right;
      body_ += fmt::format("<th{}>{}</th>", right ? kRight : "", escape_markup(header[column]));
    }
    body_ += "</tr></thead>";
  }
  body_ += "<tbody>\n";
  for (const auto& row : rows) {
    if (row.size() == 1 && header.size() > 1) {
      body_ += fmt::format("<tr><th colspan=\"{}\">{}</th></tr>\n", header.size(), row[0].markup);
      continue;
    }
    body_ += "<tr>";
    for (const Cell& cell : row)
      body_ += fmt::format("<td{}>{}</td>", cell.aligns_right ? kRight : "", cell.markup);
    body_ += "</tr>\n";
  }
  body_ += "</tbody></table></div>\n";
}

std::string Page::finish() const {
  return fmt::format(R"(<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{}</title>
<style>
{}</style>
</head>
<body>
{}</section>
<footer>Written by Stoker {} on {}. Times are UTC. These are not official MLPerf results.</footer>
</body>
</html>
)",
                     escape_markup(title_), style_sheet(), body_, version(),
                     iso_time(unix_time()).substr(0, 10));
}

}  // namespace stoker::html
