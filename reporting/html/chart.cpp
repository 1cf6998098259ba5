#include "reporting/html/chart.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "reporting/text/table.h"

namespace stoker::html {
namespace {

constexpr size_t kColours = 6;  // as many as the style sheet has
constexpr double kLetterWidth = 6.4;

bool drawable(const Chart& chart, const Point& point) {
  return Ruler::can_show(chart.x, point.x) && Ruler::can_show(chart.y, point.y);
}

/// Everything that must fit along one axis. Ribbons need not: a wide one would flatten the lines.
std::vector<double> extent(const Chart& chart, double Point::*coordinate) {
  std::vector<double> values;
  for (const Line& line : chart.lines) {
    for (const Point& point : line.points) {
      if (drawable(chart, point)) values.push_back(point.*coordinate);
    }
  }
  for (const Mark& mark : coordinate == &Point::x ? chart.events : chart.levels) values.push_back(mark.at);
  if (coordinate == &Point::x && chart.x_reaches) values.push_back(*chart.x_reaches);
  return values;
}

/// Lines differ in their dashes and their dots too, for print and for readers who cannot tell the colours.
size_t pattern_of(const Chart& chart, size_t line) {
  const auto is_drawn_solid = [](const Line& other) { return other.style != Line::Style::dashed; };
  const auto before = chart.lines.begin() + static_cast<std::ptrdiff_t>(line);
  return static_cast<size_t>(std::count_if(chart.lines.begin(), before, is_drawn_solid)) % kColours;
}

std::string line_classes(Line::Style style, size_t pattern) {
  return style == Line::Style::dashed ? "line dashed" : fmt::format("line p{}", pattern);
}

/// A circle, a square, a triangle or a diamond.
std::string dot_markup(double x, double y, double radius, size_t pattern, const std::string& tip) {
  constexpr std::array<size_t, 4> kCorners = {0, 4, 3, 4};
  const size_t corners = kCorners.at(pattern % kCorners.size());
  if (corners == 0)
    return fmt::format(R"(<circle cx="{:.1f}" cy="{:.1f}" r="{}" class="dot">{}</circle>)", x, y, radius,
                       tip);
  std::string outline;
  for (size_t corner = 0; corner < corners; ++corner) {
    const double turn = (static_cast<double>(corner) + (pattern % kCorners.size() == 1 ? 0.5 : 0)) /
                        static_cast<double>(corners);
    outline += fmt::format("{:.1f},{:.1f} ", x + 1.35 * radius * std::sin(2 * std::numbers::pi * turn),
                           y - 1.35 * radius * std::cos(2 * std::numbers::pi * turn));
  }
  return fmt::format(R"(<polygon points="{}" class="dot">{}</polygon>)", outline, tip);
}

bool has_dots(const Line& line) {
  return line.style == Line::Style::points_only || line.style == Line::Style::dotted_at_points;
}

class Drawing {
 public:
  Drawing(const Chart& chart, bool wide)
      : chart_(chart),
        across_(chart.x, extent(chart, &Point::x), chart.x.unit == Unit::seconds),
        upward_(chart.y, extent(chart, &Point::y), false),
        width_(wide ? 1000 : 480),
        right_(width_ - 20) {}

  std::string svg() {
    out_ = fmt::format(R"(<svg viewBox="0 0 {} {}" role="img" aria-label="{}">)", width_, kHeight,
                       escape_markup(chart_.title));
    for (const Band& band : chart_.bands) draw_band(band);
    for (const Ribbon& ribbon : chart_.ribbons) draw_ribbon(ribbon);
    draw_axes();
    for (size_t i = 0; i < chart_.lines.size(); ++i)
      draw_line(chart_.lines[i], i % kColours, pattern_of(chart_, i));
    for (const Mark& level : chart_.levels) draw_level(level);
    for (size_t i = 0; i < chart_.events.size(); ++i) draw_event(chart_.events[i], i % 3);
    for (const Callout& callout : chart_.callouts) draw_callout(callout);
    return out_ + "</svg>";
  }

 private:
  static constexpr double kHeight = 250;
  static constexpr double kLeft = 54;
  static constexpr double kTop = 28;
  static constexpr double kBottom = kHeight - 40;

  double x(double value) const { return kLeft + across_.position(value) * (right_ - kLeft); }
  double y(double value) const { return kBottom - upward_.position(value) * (kBottom - kTop); }
  std::string place(const Point& point) const { return fmt::format("{:.1f},{:.1f}", x(point.x), y(point.y)); }

