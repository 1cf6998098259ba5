#pragma once

#include <string>
#include <vector>

#include "engine/record/plan.h"
#include "reporting/html/chart.h"
#include "reporting/text/table.h"

namespace stoker::html {

/// A headline figure.
struct Tile {
  std::string label;
  std::string figure;  ///< "5.90 GiB/s"
  std::string note;
};

/// A table's cell: text, a coloured badge, or a picture.
struct Cell {
  static Cell text(const std::string& words, const std::string& small_print = {});
  static Cell figure(const std::string& words, const std::string& small_print = {});
  static Cell badge(const std::string& words, Tone tone);
  /// `svg` comes from draw_ratio().
  static Cell picture(std::string svg) { return {std::move(svg), false}; }

  std::string markup;
  bool aligns_right = false;
};

/// A few labelled lines under a heading.
struct Panel {
  std::string heading;
  std::vector<Fact> facts;
};

/// One answer among several.
struct SummaryLine {
  std::string topic;
  std::string subject;
  std::string answer;
  std::string caveats;
};

Tone tone_of(Verdict verdict);

/// One file that needs no network and runs no script. Every string given to it is text, never markup.
/// Its reader has no terminal, so notices, lists and notes lose their advice about flags.
class Page {
 public:
  /// It opens with the question, the answer and what they are about.
  Page(const std::string& question, const std::string& badge, Tone tone, const std::string& answer,
       const std::string& subtitle);

  /// What a browser calls it, in place of the question.
  void set_title(std::string title) { title_ = std::move(title); }
  /// The question and the answer of a section.
  void answer(const std::string& question, const std::string& text);
  void summary(const std::vector<SummaryLine>& lines);
  /// Side by side. The abbreviations that the page uses are spelt out below its first panels.
  void panels(const std::vector<Panel>& panels);

  /// Starts a section. Its badge may be empty.
  void section(const std::string& title, const std::string& subtitle = {}, const std::string& badge = {},
               Tone tone = Tone::neutral);
  void heading(const std::string& title);
  void paragraph(const std::string& text);
  void small_print(const std::string& text);
  void notice(const std::string& text, Tone tone);
  void list(const std::vector<std::string>& items);
  void tiles(const std::vector<Tile>& tiles);
  /// Two abreast; of an odd number, the first takes the whole width.
  void charts(std::vector<Chart> charts);
  void table(const Table& table);
  /// A row of one cell heads the rows below it.
  void table(const std::vector<std::string>& header, const std::vector<std::vector<Cell>>& rows);
  /// Hidden until the title is clicked, and left out in print. Only for what no conclusion rests on.
  void folded(const std::string& title, const Tables& tables);

  std::string finish() const;

 private:
  std::string title_;
  std::string body_;
  size_t terms_at_ = 0;  ///< in the body
  bool has_panels_ = false;
};

}  // namespace stoker::html
