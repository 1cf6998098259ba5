#pragma once

#include <optional>
#include <string>
#include <vector>

#include "reporting/html/axis.h"

// Charts as inline SVG, styled by the page's sheet. Every string here is text, never markup.
namespace stoker::html {

/// What a colour means.
enum class Tone { neutral, good, bad, warning };
/// The class of the style sheet that gives it.
const char* tone_class(Tone tone);

/// A `y` that is NaN leaves a gap in its line.
struct Point {
  double x = 0;
  double y = 0;
};

struct Line {
  enum class Style { plain, filled, dotted_at_points, points_only, dashed };
  std::string name;  ///< for the legend
  std::vector<Point> points;
  Style style = Style::plain;
};

/// A shaded range of y that follows x, such as the values that noise explains.
struct Ribbon {
  std::string name;
  std::vector<Point> low;
  std::vector<Point> high;  ///< at the same x
};

/// A shaded stretch of x, such as a phase or a stall.
struct Band {
  double from = 0;
  double to = 0;
  std::string label;
  Tone tone = Tone::neutral;
};

/// A labelled rule across the chart: an event at one x, or a level at one y.
struct Mark {
  double at = 0;
  std::string label;
  Tone tone = Tone::neutral;
};

/// A ring round one point, or a cross if its tone is bad.
struct Callout {
  Point at;
  std::string label;
  Tone tone = Tone::neutral;
};

struct Chart {
  std::string title;
  std::string caption;
  Axis x;
  Axis y;
  std::vector<Line> lines;
  std::vector<Ribbon> ribbons;
  std::vector<Band> bands;
  std::vector<Mark> events;
  std::vector<Mark> levels;
  std::vector<Callout> callouts;
  std::optional<double> x_reaches;  ///< whatever the points, so that charts above one another line up
  bool wide = false;                ///< takes the page's whole width instead of half
};

/// Whether any line has a point that the axes can show.
bool has_points(const Chart& chart);
/// A <figure>, or nothing for a chart without points.
std::string draw(const Chart& chart);

/// A small picture for a table's cell: a ratio and its interval beside 1, on a scale from 1/reach to reach.
std::string draw_ratio(double ratio, std::optional<double> low, std::optional<double> high, double reach,
                       Tone tone);

}  // namespace stoker::html
