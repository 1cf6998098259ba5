#include "reporting/text/sentences.h"

#include <algorithm>
#include <array>
#include <cctype>

#include "engine/base/text.h"
#include "engine/base/units.h"

namespace stoker {

std::string and_list(std::vector<std::string> items) {
  if (items.size() < 2) return join(items, "");
  const std::string last = items.back();
  items.pop_back();
  return join(items, ", ") + " and " + last;
}

std::string within_sentence(std::string label) {
  // "AU", "P99" and "I/O" keep their capital.
  if (label.size() > 1 && (std::islower(static_cast<unsigned char>(label[1])) != 0 || label[1] == ' '))
    label[0] = lower(label)[0];
  return label;
}

std::string capitalised(std::string text) {
  if (!text.empty()) text[0] = static_cast<char>(std::toupper(static_cast<unsigned char>(text[0])));
  return text;
}

std::string ordinal(uint64_t number) {
  constexpr std::array kEndings = {"th", "st", "nd", "rd"};
  const bool is_usual = number % 10 >= kEndings.size() || number % 100 / 10 == 1;
  return format_count(number) + kEndings.at(is_usual ? 0 : number % 10);
}

bool names_a_flag(const std::string& text) {
  constexpr std::array kSigns = {" --", "`--", "`stoker ", "`search`", "`datagen`", "`regress`", " reader."};
  const std::string spaced = " " + text;
  return std::ranges::any_of(kSigns, [&](const std::string_view sign) {
    const size_t at = spaced.find(sign);
    // "a -- b" and a sentence that ends in "reader." name nothing.
    return at != std::string::npos &&
           (sign.ends_with('`') || std::isalpha(static_cast<unsigned char>(spaced[at + sign.size()])) != 0);
  });
}

std::string without_flag_advice(const std::string& text) {
  if (!names_a_flag(text)) return text;
  if (text.starts_with("--") || text.starts_with("`stoker ")) return {};
  const std::string flat = replace_all(text, "\n", " ");
  std::string kept;
  bool in_advice = false;
  for (size_t from = 0; from < flat.size();) {
    const size_t stop = std::min(flat.find(". ", from), flat.find("; ", from));
    const size_t to = stop == std::string::npos ? flat.size() : stop + 2;
    const std::string clause = flat.substr(from, to - from);
    in_advice = from > 0 && (in_advice || names_a_flag(clause));
    if (!in_advice) kept += clause;
    if (in_advice && kept.ends_with("; ")) kept[kept.size() - 2] = '.';
    in_advice = in_advice && clause.ends_with("; ");
    from = to;
  }
  return std::string(trim(kept));
}

}  // namespace stoker