  void text(double at_x, double at_y, std::string_view classes, const std::string& words) {
    if (words.empty()) return;
    out_ += fmt::format(R"(<text x="{:.1f}" y="{:.1f}" class="{}">{}</text>)", at_x, at_y, classes,
                        escape_markup(words));
  }
  /// To the right of `at_x`, or to its left where it would run off the chart.
  void label_beside(double at_x, double at_y, double gap, Tone tone, const std::string& words) {
    const bool fits = at_x + gap + kLetterWidth * static_cast<double>(words.size()) < width_;
    text(fits ? at_x + gap : at_x - gap, at_y, fmt::format("note {}{}", tone_class(tone), fits ? "" : " end"),
         words);
  }
  void rule(double x1, double y1, double x2, double y2, std::string_view classes) {
    out_ += fmt::format(R"(<path d="M{:.1f},{:.1f}L{:.1f},{:.1f}" class="{}"/>)", x1, y1, x2, y2, classes);
  }

  void draw_axes() {
    for (const Ruler::Tick& tick : upward_.ticks()) {
      rule(kLeft, y(tick.value), right_, y(tick.value), "grid");
      text(kLeft - 8, y(tick.value) + 4, "end", tick.label);
    }
    rule(kLeft, kBottom, right_, kBottom, "axis");
    for (const Ruler::Tick& tick : across_.ticks()) {
      rule(x(tick.value), kBottom, x(tick.value), kBottom + 4, "axis");
      text(x(tick.value), kBottom + 17, "middle", tick.label);
    }
    text(0, 12, "unit", upward_.title());
    text((kLeft + right_) / 2, kHeight - 4, "unit middle", across_.title());
  }

  void draw_band(const Band& band) {
    const double span = std::max(x(band.to) - x(band.from), 1.5);
    out_ += fmt::format(
        R"(<rect x="{:.1f}" y="{}" width="{:.1f}" height="{}" class="band {}"><title>{}</title></rect>)",
        x(band.from), kTop, span, kBottom - kTop, tone_class(band.tone), escape_markup(band.label));
    if (span < kLetterWidth * static_cast<double>(band.label.size())) return;
    text(x(band.from) + span / 2, kBottom - 6, fmt::format("note middle {}", tone_class(band.tone)),
         band.label);
  }

  void draw_ribbon(const Ribbon& ribbon) {
    std::string outline;
    for (const Point& point : ribbon.low) outline += place(point) + " ";
    for (size_t i = ribbon.high.size(); i-- > 0;) outline += place(ribbon.high[i]) + " ";
    out_ += fmt::format(R"(<polygon points="{}" class="ribbon"/>)", outline);
  }

  void draw_line(const Line& line, size_t colour, size_t pattern) {
    std::vector<std::vector<Point>> pieces(1);
    for (const Point& point : line.points) {
      if (drawable(chart_, point)) {
        pieces.back().push_back(point);
      } else if (!pieces.back().empty()) {
        pieces.emplace_back();
      }
    }
    out_ += fmt::format(R"(<g class="c{}">)", colour);
    for (const auto& piece : pieces) {
      if (piece.size() > 1 && line.style != Line::Style::points_only) draw_path(piece, line.style, pattern);
      if (piece.size() == 1 || has_dots(line)) {
        for (const Point& point : piece) draw_dot(point, line.points.size() > 40 ? 1.8 : 3.2, pattern);
      }
    }
    out_ += "</g>";
  }

  void draw_path(const std::vector<Point>& points, Line::Style style, size_t pattern) {
    std::string path;
    for (const Point& point : points) path += (path.empty() ? "M" : "L") + place(point);
    if (style == Line::Style::filled) {
      out_ += fmt::format(R"(<path d="{}V{}H{:.1f}Z" class="area"/>)", path, kBottom, x(points.front().x));
    }
    out_ += fmt::format(R"(<path d="{}" class="{}"/>)", path, line_classes(style, pattern));
  }

  void draw_dot(const Point& point, double radius, size_t pattern) {
    out_ += dot_markup(x(point.x), y(point.y), radius, pattern,
                       fmt::format("<title>{}: {}</title>", escape_markup(across_.describe(point.x)),
                                   escape_markup(upward_.describe(point.y))));
  }

