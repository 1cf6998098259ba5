#include "reporting/text/sentences.h"

#include <cctype>

#include "engine/base/text.h"

namespace stoker {

std::string and_list(std::vector<std::string> items) {
  if (items.size() < 2) return join(items, "");
  const std::string last = items.back();
  items.pop_back();
  return join(items, ", ") + " and " + last;
}

std::string within_sentence(std::string label) {
  if (label.size() > 1 && std::isupper(static_cast<unsigned char>(label[1])) == 0 &&
      std::isdigit(static_cast<unsigned char>(label[1])) == 0)
    label[0] = lower(label)[0];
  return label;
}

std::string capitalised(std::string text) {
  if (!text.empty()) text[0] = static_cast<char>(std::toupper(static_cast<unsigned char>(text[0])));
  return text;
}

}  // namespace stoker
