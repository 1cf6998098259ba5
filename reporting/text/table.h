#pragma once

#include <string>
#include <vector>

namespace stoker {

/// Rows of text that stay text in every form: a cell cannot steer a terminal, become Markdown or HTML,
/// or run as a spreadsheet's formula.
struct Table {
  std::vector<std::string> header;  ///< may be empty for the terminal
  std::vector<std::vector<std::string>> rows;

  void add(std::vector<std::string> row) { rows.push_back(std::move(row)); }

  /// Aligned columns; those that hold figures align right.
  std::string terminal(const std::string& indent = "  ") const;
  std::string markdown() const;
  std::string csv() const;
};

std::string escape_markdown(const std::string& text);
/// For the text and the attribute values of HTML and XML.
std::string escape_markup(const std::string& text);

}  // namespace stoker