  void draw_level(const Mark& level) {
    rule(kLeft, y(level.at), right_, y(level.at), fmt::format("mark {}", tone_class(level.tone)));
    const double label_y = y(level.at) + (y(level.at) < kBottom - 20 ? 13 : -5);
    text(kLeft + 4, label_y, fmt::format("note {}", tone_class(level.tone)), level.label);
  }

  void draw_event(const Mark& event, size_t row) {
    rule(x(event.at), kTop - 8, x(event.at), kBottom, fmt::format("mark {}", tone_class(event.tone)));
    label_beside(x(event.at), kTop - 3 + 13 * static_cast<double>(row), 5, event.tone, event.label);
  }

  void draw_callout(const Callout& callout) {
    if (!drawable(chart_, callout.at)) return;
    const double at_y = y(callout.at.y);
    out_ += callout.tone == Tone::bad
                ? fmt::format(R"(<path d="M{:.1f},{:.1f}m-6,-6l12,12m0,-12l-12,12" class="ring bad"/>)",
                              x(callout.at.x), at_y)
                : fmt::format(R"(<circle cx="{:.1f}" cy="{:.1f}" r="6" class="ring {}"/>)", x(callout.at.x),
                              at_y, tone_class(callout.tone));
    label_beside(x(callout.at.x), at_y - 9, 7, callout.tone, callout.label);
  }

  const Chart& chart_;
  const Ruler across_;
  const Ruler upward_;
  const double width_;
  const double right_;
  std::string out_;
};

std::string legend(const Chart& chart) {
  if (chart.lines.size() < 2 && chart.ribbons.empty()) return {};
  std::string items;
  for (size_t i = 0; i < chart.lines.size(); ++i) {
    if (chart.lines[i].name.empty()) continue;
    const Line& line = chart.lines[i];
    const size_t pattern = pattern_of(chart, i);
    items += fmt::format(
        R"(<li><svg viewBox="0 0 30 10" class="c{}"><path d="M1,5H29" class="{}"/>{}</svg>{}</li>)",
        i % kColours, line_classes(line.style, pattern),
        has_dots(line) ? dot_markup(15, 5, 3.2, pattern, "") : "", escape_markup(line.name));
  }
  for (const Ribbon& ribbon : chart.ribbons) {
    items += fmt::format(R"(<li><i class="shade"></i>{}</li>)", escape_markup(ribbon.name));
  }
  return R"(<ul class="legend">)" + items + "</ul>";
}

}  // namespace

const char* tone_class(Tone tone) {
  return tone == Tone::good      ? "good"
         : tone == Tone::bad     ? "bad"
         : tone == Tone::warning ? "warning"
                                 : "neutral";
}

bool has_points(const Chart& chart) {
  return std::any_of(chart.lines.begin(), chart.lines.end(), [&](const Line& line) {
    return std::any_of(line.points.begin(), line.points.end(),
                       [&](const Point& point) { return drawable(chart, point); });
  });
}

std::string draw(const Chart& chart) {
  if (!has_points(chart)) return {};
  const std::string caption = chart.caption.empty() ? "" : "<p>" + escape_markup(chart.caption) + "</p>";
  // A phone shows the second: the wide one would shrink until no label could be read.
  const std::string drawings =
      Drawing(chart, chart.wide).svg() + (chart.wide ? Drawing(chart, false).svg() : "");
  return fmt::format("<figure{}><figcaption>{}</figcaption>{}{}{}</figure>\n",
                     chart.wide ? R"( class="wide")" : "", escape_markup(chart.title), drawings,
                     legend(chart), caption);
}

std::string draw_ratio(double ratio, std::optional<double> low, std::optional<double> high, double reach,
                       Tone tone) {
  const auto x = [&](double value) {
    return 70 + 64 * std::clamp(std::log(std::max(value, 1e-30)) / std::log(reach), -1.0, 1.0);
  };
  const std::string interval =
      low && high ? fmt::format(R"(<path d="M{:.1f},9H{:.1f}" class="interval"/>)", x(*low), x(*high)) : "";
  return fmt::format(R"(<svg viewBox="0 0 140 18" class="ratio {}" aria-hidden="true">)"
                     R"(<path d="M6,9H134" class="grid"/><path d="M70,1V17" class="axis"/>{})"
                     R"(<circle cx="{:.1f}" cy="9" r="3.6" class="dot"/></svg>)",
                     tone_class(tone), interval, x(ratio));
}

}  // namespace stoker::html
