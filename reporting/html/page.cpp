#include "reporting/html/page.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <functional>
#include <utility>

#include "engine/base/builtin.h"
#include "engine/base/time.h"
#include "engine/base/version.h"
#include "reporting/text/sentences.h"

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

bool has_word(const std::string& markup, std::string_view word) {
  const auto is_letter = [&](size_t at) { return std::isalnum(static_cast<unsigned char>(markup[at])) != 0; };
  for (size_t at = markup.find(word); at != std::string::npos; at = markup.find(word, at + 1)) {
    const size_t end = at + word.size();
    if (!is_letter(at - 1) && (!is_letter(end) || markup[end] == 's')) return true;
  }
  return false;
}

/// The abbreviations in the markup, which begins with a tag, spelt out.
std::string terms_in(const std::string& markup) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 6> kTerms = {
      {{"AU", "accelerator utilization, the share of its time that an accelerator computes"},
       {"IOPS", "reads and writes a second"},
       {"KV", "the keys and values that a language model keeps of a conversation"},
       {"P99", "the time within which 99% finish, and likewise P50 and P95"},
       {"QPS", "queries a second"},
       {"SLO", "a service-level objective"}}};
  std::string terms;
  for (const auto& [word, meaning] : kTerms) {
    if (has_word(markup, word)) terms += fmt::format("<b>{}</b>: {}. ", word, meaning);
  }
  return terms.empty() ? "" : "<p class=\"muted fine\">" + terms + "</p>\n";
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

Page::Page(const std::string& question, const std::string& badge, Tone tone, const std::string& answer,
           const std::string& subtitle)
    : title_(question),
      body_(fmt::format("<header class=\"{}\"><div>{}{}</div>{}{}{}</header>\n<section>\n", tone_class(tone),
                        element("p", "brand", "Stoker report"), badge_markup(badge, tone),
                        element("h1", "", question), element("p", "answer", answer),
                        element("p", "muted", subtitle))),
      terms_at_(body_.size()) {}

void Page::answer(const std::string& question, const std::string& text) {
  body_ += element("p", "question", question) + element("p", "answer", text) + "\n";
}

void Page::summary(const std::vector<SummaryLine>& lines) {
  body_ += R"(<dl class="summary">)";
  for (const SummaryLine& line : lines) {
    body_ += fmt::format("<div><dt>{}</dt><dd>{}{}{}</dd></div>\n", escape_markup(line.topic),
                         element("small", "", line.subject), element("p", "", line.answer),
                         element("p", "caveat", line.caveats));
  }
  body_ += "</dl>\n";
}

void Page::panels(const std::vector<Panel>& panels) {
  body_ += R"(<div class="panels">)";
  for (const Panel& panel : panels) {
    if (panel.facts.empty()) continue;
    body_ += "<div>" + element("h3", "", panel.heading) + "<dl>";
    const std::string* last = nullptr;
    for (const Fact& fact : panel.facts) {
      if (last == nullptr || *last != fact.label) body_ += element("dt", "", fact.label);
      body_ += element("dd", "", fact.text);
      last = &fact.label;
    }
    body_ += "</dl></div>\n";
  }
  body_ += "</div>\n";
  if (!std::exchange(has_panels_, true)) terms_at_ = body_.size();
}

void Page::section(const std::string& title, const std::string& subtitle, const std::string& badge,
                   Tone tone) {
  body_ +=
      fmt::format("</section>\n<section>\n<hgroup><h2>{}{}</h2>{}</hgroup>\n", element("span", "", title),
                  badge_markup(badge, tone), element("p", "muted", subtitle));
}

void Page::heading(const std::string& title) { body_ += element("h3", "", title) + "\n"; }
void Page::paragraph(const std::string& text) { body_ += element("p", "", text) + "\n"; }
void Page::small_print(const std::string& text) {
  body_ += element("p", "muted fine", without_flag_advice(text)) + "\n";
}

void Page::folded(const std::string& title, const Tables& tables) {
  if (std::ranges::all_of(tables, &Table::empty)) return;
  body_ += "<details>" + element("summary", "", title) + "\n";
  for (const Table& one : tables) table(one);
  body_ += "</details>\n";
}

void Page::notice(const std::string& text, Tone tone) {
  body_ += element("p", fmt::format("notice {}", tone_class(tone)), without_flag_advice(text)) + "\n";
}

void Page::list(const std::vector<std::string>& items) {
  if (items.empty()) return;
  body_ += "<ul>";
  for (const std::string& item : items) body_ += element("li", "", without_flag_advice(item));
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
  std::vector<bool> figures = {false};
  for (const auto& row : table.rows) {
    figures.resize(std::max(figures.size(), row.size()), true);
    for (size_t column = 1; column < row.size(); ++column)
      figures[column] = figures[column] && looks_like_figure(row[column]);
  }
  std::vector<std::vector<Cell>> rows;
  for (const auto& row : table.rows) {
    std::vector<Cell>& cells = rows.emplace_back();
    for (size_t column = 0; column < row.size(); ++column)
      cells.push_back({escape_markup(row[column]), figures[column]});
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
<title>{} · Stoker</title>
<style>
{}</style>
</head>
<body>
{}</section>
<footer>Written by Stoker {} on {}. Times are UTC. These are not official MLPerf results.</footer>
</body>
</html>
)",
                     escape_markup(title_), style_sheet(),
                     std::string(body_).insert(terms_at_, terms_in(body_)), version(),
                     iso_time(unix_time()).substr(0, 10));
}

}  // namespace stoker::html
